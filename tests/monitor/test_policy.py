import math
from dataclasses import replace

import numpy as np
import pytest

from mc3d.crc.terms import Terms
from mc3d.monitor import ratio_drift
from mc3d.monitor.actions import Alarm, Recalibrate
from mc3d.monitor.experts import gain_from
from mc3d.monitor.policy import Policy
from mc3d.monitor.state import State
from mc3d.monitor.window import select_window

import panels

POLICY = Policy(experts=panels.EXPERTS, terms=Terms(), window=500, minimum=100, drift_threshold="auto")


def window_of(scores, sides, **changes):
    return select_window(panels.sample(scores, sides, **changes), 0, size=500, minimum=1, terms=Terms(), expire_after=1)


def calibrated(window):
    state, [action] = POLICY.step(window, None, State(), 0)
    return action.rule, state


@pytest.fixture
def labels():
    return panels.simulate(np.random.default_rng(0), 900)


def test_it_calibrates_at_the_minimum_as_labels_double_and_when_the_window_fills(labels):
    policy, rule, state, triggers = replace(POLICY, drift_threshold=99), None, State(), []
    for n in range(1, 901):
        state, actions = policy.step(window_of(labels[0][:n], labels[1][:n]), rule, state, n)
        for action in actions:
            rule = action.rule
            triggers.append((n, action.trigger))
    assert triggers == [(100, "initial"), (200, "growth"), (400, "growth"), (500, "growth")]


@pytest.mark.parametrize(
    "change",
    [{"alpha": 0.05}, {"strategy": "voting"}, {"guarantee": "high_probability", "delta": 0.1}, {"tie_break": True}],
)
def test_other_terms_recalibrate(labels, change):
    window = window_of(*labels)
    _, [action] = replace(POLICY, terms=Terms(**change)).step(window, *calibrated(window), 1)
    assert action.trigger == "settings"
    assert action.rule.to_dict().items() >= change.items()


def test_drift_is_the_largest_log_change_of_a_ratio(labels):
    scores, sides = labels
    _, state = calibrated(window_of(scores, sides))
    drift = POLICY.measure_drift(window_of(scores * [1, 1, 8], sides), state)
    assert drift.value == pytest.approx(math.log(4))  # The geometric mean doubles.
    assert math.prod(drift.ratios.values()) == pytest.approx(1)


def test_ratios_cannot_see_every_expert_move_together(labels):
    scores, sides = labels
    rule, state = calibrated(window_of(scores, sides))
    assert POLICY.step(window_of(scores * 5, sides), rule, state, 1) == (state, [])


@pytest.mark.parametrize(("threshold", "fires"), [(1.38, True), (1.39, False)])
def test_a_fixed_threshold_fires_only_when_passed_and_then_resets_the_baseline(labels, threshold, fires):
    scores, sides = labels
    policy, moved = replace(POLICY, drift_threshold=threshold), window_of(scores * [1, 1, 8], sides)
    state, actions = policy.step(moved, *calibrated(window_of(scores, sides)), 1)
    assert [type(action) for action in actions] == ([Alarm, Recalibrate] if fires else [])
    assert (policy.measure_drift(moved, state).value == 0) == fires


def test_auto_rarely_fires_on_noise_and_catches_one_expert_tripling():
    rng, false_alarms, caught = np.random.default_rng(0), 0, 0
    for _ in range(20):
        _, state = calibrated(window_of(*panels.simulate(rng, 500)))
        for _ in range(50):
            still, moved = (window_of(*panels.simulate(rng, 500, stretch=(s, 1, 1))) for s in (1, 3))
            false_alarms += POLICY.measure_drift(still, state).value > state.noise
            caught += POLICY.measure_drift(moved, state).value > state.noise
    assert false_alarms <= 5
    assert caught >= 500


