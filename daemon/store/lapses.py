"""Why a decision had no promise. Some causes come to light later, so this is worked out at each read."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple, cast

from sqlalchemy import ColumnElement, Connection, case, exists, false, func, select, true

from mc3d.daemon.records.outcomes import Lapse
from mc3d.daemon.store import events
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.labels import WITHDRAWN
from mc3d.daemon.store.tables import calibration_labels, calibrations, decisions, imports, labels, sample
from mc3d.monitor.state import WITH_PROMISE, StateName


class Circumstances(NamedTuple):
    """The facts about a decision on which its promise depends."""

    state: StateName
    calibration: int | None
    changed: bool
    """Whether an operator later marked a change of traffic as having begun before the decision."""


def columns(connection: Connection) -> tuple[ColumnElement[Any], ...]:
    """Return the columns that give a decision's `Circumstances`, in their order."""
    after_a_change = [
        (
            (decisions.c.stream == event.stream)
            & (decisions.c.decided_at >= datetime.fromisoformat(event.detail["since"]).timestamp())
            & (decisions.c.decided_at < event.at.timestamp()),
            true(),
        )
        for event in events.in_order(connection, ["mark_change"])
        if "since" in event.detail
    ]
    changed = case(*after_a_change, else_=false()) if after_a_change else false()
    return decisions.c.state, decisions.c.calibration, changed.label("changed")


def find(connection: Connection, decided: Collection[Circumstances]) -> dict[Circumstances, Lapse | None]:
    """Return why a decision in each of these circumstances had no promise, or None if it had one."""
    flaws = _flaws(connection, list({each.calibration for each in decided if each.calibration}))

    def lapse(each: Circumstances) -> Lapse | None:
        if each.state not in WITH_PROMISE:
            return cast(Lapse, each.state)
        return flaws.get(each.calibration) or ("changed" if each.changed else None)

    return {each: lapse(each) for each in decided}


def count_accepted(connection: Connection, stream: str, start: float, end: float) -> dict[Lapse, int]:
    """Count the verdicts that a stream served without the promise from `start` up to `end`, by cause."""
    within = (decisions.c.stream == stream) & (decisions.c.decided_at >= start) & (decisions.c.decided_at < end)
    accepted = select(*columns(connection)).where(within, decisions.c.verdict != "defer").subquery()
    rows = connection.execute(select(accepted, func.count()).group_by(*accepted.c))
    verdicts = {Circumstances(*circumstances): count for *circumstances, count in rows}
    counts: dict[Lapse, int] = {}
    for circumstances, lapse in find(connection, verdicts).items():
        if lapse:
            counts[lapse] = counts.get(lapse, 0) + verdicts[circumstances]
    return dict(sorted(counts.items()))


def _flaws(connection: Connection, ids: list[int]) -> dict[int | None, Lapse]:
    """Return those of these calibrations that an operator picked, or that rest on a withdrawn import."""
    left_the_sample = ~exists().where(sample.c.pair == labels.c.pair).correlate(labels)
    any_withdrawn = connection.scalar(select(exists().where(imports.c.withdrawn_at.is_not(None))))
    uses_withdrawn = exists().where(
        calibration_labels.c.calibration == calibrations.c.id,
        calibration_labels.c.label_id == labels.c.id,
        WITHDRAWN | left_the_sample,
    )
    query = select(
        calibrations.c.id, calibrations.c.body["picked"].as_boolean(), uses_withdrawn if any_withdrawn else false()
    )
    flaws: dict[int | None, Lapse] = {}
    for chunk in in_chunks(ids):
        for calibration, picked, withdrawn in connection.execute(query.where(calibrations.c.id.in_(chunk))):
            if picked or withdrawn:
                flaws[calibration] = "withdrawn" if withdrawn else "picked"
    return flaws
