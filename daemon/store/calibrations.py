"""Calibrations, which never change, and which of them each stream uses now."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from mc3d.daemon.records.errors import Conflict
from mc3d.daemon.records.results import Calibration
from mc3d.daemon.store.tables import calibration_labels, calibrations, streams
from mc3d.monitor.policy import State


class Active(NamedTuple):
    calibration: Calibration
    state: State
    version: int


def active(connection: Connection, stream: str, panel: str) -> Active | None:
    query = select(calibrations, streams.c.state, streams.c.version).join_from(streams, calibrations)
    row = connection.execute(query.where(streams.c.name == stream, streams.c.panel == panel)).first()
    return None if row is None else Active(_calibration(row), State(**row.state), row.version)


def switch(
    connection: Connection,
    panel: str,
    calibration: Calibration,
    label_ids: Sequence[int],
    state: State,
    replacing: Active | None,
) -> Active:
    """Store a calibration and make it the active one, unless another has replaced `replacing` meanwhile."""
    stream, body = calibration.stream, calibration.model_dump(mode="json", exclude={"id"})
    insert = calibrations.insert().values(stream=stream, panel=panel, alpha=calibration.alpha, body=body)
    new_id = connection.execute(insert.returning(calibrations.c.id)).scalar_one()
    connection.execute(calibration_labels.insert(), [{"calibration": new_id, "label_id": i} for i in label_ids])

    version = replacing.version + 1 if replacing else 1
    change = {"calibration": new_id, "state": asdict(state), "version": version}
    if replacing is None:
        connection.execute(streams.insert().values(name=stream, panel=panel, **change))
    else:
        unchanged = (streams.c.name == stream) & (streams.c.panel == panel) & (streams.c.version == version - 1)
        if not connection.execute(streams.update().where(unchanged).values(change)).rowcount:
            raise Conflict("The stream was recalibrated meanwhile. Look at it again.")
    return Active(calibration.model_copy(update={"id": new_id}), state, version)


def history(connection: Connection, stream: str | None, limit: int, before: int | None) -> list[Calibration]:
    query = select(calibrations).order_by(calibrations.c.id.desc()).limit(limit)
    if stream is not None:
        query = query.where(calibrations.c.stream == stream)
    if before is not None:
        query = query.where(calibrations.c.id < before)
    return [_calibration(row) for row in connection.execute(query)]


def _calibration(row: Row[*tuple[Any, ...]]) -> Calibration:
    return Calibration(id=row.id, **row.body)
