"""Algorithm 1, and its one-threshold relatives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mc3d.crc import margins, thresholds
from mc3d.crc.margins import Floats, Strategy
from mc3d.crc.rule import Label, Rule, ScoreColumns, check_terms


def calibrate(
    scores: ScoreColumns,
    labels: Sequence[Label] | NDArray[Any],
    *,
    alpha: float = 0.1,
    strategy: Strategy = "mc3",
) -> Rule:
    """The rule that accepts the most while its expected risk stays at or below `alpha`.

    `scores` holds one column per expert: positive prefers A, and None or NaN abstains.
    `labels` are "A", "B" or "tie". Ties take no part. Time and memory are O(pairs × experts).
    """
    experts = tuple(scores)
    check_terms(strategy, alpha, experts)
    matrix = margins.score_matrix(scores, experts)
    sides = sides_of(labels)
    if matrix.ndim != 2 or sides.shape != matrix.shape[:1]:
        raise ValueError("Give one label for each pair of scores.")
    decisive = sides != 0
    if not decisive.any():
        raise ValueError("There is no A or B label to calibrate on. Ties take no part.")
    return fit(experts, matrix[decisive], sides[decisive], alpha, strategy)


def sides_of(labels: Sequence[Label] | NDArray[Any]) -> Floats:
    """+1 for A, −1 for B and 0 for a tie."""
    names = np.asarray(labels, dtype=np.str_)
    sides: Floats = (names == "A").astype(np.float64) - (names == "B")
    if (unknown := np.flatnonzero((sides == 0) & (names != "tie"))).size:
        raise ValueError(f'labels[{unknown[0]}] is not "A", "B" or "tie".')
    return sides


def fit(experts: tuple[str, ...], scores: Floats, sides: Floats, alpha: float, strategy: Strategy) -> Rule:
    """`calibrate`, on arrays that are already checked and free of ties."""
    level = thresholds.exact(alpha)
    marginal = thresholds.marginal_thresholds(scores, sides, level)
    lambda0 = np.where(marginal > 0, marginal, thresholds.scale_floors(scores))
    allowed = thresholds.allowed_errors(len(sides), level)
    return Rule(
        strategy=strategy,
        alpha=float(level),
        n=len(sides),
        experts=experts,
        scales=tuple(lambda0.tolist()),
        t=thresholds.smallest_threshold(margins.margin(strategy, scores, lambda0), sides, allowed),
        floored=tuple(name for name, value in zip(experts, marginal, strict=True) if value == 0),
    )
