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

Pairing = tuple[int, int]

FEWEST_CONVERSATIONS = 10
"""The effective number of labelled conversations below which a model gets no estimate."""
STRETCH = 200
"""The number of consecutive audits over which people are assumed to label a steady share."""
FEWEST_LABELS = 5
"""The labels that a stretch needs on its accepted audits, and on its deferred ones, unless half are labelled."""
NEARLY_ALL = 0.95
"""If people labelled this share of some pairs, they cannot have picked much, so labels count beyond the audits."""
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
    """The label, or NaN if there is none."""


class Interval(NamedTuple):
    """An estimate with its 95% confidence interval."""

    estimate: float
    lower: float
    upper: float


class Estimate(NamedTuple):
    """A win rate, with what is known of its error."""

    rate: float
    errors: Floats
    """Each conversation's part in the error."""
    conversations: float
    """The effective number of labelled conversations."""
    degrees_of_freedom: float

    @property
    def variance(self) -> float:
        """The variance of the rate."""
        if round(self.conversations, 6) < FEWEST_CONVERSATIONS:
            return 0.25 / self.conversations  # The most that it can be.
        measured = float(self.errors @ self.errors) * self.conversations / self.degrees_of_freedom
        return max(measured, UNSEEN_SURPRISES / self.conversations**2)

    def interval(self) -> Interval | None:
        """Return the rate with its interval, or None if too few conversations have a label."""
        if round(self.conversations, 6) < FEWEST_CONVERSATIONS:
            return None
        half_width = float(special.stdtrit(self.degrees_of_freedom, 0.975)) * math.sqrt(self.variance)
        return Interval(*np.clip([self.rate, self.rate - half_width, self.rate + half_width], 0, 1).tolist())


class WinRate(NamedTuple):
    """A model's win rate in some of its matches, estimated in three ways. Without labels there is only the panel's."""

    pairs: int
    labels: int
    corrected: Estimate | None
    """The estimate from the panel's verdicts, corrected by the labels."""
    labels_alone: Estimate | None
    panel_alone: float
    groups: Integers
    """The conversation that each of the estimates' `errors` belongs to."""


def label_weights(matches: Matches) -> tuple[Flags, Floats]:
    """Return which pairs the labels represent, and the number of pairs that each label stands for.

    People may have picked the other pairs that they labelled, so only audits count, except where nearly every pair has
    a label. A stretch is left out whole if its accepted or its deferred audits have almost no labels.
    """
    labelled = ~np.isnan(matches.label)
    stretch = np.maximum(np.cumsum(matches.audit) - 1, 0) // STRETCH
    # Each stretch has two cells: an even one for its accepted pairs, and an odd one for its deferred pairs.
    cell = 2 * stretch + matches.deferred

    def count(pairs: Flags) -> Integers:
        return np.bincount(cell[pairs], minlength=2 * (stretch.max(initial=0) + 1))

    is_census = count(labelled) >= NEARLY_ALL * count(np.ones_like(labelled))
    chance = np.where(is_census[cell], 1, matches.chance)
    drawn = matches.audit | is_census[cell]
    draws, labels = count(drawn), count(drawn & labelled)
    enough = labels >= np.minimum(draws / 2, FEWEST_LABELS)
    covered = enough[2 * stretch] & enough[2 * stretch + 1] & (chance > 0)
    weights = np.divide(draws[cell], labels[cell] * chance, out=np.zeros(len(cell)), where=drawn & labelled & covered)
    return covered, weights


def win_rates(matches: Matches, covered: Flags, weights: Floats, most: int) -> dict[int, WinRate]:
    """Return the win rates of the `most` commonest models, by model number.

    `covered` and `weights` come from `label_weights`.
    """
    models, counts = np.unique(matches.models[covered], return_counts=True)
    commonest = models[np.argsort(-counts, kind="stable")[:most]]
    return {
        model: _win_rate(matches, weights, np.flatnonzero(covered & (matches.models == model).any(axis=1)), model)
        for model in commonest.tolist()
    }


def head_to_head(matches: Matches, covered: Flags, weights: Floats, models: list[int]) -> dict[Pairing, WinRate]:
    """Return, for every two of these models that met, the win rate of the one with the lower number."""
    rows = np.flatnonzero(covered & np.isin(matches.models, models).all(axis=1))
    first, second = np.sort(matches.models[rows], axis=1).T
    order = np.lexsort((second, first))
    rows, first, second = rows[order], first[order], second[order]
    starts = np.flatnonzero(np.diff(first, prepend=-1) | np.diff(second, prepend=-1))
    return {
        (int(first[start]), int(second[start])): _win_rate(matches, weights, rows_of_pairing, first[start])
        for start, rows_of_pairing in zip(starts, np.split(rows, starts)[1:], strict=True)
    }


def estimate_rate(label_wins: Floats, weights: Floats, clusters: Integers, panel_wins: Floats | None) -> Estimate:
    """Estimate the mean of `label_wins`, which is known only where the weight is positive. The panel may help."""
    weights = weights / weights.sum()
    conversations = 1 / float((np.bincount(clusters, weights) ** 2).sum())
    people = float(weights @ label_wins)
    errors = np.bincount(clusters, weights * (label_wins - people)).astype(np.float64)
    if panel_wins is None or round(conversations, 6) < FEWEST_CONVERSATIONS:
        return Estimate(people, errors, conversations, conversations - 1)
    on_labelled, on_all = float(weights @ panel_wins), float(panel_wins.mean())
    # Each conversation's part in how far the labelled pairs flatter the model by chance.
    luck = np.bincount(clusters, weights * (panel_wins - on_labelled) - (panel_wins - on_all) / len(clusters))
    # The weight on the panel's correction (λ in PPI++) that gives the least variance.
    trust = float(np.clip(float(errors @ luck) / max(float(luck @ luck), 1e-18), 0, 1))
    return Estimate(people - trust * (on_labelled - on_all), errors - trust * luck, conversations, conversations - 2)


def _win_rate(matches: Matches, weights: Floats, rows: Integers, model: int) -> WinRate:
    """Return a model's win rate in these rows. A tie or a deferral is half a win."""
    side, weights = np.where(matches.models[rows, 0] == model, 1, -1), weights[rows]
    panel_wins = (1 + side * matches.verdict[rows]) / 2
    label_wins = (1 + side * np.nan_to_num(matches.label[rows])) / 2
    groups, clusters = np.unique(matches.group[rows], return_inverse=True)
    labels = int(np.count_nonzero(weights))
    return WinRate(
        pairs=len(rows),
        labels=labels,
        corrected=estimate_rate(label_wins, weights, clusters, panel_wins) if labels else None,
        labels_alone=estimate_rate(label_wins, weights, clusters, None) if labels else None,
        panel_alone=float(panel_wins.mean()),
        groups=groups,
    )
