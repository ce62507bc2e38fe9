"""Calibrations, which never change, and the labels that each rests on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from mc3d.crc import Label
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import NotFound
from mc3d.daemon.store import bulk
from mc3d.daemon.store.labels import WITHDRAWN
from mc3d.daemon.store.tables import calibration_labels, calibrations, labels, pairs, resolved_labels, sample, scores

ADD_LABELS = bulk.Insert(calibration_labels, "calibration", "label_id")


class UsedLabel(NamedTuple):
    id: int
    label: Label
    """As it stood."""
    label_now: Label | None
    withdrawn: bool
    pair_id: str
    group: str
    scores: list[float | None]
    logits: list[float | None]
    unscored: bool


def add(connection: Connection, panel: str, calibration: Calibration, label_ids: Sequence[int]) -> Calibration:
    stream, body = calibration.stream, calibration.model_dump(mode="json", exclude={"id"})
    insert = calibrations.insert().values(stream=stream, panel=panel, alpha=calibration.alpha, body=body)
    new_id = connection.execute(insert.returning(calibrations.c.id)).scalar_one()
    ADD_LABELS(connection, [(new_id, label_id) for label_id in label_ids])
    return calibration.model_copy(update={"id": new_id})


def get(connection: Connection, calibration_id: int) -> Calibration:
    row = connection.execute(select(calibrations).where(calibrations.c.id == calibration_id)).first()
    if row is None:
        raise NotFound("There is no such calibration. `mc3d history` lists them.")
    return _calibration(row)


def used_labels(connection: Connection, calibration_id: int, experts: Sequence[str] = ()) -> list[UsedLabel]:
    """With the scores of these fingerprints."""
    joined = (
        calibration_labels.join(labels)
        .join(pairs, pairs.c.seq == labels.c.pair)
        .outerjoin(resolved_labels, resolved_labels.c.pair == labels.c.pair)
        .outerjoin(sample, sample.c.pair == labels.c.pair)
    )
    by_expert = [scores.alias() for _ in experts]
    for own, fingerprint in zip(by_expert, experts, strict=True):
        joined = joined.outerjoin(own, (own.c.pair == labels.c.pair) & (own.c.expert == fingerprint))
    columns = [labels.c.id, labels.c.label, resolved_labels.c.label, WITHDRAWN | sample.c.pair.is_(None)]
    scored = [column for own in by_expert for column in (own.c.value, own.c.logit, own.c.pair)]
    query = select(*columns, pairs.c.id, pairs.c.group_id, *scored).select_from(joined)
    rows = connection.execute(query.where(calibration_labels.c.calibration == calibration_id).order_by(labels.c.id))
    return [
        UsedLabel(
            row[0], row[1], row[2], bool(row[3]), row[4], row[5], list(row[6::3]), list(row[7::3]), None in row[8::3]
        )
        for row in rows
    ]


def history(connection: Connection, stream: str | None, limit: int | None, before: int | None) -> list[Calibration]:
    query = select(calibrations).order_by(calibrations.c.id.desc()).limit(limit)
    if stream is not None:
        query = query.where(calibrations.c.stream == stream)
    if before is not None:
        query = query.where(calibrations.c.id < before)
    return [_calibration(row) for row in connection.execute(query)]


def _calibration(row: Row[*tuple[Any, ...]]) -> Calibration:
    return Calibration(id=row.id, **row.body)
