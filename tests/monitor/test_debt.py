from dataclasses import replace

import numpy as np
import pytest

from mc3d.crc.terms import Terms
from mc3d.monitor.actions import Recalibrate
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.replay import Replay, Reviewers
from mc3d.monitor.state import State

import panels
from panels import POLICY


def debt_of(wrong, state=State(), policy=POLICY, **columns):  # noqa: B008
    columns = {"calibration": 1, "verdict": 1.0} | columns
    sample = panels.sample(np.ones((len(wrong), 3)), np.where(wrong, -1, 1), **columns)
    return policy.measure_debt(policy.select(sample, state, 1), state)


@pytest.mark.parametrize(("seed", "step"), [(0, 500), (1, 250), (2, 1800)])
def test_the_debt_is_the_running_sum_with_a_limit_on_credit_also_past_the_windows_reach(seed, step):
    wrong = np.random.default_rng(seed).random(9000) < np.repeat([0.05, 0.13, 0.09], 3000)
    state, expected = State(), 0.0
    for count, is_wrong in enumerate(wrong, 1):
        expected = max(expected + is_wrong - 0.1, -25)
        if count % step == 0:
            debt = debt_of(wrong[:count], state)
            state = replace(state, debt=debt.ledger)
            assert (debt.errors, debt.level) == pytest.approx((expected, np.clip(0.1 - expected / 1000, 0.05, 0.1)))


def test_a_pause_earns_nothing_and_a_deferral_counts_as_right():
    wrong, later = np.arange(400) < 50, np.arange(400) >= 100
    assert debt_of(wrong, withheld=later).errors == pytest.approx(40)
    assert debt_of(wrong, verdict=1.0 * ~later).errors == pytest.approx(10)
    assert debt_of(wrong, segment_deferred=~later).errors == pytest.approx(-25)


def test_the_debt_outlasts_a_long_pause_and_a_corrected_label_leaves_it():
    wrong, paused = np.arange(5000) < 50, np.arange(5000) >= 100
    state = State(debt=debt_of(wrong[:100]).ledger)
    assert debt_of(np.arange(100) < 20, state).errors == pytest.approx(10)
    assert debt_of(wrong, state, withheld=paused).errors == pytest.approx(40)


@pytest.mark.parametrize(
    "change", [{"repays_debt": False}, {"refresh_every": None}, {"terms": Terms(guarantee="accepted_error", delta=0.1)}]
)
def test_no_debt_is_kept_where_it_is_off_or_could_never_be_paid(change):
    assert debt_of(np.ones(10, bool), policy=replace(POLICY, **change)) is None


def test_traffic_that_keeps_getting_harder_stays_at_alpha_and_no_rule_is_looser_for_it():
    rng, policy = np.random.default_rng(0), replace(POLICY, watches_risk=False, drift_threshold=99)
    scores, sides = panels.simulate(rng, 20_000)
    log = panels.log(np.arange(20_000.0), scores * np.exp(np.arange(20_000) / 1500)[:, None], sides)
    without, repaying = (
        Replay(log, replace(policy, repays_debt=repays), AuditTerms(rate=1), Reviewers(), 0, warns=False).run(250)
        for repays in (False, True)
    )
    assert np.mean(repaying.verdict == -sides) < 0.102 < 0.11 < np.mean(without.verdict == -sides)
    assert (abs(repaying.verdict) > abs(without.verdict)).mean() < 0.01
    assert {event.action.rule.alpha for event in repaying.events if isinstance(event.action, Recalibrate)} == {0.1}


def test_errors_at_exactly_alpha_leave_the_level_at_exactly_alpha():
    assert {debt_of(np.arange(count) % 10 == 0).level for count in range(10, 500, 10)} == {0.1}
