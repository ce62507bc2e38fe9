"""Choosing a panel and a strategy so that the labels at hand can still calibrate them.

Whatever looks best on some labels was partly lucky on them, so a threshold that the same labels set is too low. The
strategy `weighted` already keeps a third of the conversations from setting its threshold. The panel is therefore chosen
on those conversations alone, and the strategy without reading a label.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from mc3d.crc import margins, skill, thresholds, weights
from mc3d.crc.chance import compare_with_chance
from mc3d.crc.evaluation import Method
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.margins import Strategy
from mc3d.crc.scored import Flags, Integers, Labelled, Scored
from mc3d.crc.terms import Terms

CHOOSING_SHARE = 0.75
"""The share of the pairs that fit the weights which may also choose the panel.

A daemon may calibrate on only some of the pairs, or on others too. That moves the edge of the fitting third a little,
and the pairs that chose must stay inside it.
"""
MANY_ABSTENTIONS = 0.1
"""The share of pairs that a vote could decide and a sum could not, above which the experts vote."""
MANY_EQUAL_MARGINS = 0.01
"""The chance that two pairs have the same margin, above which tie-breaking gains over half a point of acceptance."""


@dataclass(frozen=True)
class HeldOutChoice(Method):
    """A `weighted` method whose panel is chosen on labels that will not set its threshold."""

    def panel(self, pairs: Labelled) -> list[int]:
        """Return the `top` candidates that are most accurate on the choosing rows.

        One that gets no weight there, and is no better than a coin, is left out even so.
        """
        choosing = pairs.take(choosing_rows(pairs.group))
        if not len(choosing):  # A few large conversations may leave none to spare.
            return list(self.candidates)
        best = super().panel(choosing)
        fitted = weights.fitted_weights(choosing.logits[:, best], choosing.side)
        useful = [
            column
            for column, weight in zip(best, fitted, strict=True)
            if weight or skill.accuracy(choosing.scores[:, column], choosing.side) > 0.5
        ]
        return useful or best


def choosing_rows(group: Integers) -> Flags:
    """Mark the pairs that may choose a panel: whole conversations, from among those that fit the weights."""
    return weights.fitting_rows(group, CHOOSING_SHARE)


def safe_method(pairs: Labelled, terms: Terms, top: int, *, groups_are_named: bool) -> Method:
    """Return a method that keeps the promise when it is calibrated on these same pairs.

    `groups_are_named` says whether a daemon would give the conversations the same numbers. If not, it would hold out
    other conversations, so no label may choose and the panel keeps every expert.
    """
    everyone = tuple(range(pairs.scores.shape[1]))
    strategy = _strategy_for(pairs, terms, leaves_experts_out=groups_are_named and top < len(everyone))
    terms = replace(terms, strategy=strategy)
    if strategy == "weighted" and groups_are_named:
        method: Method = HeldOutChoice(terms, everyone, top)
    else:
        method = Method(terms, everyone, len(everyone))
    if _margins_are_often_equal(pairs.of_experts(sorted(method.panel(pairs))), strategy):
        terms = replace(terms, tie_break=True)
    if not compare_with_chance(pairs).is_clear:
        terms = replace(terms, alpha=alpha_allowing_for_luck(terms.alpha, len(pairs) * 2 / 3))
    return replace(method, terms=terms)


def alpha_allowing_for_luck(alpha: float, threshold_labels: float) -> float:
    """Return α less one standard deviation of a calibration's risk, to two digits, and at least half of α.

    Weak experts beat chance only on labels that flatter them, and such labels set too low a threshold. This allowance
    is not a bound: benchmarks/recommended_risk.py measures it.
    """
    deviation = math.sqrt(alpha * (1 - alpha) / threshold_labels)
    return min(alpha, float(f"{max(alpha - deviation, alpha / 2):.2g}"))


def _strategy_for(pairs: Scored, terms: Terms, *, leaves_experts_out: bool) -> Strategy:
    """Return `weighted`, unless the number of pairs or their abstentions call for another strategy."""
    experts = pairs.scores.shape[1]
    if experts == 1:
        return "single"
    independent_pairs = len(pairs) if terms.delta is None else len(np.unique(pairs.group))
    # An evaluation calibrates on half of the pairs, and could not measure a strategy that needs more.
    can_spare_labels = independent_pairs // 2 >= fewest_labels(replace(terms, strategy="weighted"))
    if can_spare_labels and leaves_experts_out:
        return "weighted"
    abstaining = np.isnan(pairs.scores).sum(axis=1)
    if np.mean((abstaining > 0) & (2 * abstaining < experts)) > MANY_ABSTENTIONS:
        return "mc3"
    return "weighted" if can_spare_labels else "pooled"


def _margins_are_often_equal(pairs: Scored, strategy: Strategy) -> bool:
    """Return whether many pairs share a margin. Experts are scaled by their root mean square, which needs no label."""
    scores = pairs.read_by(strategy)
    margin = margins.margin(strategy, scores, thresholds.root_mean_squares(scores), weights.pooled_weights(scores))
    size = np.abs(margins.without_abstentions(margin))
    counts = np.unique(size[size > 0], return_counts=True)[1]
    return bool(counts @ (counts - 1) > MANY_EQUAL_MARGINS * len(size) * (len(size) - 1))
