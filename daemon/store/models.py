"""The models that have written replies in each stream."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from mc3d.daemon.records.pairs import Arrival
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.tables import models

MOST_NEW = 20


def note(connection: Connection, arrivals: Sequence[Arrival], calibrated: Collection[str] = ()) -> None:
    """A model that first comes to one of the `calibrated` streams is unexpected."""
    seen = {
        (new.pair.stream_name, name): new.arrived_at
        for new in arrivals
        for name in (new.pair.model_a, new.pair.model_b)
        if name
    }
    for stream in {stream for stream, _ in seen}:
        for chunk in in_chunks([name for own, name in seen if own == stream]):
            known = select(models.c.name).where(models.c.stream == stream, models.c.name.in_(chunk))
            for name in connection.scalars(known):
                del seen[stream, name]
    if seen:
        rows = [
            {"stream": stream, "name": name, "first_seen_at": at, "unexpected": stream in calibrated}
            for (stream, name), at in seen.items()
        ]
        connection.execute(models.insert(), rows)


def unexpected_since(connection: Connection, stream: str, since: float) -> list[str]:
    query = select(models.c.name).where(models.c.stream == stream, models.c.first_seen_at > since, models.c.unexpected)
    return list(connection.scalars(query.order_by(models.c.first_seen_at, models.c.id).limit(MOST_NEW)))


def names(connection: Connection, ids: Collection[int]) -> dict[int, str]:
    return {row.id: row.name for row in connection.execute(select(models).where(models.c.id.in_(ids)))}
