"""A finished calibration: all that it takes to decide a pair."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args, overload

import numpy as np
from numpy.typing import NDArray

from mc3d.crc import margins
from mc3d.crc.margins import Floats, Strategy

Label = Literal["A", "B", "tie"]
Verdict = Literal["A", "B", "defer"]

PairScores = Mapping[str, float | None]
ScoreColumns = Mapping[str, Sequence[float | None] | NDArray[Any]]


def check_terms(strategy: Strategy, alpha: float, experts: Sequence[str]) -> None:
    if strategy not in get_args(Strategy):
        raise ValueError(f"The strategy must be one of {', '.join(get_args(Strategy))}.")
    if not 0 < alpha < 1:
        raise ValueError("alpha must lie between 0 and 1.")
    if not experts:
        raise ValueError("A panel needs at least one expert.")
    if strategy == "single" and len(experts) > 1:
        raise ValueError(f"The strategy 'single' takes one expert, not {len(experts)}.")


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A if the margin is above t, B if it is below −t, else defer.

    Scores go in by expert: one number each for one pair, or one sequence each for many.
    Positive prefers A, and None or NaN is an abstention.
    """

    strategy: Strategy
    alpha: float
    n: int
    """The labels that it rests on, ties left out."""
    experts: tuple[str, ...]
    scales: tuple[float, ...]
    """λ⁽⁰⁾, in the order of `experts`."""
    t: float
    """Infinite when n is too small for alpha: every pair is then deferred."""
    floored: tuple[str, ...] = ()
    """Experts whose λ⁽⁰⁾ was zero, and was replaced by a tenth of their RMS score."""

    def __post_init__(self) -> None:
        check_terms(self.strategy, self.alpha, self.experts)
        if len(self.scales) != len(self.experts) or not all(0 <= scale < math.inf for scale in self.scales):
            raise ValueError("Each expert needs a finite lambda0 of zero or more.")
        if not self.t >= 0:
            raise ValueError("t must be zero or more.")

    @property
    def lambda0(self) -> dict[str, float]:
        return dict(zip(self.experts, self.scales, strict=True))

    @property
    def thresholds(self) -> dict[str, float]:
        """What each expert's score must pass (under `average`, their mean). For display: use `decide`."""
        if self.strategy != "mc3":
            return dict.fromkeys(self.experts, self.t)
        return {name: self.t * scale if scale else math.inf for name, scale in self.lambda0.items()}

    @overload
    def margin(self, scores: PairScores) -> float: ...
    @overload
    def margin(self, scores: ScoreColumns) -> Floats: ...
    def margin(self, scores: Mapping[str, Any]) -> float | Floats:
        """The panel's signed margin; NaN where an abstention leaves the strategy without one."""
        found = self._margin(margins.score_matrix(scores, self.experts))
        return found if found.ndim else float(found)

    @overload
    def decide(self, scores: PairScores) -> Verdict: ...
    @overload
    def decide(self, scores: ScoreColumns) -> list[Verdict]: ...
    def decide(self, scores: Mapping[str, Any]) -> Verdict | list[Verdict]:
        verdicts: Verdict | list[Verdict] = margins.verdicts(self.margin(scores), self.t)
        return verdicts

    def settled(self, scores: PairScores) -> Verdict | None:
        """One pair's verdict, if the experts left out of `scores` could not change it; else None."""
        known = np.array([scores.get(name, 0.0) for name in self.experts], dtype=np.float64)
        missing = np.array([name not in scores for name in self.experts])
        # A margin never falls as a score rises, so the two extremes bound every outcome.
        extremes = np.where(missing, [[math.inf], [-math.inf]], known)
        highest, lowest = margins.verdicts(self._margin(extremes), self.t)
        verdict: Verdict = highest
        return verdict if highest == lowest else None

    def to_dict(self) -> dict[str, Any]:
        """The rule as JSON values. JSON has no infinity, so an infinite threshold is None."""
        return {
            "strategy": self.strategy,
            "alpha": self.alpha,
            "n": self.n,
            "lambda0": self.lambda0,
            "t": finite_or_none(self.t),
            "thresholds": {name: finite_or_none(value) for name, value in self.thresholds.items()},
            "floored": list(self.floored),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Other keys are ignored, so a calibration from the daemon loads too."""
        try:
            return cls(
                strategy=data["strategy"],
                alpha=float(data["alpha"]),
                n=int(data["n"]),
                experts=tuple(data["lambda0"]),
                scales=tuple(float(scale) for scale in data["lambda0"].values()),
                t=math.inf if data["t"] is None else float(data["t"]),
                floored=tuple(data.get("floored", ())),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("A calibration needs strategy, alpha, n, lambda0 and t.") from error

    def _margin(self, matrix: Floats) -> Floats:
        return np.asarray(margins.margin(self.strategy, matrix, np.array(self.scales)))


def finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
