"""Risk drift: a CUSUM (cumulative sum) of the evidence that the panel's error rate has risen above α.

Each wrong verdict raises the sum and each other label lowers it, but never below zero, so a long good spell cannot
hide a later bad one. It sees what ratio drift cannot: all experts moving alike, or people changing what they prefer.
"""

import math
from typing import NamedTuple

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.monitor.sample import Sample, visits

LONGEST_VISIT = 50
"""The labels after which a group counts as a new conversation, so that recurring prompts go on adding evidence."""
PAIRS_PER_VISIT = 3
"""The pairs that a visit is worth if its pairs are all alike, so that one bad conversation raises no alarm."""


class RiskDrift(NamedTuple):
    """A reading of the CUSUM."""

    value: float
    """The sum after the newest label or, if it has passed the threshold, at its peak."""
    threshold: float
    change: int | None
    """The position at which the climb to the peak began, or None if the sum has not passed the threshold."""


def alarm_level(window: int) -> float:
    """Return the sum above which the CUSUM raises an alarm.

    A false alarm throws the window away, so there must be far fewer than one per window. The level therefore rises with
    a window longer than 1,000 labels.
    """
    return math.log(max(1000, window))


def cusum(wrong: Flags, alpha: float, weights: Floats | float = 1.0) -> Floats:
    """Return Page's statistic after each label: the evidence for a risk of 2α against a risk of α.

    For a large α, the higher risk is halfway between α and 1 instead.
    """
    higher_risk = min(2 * alpha, (1 + alpha) / 2)
    step_if_wrong = math.log(higher_risk / alpha)
    step_otherwise = math.log((1 - higher_risk) / (1 - alpha))
    total: Floats = np.cumsum(weights * np.where(wrong, step_if_wrong, step_otherwise))
    # Subtracting the lowest total so far is the same as stopping the sum at zero after each step.
    return total - np.minimum(np.minimum.accumulate(total), 0)


def measure(evidence: Sample, alpha: float, threshold: float, watched: Flags) -> RiskDrift | None:
    """Run the CUSUM over the `watched` rows, and return its reading, or None if no row is watched.

    The sum is computed afresh each time, in the order in which the pairs arrived, because labels come late and get
    corrected. In the order of labelling, hard pairs that people left until last would look like a burst of errors.
    """
    rows = np.flatnonzero(watched)
    if not len(rows):
        return None
    wrong = evidence.wrong[rows]
    sums = cusum(wrong, alpha, _weights(wrong, visits(evidence.group[rows], LONGEST_VISIT), alpha))
    peak = int(sums.argmax())
    if sums[peak] <= threshold:
        return RiskDrift(float(sums[-1]), threshold, None)
    climb_start = np.flatnonzero(sums[:peak] == 0).max(initial=-1) + 1
    return RiskDrift(float(sums[peak]), threshold, int(evidence.position[rows[climb_start]]))


def _weights(wrong: Flags, visit: Integers, alpha: float) -> Floats:
    """Return how much of an independent label each label is worth.

    If the errors within a visit have the correlation r, its m labels are worth m / (1 + (m − 1)r). A bad conversation
    raises the estimate of r, and so lowers its own weight. Errors that are spread over the visits keep theirs.
    """
    sizes = np.bincount(visit)
    pairs_of_labels = float((sizes * (sizes - 1)).sum())
    if not pairs_of_labels:
        return np.ones(len(wrong))
    # Residuals are taken from α and not from the mean, or a lone conversation could never look correlated.
    residuals = wrong - alpha
    products = float((np.bincount(visit, residuals) ** 2).sum() - (residuals**2).sum())
    correlation = max(0.0, products / pairs_of_labels / (alpha * (1 - alpha)))
    worth = np.maximum(sizes / (1 + (sizes - 1) * correlation), np.minimum(sizes, PAIRS_PER_VISIT))
    return np.asarray((worth / sizes)[visit])
