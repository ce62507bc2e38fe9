"""What the policy returns: the actions for its caller to carry out, and how to serve until the next check."""

from dataclasses import dataclass
from typing import Literal

from mc3d.crc import Rule
from mc3d.monitor.audits import Demand
from mc3d.monitor.sample import Sample
from mc3d.monitor.state import Cause, StateName, Warned

Trigger = Literal[
    "initial",
    "growth",
    "refresh",
    "drift",
    "risk",
    "climb",
    "recovery",
    "settings",
    "panel",
    "import",
    "withdrawal",
    "manual",
    "rollback",
    "learning",
]
"""The reason for a recalibration."""


@dataclass(frozen=True)
class Drift:
    """A reading of the ratio drift, with the threshold above which it raises an alarm."""

    value: float
    threshold: float
    ratios: dict[str, float]
    """Each expert's λ⁽⁰⁾ on the window, divided by the geometric mean over the panel."""
    changes: dict[str, float]
    """The log change of each ratio since the baseline. `value` is the largest of them in absolute terms."""


@dataclass(frozen=True)
class Recalibrate:
    """The action of putting a new rule in force."""

    trigger: Trigger
    rule: Rule
    labels: Sample
    """The labels that the rule was calibrated on."""
    drift: Drift | None = None
    """The reading that raised the alarm, if the trigger is `drift`."""
    level: float | None = None
    """The level at which the rule was fitted, if an error debt or missing labels put it below α."""
    missing_labels: int = 0


@dataclass(frozen=True)
class Alarm:
    """The action of reporting that the labels show a change of traffic."""

    cause: Cause
    value: float
    threshold: float
    expert: str | None = None
    """The expert whose ratio moved most, if the cause is `drift`."""


@dataclass(frozen=True)
class Warn:
    """The action of reporting a new warning."""

    warning: Warned


@dataclass(frozen=True)
class SegmentSwitch:
    """The action of reporting that a segment's pairs are deferred from now on, or no longer."""

    segment: str
    deferred: bool


Action = Recalibrate | Alarm | Warn | SegmentSwitch


@dataclass(frozen=True)
class ServingMode:
    """The way in which a stream treats pairs until its next check."""

    state: StateName = "uncalibrated"
    withholds: bool = False
    """Whether every pair is deferred, whatever the panel says."""
    demand: Demand = Demand()  # noqa: RUF009
    deferred_segments: frozenset[str] = frozenset()
    """The segments whose every pair is deferred, because their risk is above α."""
