"""Pairs' text, metadata, features and reviewers' notes: everything that expires, is erased or is encrypted."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, func, select

from mc3d.daemon.records.json_sizes import STORED_COPIES, weight_of_structure
from mc3d.daemon.records.pairs import Pair
from mc3d.daemon.records.text_room import TextRoom
from mc3d.daemon.store import bulk, review_queue, segments
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.damage import decoding
from mc3d.daemon.store.tables import pairs, texts

KEPT_IN_COLUMNS = {"id", "stream", "group", "model_a", "model_b"}
NOTES = TypeAdapter(dict[int, str])
ADD = bulk.Insert(texts, "pair", "body", "key", "stored_at")
BYTES_TO_A_STATEMENT = 2**18
BYTES_TO_A_QUERY = 2**22
ROW_WEIGHT = 4000
"""The memory that a row of an answer takes without its text."""


class _Text(NamedTuple):
    """A pair's decrypted JSON, with the columns that belong to it."""

    place: str
    body: bytes
    arrived_at: float
    model_a: str | None
    model_b: str | None

    def as_pair(self) -> Pair:
        with decoding(f"the entry for {self.place}"):
            pair = Pair.model_validate_json(self.body)
        return pair.model_copy(update={"model_a": self.model_a, "model_b": self.model_b})


def add(
    connection: Connection, cipher: Cipher, by_pair: Mapping[int, Pair], now: float, fresh: Set[int] = frozenset()
) -> None:
    """Store the text of these pairs, unless it was erased.

    Text that is stored already stays as it is, but its retention period starts again. The `fresh` pairs were added in
    this transaction, and so have no text to look up.
    """
    lacking = [seq for seq in by_pair if seq in fresh]
    for chunk in in_chunks([seq for seq in by_pair if seq not in fresh]):
        query = select(pairs.c.seq, texts.c.pair).outerjoin_from(pairs, texts)
        not_erased = connection.execute(query.where(pairs.c.seq.in_(chunk), pairs.c.erased_at.is_(None))).all()
        if stored := [row.seq for row in not_erased if row.pair]:
            connection.execute(texts.update().where(texts.c.pair.in_(stored)).values(stored_at=now))
        lacking += [row.seq for row in not_erased if not row.pair]
    rows: list[tuple[object, ...]] = []
    size = 0
    for seq in sorted(lacking):
        body = _as_json(by_pair[seq])
        # SQLite keeps the last values of each statement, and there is a statement for each number of rows.
        if size + len(body) > BYTES_TO_A_STATEMENT:
            ADD(connection, rows)
            rows, size = [], 0
        rows.append((seq, cipher.seal(body, text_place(seq)), cipher.current, now))
        size += len(body)
    ADD(connection, rows)


def contents(connection: Connection, cipher: Cipher, seqs: Sequence[int]) -> Iterator[tuple[int, float, Pair]]:
    """Yield the number, arrival time and content of each pair whose text is stored and can be decrypted."""
    for chunk in _in_small_chunks(_sizes(connection, seqs)):
        for seq, text in _opened(connection, cipher, chunk).items():
            yield seq, text.arrived_at, text.as_pair()


def leading_contents(
    connection: Connection, cipher: Cipher, seqs: Sequence[int], room: TextRoom
) -> tuple[int, dict[int, Pair]]:
    """Return how many of these pairs fit in the room, from the first on, and the content of those that have text."""
    sizes = _sizes(connection, seqs)
    weights = [ROW_WEIGHT + STORED_COPIES * sizes.get(seq, 0) for seq in seqs]
    seqs = seqs[: room.fitting(weights)]
    opened = _opened(connection, cipher, seqs)
    # Only the text itself tells how many objects it will become.
    structure = {seq: weight_of_structure(text.body) for seq, text in opened.items()}
    count = room.take([weights[index] + structure.get(seq, 0) for index, seq in enumerate(seqs)])
    return count, {seq: opened.pop(seq).as_pair() for seq in seqs[:count] if seq in opened}


def _sizes(connection: Connection, seqs: Sequence[int]) -> dict[int, int]:
    """Return the bytes of text and notes of each pair that has some, without reading them."""
    query = select(texts.c.pair, func.length(texts.c.body) + func.coalesce(func.length(texts.c.notes), 0))
    return {
        seq: size for chunk in in_chunks(seqs) for seq, size in connection.execute(query.where(texts.c.pair.in_(chunk)))
    }


