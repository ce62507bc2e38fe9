"""Where the overview's marks go, in percent of a plot's width and height."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from mc3d.daemon.records.status import DriftStatus, StreamFacts
from mc3d.daemon.records.times import utc_datetime

COLUMNS = 500
TIME_TICKS = 3
HEADROOM = 1.2

Reading = tuple[float, DriftStatus]


class DriftChart(NamedTuple):
    experts: dict[str, str]
    """Each one's SVG path."""
    upper: str
    lower: str
    recalibrations: list[float]
    reach: float
    """The log change at the top edge."""
    times: list[str]


def risk_scale(facts: StreamFacts) -> float:
    """The risk at the right edge of its bar."""
    return min(1.0, max(2 * facts.alpha, HEADROOM * facts.risk.upper if facts.risk else 0))


def drift_chart(readings: Sequence[Reading], calibrated_at: Sequence[float]) -> DriftChart | None:
    if len(readings) < 2 or (span := readings[-1][0] - (start := readings[0][0])) <= 0:
        return None
    reach = HEADROOM * max(max(drift.value, drift.threshold) for _, drift in readings) or 1.0

    def across(at: float) -> float:
        return round(100 * (at - start) / span, 2)

    kept: list[Reading] = []
    for _, column in groupby(readings, lambda reading: int(COLUMNS * (reading[0] - start) / span)):
        own = list(column)
        kept += [max(own, key=lambda reading: reading[1].value), own[-1]]  # A peak must not be thinned away.

    def steps(read: Callable[[DriftStatus], float | None]) -> str:
        """A reading holds until the next. An expert that was not in the panel leaves a gap."""
        path, drawing = [], False
        for at, drift in kept:
            value = read(drift)
            path.append(f"H{across(at)}" * drawing)
            if value is not None:
                height = round(50 - 50 * value / reach, 2)
                path.append(f"V{height}" if drawing else f"M{across(at)} {height}")
            drawing = value is not None
        return "".join(path)

    def of_expert(name: str) -> str:
        return steps(lambda drift: drift.changes.get(name))

    form = "%H:%M:%S" if span < 3600 else "%b %d %H:%M"
    return DriftChart(
        experts={name: of_expert(name) for name in dict.fromkeys(name for _, own in kept for name in own.changes)},
        upper=steps(lambda drift: drift.threshold),
        lower=steps(lambda drift: -drift.threshold),
        recalibrations=[across(at) for at in calibrated_at if at >= start],
        reach=reach,
        times=[f"{utc_datetime(start + span * tick / (TIME_TICKS - 1)):{form}}" for tick in range(TIME_TICKS)],
    )
