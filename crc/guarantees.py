"""For each guarantee, how to find the threshold that keeps it."""

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from mc3d.crc import thresholds
from mc3d.crc.margins import Floats, sides_taken, without_abstentions
from mc3d.crc.scored import Integers
from mc3d.crc.terms import Terms


class Threshold(NamedTuple):
    """A threshold t, and what happens to a margin that equals it."""

    t: float
    tie_share: float = 0.0
    """The chance that a pair with a margin of exactly ±t is accepted."""


def threshold_for(terms: Terms, margins: Floats, sides: Floats, draws: Floats | None) -> Threshold:
    """Return the threshold that keeps the guarantee, given the margins and labels of the calibration pairs.

    `draws` put pairs with equal margins in order, and are None without tie-breaking. For a guarantee with a δ, the
    pairs must be independent.
    """
    margins, n = without_abstentions(margins), len(sides)
    if terms.delta is not None:
        if terms.among_accepted:
            return _lowest_passing_test(_Ranking(margins, sides, draws), terms.alpha, terms.delta)
        allowed = errors_allowed_with_confidence(n, terms.alpha, terms.delta)
        return _lowest_allowing(allowed, margins, sides, draws)

    allowed = thresholds.allowed_errors(n, thresholds.exact(terms.alpha))
    lowest = _lowest_allowing(allowed, margins, sides, draws)
    if terms.deferral_cost is None or math.isinf(lowest.t):
        return lowest
    accepted = np.count_nonzero(sides_taken(margins, lowest.t, lowest.tie_share, 0.0 if draws is None else draws))
    return _cheaper_threshold(_Ranking(margins, sides, draws), int(accepted), terms.deferral_cost) or lowest


def errors_allowed_with_confidence(n: int, alpha: float, delta: float) -> int:
    """Return the largest k with P(Binomial(n, α) ≤ k) ≤ δ, or −1 if n is too small for any."""
    return bisect_right(range(n), delta, key=lambda errors: float(_binomial_cdf(errors, n, alpha))) - 1


def fewest_labels(terms: Terms) -> int:
    """Return the fewest labels from which a calibration can accept any pair.

    For a guarantee with a δ, each label must come from a different conversation.
    """
    if terms.delta is None:
        needed = math.ceil(1 / thresholds.exact(terms.alpha)) - 1
    else:
        needed = _error_free_pairs_needed(terms.alpha, terms.delta)
        # More labels bring more candidates, which makes each test stricter, which may call for more labels again.
        while terms.among_accepted:
            needed_per_test = _error_free_pairs_needed(terms.alpha, terms.delta / _candidate_count(needed))
            if needed_per_test <= needed:
                break
            needed = needed_per_test
    if terms.strategy == "weighted":
        needed += (needed - 1) // 2  # A third of the labels goes to fitting the weights.
    return needed


class _Ranking:
    """The pairs whose margin is not zero, most confident first. Any threshold accepts the first so many of them."""

    def __init__(self, margins: Floats, sides: Floats, draws: Floats | None) -> None:
        size = np.abs(margins)
        order = np.argsort(-size) if draws is None else np.lexsort((draws, -size))
        self.pair_count = len(size)
        self.nonzero_count = int(np.count_nonzero(size))
        order = order[: self.nonzero_count]
        self._size = np.append(size[order], 0.0)
        self._draws = None if draws is None else np.append(draws[order], 0.0)
        self.errors: Integers = np.append(0, np.cumsum(margins[order] * sides[order] < 0))
        """At index k, the number of errors among the first k pairs."""

    def achievable(self, counts: Integers) -> Integers:
        """Round each count down to a number of pairs that some threshold accepts.

        Without tie-breaking, no threshold can separate pairs with equal margins.
        """
        if self._draws is not None:
            return counts
        return np.searchsorted(-self._size, -self._size[counts])

    def threshold_accepting(self, count: int) -> Threshold:
        """Return the threshold that accepts the first `count` pairs."""
        return Threshold(float(self._size[count]), 0.0 if self._draws is None else float(self._draws[count]))


def _lowest_allowing(allowed: int, margins: Floats, sides: Floats, draws: Floats | None) -> Threshold:
    """Return the lowest threshold at which at most `allowed` pairs are accepted and wrong."""
    t = thresholds.smallest_threshold(margins, sides, allowed)
    if draws is None or t in (0, math.inf):
        return Threshold(t)
    # Of the errors at exactly t, accept those with the lowest draws until the allowance is used up.
    wrongness = -sides * margins
    still_allowed = allowed - np.count_nonzero(wrongness > t)
    return Threshold(t, float(np.sort(draws[wrongness == t])[still_allowed]))


def _lowest_passing_test(ranking: _Ranking, alpha: float, delta: float) -> Threshold:
    """Return the lowest candidate threshold whose error among accepted pairs a test shows to be at most α.

    This is Learn then Test (Angelopoulos et al., arXiv 2110.01052), with exact binomial tests that share δ equally.
    The error among accepted pairs need not fall as t rises, so each candidate is tested. The candidates are chosen
    without looking at the labels.
    """
    candidates = _candidate_count(ranking.pair_count)
    fewest = _error_free_pairs_needed(alpha, delta / candidates)
    if ranking.nonzero_count < fewest:
        return Threshold(math.inf)
    counts = np.unique(ranking.achievable(np.linspace(ranking.nonzero_count, fewest, candidates, dtype=np.int64)))
    passing = counts[_binomial_cdf(ranking.errors[counts], counts, alpha) <= delta / len(counts)]
    return ranking.threshold_accepting(int(passing.max())) if len(passing) else Threshold(math.inf)


def _cheaper_threshold(ranking: _Ranking, accepted: int, deferral_cost: float) -> Threshold | None:
    """Return the cheapest threshold that accepts fewer than `accepted` pairs, or None if accepting fewer saves nothing.

    Accepting fewer pairs can only remove errors, so the bound on the risk still holds.
    """
    counts = ranking.achievable(np.arange(accepted, -1, -1))
    cheapest = int(counts[np.argmin(ranking.errors[counts] - deferral_cost * counts)])
    return ranking.threshold_accepting(cheapest) if cheapest < accepted else None


def _candidate_count(pair_count: int) -> int:
    """Return how many thresholds Learn then Test tries.

    More candidates make a finer grid but stricter tests. Growing as √n keeps the grid in step with the sampling error.
    """
    return max(1, round(math.sqrt(pair_count) / 2.5))


def _error_free_pairs_needed(alpha: float, delta: float) -> int:
    """Return how many pairs without an error rule out an error rate of α, with confidence 1 − δ."""
    return math.ceil(math.log(delta) / math.log1p(-alpha))


def _binomial_cdf(errors: int | Integers, pairs: int | Integers, alpha: float) -> Floats:
    from scipy.special import bdtr

    return np.asarray(bdtr(errors, pairs, alpha), dtype=np.float64)
