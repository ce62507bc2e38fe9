import json

import numpy as np
import pytest

from mc3d.crc import calibrate

import panels

pytestmark = pytest.mark.slow


def risk_of(rule, scores, labels):
    verdicts = np.array(rule.decide(scores))
    return np.mean((verdicts != labels) & (verdicts != "defer"))


@pytest.mark.parametrize(("n", "alpha"), [(50, 0.1), (200, 0.05), (500, 0.1)])
@pytest.mark.parametrize("strategy", ["single", "average", "voting", "mc3", "pooled", "weighted"])
def test_mean_risk_is_at_most_alpha_and_within_2_over_n_plus_1_of_it(strategy, n, alpha):
    rng = np.random.default_rng(0)
    experts = panels.EXPERTS[:1] if strategy == "single" else panels.EXPERTS
    risks = []
    for _ in range(1000):
        scores, sides = panels.simulate(rng, n + 1000)
        columns = {name: panels.columns(scores[:n])[name] for name in experts}
        rule = calibrate(columns, panels.letters(sides[:n]), alpha=alpha, strategy=strategy)
        risks.append(risk_of(rule, panels.columns(scores[n:]), panels.letters(sides[n:])))
    sampling_error = 3 * np.std(risks, ddof=1) / np.sqrt(len(risks))
    n = rule.threshold_labels or n
    assert alpha - 2 / (n + 1) - sampling_error <= np.mean(risks) <= alpha + sampling_error


@pytest.mark.parametrize(
    ("strategy", "acceptance"), [("average", 0.642), ("voting", 0.757), ("mc3", 0.754), ("pooled", 0.791)]
)
def test_real_judges_give_what_an_independent_implementation_found(dialogue_scores, strategy, acceptance):
    rows = [json.loads(line) for line in dialogue_scores.read_text().splitlines()]
    scores = {name: np.array([row["probabilities"][name] - 0.5 for row in rows]) for name in rows[0]["probabilities"]}
    if strategy == "pooled":
        scores = {name: np.log((0.5 + column) / (0.5 - column)) for name, column in scores.items()}
    scores |= {name: np.array([row["scores"][name] for row in rows]) for name in rows[0]["scores"]}
    labels = np.array([row["label"] for row in rows])
    groups, group = np.unique([row["group"] for row in rows], return_inverse=True)
    rng, figures = np.random.default_rng(0), []
    for _ in range(1000):
        fit = rng.permutation(len(groups))[group] < len(groups) // 2
        rule = calibrate({name: s[fit] for name, s in scores.items()}, labels[fit], strategy=strategy)
        rest = {name: s[~fit] for name, s in scores.items()}
        figures.append((np.mean(np.array(rule.decide(rest)) != "defer"), risk_of(rule, rest, labels[~fit])))
    assert np.mean(figures, axis=0) == pytest.approx((acceptance, 0.1), abs=0.008)
