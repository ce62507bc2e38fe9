"""Each stream's active calibration and the policy's state, changed by compare-and-swap."""

from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Outdated
from mc3d.daemon.store import calibrations, events
from mc3d.daemon.store.tables import stream_states, streams
from mc3d.monitor.state import OF_THE_TRAFFIC, State

STATE = TypeAdapter(State)


class StoredStream(NamedTuple):
    calibration: Calibration | None
    state: State
    version: int
    epoch: int


def load(connection: Connection, stream: str, panel: str) -> StoredStream:
    traffic = connection.execute(select(stream_states).where(stream_states.c.name == stream)).first()
    own = connection.execute(select(streams).where(streams.c.name == stream, streams.c.panel == panel)).first()
    return StoredStream(
        calibrations.get(connection, own.calibration) if own else None,
        STATE.validate_python((traffic.state if traffic else {}) | (own.state if own else {})),
        traffic.version if traffic else 0,
        events.epoch(connection),
    )


def save(connection: Connection, stream: str, panel: str, standing: StoredStream) -> StoredStream:
    """Refused if the stream has changed since `standing` was loaded, or an import has been finished or withdrawn."""
    traffic = STATE.dump_python(standing.state, mode="json", include=set(OF_THE_TRAFFIC))
    version, named = standing.version + 1, stream_states.c.name == stream
    stored = connection.scalar(select(stream_states.c.version).where(named)) or 0
    if (stored, events.epoch(connection)) != (standing.version, standing.epoch):
        raise Outdated
    connection.execute(stream_states.delete().where(named))
    connection.execute(stream_states.insert().values(name=stream, state=traffic, version=version))
    if calibration := standing.calibration:
        own = STATE.dump_python(standing.state, mode="json", exclude=set(OF_THE_TRAFFIC))
        connection.execute(streams.delete().where(streams.c.name == stream, streams.c.panel == panel))
        connection.execute(streams.insert().values(name=stream, panel=panel, calibration=calibration.id, state=own))
    return standing._replace(version=version)


def retire_withdrawn(connection: Connection) -> dict[int, str]:
    """Take every panel's calibration that rests on a withdrawn label out of service. Returns each one's stream."""
    retired = {
        row.calibration: row.name
        for row in connection.execute(select(streams)).all()
        if any(label.withdrawn for label in calibrations.used_labels(connection, row.calibration))
    }
    connection.execute(streams.delete().where(streams.c.calibration.in_(retired)))
    return retired
