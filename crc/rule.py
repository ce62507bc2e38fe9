"""The decision rule that a calibration produces, which turns a pair's scores into A, B or defer.

`Rule.decide` is the place to start. A verdict takes two steps, and the arithmetic of both is in `margins`:

1. `Rule.margin` combines the experts' scores into one signed margin.
2. `margins.sides_taken` compares the margin with the rule's threshold t.

The daemon takes the same two steps in daemon/verdicts.py, which also works out the reason for each verdict.
`calibration.fit` is where a rule is made and t is chosen.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray

from mc3d.crc import margins
from mc3d.crc.margins import Floats, Strategy
from mc3d.crc.scored import Scored
from mc3d.crc.terms import Guarantee, Terms

Label = Literal["A", "B", "tie"]
Verdict = Literal["A", "B", "defer"]

PairScores = Mapping[str, float | None]
"""One pair's scores, by expert."""
ScoreColumns = Mapping[str, Sequence[float | None] | NDArray[Any]]
"""Many pairs' scores, as one column per expert."""

_OPTIONAL_KEYS = ("guarantee", "delta", "deferral_cost", "tie_break", "tie_share", "threshold_labels")


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A calibrated decision rule: A if a pair's margin is above t, B if it is below −t, and otherwise defer.

    The methods take scores by expert: one number each for one pair, or one sequence each for many pairs.
    A positive score prefers A, and None or NaN is an abstention.
    Under `pooled` and `weighted`, pass a probability as its logit.
    """

    strategy: Strategy
    alpha: float
    n: int
    """The number of labels that the rule was calibrated on, not counting ties."""
    experts: tuple[str, ...]
    scales: tuple[float, ...]
    """Each expert's scale λ⁽⁰⁾, in the order of `experts`."""
    t: float
    """The threshold. It is infinite, and every pair is deferred, if the labels cannot support the promise."""
    floored: tuple[str, ...] = ()
    """The experts whose λ⁽⁰⁾ was zero, and was replaced by a tenth of their root-mean-square score."""
    guarantee: Guarantee = "expected"
    delta: float | None = None
    deferral_cost: float | None = None
    tie_break: bool = False
    tie_share: float = 0.0
    """The chance that a pair with a margin of exactly ±t is accepted."""
    coefficients: tuple[float, ...] = ()
    """The weights of `pooled` and `weighted`, in the order of `experts`."""
    threshold_labels: int | None = None
    """The number of the n labels that set t, or None if all did."""

    def __post_init__(self) -> None:
        Terms.of(self).check_panel(self.experts)
        weights_needed = len(self.experts) if self.strategy in margins.POOLING else 0
        if len(self.coefficients) != weights_needed or not all(0 <= weight < math.inf for weight in self.coefficients):
            raise ValueError(
                "Under pooled and weighted, each expert needs a finite weight of zero or more. "
                "The other strategies take no weights."
            )
        if not 0 <= self.tie_share <= self.tie_break:  # True counts as 1, and False as 0.
            raise ValueError("tie_share must lie between 0 and 1, and be 0 without tie_break.")
        if len(self.scales) != len(self.experts) or not all(0 <= scale < math.inf for scale in self.scales):
            raise ValueError("Each expert needs a finite lambda0 of zero or more.")
        if not self.t >= 0:
            raise ValueError("t must be zero or more.")

    @overload
    def decide(self, scores: PairScores, *, draws: float | None = None) -> Verdict: ...
    @overload
    def decide(self, scores: ScoreColumns, *, draws: Sequence[float] | Floats | None = None) -> list[Verdict]: ...
    def decide(self, scores: Mapping[str, Any], *, draws: Any = None) -> Verdict | list[Verdict]:
        """Return the verdict for one pair, or a list of verdicts for columns of scores.

        `draws` matters only for a margin of exactly ±t under `tie_break`. Give one number per pair, uniform on [0, 1),
        to make those verdicts repeatable. Without it, each call makes new random draws.
        """
        margin = np.asarray(self.margin(scores))
        if draws is None:
            draws = np.random.default_rng().random(margin.shape) if self.tie_share else 0.0
        elif np.shape(draws) != margin.shape:
            raise ValueError("Give one draw for each pair.")
        sides = margins.sides_taken(margin, self.t, self.tie_share, np.asarray(draws))
        verdicts: Verdict | list[Verdict] = margins.verdicts(sides)
        return verdicts

    @overload
    def margin(self, scores: PairScores) -> float: ...
    @overload
    def margin(self, scores: ScoreColumns) -> Floats: ...
    def margin(self, scores: Mapping[str, Any]) -> float | Floats:
        """Return the signed margin that `decide` compares with t: a number for one pair, or an array for many.

        The margin is NaN where an expert abstained and the strategy cannot do without it.
        """
        margin = self._margin_of_matrix(margins.score_matrix(scores, self.experts))
        return margin if margin.ndim else float(margin)

    def settled(self, scores: PairScores, *, draw: float | None = None) -> Verdict | None:
        """Return one pair's verdict if the experts left out of `scores` could not change it, and otherwise None.

        Without `draw`, the verdict must also be the same for every tie-breaking draw.
        """
        known = np.array([scores.get(name, 0.0) for name in self.experts], dtype=np.float64)
        missing = np.array([name not in scores for name in self.experts])
        possible_draws = np.array([0.0, 1.0] if draw is None else [draw])
        sides = settled_sides(self, known, missing, possible_draws)
        if not (sides == sides[0]).all():  # An unsettled side is NaN, which equals nothing.
            return None
        verdict: Verdict = margins.verdicts(sides[0])
        return verdict

    @property
    def lambda0(self) -> dict[str, float]:
        """Each expert's scale λ⁽⁰⁾, by name. The strategy `mc3` divides the expert's scores by it."""
        return dict(zip(self.experts, self.scales, strict=True))

    @property
    def weights(self) -> dict[str, float]:
        """Each expert's weight, by name. Empty unless the strategy is `pooled` or `weighted`."""
        return dict(zip(self.experts, self.coefficients, strict=False))

    @property
    def thresholds(self) -> dict[str, float]:
        """The threshold t in the units of each expert's score, by name.

        These are for display. Use `decide` to get a verdict. Under `average`, the threshold applies to the mean score.
        Under `pooled` and `weighted`, it is what the expert's logit would have to pass if the others were zero.
        """
        if self.coefficients:
            return {name: self.t / weight if weight else math.inf for name, weight in self.weights.items()}
        if self.strategy != "mc3":
            return dict.fromkeys(self.experts, self.t)
        return {name: self.t * scale if scale else math.inf for name, scale in self.lambda0.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as JSON values. JSON has no infinity, so an infinite threshold becomes None."""
        return asdict(Terms.of(self)) | {
            "n": self.n,
            "threshold_labels": self.threshold_labels,
            "lambda0": self.lambda0,
            "weights": self.weights,
            "t": finite_or_none(self.t),
            "tie_share": self.tie_share,
            "thresholds": {name: finite_or_none(value) for name, value in self.thresholds.items()},
            "floored": list(self.floored),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build a rule from the output of `to_dict`.

        Other keys are ignored, so a calibration from the daemon loads too.
        """
        try:
            return cls(
                strategy=data["strategy"],
                alpha=float(data["alpha"]),
                n=int(data["n"]),
                experts=tuple(data["lambda0"]),
                scales=tuple(float(scale) for scale in data["lambda0"].values()),
                t=math.inf if data["t"] is None else float(data["t"]),
                floored=tuple(data.get("floored", ())),
                coefficients=tuple(float(data["weights"][name]) for name in data["lambda0"] if data.get("weights")),
                **{name: data[name] for name in _OPTIONAL_KEYS if name in data},
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("A calibration needs strategy, alpha, n, lambda0 and t.") from error

    def _margin_of_matrix(self, matrix: Floats) -> Floats:
        return np.asarray(margins.margin(self.strategy, matrix, np.array(self.scales), np.array(self.coefficients)))


def margins_of(rule: Rule, experts: Sequence[str], pairs: Scored) -> Floats:
    """Return the rule's margin for each of `pairs`.

    `experts` names the columns of `pairs`, since the settings may list the experts in another order than the rule.
    """
    columns: ScoreColumns = dict(zip(experts, pairs.read_by(rule.strategy).T, strict=True))
    return rule.margin(columns)


def verdicts_of(rule: Rule, experts: Sequence[str], pairs: Scored) -> Floats:
    """Return the rule's verdict for each of `pairs`, as +1 for A, −1 for B or 0 for defer."""
    draws = pairs.tie_draws if rule.tie_share else 0.0
    return margins.sides_taken(margins_of(rule, experts, pairs), rule.t, rule.tie_share, draws)


def settled_sides(rule: Rule, scores: Floats, unknown: NDArray[np.bool_], draws: Floats) -> Floats:
    """Return each pair's verdict as +1, −1 or 0, or NaN where the scores marked `unknown` could change it.

    The columns of `scores` must be in the order of `rule.experts`.
    """

    def sides_if_unknown_scores_are(value: float) -> Floats:
        margin = rule._margin_of_matrix(np.where(unknown, value, scores))
        return margins.sides_taken(margin, rule.t, rule.tie_share, draws)

    # A margin never falls as a score rises, so if the two extremes give the same verdict, so does all between them.
    highest, lowest = sides_if_unknown_scores_are(math.inf), sides_if_unknown_scores_are(-math.inf)
    return np.where(highest == lowest, highest, math.nan)


def finite_or_none(value: float) -> float | None:
    """Return the value, or None if it is infinite or NaN, which JSON cannot hold."""
    return value if math.isfinite(value) else None
