"""Measures of how well margins agree with labels, whatever the threshold. An abstention counts as a margin of zero."""

import math

import numpy as np

from mc3d.crc.margins import Floats, without_abstentions
from mc3d.crc.scored import Integers


def accuracy(margins: Floats, sides: Floats) -> float:
    """Return the share of all pairs whose margin has the label's sign."""
    return float(np.mean(margins * sides > 0))


def auc(margins: Floats, sides: Floats) -> float:
    """Return the chance that a pair labelled A has a larger margin than one labelled B, or NaN unless both occur."""
    return float(_placements(margins, sides)[sides > 0].mean()) if np.ptp(sides) else math.nan


def chance_of_auc(margins: Floats, sides: Floats, group: Integers) -> float:
    """Return the p-value of the AUC: how often margins unrelated to the labels would reach it.

    Each conversation is a cluster. The variance is Obuchowski's (Biometrics, 1997), but never less than it would be
    for independent pairs with unrelated margins.
    """
    from scipy.special import stdtr

    placements, for_a = _placements(margins, sides), sides > 0
    area = placements[for_a].mean()
    n, n_a, n_b = len(sides), int(for_a.sum()), int((~for_a).sum())
    cluster = np.unique(group, return_inverse=True)[1]
    influence = np.bincount(cluster, (placements - area) / np.where(for_a, n_a, n_b))
    clusters = len(influence)
    # The variance of the Mann–Whitney statistic, corrected for equal margins.
    counts = np.unique(without_abstentions(margins), return_counts=True)[1].astype(np.float64)
    under_chance = (n + 1 - (counts**3 - counts).sum() / n / (n - 1)) / (12 * n_a * n_b)
    variance = max(clusters / (clusters - 1) * float(influence @ influence), under_chance)
    return float(stdtr(clusters - 1, (0.5 - area) / math.sqrt(variance))) if len(counts) > 1 else 0.5


def _placements(margins: Floats, sides: Floats) -> Floats:
    """Return, for each pair, the share of the pairs with the other label that its margin ranks correctly against.

    Equal margins count half.
    """
    values, rank = np.unique(without_abstentions(margins), return_inverse=True)
    for_a, for_b = sides > 0, sides < 0
    a_shares = np.bincount(rank[for_a], minlength=len(values)) / for_a.sum()
    b_shares = np.bincount(rank[for_b], minlength=len(values)) / for_b.sum()
    b_below = np.cumsum(b_shares) - b_shares / 2
    a_above = 1 - np.cumsum(a_shares) + a_shares / 2
    return np.asarray(np.where(for_a, b_below[rank], a_above[rank]))
