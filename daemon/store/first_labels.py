"""The audits on which the label that counts is no longer the first that was given."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from mc3d.crc import Label
from mc3d.daemon.records.evidence import Replacement
from mc3d.daemon.records.labels import LabelRow, resolve, votes_in
from mc3d.daemon.store import labels as label_store
from mc3d.daemon.store.tables import decisions, import_pairs, imports, labels, resolved_labels, sample


class Replaced(NamedTuple):
    """An audit's first label, and how it came to count no more."""

    position: int
    label: Label
    given_at: float
    how: Replacement


def replaced_between(connection: Connection, stream: str, start: float, end: float) -> list[Replaced]:
    """Return the stream's audits from `start` up to `end` that now have another label than their first, or none.

    A label from an import that was not random, or never finished, is no first label, since it never counted.
    """
    given = labels.alias()
    in_a_random_import = exists().where(
        import_pairs.c.pair == given.c.pair,
        import_pairs.c.label == given.c.label,
        import_pairs.c.import_id == imports.c.id,
        imports.c.random,
        imports.c.finished_at.is_not(None),
    )
    first_id = select(func.min(given.c.id)).where(
        given.c.pair == sample.c.pair, given.c.undoes.is_(None), ~given.c.imported | in_a_random_import
    )
    joined = (
        sample.join(decisions, decisions.c.pair == sample.c.pair)
        .join(labels, labels.c.id == first_id.correlate(sample).scalar_subquery())
        .outerjoin(resolved_labels, resolved_labels.c.pair == sample.c.pair)
    )
    query = select(sample.c.position, labels.c.pair, labels.c.id).select_from(joined).order_by(sample.c.position)
    rows = connection.execute(
        query.where(
            sample.c.stream == stream,
            sample.c.kind != "import",
            decisions.c.decided_at >= start,
            decisions.c.decided_at < end,
            resolved_labels.c.label.is_distinct_from(labels.c.label),
        )
    ).all()
    histories = label_store.histories(connection, [row.pair for row in rows], whole=True)
    replaced = []
    for position, seq, label_id in rows:
        first = next(label for label in histories[seq] if label.id == label_id)
        replaced.append(Replaced(position, first.label, first.created_at, _how(first, histories[seq])))
    return replaced


def _how(first: LabelRow, history: list[LabelRow]) -> Replacement:
    if first.undone:
        return "undo"
    if first.withdrawn or first.picked:
        return "withdrawal"
    counted = [label for label in history if not (label.undone or label.withdrawn or label.picked)]
    now_counting, _ = resolve(counted)
    if now_counting.ruling:
        return "ruling"
    if now_counting.imported:
        return "import"
    first_reviewers_vote = votes_in(counted)[0]
    return "majority" if first_reviewers_vote.label == first.label else "same_reviewer"
