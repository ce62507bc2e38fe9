import math

import numpy as np
import pytest

from mc3d.crc.rule import settled_sides
from mc3d.monitor.state import Warned
from mc3d.monitor.warnings import Traffic, current_warnings

import panels


def warnings_for(rng, alter=lambda scores: scores, *, before=(), group=None, changed_at=0, **change):
    labels = panels.simulate(rng, 500)
    scores = alter(panels.simulate(rng, 500, **change)[0])
    traffic = Traffic(np.zeros(500), panels.labelled(scores, np.zeros(500), group))
    raised = current_warnings(
        before, traffic, panels.sample(*labels), panels.EXPERTS, panels.fitted(*labels), changed_at, 9
    )
    return {(warning.kind, warning.subject): warning.at for warning in raised}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def last_fifty(value):
    def alter(scores):
        scores[-50:, 1] = value
        return scores

    return alter


def test_steady_traffic_raises_none(rng):
    assert not any(warnings_for(rng) for _ in range(500))


def test_the_expert_whose_scores_shift_is_named(rng):
    assert ("score_shift", "narrow") in (raised := warnings_for(rng, stretch=(2, 1, 1)))
    assert not raised.keys() & {("score_shift", "middle"), ("score_shift", "wide")}


def test_timid_experts_shift_the_acceptance(rng):
    assert all(("acceptance_shift", None) in warnings_for(rng, stretch=(0.3, 0.3, 0.3)) for _ in range(20))


@pytest.mark.parametrize(("value", "kind"), [(math.nan, "silent"), (0.2, "constant")])
def test_fifty_pairs_show_a_stuck_expert(rng, value, kind):
    assert warnings_for(rng, last_fifty(value)) == {(kind, "middle"): 9}


def test_a_few_odd_conversations_are_no_shift(rng):
    assert not warnings_for(rng, group=np.arange(500) // 100, stretch=(2, 2, 2))


def test_traffic_from_before_a_change_is_not_held_against_the_new_window(rng):
    assert not warnings_for(rng, changed_at=1, stretch=(3, 3, 3))


def test_a_warning_keeps_its_time_while_it_holds_and_then_clears(rng):
    before = [Warned("score_shift", "narrow", 1)]
    assert warnings_for(rng, before=before, stretch=(2, 1, 1))["score_shift", "narrow"] == 1
    assert not warnings_for(rng, before=before)


def warnings_while_skipping(rng, alter=lambda scores: scores, *, alpha_then=0.1, last=lambda rng: 1, **change):
    """Return the warnings for traffic whose experts were skipped under an earlier calibration, as after a refresh."""
    labels, then = panels.simulate(rng, 500), panels.fitted(*panels.simulate(rng, 500), alpha=alpha_then)
    scores = alter(panels.simulate(rng, 500, **change)[0])
    unknown = np.arange(3) == np.reshape(last(rng), (-1, 1))
    skipped = unknown & ~np.isnan(settled_sides(then, scores, unknown, np.zeros(500)))[:, None]
    assert skipped.sum() > 100
    traffic = Traffic(np.zeros(500), panels.labelled(np.where(skipped, math.nan, scores), np.zeros(500)), (), skipped)
    raised = current_warnings((), traffic, panels.sample(*labels), panels.EXPERTS, panels.fitted(*labels), 0, 9)
    return {(warning.kind, warning.subject) for warning in raised}


@pytest.mark.parametrize(
    "how", [{}, {"alpha_then": 0.02}, {"alpha_then": 0.2}, {"last": lambda rng: rng.integers(3, size=500)}]
)
def test_skipping_alone_raises_none(rng, how):
    assert not any(warnings_while_skipping(rng, **how) for _ in range(100))


def test_changes_still_show_in_an_expert_that_is_mostly_skipped(rng):
    def broken(scores):
        scores[-250:, 1] = math.nan
        return scores

    assert ("silent", "middle") in warnings_while_skipping(rng, broken)
    assert sum(("score_shift", "middle") in warnings_while_skipping(rng, stretch=(1, 5, 1)) for _ in range(20)) > 10
    assert ("acceptance_shift", None) in warnings_while_skipping(rng, stretch=(0.3, 0.3, 0.3))
