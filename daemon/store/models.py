"""The models that have written replies in each stream."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from mc3d.daemon.records.pairs import Arrival
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import models

MOST_NEW = 20
"""The most names that `unexpected_since` returns."""


def add_new(connection: Connection, arrivals: Sequence[Arrival], calibrated: Collection[str] = ()) -> None:
    """Store the models that are new to their streams. In a `calibrated` stream, a new model is unexpected."""
    first_seen = {
        (arrival.pair.stream_name, name): arrival.arrived_at
        for arrival in arrivals
        for name in (arrival.pair.model_a, arrival.pair.model_b)
        if name
    }
    for stream in {stream for stream, _ in first_seen}:
        for chunk in in_chunks([name for its_stream, name in first_seen if its_stream == stream]):
            known = select(models.c.name).where(models.c.stream == stream, models.c.name.in_(chunk))
            for name in connection.scalars(known):
                del first_seen[stream, name]
    if first_seen:
        rows = [
            {"stream": stream, "name": name, "first_seen_at": arrived_at, "unexpected": stream in calibrated}
            for (stream, name), arrived_at in first_seen.items()
        ]
        connection.execute(models.insert(), rows)


def unexpected_since(connection: Connection, stream: str, since: float) -> list[str]:
    """Return the names of the unexpected models that first came to the stream after `since`."""
    query = select(models.c.name).where(models.c.stream == stream, models.c.first_seen_at > since, models.c.unexpected)
    return list(connection.scalars(query.order_by(models.c.first_seen_at, models.c.id).limit(MOST_NEW)))


def names(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    """Return the models' names, by id."""
    return {row.id: row.name for row in connection.execute(select(models).where(models.c.id.in_(ids)))}
