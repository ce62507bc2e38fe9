"""Calibration: from labelled scores to a `Rule`. This is the paper's Algorithm 1, and the simpler strategies too."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mc3d.crc import guarantees, margins, thresholds
from mc3d.crc.margins import Floats, Strategy
from mc3d.crc.obstacles import constant_experts, obstacle_in, too_few_experts_vary
from mc3d.crc.rule import Label, Rule, ScoreColumns
from mc3d.crc.scored import Integers, Labelled, numbers_for
from mc3d.crc.terms import DEFAULT_DELTA, WITH_CONFIDENCE, Guarantee, Terms
from mc3d.crc.weights import fitted_weights, fitting_rows, pooled_weights


def calibrate(
    scores: ScoreColumns,
    labels: Sequence[Label] | NDArray[Any],
    *,
    alpha: float = 0.1,
    strategy: Strategy = "mc3",
    guarantee: Guarantee = "expected",
    delta: float | None = None,
    deferral_cost: float | None = None,
    tie_break: bool = False,
    groups: Sequence[str | int] | NDArray[Any] | None = None,
    seed: int = 0,
) -> Rule:
    """Return the rule that accepts the most pairs, or costs the least, while keeping the guarantee at level `alpha`.

    `scores` holds one column per expert: a positive score prefers A, and None or NaN is an abstention.
    `labels` are "A", "B" or "tie", and ties are left out. `groups` names each pair's conversation.
    `seed` fixes the random choices that `weighted`, `tie_break` and the guarantees with a `delta` make.

    Constant experts are treated as in the daemon. Where the daemon would refuse the labels, this warns.
    """
    if delta is None and guarantee in WITH_CONFIDENCE:
        delta = DEFAULT_DELTA
    terms = Terms(
        strategy=strategy,
        alpha=alpha,
        guarantee=guarantee,
        delta=delta,
        deferral_cost=deferral_cost,
        tie_break=tie_break,
    )
    experts = tuple(scores)
    terms.check_panel(experts)
    matrix = margins.score_matrix(scores, experts)
    sides = sides_of(labels)
    if matrix.ndim != 2 or sides.shape != matrix.shape[:1]:
        raise ValueError("Give one label for each pair of scores.")
    decisive = np.flatnonzero(sides)
    if not len(decisive):
        raise ValueError("There is no A or B label to calibrate on. Labels that say tie are left out.")
    # Random choices are hashes of a pair's key or group, so the seed takes effect by being mixed into both.
    salt = np.random.default_rng(seed).integers(2**62)
    group = decisive if groups is None else _group_numbers(groups, len(sides))[decisive]
    matrix = matrix[decisive]
    pairs = Labelled(scores=matrix, logits=matrix, key=decisive + salt, group=group ^ salt, side=sides[decisive])
    if too_few_experts_vary(matrix, strategy):
        warnings.warn("Too many experts give every pair the same score, so the rule defers every pair.", stacklevel=2)
    elif obstacle_in(pairs, strategy) == "one_sided":
        warnings.warn(
            "All labels name the same side, so a bias would look like skill. Put the replies in random order.",
            stacklevel=2,
        )
    # A program may put the better reply first in every pair, which is harmless if its experts never see the order.
    return fit(experts, pairs, terms, allow_one_side=True)


def sides_of(labels: Sequence[Label] | NDArray[Any]) -> Floats:
    """Return each label as a number: +1 for A, −1 for B and 0 for a tie."""
    names = np.asarray(labels, dtype=np.str_)
    sides: Floats = (names == "A").astype(np.float64) - (names == "B")
    unknown = np.flatnonzero((sides == 0) & (names != "tie"))
    if unknown.size:
        raise ValueError(f'labels[{unknown[0]}] is not "A", "B" or "tie".')
    return sides


def fit(
    experts: tuple[str, ...],
    pairs: Labelled,
    terms: Terms,
    *,
    allow_one_side: bool = False,
    weights: Sequence[float] = (),
) -> Rule:
    """Calibrate a rule on one or more pairs labelled A or B. The daemon and every command calibrate with this.

    If the labels have an obstacle, the rule defers every pair. A caller that would rather refuse them, and say why,
    asks `obstacle_in` first. With `allow_one_side`, labels that all name one side are no obstacle.
    `weights` are for `weighted`, if other labels have fitted them. All of these labels then set the threshold.
    """
    rule = fit_unguarded(experts, _without_constant_experts(pairs, terms.strategy), terms, weights)
    if obstacle_in(pairs, terms.strategy, allow_one_side=allow_one_side):
        return replace(rule, t=math.inf, tie_share=0.0)
    return rule


def fit_unguarded(experts: tuple[str, ...], pairs: Labelled, terms: Terms, weights: Sequence[float] = ()) -> Rule:
    """Apply the paper's equations to the pairs as they are. Use `fit` for a rule that will decide pairs."""
    n, alpha = len(pairs), thresholds.exact(terms.alpha)
    marginal = thresholds.marginal_thresholds(pairs.scores, pairs.side, alpha)
    lambda0 = np.where(marginal > 0, marginal, thresholds.scale_floors(pairs.scores))

    coefficients, pairs = (np.array(weights), pairs) if weights else _weights_and_remaining_pairs(pairs, terms.strategy)
    if terms.guarantee in WITH_CONFIDENCE:
        pairs = pairs.take(pairs.one_of_each_group())  # A binomial test needs independent pairs.
    margin = margins.margin(terms.strategy, pairs.read_by(terms.strategy), lambda0, coefficients)
    threshold = guarantees.threshold_for(terms, margin, pairs.side, pairs.tie_draws if terms.tie_break else None)
    return Rule(
        **asdict(replace(terms, alpha=float(alpha))),
        n=n,
        threshold_labels=len(pairs) if len(pairs) < n else None,
        experts=experts,
        scales=tuple(lambda0.tolist()),
        coefficients=tuple(coefficients.tolist()),
        t=threshold.t,
        tie_share=threshold.tie_share,
        floored=tuple(name for name, value in zip(experts, marginal, strict=True) if value == 0),
    )


def _without_constant_experts(pairs: Labelled, strategy: Strategy) -> Labelled:
    """Set a constant expert's scores to zero, if the strategy learns a scale or a weight for each expert.

    Constant scores say nothing about what that should be. With scores of zero, the expert gets no say.
    """
    if strategy == "mc3":
        return replace(pairs, scores=np.where(constant_experts(pairs.scores), 0.0, pairs.scores))
    if strategy in margins.POOLING:
        return replace(pairs, logits=np.where(constant_experts(pairs.logits), 0.0, pairs.logits))
    return pairs


def _weights_and_remaining_pairs(pairs: Labelled, strategy: Strategy) -> tuple[Floats, Labelled]:
    """Return the strategy's weights, if it has any, and the pairs whose labels are still free to set the threshold."""
    if strategy not in margins.POOLING:
        return np.empty(0), pairs
    if strategy == "weighted":
        fitting = fitting_rows(pairs.group)
        if fitting.any():  # Otherwise no conversation can be spared, and `weighted` falls back to `pooled`.
            return fitted_weights(pairs.logits[fitting], pairs.side[fitting]), pairs.take(~fitting)
    return pooled_weights(pairs.logits), pairs


def _group_numbers(groups: Sequence[str | int] | NDArray[Any], pair_count: int) -> Integers:
    if len(groups) != pair_count:
        raise ValueError("Give one group for each pair of scores.")
    if isinstance(groups, np.ndarray) and groups.ndim == 1 and groups.dtype.kind in "iu":
        return np.asarray(groups, dtype=np.int64)
    return numbers_for(map(str, groups))
