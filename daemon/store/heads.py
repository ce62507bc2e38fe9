"""Taught heads. Each names the pairs that taught it only by their numbers, so an erasure leaves no name here."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select

from mc3d.crc.heads import Head
from mc3d.crc.scored import Integers
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.damage import decoding
from mc3d.daemon.store.pseudonyms import pseudonyms_in
from mc3d.daemon.store.tables import calibrations, heads, pairs, resolved_labels, sample, streams


class StoredHead(NamedTuple):
    """A head, with what taught it."""

    coefficients: bytes | None
    """As little-endian float64. None once a pair that taught it has been erased."""
    weights: dict[str, float]
    lessons: list[int]
    """The numbers of the pairs that taught it."""
    given_up_pairs: list[int]
    """The audits and imports whose conversations must not calibrate it, whether or not they taught it."""
    given_up: float
    """The random share of the window's conversations that was given up for teaching."""

    def for_panel(self, panel: Sequence[str], learner: str) -> Head | None:
        """Return the head for a panel with these experts in this order, or None if it has been forgotten."""
        if self.coefficients is None:
            return None
        with decoding("a head"):
            weights = tuple(self.weights[name] for name in panel)
            return Head(panel.index(learner), np.frombuffer(self.coefficients, "<f8"), weights)


def add(connection: Connection, stream: str, head: StoredHead) -> int:
    """Store a head, and return its id. It decides nothing until a calibration names it."""
    insert = heads.insert().values(stream=stream, **head._asdict())
    head_id: int = connection.execute(insert.returning(heads.c.id)).scalar_one()
    return head_id


def get(connection: Connection, head_id: int) -> StoredHead:
    """Return the head with this id."""
    with decoding(f"head {head_id}"):
        return StoredHead._make(
            connection.execute(select(*heads.c[StoredHead._fields]).where(heads.c.id == head_id)).one()
        )


def remove(connection: Connection, head_id: int) -> None:
    """Delete a head that no calibration names."""
    connection.execute(heads.delete().where(heads.c.id == head_id))


def conversations_of(connection: Connection, head: StoredHead) -> Integers:
    """Return the numbers of the conversations that must neither set a head's threshold nor measure its risk."""
    groups = {
        group
        for chunk in in_chunks(head.lessons + head.given_up_pairs)
        for group in connection.scalars(select(pairs.c.group_id).where(pairs.c.seq.in_(chunk)))
    }
    return pseudonyms_in(connection).numbers(groups)


def has_lost_labels(connection: Connection, head: StoredHead) -> bool:
    """Return whether a pair that taught a head has since been erased, or has had its label taken back."""
    intact = select(pairs.c.seq).join(resolved_labels).where(pairs.c.erased_at.is_(None))
    return any(
        len(connection.scalars(intact.where(pairs.c.seq.in_(chunk))).all()) < len(chunk)
        for chunk in in_chunks(head.lessons)
    )


def forget_erased(connection: Connection, spared: Collection[int | None]) -> int:
    """Delete what every head but the `spared` has learned, if an erased pair taught it. Return how many there were.

    No stream goes on with such a head. The scores that it gave stay, so its calibrations can still be verified.
    """
    kept = connection.execute(select(heads.c.id, heads.c.lessons).where(heads.c.coefficients.is_not(None))).all()
    if not kept:
        return 0
    erased = set(connection.scalars(select(pairs.c.seq).where(pairs.c.erased_at.is_not(None))))
    forgotten = [head.id for head in kept if head.id not in spared and not erased.isdisjoint(head.lessons)]
    for chunk in in_chunks(forgotten):
        connection.execute(heads.update().where(heads.c.id.in_(chunk)).values(coefficients=None))
        with_head = select(calibrations.c.id).where(calibrations.c.body["head", "id"].as_integer().in_(chunk))
        connection.execute(streams.delete().where(streams.c.calibration.in_(with_head)))
    return len(forgotten)


def mark_taught(connection: Connection, seqs: Sequence[int]) -> None:
    """Record that these audits were decided by a head which their conversations had taught."""
    for chunk in in_chunks(seqs):
        connection.execute(sample.update().where(sample.c.pair.in_(chunk)).values(taught=True))
