"""What the policy remembers about a stream between checks. The daemon stores it as JSON, under these field names."""

from dataclasses import dataclass, field
from typing import Literal

StateName = Literal["uncalibrated", "rescoring", "calibrated", "recovering", "climbing", "stale", "paused"]
WITH_PROMISE: tuple[StateName, ...] = ("calibrated", "climbing")
"""The states in which a verdict carries the promise."""
Cause = Literal["risk", "drift", "operator", "since", "stale"]
"""The origin of a change: an alarm, `mc3d mark-change` (operator), `mc3d recalibrate --since`, or old labels."""
WarningKind = Literal["score_shift", "acceptance_shift", "silent", "constant", "new_model"]


@dataclass(frozen=True)
class Change:
    """A change of traffic. The labels of earlier pairs stop counting for calibration."""

    cause: Cause
    since: int
    """The position in the sample at which the change began."""
    since_at: float
    """The time at which the change began."""
    noticed: int
    """The first position whose label had no part in raising the alarm. Recovery counts the labels from here on."""
    at: float
    """The time at which the change was recorded."""
    extras_until: int | None = None
    """The position at which the window was full again, or None while it is still refilling.

    Extra audits before this position calibrate, until newer labels push them out. Later ones do not.
    """


@dataclass(frozen=True)
class Warned:
    """A warning, with the time at which it was raised."""

    kind: WarningKind
    subject: str | None
    """The expert or the new model that the warning is about, or None if it is about the whole panel."""
    at: float


@dataclass(frozen=True)
class DeferredSegment:
    """A segment whose pairs are all deferred: since when, and on how many of its labels."""

    at: float
    labels: int


@dataclass(frozen=True)
class DebtBalance:
    """The error debt of the audits before a position in the sample."""

    errors: float = 0.0
    position: int = 0


@dataclass(frozen=True)
class DebtLedger:
    """What is stored of the error debt, which outlasts the labels that it came from."""

    closed: DebtBalance = DebtBalance()
    """The balance some way back. Later labels are counted afresh at each check."""
    latest: DebtBalance = DebtBalance()
    """The balance at the last check, for when so many labels come at once that those can no longer be counted."""


@dataclass(frozen=True)
class State:
    """Everything that the policy carries from one check of a stream to the next."""

    change: Change | None = None
    """The most recent change of traffic."""
    paused: bool = False
    warnings: tuple[Warned, ...] = ()
    boosted_at: float | None = None
    """The time at which the most recent boost of the audit rate began."""
    deferred_segments: dict[str, DeferredSegment] = field(default_factory=dict)

    baseline: dict[str, float] = field(default_factory=dict)
    """The log λ⁽⁰⁾ of each expert that was not silent, from which ratio drift is measured. Empty if there is none."""
    noise: float = 0.0
    """The automatic drift threshold for that baseline."""
    baseline_labels: int = 0
    """The number of labels behind that baseline."""
    calibrated_at: float = 0.0
    calibrated_until: int = 0
    """The position after the newest label that the calibration could use."""
    provisional: bool = False
    """Whether the calibration rests on labels that were not settled."""
    watch_from: int = 0
    """The position at which the CUSUM starts."""
    recovered_from: float | None = None
    """The `at` of the last change that the stream has recovered from."""
    climbing_from: float | None = None
    """The `at` of the last marked change after which the stream has calibrated on later labels alone."""
    lapsed: bool = False
    """Whether the stream has gone stale, so that only a calibration on recent labels may decide again."""
    debt: DebtLedger = DebtLedger()
    picked: bool = False
    """Whether an operator chose the calibration or its labels."""

    @property
    def recovering(self) -> bool:
        """Whether the traffic has changed, and the stream has yet to recalibrate on enough labels from after that."""
        return self.change is not None and self.recovered_from != self.change.at


TRAFFIC_FIELDS = frozenset({"change", "paused", "warnings", "boosted_at", "deferred_segments"})
"""The fields of `State` that describe the traffic, and so outlast a change of panel. The rest belong to one panel."""
