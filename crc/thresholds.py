"""The paper's thresholds, computed exactly as order statistics, with no grid and no search."""

import math
from fractions import Fraction

import numpy as np

from mc3d.crc.margins import Floats, without_abstentions

SCALE_FLOOR = 0.1
"""The share of an expert's root-mean-square score that stands in for a λ⁽⁰⁾ of zero."""


def exact(alpha: float) -> Fraction:
    """Return α as the decimal that was written. In floats, 0.29 × 100 is 28.999…, which would allow an error fewer."""
    return Fraction(str(alpha))


def allowed_errors(n: int, alpha: Fraction) -> int:
    """Return the most errors that Eq. 3 allows on n labels. The number is negative if n is too small for α."""
    return math.floor(alpha * (n + 1)) - 1


def allowed_expert_errors(n: int, alpha: Fraction) -> int:
    """Return the most errors that Eq. 8 allows one expert on n labels."""
    return math.floor(alpha * n)


def smallest_threshold(margins: Floats, sides: Floats, allowed: int) -> float:
    """Return the least t ≥ 0 at which at most `allowed` pairs are accepted and wrong.

    `sides` are the labels: +1 for A and −1 for B. If `allowed` is negative, t is infinite.
    """
    if allowed < 0:
        return math.inf
    wrongness = -sides * without_abstentions(margins)  # Positive where the margin is on the wrong side.
    rank = len(wrongness) - 1 - allowed
    return max(0.0, float(np.partition(wrongness, rank)[rank]))


def marginal_thresholds(scores: Floats, sides: Floats, alpha: Fraction) -> Floats:
    """Return each expert's λ⁽⁰⁾: the least threshold at which it alone errs on at most a share α of pairs (Eq. 8)."""
    allowed = allowed_expert_errors(len(sides), alpha)
    return np.array([smallest_threshold(column, sides, allowed) for column in scores.T])


def root_mean_squares(scores: Floats) -> Floats:
    """Return each expert's root-mean-square score. An abstention counts as zero."""
    norms: Floats = np.hypot.reduce(without_abstentions(scores), axis=0, initial=0.0)
    return norms / math.sqrt(len(scores))


def scale_floors(scores: Floats) -> Floats:
    """Return, for each expert, the scale that stands in for a λ⁽⁰⁾ of zero."""
    return SCALE_FLOOR * root_mean_squares(scores)
