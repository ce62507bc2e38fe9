"""Tests of the rules for which labels count. Each compares a simulation with the rule to one without it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc3d.crc.terms import Terms
from mc3d.monitor import fairness, risk_drift
from mc3d.monitor.period import Labelling, weigh
from mc3d.monitor.risk import measure_risk
from mc3d.monitor.window import Start, select_window

import panels
from panels import fitted, true_risk, verdicts

RUNS = 200
ALARM = risk_drift.alarm_level(500)


def select(scores, sides, **columns):
    return select_window(panels.sample(scores, sides, **columns), 1, size=500, minimum=1, terms=Terms(), expire_after=5)


def calibrate_on(labels):
    return fitted(labels.scores, labels.side)


def busy_and_quiet(rng, busy, quiet):
    """Simulate alternating busy and quiet spells. The quiet ones have small scores, so they hold no confident error."""
    is_quiet = np.tile(np.repeat([False, True], [busy, quiet]), 10)
    scores, sides = panels.simulate(rng, len(is_quiet))
    return np.where(is_quiet[:, None], scores / 10, scores), sides, is_quiet


def test_extra_audits_do_not_calibrate_or_measure_risk():
    rng, kept, ignored = np.random.default_rng(0), [], []
    for _ in range(RUNS):
        scores, sides = panels.simulate(rng, 1000)
        scores[600:] /= 10  # An odd spell: a twentieth of the traffic, and audited at sixteen times the rate.
        boost = np.repeat([1, 16], [600, 400])
        window = select(scores, sides, base_rate=0.05, boost=boost, draw=rng.random(1000) * boost, calibration=1)
        assert window.usable.label_id.tolist() == window.served.label_id.tolist()
        assert (len(window.evidence), window.starting(Start(600, extras_until=math.inf)).usable.position[0]) == (
            1000,
            600,
        )
        kept.append(0.95 * true_risk(rng, calibrate_on(window.usable)))
        ignored.append(0.95 * true_risk(rng, fitted(scores[-500:], sides[-500:])))
    assert np.mean(kept) < 0.103 < 0.14 < np.mean(ignored)


def test_quiet_hours_that_are_audited_at_a_higher_rate_do_not_outweigh_busy_ones():
    rng, kept, ignored = np.random.default_rng(0), [], []
    for _ in range(RUNS):
        scores, sides, is_quiet = busy_and_quiet(rng, 75, 75)
        window = select(scores, sides, base_rate=np.where(is_quiet, 0.09, 0.01), draw=rng.random(1500), calibration=1)
        assert len(window.usable) == 500
        kept.append(0.9 * true_risk(rng, calibrate_on(window.usable)))  # Nine pairs in ten come in busy hours.
        ignored.append(0.9 * true_risk(rng, fitted(scores[-500:], sides[-500:])))
    assert np.mean(kept) < 0.103 < 0.14 < np.mean(ignored)


@given(
    st.lists(st.tuples(st.sampled_from([0.01, 0.1, 0.5, math.inf]), st.floats(0, 0.999)), max_size=30),
    st.integers(1, 12),
)
def test_the_stretch_at_one_rate_is_the_one_that_a_search_finds(rows, size):
    def survivors(start):
        lowest = min(rate for rate, _ in rows[start:])
        return [i for i, (rate, draw) in enumerate(rows) if i >= start and (rate == math.inf or draw * rate < lowest)]

    stretches = [survivors(start)[-size:] for start in reversed(range(len(rows)))]
    rates, draws = np.array(rows).reshape(-1, 2).T
    assert fairness.newest_at_one_rate(rates, draws, size).tolist() == max(stretches, key=len, default=[])


def test_an_outage_stays_out_of_the_calibration():
    rng, kept, ignored = np.random.default_rng(0), [], []
    for _ in range(RUNS):
        scores, sides = panels.simulate(rng, 600)
        scores[300:400] = math.nan
        kept.append(true_risk(rng, calibrate_on(select(scores, sides, scored=~np.isnan(scores[:, 0])).usable)))
        ignored.append(true_risk(rng, fitted(scores[-500:], sides[-500:])))
    assert np.mean(kept) < 0.103 < 0.115 < np.mean(ignored)


@pytest.mark.parametrize("blind", [False, True])
def test_second_reviews_count_only_if_they_were_not_picked_by_the_verdict(blind):
    rng, shown, trusting, changed = np.random.default_rng(0), [], [], []
    for _ in range(RUNS):
        rule = fitted(*panels.simulate(rng, 500))
        scores, truth = panels.simulate(rng, 500)
        first, served = np.where(rng.random(500) < 0.1, -truth, truth), verdicts(rule, scores)
        reviewed = np.ones(500, bool) if blind else served == -first
        final = np.where(reviewed, truth, first)
        columns = {"first_side": first, "reviewed": reviewed, "draw": rng.random(500)}
        window = select(scores, final, calibration=1, verdict=served, **columns)
        standard = np.mean(served == -(truth if blind else first))
        shown.append(measure_risk(window.served).estimate - standard)
        trusting.append(np.mean(served == -final) - np.mean(served == -truth))
        changed.append(np.mean(window.usable.side != first))
    assert np.abs(shown).max() < 1e-12
    assert (np.mean(changed) > 0.09, np.mean(trusting) < -0.005) == (blind, not blind)


def test_errors_that_are_labelled_in_one_sitting_raise_no_alarm():
    rng = np.random.default_rng(0)
    wrong = rng.random(2000) < 0.1
    labelled_at = np.where(wrong, 0.9, 0.9 * rng.random(2000))  # Hard pairs are left till last.
    window = select(np.ones((2000, 3)), np.where(wrong, -1, 1), calibration=1, verdict=1, labelled_at=labelled_at)
    assert risk_drift.measure(window.evidence, 0.1, ALARM, window.decisive).change is None
    assert risk_drift.cusum(wrong[np.argsort(labelled_at)], 0.1).max() > ALARM


@pytest.mark.parametrize(("group", "alarm"), [(np.zeros(40, int), False), (np.arange(40), True)])
def test_one_bad_conversation_raises_no_alarm(group, alarm):
    window = select(np.ones((40, 3)), -np.ones(40), calibration=1, verdict=1, group=group)
    assert (risk_drift.measure(window.evidence, 0.1, ALARM, window.decisive).change is not None) == alarm


def test_withheld_verdicts_can_raise_an_alarm_but_are_no_part_of_the_risk_shown():
    window = select(np.ones((40, 3)), -np.ones(40), calibration=1, verdict=1, withheld=True)
    assert (len(window.usable), len(window.evidence), len(window.served)) == (40, 40, 0)


def test_the_risk_over_a_period_weighs_rates_and_coverage_and_its_interval_holds():
    rng, estimates, naive, covered = np.random.default_rng(0), [], [], []
    busy = np.repeat([True, False], 500)
    truth = 0.9 * 0.8 * 0.2 + 0.1 * 0.8 * 0.02
    for _ in range(500):
        accepted = rng.random(1000) < 0.8
        wrong = accepted & (rng.random(1000) < np.where(busy, 0.2, 0.02))
        labelled = ~accepted | (rng.random(1000) < 0.5)
        audits = panels.sample(
            np.ones((1000, 3)),
            np.where(wrong, -1, 1) * labelled,
            calibration=np.where(busy, 1, 2),
            verdict=accepted * 1.0,
            base_rate=np.where(busy, 0.01, 0.09),
            labelled_at=np.where(labelled, 0, math.nan),
        )
        risk = weigh(audits, Labelling(now=2, expire_after=1, window=500, alpha=0.1)).risk()
        estimates.append(risk.estimate)
        covered.append(risk.lower <= truth <= risk.upper)
        naive.append(wrong[labelled].mean())
    assert np.mean(estimates) == pytest.approx(truth, abs=0.003)
    assert np.mean(covered) > 0.94
    assert np.mean(naive) < 0.1


def test_a_long_window_gets_the_time_to_fill_between_false_alarms():
    rng = np.random.default_rng(0)
    peaks = np.array([risk_drift.cusum(rng.random(100_000) < 0.1, 0.1).max() for _ in range(100)])
    assert np.mean(peaks > risk_drift.alarm_level(100_000)) < 0.1 < 0.5 < np.mean(peaks > ALARM)