def _in_small_chunks(sizes: Mapping[int, int]) -> Iterator[list[int]]:
    """Split pairs into chunks with little text each, since PostgreSQL's driver reads all of a result at once."""
    chunk: list[int] = []
    total = 0
    for seq, size in sizes.items():
        if chunk and (total + size > BYTES_TO_A_QUERY or len(chunk) == bulk.KEYS_TO_A_QUERY):
            yield chunk
            chunk, total = [], 0
        chunk.append(seq)
        total += size
    if chunk:
        yield chunk


def _opened(connection: Connection, cipher: Cipher, seqs: Sequence[int]) -> dict[int, _Text]:
    """Return the text of each of these pairs that is stored and can be decrypted."""
    query = select(pairs.c.seq, pairs.c.arrived_at, pairs.c.model_a, pairs.c.model_b, texts.c.body, texts.c.key)
    opened = {}
    for chunk in in_chunks(seqs):
        for row in connection.execute(query.join_from(pairs, texts).where(pairs.c.seq.in_(chunk))):
            if cipher.can_open(row.key):
                place = text_place(row.seq)
                with decoding(f"the entry for {place}"):
                    body = cipher.open(row.body, row.key, place)
                opened[row.seq] = _Text(place, body, row.arrived_at, row.model_a, row.model_b)
    return opened


def notes(connection: Connection, cipher: Cipher, seqs: Sequence[int]) -> dict[int, dict[int, str]]:
    """Return the reviewers' notes by pair and then by label id, for each pair whose text can be read."""
    query = select(texts.c.pair, texts.c.notes, texts.c.key)
    return {
        row.pair: _open_notes(cipher, row.notes, row.key, notes_place(row.pair)) if row.notes else {}
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(texts.c.pair.in_(chunk)))
        if cipher.can_open(row.key)
    }


def add_notes(connection: Connection, cipher: Cipher, new: Sequence[tuple[int, int, str]]) -> int:
    """Store notes, each given as a pair's number, a label's id and the note.

    A note is kept with its pair's text. Returns how many notes were dropped because there is no such text.
    """
    by_pair = notes(connection, cipher, [seq for seq, _, _ in new])
    for chunk in in_chunks(list(by_pair)):
        reseal(connection, chunk, cipher)  # A row's text and notes must be under the same key.
    for seq, label_id, note in new:
        if seq in by_pair:
            by_pair[seq][label_id] = note
    for seq, pair_notes in by_pair.items():
        sealed = cipher.seal(NOTES.dump_json(pair_notes), notes_place(seq))
        connection.execute(texts.update().where(texts.c.pair == seq).values(notes=sealed))
    return sum(seq not in by_pair for seq, _, _ in new)


def add_features(connection: Connection, cipher: Cipher, by_pair: Mapping[int, bytes], expert: str) -> None:
    """Store the features that an expert read, for the pairs that have their text. `expert` is its fingerprint."""
    for chunk in in_chunks(list(by_pair)):
        reseal(connection, chunk, cipher)  # All of a row must be under the same key.
        current = select(texts.c.pair).where(texts.c.pair.in_(chunk), texts.c.key.is_not_distinct_from(cipher.current))
        rows = [
            {"seq": seq, "features": cipher.seal(by_pair[seq], features_place(seq))}
            for seq in connection.scalars(current).all()
        ]
        if rows:
            connection.execute(texts.update().where(texts.c.pair == bindparam("seq")).values(features_of=expert), rows)


def features(connection: Connection, cipher: Cipher, seqs: Sequence[int], expert: str) -> dict[int, bytes]:
    """Return the features that an expert read in each of these pairs, where they are stored and can be decrypted."""
    query = select(texts.c.pair, texts.c.features, texts.c.key).where(texts.c.features_of == expert)
    return {
        row.pair: cipher.open(row.features, row.key, features_place(row.pair))
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(texts.c.pair.in_(chunk)))
        if cipher.can_open(row.key)
    }


