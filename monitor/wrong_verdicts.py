"""Estimating how many of a given set of accepted verdicts are wrong, such as those in an export.

The risk does not answer that. It is a share of all pairs, deferred ones too, and it counts the errors that people have
since corrected. So the audits give the error rate among accepted pairs, that rate gives the number of errors among the
other accepted pairs, and the errors that people have already found there are subtracted.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.monitor.period import Weighted
from mc3d.monitor.risk import TAIL, clustered_interval
from mc3d.monitor.sample import rank_among_equals

STRETCH = 200
"""The number of a calibration's consecutive audits that speak for the verdicts which arrived among them."""
NO_AUDIT = -1


class Accepted(NamedTuple):
    """One stream's accepted verdicts, as columns in order of arrival."""

    position: Integers
    """The pair's position in the sample, or 0 if it is no audit."""
    calibration: Integers
    auditable: Flags
    """Whether the pair had a chance of becoming an audit."""
    eligible: Flags
    """Whether the verdict would be in the set if nobody had labelled the pair."""
    in_set: Flags
    labelled: Flags
    wrong: Flags
    """Whether the pair has a label, and that names the other reply."""


class WrongVerdicts(NamedTuple):
    """The estimated number of wrong verdicts in a set, with its 95% interval."""

    covered: int
    """How many of the set's verdicts the estimate is for."""
    estimate: float
    lower: float
    upper: float
    labels: int
    """The number of labelled audits behind the estimate."""
    unlabelled: int
    """The number of audits among those that have no label, and are assumed to be like the rest."""


def estimate_wrong(accepted: Accepted, weighted: Weighted) -> WrongVerdicts:
    """Estimate how many verdicts in the set people would contradict. `weighted` holds the audits among `accepted`.

    A verdict on a pair that people would call a tie is in the set, but is not wrong.
    """
    audits = weighted.audits
    others = accepted.eligible & ~np.isin(accepted.position, audits.position[weighted.weights > 0])
    covered, weights = _spread_over(others, accepted, weighted)
    unknown = int((covered & accepted.in_set & ~accepted.labelled).sum())
    known = accepted.in_set & accepted.labelled  # Their review is not finished, so the panel's verdict still stands.
    known_wrong = int((known & accepted.wrong).sum())
    if not unknown:
        return WrongVerdicts(int(known.sum()), known_wrong, known_wrong, known_wrong, labels=0, unlabelled=0)

    used = weights > 0
    rates = _rate_among(int(covered.sum()), audits.wrong[used], audits.group[used], weights[used])
    found = int((covered & accepted.wrong).sum())
    not_found = np.clip(np.array(rates) * covered.sum() - found, 0, unknown)
    estimate, lower, upper = (known_wrong + not_found).tolist()
    return WrongVerdicts(unknown + int(known.sum()), estimate, lower, upper, int(used.sum()), weighted.unlabelled)


def _spread_over(others: Flags, accepted: Accepted, weighted: Weighted) -> tuple[Flags, Floats]:
    """Return which of the `others` the labels speak for, and how many of them each audit stands for.

    The weights are scaled in each stretch of audits, because the others may come from only a part of the period.
    """
    audits = weighted.audits
    if not len(audits):
        return np.zeros(len(others), bool), np.zeros(0)
    in_calibration = rank_among_equals(audits.calibration) // STRETCH
    stretch = np.unique(audits.calibration * len(audits) + in_calibration, return_inverse=True)[1]
    weight_of_stretch = np.bincount(stretch, weights=weighted.weights)
    speaks = weighted.represented & (weight_of_stretch[stretch] > 0)

    neighbour = _neighbouring_audit(accepted, audits.position, audits.calibration)
    covered = others & accepted.auditable & (neighbour != NO_AUDIT) & speaks[neighbour]
    others_in_stretch = np.bincount(stretch[neighbour[covered]], minlength=len(weight_of_stretch))
    scale = np.divide(
        others_in_stretch, weight_of_stretch, out=np.zeros(len(weight_of_stretch)), where=weight_of_stretch > 0
    )
    return covered, weighted.weights * scale[stretch]


def _neighbouring_audit(accepted: Accepted, positions: Integers, calibrations: Integers) -> Integers:
    """Return the index of the next audit of each verdict's calibration, or else of its last, or else NO_AUDIT."""
    neighbour = np.full(len(accepted.position), NO_AUDIT)
    for calibration in np.unique(calibrations):
        rows = np.flatnonzero(accepted.calibration == calibration)
        audits = np.flatnonzero(calibrations == calibration)
        is_audit = np.isin(accepted.position[rows], positions[audits])
        audits_before: Integers = np.cumsum(is_audit) - is_audit
        neighbour[rows] = audits[np.minimum(audits_before, len(audits) - 1)]
    return neighbour


def _rate_among(others: int, wrong: Flags, groups: Integers, weights: Floats) -> tuple[float, float, float]:
    """Return the error rate to expect among this many other verdicts, and its 95% prediction interval.

    The interval adds the chance variation of those verdicts to that of the audits.
    """
    rate = float(np.average(wrong, weights=weights))
    lower, upper = clustered_interval(wrong, groups, weights)

    def half_width(bound: float) -> float:
        variance = max(rate * (1 - rate), bound * (1 - bound)) / others
        return math.hypot(bound - rate, special.ndtri(1 - TAIL) * math.sqrt(variance))

    return rate, rate - half_width(lower), rate + half_width(upper)
