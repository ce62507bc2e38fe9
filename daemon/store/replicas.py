"""The daemons that share a store, or once did."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from mc3d.daemon.store import events
from mc3d.daemon.store.tables import labels, pairs, replicas, rescorings, stream_states

SILENT_AFTER = 30.0
"""The seconds without a report after which a replica counts as gone."""


class Replica(NamedTuple):
    """One run of one daemon."""

    id: str
    host: str
    started_at: float
    panel: str
    panel_since: float
    leads: bool
    seen_at: float
    stopped: bool = False

    def alive(self, now: float) -> bool:
        """Return whether the replica is running and has reported recently."""
        return not self.stopped and self.seen_at > now - SILENT_AFTER


class Pulse(NamedTuple):
    """A few numbers, cheap to read, that change when any replica writes something that the others must follow."""

    rows: tuple[int | None, ...]
    versions: dict[str, int]
    epoch: int
    erasure: int | None


def report(connection: Connection, replica: Replica) -> None:
    """Store a replica's heartbeat."""
    updated = connection.execute(replicas.update().where(replicas.c.id == replica.id).values(replica._asdict()))
    if not updated.rowcount:
        connection.execute(replicas.insert().values(replica._asdict()))


def live(connection: Connection, now: float) -> list[Replica]:
    """Return the replicas that are alive, oldest first."""
    query = select(replicas).where(~replicas.c.stopped, replicas.c.seen_at > now - SILENT_AFTER)
    return [Replica(*row) for row in connection.execute(query.order_by(replicas.c.started_at))]


def all_runs(connection: Connection) -> list[Replica]:
    """Return every replica that has run on this store."""
    return [Replica(*row) for row in connection.execute(select(replicas))]


def pulse(connection: Connection) -> Pulse:
    """Read the store's current pulse."""
    newest = (select(func.max(column)).scalar_subquery() for column in (pairs.c.seq, labels.c.id, rescorings.c.id))
    versions = connection.execute(select(stream_states.c.name, stream_states.c.version))
    return Pulse(
        tuple(connection.execute(select(*newest)).one()),
        {row.name: row.version for row in versions},
        events.epoch(connection),
        events.last_erasure(connection),
    )
