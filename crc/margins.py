"""The arithmetic of a verdict: from the experts' scores to one margin, and from the margin to A, B or defer.

1. `margin` combines a pair's scores into one signed number, in the way that the strategy says.
2. `sides_taken` compares that margin with the threshold t. Every verdict of a rule is decided there.
3. `verdicts` turns the resulting side (+1, −1 or 0) into "A", "B" or "defer".

Scores are an array with one row per pair and one column per expert. A positive score prefers A, a negative one prefers
B, and NaN means that the expert abstained. Equation numbers are those of the paper cited in docs/guarantee.md.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Strategy = Literal["single", "average", "voting", "mc3", "pooled", "weighted"]
Floats = NDArray[np.float64]

MAJORITY: tuple[Strategy, ...] = ("voting", "mc3")
"""The strategies that take a majority vote."""
POOLING: tuple[Strategy, ...] = ("pooled", "weighted")
"""The strategies that add up logits."""
LARGEST_FLOAT = float(np.finfo(np.float64).max)


def margin(strategy: Strategy, scores: Floats, lambda0: Floats, weights: Floats) -> Floats:
    """Return each pair's margin g(x): its sign is the side that the panel prefers, and its size is how firmly.

    The margin is NaN where an expert abstained and the strategy cannot do without it. Only `mc3` reads `lambda0`.
    Only `pooled` and `weighted` read `weights`, and for them `scores` must hold logits.
    """
    match strategy:
        case "single" | "average":
            return average_margin(scores)
        case "voting":
            return majority_margin(scores)
        case "mc3":
            return majority_margin(scaled_scores(scores, lambda0))
        case "pooled" | "weighted":
            return weighted_margin(scores, weights)


def sides_taken(margin: Floats, t: float, tie_share: float = 0.0, draws: float | Floats = 0.0) -> Floats:
    """Decide each pair: return +1 (A) if its margin is above t, −1 (B) if it is below −t, and otherwise 0 (defer).

    A margin of exactly ±t is accepted if the pair's draw is below `tie_share`. A margin of zero or NaN is deferred.
    """
    size = np.abs(margin)
    wins_tie_break = (size == t) & (draws < tie_share)
    accepted = (size > t) | wins_tie_break
    return np.where(accepted, np.sign(margin), 0.0)


def verdicts(sides: Floats) -> Any:
    """Return "A", "B" or "defer" for each side: one string for a single number, or a list for an array."""
    return np.where(sides > 0, "A", np.where(sides < 0, "B", "defer")).tolist()


def average_margin(scores: Floats) -> Floats:
    """Return the mean of each pair's scores (Eq. 6).

    The sum goes expert by expert, so that a pair's margin is rounded the same way alone as in a batch.
    """
    experts = scores.shape[-1]
    return np.asarray(sum(scores[..., expert] for expert in range(experts)) / experts)


def majority_margin(scores: Floats) -> Floats:
    """Return the score of the least confident expert that a strict majority on one side needs (Eq. 7).

    For example, the scores 0.9, 0.4 and −0.2 give 0.4: under any lower threshold, two of the three experts vote for A.
    The margin is zero if neither side has a strict majority. An expert that abstains votes for neither.
    """
    experts = scores.shape[-1]
    majority = experts // 2 + 1
    ranked = np.partition(without_abstentions(scores), [experts - majority, majority - 1], axis=-1)
    for_a = np.maximum(ranked[..., experts - majority], 0.0)
    for_b = np.minimum(ranked[..., majority - 1], 0.0)
    return for_a + for_b  # At most one side has a majority, so at least one of these is zero.


def scaled_scores(scores: Floats, lambda0: Floats) -> Floats:
    """Divide each expert's scores by its scale λ⁽⁰⁾, so that experts on different scales vote as equals (Eq. 9).

    An expert whose scale is zero gets scores of zero, and so never votes.
    """
    with np.errstate(over="ignore"):
        scaled = np.divide(scores, lambda0, out=np.zeros_like(scores), where=lambda0 > 0)
    return np.clip(scaled, -LARGEST_FLOAT, LARGEST_FLOAT)


def weighted_margin(logits: Floats, weights: Floats) -> Floats:
    """Return the weighted sum of each pair's logits, Σ w_j z_j.

    An expert whose weight is zero is left out, so its abstention does not make the margin NaN. The sum goes expert by
    expert, for the same reason as in `average_margin`.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        terms = (weight * logits[..., expert] for expert, weight in enumerate(weights) if weight)
        return np.clip(sum(terms, np.zeros(logits.shape[:-1])), -LARGEST_FLOAT, LARGEST_FLOAT)


def score_matrix(scores: Mapping[str, Any], experts: Sequence[str]) -> Floats:
    """Check scores that are keyed by expert, and stack them into an array whose last axis follows `experts`."""
    if missing := [name for name in experts if name not in scores]:
        raise ValueError(f"There is no score for {', '.join(missing)}. Use NaN where an expert abstains.")
    columns = [np.asarray(scores[name], dtype=np.float64) for name in experts]
    if len({column.shape for column in columns}) != 1 or columns[0].ndim > 1:
        raise ValueError("Give each expert one score per pair, and as many as the others.")
    matrix = np.stack(columns, axis=-1)
    if np.isinf(matrix).any():
        raise ValueError("A score is infinite. Use NaN where an expert abstains.")
    return matrix


def without_abstentions(values: Floats) -> Floats:
    """Replace each NaN with zero, which passes no threshold. NumPy would sort NaN above every score."""
    return np.where(np.isnan(values), 0.0, values)
