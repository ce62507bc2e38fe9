"""The weights with which `pooled` and `weighted` add up the experts' logits."""

import numpy as np

from mc3d.crc.margins import Floats, without_abstentions
from mc3d.crc.scored import Flags, Integers, Lottery, draws
from mc3d.crc.thresholds import root_mean_squares

MOST_FITTING_PAIRS = 20_000
"""The most pairs that the weights are fitted on. There are few weights, so more pairs would not improve them."""
PULL_TO_EQUAL = 2.0
"""A prior that the standardised weights differ by about 0.7. With few labels, it keeps them near those of `pooled`."""
PULL_TO_ZERO = 0.01
"""A weak prior that keeps the weights finite when the experts are never wrong."""
MOST_STEPS = 100
CONVERGED = 1e-12


def pooled_weights(logits: Floats) -> Floats:
    """Return the weights of `pooled`: one over each expert's root-mean-square logit. They need no labels.

    An expert whose logits are all zero or missing gets a weight of zero.
    """
    with np.errstate(divide="ignore", over="ignore"):
        weights = 1 / root_mean_squares(logits)
    return np.where(np.isfinite(weights), weights, 0.0)


def fitting_rows(group: Integers, share: float = 1.0) -> Flags:
    """Mark the pairs that fit the weights: whole conversations, drawn at random, with at most a third of the pairs.

    The labels that fit the weights must not also set t, or the promise would not hold. A `share` below 1 marks only
    the first of those conversations to be drawn.
    """
    drawn = draws(group, Lottery.WEIGHTS)
    most = int(share * min(len(group) // 3, MOST_FITTING_PAIRS))
    return np.asarray(drawn < np.partition(drawn, most)[most])


def fitted_weights(logits: Floats, sides: Floats) -> Floats:
    """Return the weights of `weighted`, from a logistic regression with no intercept.

    No weight is negative, so a margin never falls as a score rises. If all come out as zero, the weights of `pooled`
    are returned instead.
    """
    pooled = pooled_weights(logits)
    has_scale = pooled > 0
    weights = np.zeros_like(pooled)
    if has_scale.any():
        support = sides[:, None] * without_abstentions(logits[:, has_scale]) * pooled[has_scale]
        weights[has_scale] = _fit_logistic(support) * pooled[has_scale]
    return weights if weights.any() else pooled


def _fit_logistic(support: Floats) -> Floats:
    """Fit the weights by Newton's method, solving each step by non-negative least squares.

    `support` holds the standardised logits, signed so that a positive one agrees with the label. The fit converges
    closely enough for `mc3d verify` to compare digits.
    """
    from scipy.optimize import nnls
    from scipy.special import expit

    experts = support.shape[1]
    prior = PULL_TO_EQUAL * (np.eye(experts) - 1 / experts) + PULL_TO_ZERO * np.eye(experts)

    def loss(weights: Floats) -> float:
        return float(np.logaddexp(0, -support @ weights).sum() + weights @ prior @ weights / 2)

    weights = np.zeros(experts)
    for _ in range(MOST_STEPS):
        chance_wrong = expit(-support @ weights)
        gradient = prior @ weights - support.T @ chance_wrong
        hessian = prior + (support.T * (chance_wrong * (1 - chance_wrong))) @ support
        root = np.linalg.cholesky(hessian)
        step = nnls(root.T, np.linalg.solve(root, hessian @ weights - gradient))[0] - weights
        ceiling = loss(weights) * (1 + CONVERGED)
        while loss(weights + step) > ceiling:
            step /= 2
        weights = weights + step
        if np.abs(step).max() <= CONVERGED:
            break
    return weights