def without_features(connection: Connection, seqs: Sequence[int], expert: str) -> list[int]:
    """Return those of these pairs that have their text, but no features from this expert."""
    query = select(texts.c.pair).where(texts.c.features_of.is_distinct_from(expert))
    return [seq for chunk in in_chunks(seqs) for seq in connection.scalars(query.where(texts.c.pair.in_(chunk)))]


def erase(connection: Connection, seqs: Sequence[int], now: float) -> int:
    """Delete these pairs' text and segments for good, and return how many of them still had text."""
    removed = 0
    for chunk in in_chunks(seqs):
        connection.execute(
            pairs.update().where(pairs.c.seq.in_(chunk), pairs.c.erased_at.is_(None)).values(erased_at=now)
        )
        removed += connection.execute(texts.delete().where(texts.c.pair.in_(chunk))).rowcount
    segments.erase(connection, seqs)
    review_queue.hide(connection, seqs)
    return removed


def stored_before(connection: Connection, moment: float) -> list[int]:
    """Return the pairs whose text was stored before `moment`."""
    return list(connection.scalars(select(texts.c.pair).where(texts.c.stored_at < moment)))


def expire(connection: Connection, seqs: Sequence[int], before: float) -> None:
    """Delete these pairs' text if it was stored before `before`, which spares a pair that was just sent again."""
    connection.execute(texts.delete().where(texts.c.pair.in_(seqs), texts.c.stored_at < before))
    review_queue.hide_without_text(connection, seqs)


def keys_in_use(connection: Connection) -> list[str | None]:
    """Return the names of the keys that text is stored under, with None for unencrypted text.

    Each query finds the next name in the index, where DISTINCT would read all of the index.
    """
    names = list(connection.scalars(select(texts.c.key).where(texts.c.key.is_(None)).limit(1)))
    key = ""
    while key := connection.scalar(select(func.min(texts.c.key)).where(texts.c.key > key)):
        names.append(key)
    return names


def under_other_keys(connection: Connection, cipher: Cipher) -> list[int]:
    """Return the pairs whose text can be read but is not under the current key."""
    others = [key for key in keys_in_use(connection) if key != cipher.current and cipher.can_open(key)]
    return [seq for key in others for seq in connection.scalars(select(texts.c.pair).where(texts.c.key == key))]


def reseal(connection: Connection, seqs: Sequence[int], cipher: Cipher) -> None:
    """Encrypt these pairs' text, notes and features with the current key, where they can be read."""

    def reencrypt(sealed: bytes | None, key: str | None, place: str) -> bytes | None:
        return sealed and cipher.seal(cipher.open(sealed, key, place), place)

    keys = connection.execute(select(texts.c.pair, texts.c.key).where(texts.c.pair.in_(seqs)))
    outdated = [row.pair for row in keys if row.key != cipher.current and cipher.can_open(row.key)]
    for chunk in _in_small_chunks(_sizes(connection, outdated)):
        rows = [
            {
                "seq": row.pair,
                "body": reencrypt(row.body, row.key, text_place(row.pair)),
                "notes": reencrypt(row.notes, row.key, notes_place(row.pair)),
                "features": reencrypt(row.features, row.key, features_place(row.pair)),
            }
            for row in connection.execute(select(texts).where(texts.c.pair.in_(chunk)))
        ]
        connection.execute(texts.update().where(texts.c.pair == bindparam("seq")).values(key=cipher.current), rows)


def _as_json(pair: Pair) -> bytes:
    """Return the JSON that is stored. `model_dump_json` would go through a string, of up to four times the size."""
    return pair.__pydantic_serializer__.to_json(pair, exclude=KEPT_IN_COLUMNS, exclude_unset=True)


def _open_notes(cipher: Cipher, sealed: bytes, key: str | None, place: str) -> dict[int, str]:
    with decoding(f"the entry for {place}"):
        return NOTES.validate_json(cipher.open(sealed, key, place))


def text_place(seq: int) -> str:
    """Return the place to which a pair's encrypted text is bound."""
    return f"pair {seq}"


def notes_place(seq: int) -> str:
    """Return the place to which a pair's encrypted notes are bound."""
    return f"notes {seq}"


def features_place(seq: int) -> str:
    """Return the place to which a pair's encrypted features are bound."""
    return f"features {seq}"
