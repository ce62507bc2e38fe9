"""The geometry of the overview's charts. Coordinates are percentages of a plot's width and height."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from mc3d.daemon.records.status import DriftStatus, StreamFacts
from mc3d.daemon.records.times import utc_datetime

COLUMNS = 500
TIME_TICKS = 3
HEADROOM = 1.2

Reading = tuple[float, DriftStatus]
"""A time, and the ratio drift that was measured then."""


class DriftChart(NamedTuple):
    """The parts of the ratio drift chart, ready for the template."""

    experts: dict[str, str]
    """Each expert's SVG path."""
    upper: str
    """The SVG path of the drift threshold."""
    lower: str
    """The SVG path of the same threshold below zero."""
    recalibrations: list[float]
    """The x coordinate of each calibration."""
    reach: float
    """The log change at the top edge."""
    times: list[str]
    """The labels of the time axis."""


def risk_scale(facts: StreamFacts) -> float:
    """Return the risk at the right edge of the risk bar."""
    return min(1.0, max(2 * facts.alpha, HEADROOM * facts.risk.upper if facts.risk else 0))


def drift_chart(readings: Sequence[Reading], calibrated_at: Sequence[float]) -> DriftChart | None:
    """Lay out the chart for readings in order of time, or return None if they span no time."""
    if len(readings) < 2:
        return None
    start = readings[0][0]
    span = readings[-1][0] - start
    if span <= 0:
        return None
    reach = HEADROOM * max(max(drift.value, drift.threshold) for _, drift in readings) or 1.0

    def x_of(time: float) -> float:
        return round(100 * (time - start) / span, 2)

    kept = _thinned(readings, start, span)

    def steps(read: Callable[[DriftStatus], float | None]) -> str:
        """Return a step line that holds each value until the next, with a gap where an expert was not in the panel."""
        path, drawing = [], False
        for time, drift in kept:
            value = read(drift)
            if drawing:
                path.append(f"H{x_of(time)}")
            if value is not None:
                height = round(50 - 50 * value / reach, 2)
                path.append(f"V{height}" if drawing else f"M{x_of(time)} {height}")
            drawing = value is not None
        return "".join(path)

    def of_expert(name: str) -> str:
        return steps(lambda drift: drift.changes.get(name))

    experts = dict.fromkeys(name for _, drift in kept for name in drift.changes)
    time_format = "%H:%M:%S" if span < 3600 else "%b %d %H:%M"
    return DriftChart(
        experts={name: of_expert(name) for name in experts},
        upper=steps(lambda drift: drift.threshold),
        lower=steps(lambda drift: -drift.threshold),
        recalibrations=[x_of(time) for time in calibrated_at if time >= start],
        reach=reach,
        times=[f"{utc_datetime(start + span * tick / (TIME_TICKS - 1)):{time_format}}" for tick in range(TIME_TICKS)],
    )


def _thinned(readings: Sequence[Reading], start: float, span: float) -> list[Reading]:
    """Keep the highest and the last reading in each of the plot's columns, so that no peak is lost."""
    kept: list[Reading] = []
    for _, group in groupby(readings, lambda reading: int(COLUMNS * (reading[0] - start) / span)):
        column = list(group)
        kept += [max(column, key=lambda reading: reading[1].value), column[-1]]
    return kept
