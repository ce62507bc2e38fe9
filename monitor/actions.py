"""What the policy tells its caller."""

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
    "recovery",
    "settings",
    "panel",
    "import",
    "withdrawal",
    "manual",
    "rollback",
]


@dataclass(frozen=True)
class Drift:
    value: float
    threshold: float
    ratios: dict[str, float]
    """Each expert's λ⁽⁰⁾ on the window, over their geometric mean."""
    changes: dict[str, float]
    """The log change of each ratio since the baseline. The drift is the largest in size."""


@dataclass(frozen=True)
class Recalibrate:
    trigger: Trigger
    rule: Rule
    labels: Sample
    drift: Drift | None = None


@dataclass(frozen=True)
class Alarm:
    cause: Cause
    value: float
    threshold: float


@dataclass(frozen=True)
class Warn:
    warning: Warned


Action = Recalibrate | Alarm | Warn


@dataclass(frozen=True)
class ServingMode:
    """How a stream treats pairs until its next check."""

    state: StateName = "uncalibrated"
    withholds: bool = False
    """Whether every pair is deferred, whatever the panel says."""
    demand: Demand = Demand()  # noqa: RUF009
