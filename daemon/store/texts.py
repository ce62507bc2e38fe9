"""Pairs' text and metadata: all that expiry, erasure and encryption touch."""

from collections.abc import Iterator, Mapping, Sequence, Set

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, func, select

from mc3d.daemon.records.pairs import Pair
from mc3d.daemon.store import bulk, review_queue
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.tables import pairs, texts

KEPT_IN_COLUMNS = {"id", "stream", "group", "model_a", "model_b"}
NOTES = TypeAdapter(dict[int, str])
ADD = bulk.Insert(texts, "pair", "body", "key", "stored_at")


def add(
    connection: Connection, cipher: Cipher, by_pair: Mapping[int, Pair], now: float, fresh: Set[int] = frozenset()
) -> None:
    """Text that is stored already stays as it is, and is kept as long as new text. Erased text does not come back.

    The `fresh` pairs were added in this transaction, and so have none.
    """
    lacking, rows = [seq for seq in by_pair if seq in fresh], []
    for chunk in in_chunks([seq for seq in by_pair if seq not in fresh]):
        query = select(pairs.c.seq, texts.c.pair).outerjoin_from(pairs, texts)
        found = connection.execute(query.where(pairs.c.seq.in_(chunk), pairs.c.erased_at.is_(None))).all()
        if stored := [row.seq for row in found if row.pair]:
            connection.execute(texts.update().where(texts.c.pair.in_(stored)).values(stored_at=now))
        lacking += [row.seq for row in found if not row.pair]
    for seq in sorted(lacking):
        body = by_pair[seq].model_dump_json(exclude=KEPT_IN_COLUMNS, exclude_unset=True).encode()
        rows.append((seq, cipher.seal(body, _place(seq)), cipher.current, now))
    ADD(connection, rows)


def contents(connection: Connection, cipher: Cipher, seqs: Sequence[int]) -> Iterator[tuple[int, float, Pair]]:
    """Each pair whose text is still stored, as it was sent, and when it arrived."""
    query = select(pairs.c.seq, pairs.c.arrived_at, pairs.c.model_a, pairs.c.model_b, texts.c.body, texts.c.key)
    for chunk in in_chunks(seqs):
        for row in connection.execute(query.join_from(pairs, texts).where(pairs.c.seq.in_(chunk))):
            if cipher.can_open(row.key):
                body = cipher.open(row.body, row.key, _place(row.seq))
                writers = {"model_a": row.model_a, "model_b": row.model_b}
                yield row.seq, row.arrived_at, Pair.model_validate_json(body).model_copy(update=writers)


def notes(connection: Connection, cipher: Cipher, seqs: Sequence[int]) -> dict[int, dict[int, str]]:
    """By label id, for each pair whose text is still stored."""
    query = select(texts.c.pair, texts.c.notes, texts.c.key)
    return {
        row.pair: NOTES.validate_json(cipher.open(row.notes, row.key, _notes_place(row.pair))) if row.notes else {}
        for chunk in in_chunks(seqs)
        for row in connection.execute(query.where(texts.c.pair.in_(chunk)))
        if cipher.can_open(row.key)
    }


def add_notes(connection: Connection, cipher: Cipher, new: Sequence[tuple[int, int, str]]) -> int:
    """Each with its pair and its label's id. Returns how many had no text to be kept with."""
    kept = notes(connection, cipher, [seq for seq, _, _ in new])
    for chunk in in_chunks(list(kept)):
        reseal(connection, chunk, cipher)  # A row has one key.
    for seq, label_id, note in new:
        if seq in kept:
            kept[seq][label_id] = note
    for seq, own in kept.items():
        sealed = cipher.seal(NOTES.dump_json(own), _notes_place(seq))
        connection.execute(texts.update().where(texts.c.pair == seq).values(notes=sealed))
    return sum(seq not in kept for seq, _, _ in new)


def erase(connection: Connection, seqs: Sequence[int], now: float) -> int:
    """Returns how many of the pairs still had text."""
    removed = 0
    for chunk in in_chunks(seqs):
        connection.execute(
            pairs.update().where(pairs.c.seq.in_(chunk), pairs.c.erased_at.is_(None)).values(erased_at=now)
        )
        removed += connection.execute(texts.delete().where(texts.c.pair.in_(chunk))).rowcount
    review_queue.hide(connection, seqs)
    return removed


def stored_before(connection: Connection, moment: float) -> list[int]:
    return list(connection.scalars(select(texts.c.pair).where(texts.c.stored_at < moment)))


def expire(connection: Connection, seqs: Sequence[int], before: float) -> None:
    """Spares a pair that has been sent again since it was found."""
    connection.execute(texts.delete().where(texts.c.pair.in_(seqs), texts.c.stored_at < before))
    review_queue.hide_without_text(connection, seqs)


def keys_in_use(connection: Connection) -> list[str | None]:
    """It hops from one to the next in the index, where DISTINCT would read all of that."""
    found = list(connection.scalars(select(texts.c.key).where(texts.c.key.is_(None)).limit(1)))
    key = ""
    while key := connection.scalar(select(func.min(texts.c.key)).where(texts.c.key > key)):
        found.append(key)
    return found


def under_other_keys(connection: Connection, cipher: Cipher) -> list[int]:
    others = [key for key in keys_in_use(connection) if key != cipher.current and cipher.can_open(key)]
    return [seq for key in others for seq in connection.scalars(select(texts.c.pair).where(texts.c.key == key))]


def reseal(connection: Connection, seqs: Sequence[int], cipher: Cipher) -> None:
    """Put these under the current key."""

    def anew(sealed: bytes | None, key: str | None, place: str) -> bytes | None:
        return sealed and cipher.seal(cipher.open(sealed, key, place), place)

    rows = [
        {
            "seq": row.pair,
            "body": anew(row.body, row.key, _place(row.pair)),
            "notes": anew(row.notes, row.key, _notes_place(row.pair)),
        }
        for row in connection.execute(select(texts).where(texts.c.pair.in_(seqs)))
        if row.key != cipher.current and cipher.can_open(row.key)
    ]
    if rows:
        connection.execute(texts.update().where(texts.c.pair == bindparam("seq")).values(key=cipher.current), rows)


def _place(seq: int) -> str:
    return f"pair {seq}"


def _notes_place(seq: int) -> str:
    return f"notes {seq}"
