"""The geometry of the overview's charts. Coordinates are percentages of a plot's width and height."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from mc3d.daemon.records.readings import RiskReading
from mc3d.daemon.records.status import DriftStatus, StreamFacts
from mc3d.daemon.records.times import utc_datetime

COLUMNS = 500
TIME_TICKS = 3
HEADROOM = 1.2

Figure = TypeVar("Figure")
Series = Sequence[tuple[float, Figure | None]]
"""Times in order, each with what was measured then, if anything was."""
Point = tuple[float, float | None]
"""An x coordinate, and the y coordinate that holds from there on. None begins a gap."""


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


class RiskChart(NamedTuple):
    """The parts of the chart of served risk, ready for the template. The first four are SVG paths."""

    estimate: str
    interval: str
    above: str
    """The stretches of time in which the whole interval was above α, from the top edge to the bottom."""
    alpha: str
    recalibrations: list[float]
    top: float
    """The risk at the top edge."""
    times: list[str]


class TimeAxis(NamedTuple):
    """The time that a chart spans."""

    start: float
    span: float

    def x_of(self, time: float) -> float:
        """Return the x coordinate of a time."""
        return round(100 * (time - self.start) / self.span, 2)

    def marks(self, times: Iterable[float]) -> list[float]:
        """Return the x coordinates of those times that the axis covers."""
        return [self.x_of(time) for time in times if time >= self.start]

    def labels(self) -> list[str]:
        """Return evenly spaced times as text, from the first to the last."""
        time_format = "%H:%M:%S" if self.span < 3600 else "%b %d %H:%M"
        ticks = (self.start + self.span * tick / (TIME_TICKS - 1) for tick in range(TIME_TICKS))
        return [f"{utc_datetime(time):{time_format}}" for time in ticks]


def risk_scale(facts: StreamFacts) -> float:
    """Return the risk at the right edge of the risk bar."""
    return min(1.0, max(2 * facts.alpha, HEADROOM * facts.risk.upper if facts.risk else 0))


def drift_chart(readings: Series[DriftStatus], calibrated_at: Sequence[float]) -> DriftChart | None:
    """Lay out the chart of ratio drift, or return None if there is none to draw."""
    if not (axis := _time_axis(readings)):
        return None
    reach = HEADROOM * max(max(drift.value, drift.threshold) for _, drift in readings if drift) or 1.0
    kept = _thinned(readings, axis, lambda drift: drift.value)

    def line(read: Callable[[DriftStatus], float | None]) -> str:
        values = [(x, read(drift) if drift else None) for x, drift in kept]
        return _steps([(x, None if value is None else round(50 - 50 * value / reach, 2)) for x, value in values])

    def of_expert(name: str) -> str:
        return line(lambda drift: drift.changes.get(name))

    experts = dict.fromkeys(name for _, drift in kept if drift for name in drift.changes)
    return DriftChart(
        experts={name: of_expert(name) for name in experts},
        upper=line(lambda drift: drift.threshold),
        lower=line(lambda drift: -drift.threshold),
        recalibrations=axis.marks(calibrated_at),
        reach=reach,
        times=axis.labels(),
    )


def risk_chart(readings: Series[RiskReading], calibrated_at: Sequence[float]) -> RiskChart | None:
    """Lay out the chart of served risk against α, or return None if there is none to draw."""
    if not (axis := _time_axis(readings)):
        return None
    top = _risk_at_top([risk for _, risk in readings if risk])
    kept = _thinned(readings, axis, lambda risk: risk.lower - risk.alpha)

    def points(read: Callable[[RiskReading], float]) -> list[Point]:
        return [(x, round(100 - 100 * min(read(risk) / top, 1), 2) if risk else None) for x, risk in kept]

    above = [(x, risk is not None and risk.lower > risk.alpha) for x, risk in kept]
    return RiskChart(
        estimate=_steps(points(lambda risk: risk.estimate)),
        interval=_band(points(lambda risk: risk.upper), points(lambda risk: risk.lower)),
        above=_band([(x, 0 if is_above else None) for x, is_above in above], [(x, 100) for x, _ in above]),
        alpha=_steps(points(lambda risk: risk.alpha)),
        recalibrations=axis.marks(calibrated_at),
        top=top,
        times=axis.labels(),
    )


def _risk_at_top(risks: Sequence[RiskReading]) -> float:
    """Return a scale that shows α, the newest reading whole, and the lower end of every interval.

    A stream's first few audits give an interval, and may give an estimate, of up to 100%. That would flatten the rest.
    """
    needed = max(risks[-1].upper, *(max(2 * risk.alpha, min(risk.upper, 2 * risk.lower)) for risk in risks))
    return min(1.0, math.ceil(50 * HEADROOM * needed) / 50)  # An even percentage, so that half of it is whole too.


def _time_axis(readings: Series[Figure]) -> TimeAxis | None:
    """Return the axis for readings, or None if they span no time or hold no figure."""
    if all(figure is None for _, figure in readings) or readings[-1][0] <= readings[0][0]:
        return None
    return TimeAxis(readings[0][0], readings[-1][0] - readings[0][0])


def _thinned(readings: Series[Figure], axis: TimeAxis, height: Callable[[Figure], float]) -> Series[Figure]:
    """Return the highest and the last reading in each of the plot's columns, by x, so that no peak is lost."""
    kept: list[tuple[float, Figure | None]] = []
    for _, group in groupby(readings, lambda reading: int(COLUMNS * (reading[0] - axis.start) / axis.span)):
        column = list(group)
        highest = max(column, key=lambda reading: -math.inf if reading[1] is None else height(reading[1]))
        kept += [highest] if highest is column[-1] else [highest, column[-1]]
    return [(axis.x_of(time), figure) for time, figure in kept]


def _steps(points: Sequence[Point]) -> str:
    """Return the path of a step line, which holds each value until the next."""
    path, drawing = [], False
    for x, y in points:
        if drawing:
            path.append(f"H{x}")
        if y is not None:
            path.append(f"V{y}" if drawing else f"M{x} {y}")
        drawing = y is not None
    return "".join(path)


def _band(upper: Sequence[Point], lower: Sequence[Point]) -> str:
    """Return the path of the area between two step lines, as a rectangle for each step."""
    return "".join(
        f"M{x} {top}H{next_x}V{bottom}H{x}Z"
        for (x, top), (next_x, _), (_, bottom) in zip(upper, upper[1:], lower, strict=False)
        if top is not None and next_x > x
    )