def test_the_fast_resampler_equals_resampling_conversations_one_by_one(labels):
    group = np.concatenate([np.arange(40), np.random.default_rng(1).integers(40, size=860)])
    sample, rng = panels.sample(*labels, group=group), np.random.default_rng(0)
    for fast in ratio_drift._resampled_log_scales(sample, 0.1)[:20]:
        rows = np.concatenate([np.flatnonzero(group == chosen) for chosen in rng.integers(40, size=40)])
        assert fast == pytest.approx(ratio_drift.log_scales(sample.take(rows), 0.1))


@pytest.mark.parametrize("contexts", [1, 3])
def test_pairs_that_share_a_few_contexts_have_the_noise_of_pairs(labels, contexts):
    alike, apart = panels.sample(*labels, group=np.arange(900) % contexts), panels.sample(*labels)
    assert ratio_drift.noise_level(alike, 0.1) == ratio_drift.noise_level(apart, 0.1) > 0
    gain = gain_from(labels[0].sum(axis=1), labels[0].sum(axis=1), panels.EXPERTS, alike, Terms())
    assert gain.added_lower < gain.added_upper


def test_silent_experts_are_left_out_of_the_ratios(labels):
    window = window_of(labels[0] * [0, 1, 1], labels[1])
    rule, state = calibrated(window)
    assert len(POLICY.measure_drift(window, state).ratios) == 2
    assert POLICY.step(window, rule, state, 1) == (state, [])


@pytest.mark.parametrize(("stretch", "expected"), [((3, 1, 1), 300), ((1, 1, 1), 0)])
def test_a_ratio_alarm_dates_the_change_or_else_keeps_the_whole_window(stretch, expected):
    rng, points = np.random.default_rng(0), []
    for _ in range(50):
        parts = panels.simulate(rng, 300), panels.simulate(rng, 200, stretch=stretch)
        points.append(ratio_drift.change_point(panels.sample(*map(np.concatenate, zip(*parts, strict=True))), 0.1))
    assert np.mean(np.abs(np.array(points) - expected) <= 15) >= 0.9


def test_a_refresh_resets_neither_the_baseline_nor_the_cusum(labels):
    scores, sides = labels
    rule, before = calibrated(window_of(scores[:500], sides[:500]))
    later = window_of(scores[:750], sides[:750], labelled_at=np.repeat([-1, 0], [500, 250]))
    after, [action] = replace(POLICY, refresh_every=250).step(later, rule, replace(before, calibrated_at=-1), 1)
    assert (action.trigger, action.rule.t != rule.t) == ("refresh", True)
    assert after == replace(before, calibrated_at=1, calibrated_until=750, debt=after.debt)


@pytest.mark.parametrize(
    ("scale", "side", "obstacle"),
    [(1, 0, "all_ties"), (1, 1, "one_sided"), (0, None, "constant_scores"), ([0, 0, 1], None, "constant_scores")],
)
def test_labels_that_cannot_earn_a_threshold_get_none(labels, scale, side, obstacle):
    window = window_of(labels[0] * scale + 0.3, labels[1] if side is None else np.full(900, side))
    assert (POLICY.obstacle(window), POLICY.step(window, None, State(), 0)) == (obstacle, (State(), []))


def test_a_constant_expert_gets_no_vote_for_when_it_wakes(labels):
    rule, _ = calibrated(window_of(labels[0] * [0, 1, 1] + [0.3, 0, 0], labels[1]))
    assert rule.thresholds["narrow"] == math.inf > rule.thresholds["wide"]


def test_an_alarm_that_cannot_recalibrate_a_picked_rule_is_raised_once(labels):
    rule, state = calibrated(window_of(*labels))
    scores, state = -abs(labels[0]), replace(state, picked=True, calibrated_at=-1, watch_from=900)
    one_sided = window_of(scores, np.ones(900), calibration=1)
    state, first = POLICY.step(one_sided, rule, state, 1)
    _, second = POLICY.step(POLICY.since_last_change(one_sided, state), rule, state, 2)
    assert ([type(action) for action in first], second) == ([Alarm], [])
