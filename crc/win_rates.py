"""Estimates of the win rates that people would give, from a biased panel's verdicts and a random audit.

The panel's verdicts cover every pair, and the audits measure how far those verdicts are off. The method is PPI++
(Angelopoulos et al., arXiv 2311.01453), with conversations as clusters and audits drawn with unequal chances.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers

FEWEST_CONVERSATIONS = 10
"""The effective number of labelled conversations below which a model gets no estimate."""
STRETCH = 200
"""The number of consecutive audits over which people are assumed to label a steady share."""
FEWEST_LABELS = 5
"""The labels that a stretch needs on its accepted audits, and on its deferred ones, unless half are labelled."""
UNSEEN_SURPRISES = 2
"""The number of odd conversations that the variance always allows for. A few labels that all agree show no variance."""


@dataclass(frozen=True, kw_only=True)
class Matches:
    """Pairs between two named models, as columns in order of arrival.

    A verdict or a label is +1 for A, −1 for B, and 0 for a deferral or a tie.
    """

    models: Integers
    """The models that wrote reply A and reply B: two numbers per pair."""
    group: Integers
    verdict: Floats
    deferred: Flags
    """Whether the pair was served as deferred. People may label those sooner."""
    chance: Floats
    """The probability that the pair had of becoming an audit."""
    audit: Flags
    label: Floats
    """The label, or NaN unless the pair is a labelled audit."""


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval."""

    estimate: float
    lower: float
    upper: float


class ModelWinRate(NamedTuple):
    """One model's win rate, estimated in three ways."""

    pairs: int
    labels: int
    win_rate: Interval | None
    """The estimate from the panel's verdicts, corrected by the audits. None if there are too few labels."""
    audits_alone: Interval | None
    panel_alone: float


def label_weights(matches: Matches) -> tuple[Flags, Floats]:
    """Return which pairs the labels represent, and the number of pairs that each label stands for.

    A stretch is left out whole if its accepted or its deferred audits have almost no labels.
    """
    labelled = ~np.isnan(matches.label)
    stretch = np.maximum(np.cumsum(matches.audit) - 1, 0) // STRETCH
    # Each stretch has two cells: an even one for its accepted pairs, and an odd one for its deferred pairs.
    cell = 2 * stretch + matches.deferred
    cell_count = 2 * (stretch.max(initial=0) + 1)
    audits = np.bincount(cell, weights=matches.audit, minlength=cell_count)
    labels = np.bincount(cell, weights=labelled, minlength=cell_count)
    enough = labels >= np.minimum(audits / 2, FEWEST_LABELS)
    covered = enough[2 * stretch] & enough[2 * stretch + 1] & (matches.chance > 0)
    weights = np.divide(audits[cell], labels[cell] * matches.chance, out=np.zeros(len(cell)), where=labelled & covered)
    return covered, weights


def win_rates(matches: Matches, covered: Flags, weights: Floats, most: int) -> dict[int, ModelWinRate]:
    """Return the win rates of the `most` commonest models, by model number. A tie or a deferral is half a win.

    `covered` and `weights` come from `label_weights`.
    """
    models, counts = np.unique(matches.models[covered], return_counts=True)
    commonest = models[np.argsort(-counts, kind="stable")[:most]]
    records = {}
    for model in commonest.tolist():
        rows = np.flatnonzero(covered & ((matches.models[:, 0] == model) | (matches.models[:, 1] == model)))
        side = np.where(matches.models[rows, 0] == model, 1, -1)
        panel_wins = (1 + side * matches.verdict[rows]) / 2
        label_wins = (1 + side * np.nan_to_num(matches.label[rows])) / 2
        clusters = np.unique(matches.group[rows], return_inverse=True)[1]
        corrected, audits_alone = _intervals(panel_wins, label_wins, weights[rows], clusters)
        records[model] = ModelWinRate(
            pairs=len(rows),
            labels=int(np.count_nonzero(weights[rows])),
            win_rate=corrected,
            audits_alone=audits_alone,
            panel_alone=float(panel_wins.mean()),
        )
    return records


def _intervals(
    panel_wins: Floats, label_wins: Floats, weights: Floats, clusters: Integers
) -> tuple[Interval | None, ...]:
    """Return one model's win rate with the help of the panel's verdicts, and from the audits alone."""
    if not weights.any():
        return None, None
    weights = weights / weights.sum()
    conversations = 1 / float((np.bincount(clusters, weights) ** 2).sum())
    if round(conversations, 6) < FEWEST_CONVERSATIONS:
        return None, None
    people_on_audits = float(weights @ label_wins)
    panel_on_audits = float(weights @ panel_wins)
    panel_on_all = float(panel_wins.mean())
    # Each conversation's part in the error of the audits' mean, and in how far the audits flatter the model by chance.
    error = np.bincount(clusters, weights * (label_wins - people_on_audits))
    luck = np.bincount(clusters, weights * (panel_wins - panel_on_audits) - (panel_wins - panel_on_all) / len(clusters))
    # The weight on the panel's correction (λ in PPI++) that gives the least variance.
    best_trust = float(np.clip(float(error @ luck) / max(float(luck @ luck), 1e-18), 0, 1))

    def interval(trust: float, degrees_of_freedom: float) -> Interval:
        estimate = people_on_audits - trust * (panel_on_audits - panel_on_all)
        variance = float(((error - trust * luck) ** 2).sum()) * conversations / degrees_of_freedom
        variance = max(variance, UNSEEN_SURPRISES / conversations**2)
        half_width = float(special.stdtrit(degrees_of_freedom, 0.975)) * math.sqrt(variance)
        return Interval(*np.clip([estimate, estimate - half_width, estimate + half_width], 0, 1).tolist())

    return interval(best_trust, conversations - 2), interval(0, conversations - 1)
