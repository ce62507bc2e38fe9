"""What the policy remembers of a stream, and the words for how a stream stands."""

from dataclasses import dataclass, field
from typing import Literal

StateName = Literal["uncalibrated", "rescoring", "calibrated", "recovering", "stale", "paused"]
Cause = Literal["risk", "drift", "operator", "since"]
"""`since` is an operator's choice of where the labels start."""
WarningKind = Literal["score_shift", "acceptance_shift", "silent", "constant", "new_model"]


@dataclass(frozen=True)
class Change:
    """A change of traffic. Labels from before it no longer calibrate."""

    cause: Cause
    since: int
    """The position in the sample at which it began."""
    since_at: float
    noticed: int
    """Labels from this position on had no part in raising the alarm."""
    at: float
    extras_until: int | None = None
    """Extra audits calibrate until the window has filled again, which was at this position. They then age out."""


@dataclass(frozen=True)
class Warned:
    kind: WarningKind
    subject: str | None
    """The expert, or the model that is new."""
    at: float


@dataclass(frozen=True)
class State:
    change: Change | None = None
    paused: bool = False
    warnings: tuple[Warned, ...] = ()
    boosted_at: float | None = None

    baseline: dict[str, float] = field(default_factory=dict)
    """log λ⁽⁰⁾ of each expert that was not silent, when the baseline was set."""
    noise: float = 0.0
    """The automatic drift threshold for that baseline."""
    baseline_labels: int = 0
    calibrated_at: float = 0.0
    watch_from: int = 0
    """The position at which the CUSUM starts."""
    recovered_from: float | None = None
    """The time of the last change that a calibration has made good."""
    picked: bool = False
    """Whether an operator chose the calibration or its labels."""

    @property
    def recovering(self) -> bool:
        return self.change is not None and self.recovered_from != self.change.at


OF_THE_TRAFFIC = frozenset({"change", "paused", "warnings", "boosted_at"})
"""The fields that outlast a change of panel. The others belong to one panel's calibration."""
