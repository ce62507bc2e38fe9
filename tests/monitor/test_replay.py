"""Tests of the policy over time. They are small enough to run with every change; the benchmark has the full figures."""

from dataclasses import replace

import numpy as np
import pytest

from mc3d.monitor.actions import Alarm, Recalibrate
from mc3d.monitor.audits import DAY, AuditTerms
from mc3d.monitor.replay import Replay, Reviewers

import panels
from panels import POLICY

RATIO_ALONE = replace(POLICY, watches_risk=False, refresh_every=None)


def log_with(seed, before, after, *, pace=1.0, **change):
    rng = np.random.default_rng(seed)
    parts = panels.simulate(rng, before), panels.simulate(rng, after, **change)
    scores, sides = map(np.concatenate, zip(*parts, strict=True))
    return panels.log(np.arange(len(sides)) * pace, scores, sides)


def run(log, policy=POLICY, *, every=25, delay=0, **terms):
    return Replay(log, policy, AuditTerms(**{"rate": 1} | terms), Reviewers(delay=delay), 0).run(every)


def actions(history, kind):
    return [(event.pair, event.action) for event in history.events if isinstance(event.action, kind)]


@pytest.mark.slow
@pytest.mark.parametrize(("change", "unseen"), [({"flip": 0.2}, 0.19), ({"stretch": (2, 2, 2)}, 0.12)])
def test_the_promise_survives_changes_that_ratios_cannot_see(change, unseen):
    logs = [log_with(seed, 750, 3000, **change) for seed in range(8)]
    risks = [
        np.mean([(run(log, policy, every=50).verdict == -log.side)[750:] for log in logs])
        for policy in (POLICY, RATIO_ALONE)
    ]
    assert risks[0] < 0.11 < unseen < risks[1]


def test_an_alarm_calibrates_on_the_labels_since_the_change_and_again_as_they_double():
    history = run(log_with(0, 1000, 700, flip=0.3), replace(POLICY, refresh_every=None), every=1)
    alarms = [pair for pair, _ in actions(history, Alarm)]
    recalibrations = [action for pair, action in actions(history, Recalibrate) if pair >= alarms[-1]]
    assert 1000 < alarms[0] < 1100
    assert [action.trigger for action in recalibrations] == ["risk", "recovery", "growth", "growth"]
    assert (recalibrations[0].rule.n >= 100, recalibrations[2].rule.n, recalibrations[3].rule.n) == (
        True,
        2 * recalibrations[1].rule.n,
        500,
    )
    [since] = {action.labels.position[0] for action in recalibrations[1:]}
    assert 970 < since < alarms[-1]
    assert history.states[-2:] == [(alarms[0], "recovering"), (alarms[-1] + 100, "calibrated")]


def test_late_labels_on_the_old_calibrations_errors_raise_no_second_alarm():
    assert len(actions(run(log_with(0, 1500, 1500, flip=0.3), delay=400), Alarm)) == 1


def test_no_label_is_used_before_it_has_come():
    history = run(log_with(0, 1000, 0), delay=300, every=1)
    assert all(event.action.labels.labelled_at.max() <= event.at for event in history.events)
    assert history.states == [(0, "uncalibrated"), (400, "calibrated")]


def test_a_warning_brings_the_recovery_sooner():
    def pairs_to_recover(seed, boost):
        log = log_with(seed, 2000, 8000, stretch=(3, 3, 3), flip=0.2)
        return run(log, every=200, rate=0.05, boost=boost).states[-1][0] - 2000

    boosted, plain = ([pairs_to_recover(seed, boost) for seed in range(3)] for boost in (4, 1))
    assert 0 < 2 * max(boosted) < min(plain)


def test_a_budget_binds_from_the_cold_start_through_a_change():
    log = log_with(0, 20_000, 20_000, pace=DAY / 4000, stretch=(3, 3, 3), flip=0.2)
    history = run(log, every=3600, per_day=150, boost=4)
    by_day = history.audited.reshape(10, -1).sum(axis=1)
    assert actions(history, Alarm)
    assert 100 < by_day.min() <= by_day.max() <= 150
