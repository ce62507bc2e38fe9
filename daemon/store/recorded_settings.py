"""What the store recorded of a stream's settings, for work that has no settings file or is about the past."""

from typing import Any

from sqlalchemy import Connection, func, select

from mc3d.config.segments import segment_names
from mc3d.config.settings import StreamSettings
from mc3d.daemon.store import events as event_store
from mc3d.daemon.store.tables import events


def newest(connection: Connection, stream: str) -> StreamSettings:
    """Return the stream's α, audit and calibration settings as of the last start or reload. The rest are defaults."""
    recorded = _of_stream(event_store.last_settings(connection) or {}, stream)
    return StreamSettings.model_validate(
        {key: recorded[key] for key in ("alpha", "calibration", "audit") if key in recorded}
    )


def segments_between(connection: Connection, stream: str, start: float, end: float) -> list[tuple[str, ...]]:
    """Return the names of the stream's segments under each of the settings in force from `start` up to `end`."""
    setup = events.c.kind.in_(event_store.START_AND_RELOAD)
    in_force_at_start = connection.scalar(select(func.max(events.c.id)).where(setup, events.c.at <= start)) or 0
    query = select(events.c.detail).where(setup, events.c.id >= in_force_at_start, events.c.at < end)
    names = [
        segment_names(_of_stream(detail["settings"], stream).get("segments", {}))
        for detail in connection.scalars(query.order_by(events.c.id))
    ]
    return [each for each in dict.fromkeys(names) if each]


def _of_stream(settings: dict[str, Any], stream: str) -> dict[str, Any]:
    own: dict[str, Any] = settings.get("streams", {}).get(stream, settings)
    return own
