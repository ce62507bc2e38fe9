from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from mc3d.crc import Rule, calibrate, weights
from mc3d.crc.calibration import fit
from mc3d.crc.terms import Terms

import panels


def mixed_panel(rng, n):
    """Simulate a good expert, one whose scores are unrelated to the label, and one that has it backwards."""
    sides = rng.choice([-1.0, 1.0], n)
    return (np.outer(sides, [1, 0, -0.5]) + rng.normal(size=(n, 3))) * [0.01, 50, 1], sides


def calibrated(scores, sides, **terms):
    return calibrate(panels.columns(scores), panels.letters(sides), **terms)


def test_pooled_adds_logits_in_units_of_their_rms():
    rule = calibrate(
        {"x": [3, -4] * 10, "y": [0.1, -0.1] * 10, "z": [0, None] * 10}, ["A", "B"] * 10, strategy="pooled"
    )
    assert rule.weights == pytest.approx({"x": 1 / 12.5**0.5, "y": 10, "z": 0})
    assert rule.margin({"x": 5, "y": -0.1, "z": None}) == pytest.approx(2**0.5 - 1)
    assert rule.decide({"x": None, "y": 9, "z": 9}) == "defer"


@pytest.mark.parametrize("strategy", ["pooled", "weighted"])
def test_an_experts_scale_changes_no_verdict(strategy):
    scores, sides = panels.simulate(np.random.default_rng(0), 600)
    plain, scaled = (
        calibrated(matrix[:300], sides[:300], strategy=strategy).decide(panels.columns(matrix[300:]))
        for matrix in (scores, scores * [1e-9, 1, 1e20])
    )
    assert plain == scaled


def test_weighted_finds_the_good_expert_and_turns_none_around():
    scores, sides = mixed_panel(np.random.default_rng(0), 3000)
    good, useless, backwards = np.array(calibrated(scores, sides, strategy="weighted").coefficients) * [0.01, 50, 1]
    assert (good > 10 * useless, backwards) == (True, 0)


@pytest.mark.parametrize("seed", range(10))
def test_the_fit_is_what_a_general_optimiser_finds(seed):
    logits, sides = mixed_panel(np.random.default_rng(seed), 20 + 30 * seed)
    unit = weights.pooled_weights(logits)

    def loss(w):
        prior = weights.PULL_TO_EQUAL * np.sum((w - w.mean()) ** 2) + weights.PULL_TO_ZERO * w @ w
        return np.logaddexp(0, -sides * (logits * unit @ w)).sum() + prior / 2

    best = optimize.minimize(loss, np.ones(3), bounds=[(0, None)] * 3, tol=1e-12).x
    assert weights.fitted_weights(logits, sides) / unit == pytest.approx(best, abs=1e-4)


def test_no_conversation_both_fits_the_weights_and_sets_the_threshold():
    scores, sides = panels.simulate(np.random.default_rng(0), 600)
    pairs, terms = panels.labelled(scores, sides, np.arange(600) // 6), Terms(strategy="weighted")
    fitting = weights.fitting_rows(pairs.group)
    assert not set(pairs.group[fitting]) & set(pairs.group[~fitting])
    rule, relabelled = (
        fit(panels.EXPERTS, replace(pairs, side=labels), terms) for labels in (sides, np.where(fitting, sides, -sides))
    )
    assert (relabelled.weights, rule.n, rule.threshold_labels) == (rule.weights, 600, 402)
    assert np.sum(-sides[~fitting] * rule.margin(panels.columns(scores[~fitting])) > rule.t) == 39


def test_with_one_conversation_weighted_is_pooled():
    scores, sides = panels.simulate(np.random.default_rng(0), 100)
    lone, pooled = (calibrated(scores, sides, strategy=name, groups=["one"] * 100) for name in ("weighted", "pooled"))
    assert (lone.weights, lone.t) == (pooled.weights, pooled.t)


def test_the_order_of_the_labels_changes_nothing():
    rng = np.random.default_rng(0)
    scores, sides = panels.simulate(rng, 900)
    pairs, order = panels.labelled(np.round(scores, 1), sides, np.arange(900) // 3), rng.permutation(900)
    terms = Terms(strategy="weighted", guarantee="high_probability", delta=0.1, tie_break=True)
    first, second = (
        fit(panels.EXPERTS, pairs, terms),
        fit(panels.EXPERTS, pairs.take(order), terms),
    )
    assert (first.t, first.tie_share, *first.coefficients) == pytest.approx(
        (second.t, second.tie_share, *second.coefficients), rel=1e-10
    )
    assert Rule.from_dict(first.to_dict()) == first
