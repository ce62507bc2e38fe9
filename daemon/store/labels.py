"""Labels, which are only ever added, and the one label per pair that counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, exists, select

from mc3d.daemon.records.labels import LabelReceipt, LabelRow, NewLabel, label_by, last_of_each, resolve, votes_in
from mc3d.daemon.store import bulk, pairs
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.settling import settle
from mc3d.daemon.store.tables import import_pairs, imports, labels, resolved_labels, sample
from mc3d.daemon.store.tables import pairs as pair_table

ADD = bulk.Insert(
    labels, "pair", "label", "reviewer", "both_bad", "dimensions", "created_at", "imported", "token", "ruling"
)
ADD_RESOLVED = bulk.Insert(resolved_labels, "pair", "label_id", "label", "disputed", "labelled_at", "first_label_id")


def _held_by_an_import(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    same = (import_pairs.c.pair == labels.c.pair) & (import_pairs.c.label == labels.c.label)
    standing = (import_pairs.c.import_id == imports.c.id) & imports.c.withdrawn_at.is_(None)
    return exists().where(same, standing, *conditions).correlate(labels)


WITHDRAWN = labels.c.imported & ~_held_by_an_import()
"""Whether a label came by import, and every import that held it has been withdrawn."""

PICKED = (
    labels.c.imported
    & exists().where(sample.c.pair == labels.c.pair, sample.c.kind != "import").correlate(labels)
    & ~_held_by_an_import(imports.c.random, imports.c.finished_at.is_not(None))
)
"""Whether an audit's label came only with picked pairs, or half a file. The audit then still waits for one."""


def labelled_by(reviewer: str, pair: ColumnElement[int]) -> ColumnElement[bool]:
    undoing = labels.alias()
    undone = exists().where(undoing.c.pair == labels.c.pair, undoing.c.undoes == labels.c.id).correlate(labels)
    return exists().where(labels.c.pair == pair, labels.c.reviewer == reviewer, labels.c.undoes.is_(None), ~undone)


def histories(connection: Connection, seqs: Sequence[int], *, whole: bool = False) -> defaultdict[int, list[LabelRow]]:
    """The labels that stand or, for the `whole` history, also those that were withdrawn or undone."""
    found = defaultdict[int, list[LabelRow]](list)
    query = select(labels, WITHDRAWN.label("withdrawn"), PICKED.label("picked")).order_by(labels.c.id)
    for chunk in in_chunks(seqs):
        rows = connection.execute(query.where(labels.c.pair.in_(chunk))).all()
        undone = {row.undoes for row in rows}
        for row in rows:
            if not row.undoes and (whole or not (row.withdrawn or row.id in undone)):
                fields = row._asdict() | {"dimensions": row.dimensions or {}, "undone": row.id in undone}
                found[row.pair].append(LabelRow._make(fields[name] for name in LabelRow._fields))
    return found


def add(
    connection: Connection,
    new: Sequence[NewLabel],
    now: float,
    token: str | None,
    *,
    imported: bool = False,
    ruling: bool = False,
) -> tuple[LabelReceipt, Counter[str]]:
    """Store the labels of known pairs. Also returns how many were stored in each stream."""
    known = pairs.find(connection, [label.id for label in new])
    before = histories(connection, [pair.seq for pair in known.values()])
    standing = {
        # A label that repeats an imported one is kept, so that it outlasts a withdrawal. So is an import's own.
        (seq, entry.reviewer): None if entry.imported or imported or ruling else _substance(entry)
        for seq, history in before.items()
        for entry in history
        if not entry.ruling
    }
    rows, by_stream, changed, replaced = [], Counter[str](), {}, {}
    for label in last_of_each(new):
        if (pair := known.get(label.id)) and standing.get((pair.seq, label.reviewer)) != _substance(label):
            given = (label.label, label.reviewer, label.both_bad, label.dimensions or None)
            rows.append((pair.seq, *given, now, imported, token, ruling))
            by_stream[pair.stream] += 1
            changed[pair.seq] = label.id
            if not ruling and label_by(before[pair.seq], label.reviewer, token) not in (None, label.label):
                replaced[pair.seq] = label.id
    disputed = []
    if rows:
        ADD(connection, rows)
        disputed = [changed[seq] for seq in resolve_and_settle(connection, list(changed), now)]
    unknown = [label.id for label in new if label.id not in known]
    receipt = LabelReceipt(
        stored=len(rows),
        unchanged=len(new) - len(rows) - len(unknown),
        unknown=list(dict.fromkeys(unknown)),
        replaced=list(replaced.values()),
        disputed=disputed,
    )
    return receipt, by_stream


def undo(connection: Connection, label_id: int, now: float, token: str | None) -> None:
    """By a new row, since the monitor follows labels by their ids."""
    own = select(labels.c.pair, labels.c.label, labels.c.reviewer).where(labels.c.id == label_id)
    row = connection.execute(own).one()
    connection.execute(labels.insert().values(**row._asdict(), created_at=now, token=token, undoes=label_id))
    resolve_and_settle(connection, [row.pair], now)


def newest_by(connection: Connection, seqs: Sequence[int]) -> dict[tuple[int, str | None], int]:
    """The id of each reviewer's newest label, by pair and reviewer."""
    return {(seq, own.reviewer): own.id for seq, history in histories(connection, seqs).items() for own in history}


def reviewed_twice(connection: Connection, stream: str, count: int) -> list[list[LabelRow]]:
    """The histories of the newest pairs that have a second reviewer."""
    query = (
        select(resolved_labels.c.pair)
        .join(pair_table)
        .where(resolved_labels.c.first_label_id > 0, pair_table.c.stream == stream)
    )
    seqs = list(connection.scalars(query.order_by(resolved_labels.c.first_label_id.desc()).limit(count)))
    return list(histories(connection, seqs).values())


def resolve_and_settle(connection: Connection, seqs: Sequence[int], now: float) -> list[int]:
    """Bring all that follows from these pairs' labels up to date. Returns those that are now disputed."""
    rows, disputes, found = [], [], histories(connection, seqs)
    counted = {seq: [entry for entry in found[seq] if not entry.picked] for seq in seqs}
    for seq, history in counted.items():
        if not history:
            continue
        counting, disputed = resolve(history)
        first, *others = votes_in(history) + [counting] * counting.ruling
        rows.append((seq, counting.id, counting.label, disputed, history[0].created_at, first.id if others else None))
        if disputed:
            disputes.append(seq)
    for chunk in in_chunks(seqs):
        connection.execute(resolved_labels.delete().where(resolved_labels.c.pair.in_(chunk)))
    ADD_RESOLVED(connection, rows)
    settle(connection, counted, now)
    return disputes


def _substance(label: LabelRow | NewLabel) -> tuple[object, ...]:
    return label.label, label.both_bad, label.dimensions
