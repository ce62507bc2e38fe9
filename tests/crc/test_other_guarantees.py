"""Monte Carlo checks: calibrate many times, and measure each rule's true figures on one large population."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from mc3d.crc import calibrate
from mc3d.crc.guarantees import errors_allowed_with_confidence, fewest_labels
from mc3d.crc.terms import Terms

import panels

RUNS = 400


def continuous(rng, n):
    return panels.simulate(rng, n)


def whole_numbers(rng, n):
    """Simulate three experts that give whole-number scores from −2 to 2."""
    scores, sides = panels.simulate(rng, n)
    return np.clip(np.round(2 * np.arctanh(2 * scores) / panels.SCALES), -2, 2), sides


def true_figures(source, n, *, repeats=1, runs=RUNS, **terms):
    """Return each calibration's true risk and acceptance. A conversation is `repeats` copies of one pair."""
    rng, figures = np.random.default_rng(0), []
    population, truth = source(rng, 50_000)
    population, inverse = np.unique(population * truth[:, None], axis=0, return_inverse=True)
    share = np.bincount(inverse) / len(inverse)
    for seed in range(runs):
        scores, sides = (np.repeat(column, repeats, axis=0) for column in source(rng, n))
        groups = np.arange(n * repeats) // repeats
        rule = calibrate(panels.columns(scores), panels.letters(sides), groups=groups, seed=seed, **terms)
        right = rule.margin(panels.columns(population))
        accepted = share * ((abs(right) > rule.t) + rule.tie_share * (abs(right) == rule.t))
        figures.append((accepted[right < 0].sum(), accepted.sum()))
    return np.transpose(figures)


def rare_enough(misses, delta):
    return stats.binomtest(int(misses.sum()), len(misses), delta, alternative="greater").pvalue > 0.001


def mean_is_at_most(values, bound):
    return values.mean() <= bound + 3 * stats.sem(values)


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["mc3", "weighted"])
def test_high_probability_misses_alpha_with_probability_delta_though_conversations_repeat_themselves(strategy):
    risk, acceptance = true_figures(
        continuous, 300, repeats=4, strategy=strategy, guarantee="high_probability", delta=0.1
    )
    assert rare_enough(risk > 0.1, 0.1)
    assert (risk > 0.1).any(), "it is needlessly cautious"
    assert acceptance.mean() > 0.6


@pytest.mark.slow
@pytest.mark.parametrize(("source", "tie_break"), [(continuous, False), (whole_numbers, False), (whole_numbers, True)])
def test_accepted_error_is_above_alpha_with_probability_delta_at_most(source, tie_break):
    terms = {"strategy": "pooled", "guarantee": "accepted_error", "delta": 0.2, "tie_break": tie_break}
    risk, acceptance = true_figures(source, 1000, repeats=2, runs=200, **terms)
    assert rare_enough(risk > 0.1 * acceptance, 0.2)
    assert acceptance.mean() > 0.25


@pytest.mark.slow
def test_accepted_error_accepts_next_to_nothing_from_experts_just_worse_than_alpha_at_every_threshold():
    def unreliable(rng, n):
        sides = rng.choice([-1.0, 1.0], n)
        return (np.where(rng.random(n) < 0.102, -sides, sides) * rng.random(n))[:, None] * np.ones(3), sides

    _, acceptance = true_figures(unreliable, 1000, strategy="average", guarantee="accepted_error", delta=0.2)
    assert rare_enough(acceptance > 0, 0.2)


@pytest.mark.slow
@pytest.mark.parametrize("cost", [0.1, 0.2, 0.6])
def test_cost_sensitive_keeps_the_risk_and_costs_no_more_than_the_plain_rule(cost):
    plain = true_figures(continuous, 500, runs=200)
    risk, acceptance = true_figures(continuous, 500, runs=200, guarantee="cost_sensitive", deferral_cost=cost)
    assert mean_is_at_most(risk, 0.1)
    saved = plain[0] - risk - cost * (plain[1] - acceptance)
    assert saved.mean() > 0.01 if cost < 0.3 else saved.mean() > -0.001


@pytest.mark.parametrize("seed", range(20))
def test_the_cheapest_threshold_is_the_one_that_a_search_finds(seed):
    scores, sides = whole_numbers(np.random.default_rng(seed), 60)
    data = panels.columns(scores), panels.letters(sides)
    plain = calibrate(*data, strategy="average", alpha=0.2)
    margins = plain.margin(data[0])
    costs = {
        t: 4 * np.sum(-sides * margins > t) + np.sum(abs(margins) <= t)
        for t in {plain.t, *abs(margins)}
        if t >= plain.t
    }
    cheapest = calibrate(*data, strategy="average", alpha=0.2, guarantee="cost_sensitive", deferral_cost=0.25)
    assert cheapest.t == min(sorted(costs), key=costs.get)


@pytest.mark.parametrize("strategy", ["voting", "mc3"])
def test_tie_breaking_spends_the_alpha_that_whole_numbers_leave_unused_and_no_more(strategy):
    plain = true_figures(whole_numbers, 500, strategy=strategy, alpha=0.05)
    risk, acceptance = true_figures(whole_numbers, 500, strategy=strategy, alpha=0.05, tie_break=True)
    assert plain[0].mean() < 0.035
    assert risk.mean() > 0.045
    assert mean_is_at_most(risk, 0.05)
    assert (acceptance >= plain[1]).all()


def test_tie_breaking_keeps_a_high_probability():
    risk, _ = true_figures(whole_numbers, 500, alpha=0.05, tie_break=True, guarantee="high_probability", delta=0.1)
    assert rare_enough(risk > 0.05, 0.1)
    assert risk.mean() > 0.03


@pytest.mark.parametrize(("n", "alpha", "delta"), list(itertools.product([5, 29, 500], [0.02, 0.1, 0.5], [0.05, 0.7])))
def test_the_errors_allowed_are_the_most_that_the_binomial_tail_permits(n, alpha, delta):
    tails = itertools.accumulate(math.comb(n, k) * alpha**k * (1 - alpha) ** (n - k) for k in range(n + 1))
    assert errors_allowed_with_confidence(n, alpha, delta) == sum(tail <= delta for tail in tails) - 1


@pytest.mark.parametrize("strategy", ["mc3", "weighted"])
@pytest.mark.parametrize("alpha", [0.02, 0.1, 0.3])
@pytest.mark.parametrize("guarantee", ["expected", "high_probability", "accepted_error"])
def test_the_fewest_labels_named_are_the_fewest_that_accept_anything(guarantee, alpha, strategy):
    terms = {"guarantee": guarantee, "alpha": alpha, "strategy": strategy}
    needed = fewest_labels(Terms(**terms, delta=None if guarantee == "expected" else 0.05))
    scores = np.arange(1.0, needed + 1) * np.resize([1, -1], needed)
    few, enough = (calibrate({"x": scores[:n]}, panels.letters(scores[:n]), **terms).t for n in (needed - 1, needed))
    assert (few, enough) == (math.inf, 0)
