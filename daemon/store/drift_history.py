"""Readings of each stream's ratio drift over the last 30 days."""

from sqlalchemy import Connection, select

from mc3d.daemon.records.status import DriftStatus
from mc3d.daemon.store.tables import readings

KEPT_FOR = 30 * 86_400


def add(connection: Connection, stream: str, at: float, drift: DriftStatus) -> None:
    """Store a reading, and delete those of the stream that are older than `KEPT_FOR` seconds."""
    connection.execute(readings.delete().where(readings.c.stream == stream, readings.c.at < at - KEPT_FOR))
    connection.execute(readings.insert().values(stream=stream, at=at, drift=drift.model_dump()))


def in_order(connection: Connection, stream: str) -> list[tuple[float, DriftStatus]]:
    """Return the stream's readings with their times, oldest first."""
    query = select(readings).where(readings.c.stream == stream).order_by(readings.c.at, readings.c.id)
    return [(row.at, DriftStatus(**row.drift)) for row in connection.execute(query)]
