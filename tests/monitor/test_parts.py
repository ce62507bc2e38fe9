from dataclasses import replace

import numpy as np
import pytest

from mc3d.monitor import parts
from mc3d.monitor.actions import SegmentSwitch
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.replay import Replay, Reviewers
from mc3d.monitor.state import State

import panels
from panels import POLICY

SEGMENTS = ("topic=crisis", "topic=other")


def window_of(wrong, **columns):
    sample = panels.sample(np.ones((len(wrong), 3)), np.where(wrong, -1, 1), calibration=1, verdict=1.0, **columns)
    return POLICY.select(sample, State(), 1)


def replayed(flip, *, group=lambda crisis, rng: None, delay=lambda crisis: 0):
    """Replay 8,000 audits, of which one in twenty is a crisis. `flip` gives each one's share of flipped labels."""
    rng, rows = np.random.default_rng(0), np.arange(8000)
    crisis = rng.random(8000) < 0.05
    scores, sides = panels.simulate(rng, 8000, flip=flip(crisis, rows))
    log = panels.log(1.0 * rows, scores, sides, group=group(crisis, rng), segments=np.c_[crisis, ~crisis])
    policy = replace(POLICY, segments=SEGMENTS)
    history = Replay(log, policy, AuditTerms(rate=1), Reviewers(delay=delay(crisis)), 0, warns=False).run(100)
    return (
        history,
        crisis,
        [(event.pair, event.action) for event in history.events if type(event.action) is SegmentSwitch],
    )


@pytest.mark.parametrize(
    "group",
    [lambda crisis, rng: None, lambda crisis, rng: np.where(crisis, 0, rng.integers(1, 20, 8000))],
    ids=["all different", "one of 20 recurring prompts"],
)
def test_a_segment_above_alpha_is_deferred_until_its_audits_clear_it(group):
    history, crisis, switches = replayed(lambda crisis, rows: 0.4 * (crisis & (rows < 4000)), group=group)
    assert [action for _, action in switches[:2]] == [SegmentSwitch(SEGMENTS[0], flag) for flag in (True, False)]
    deferred = slice(switches[0][0], switches[1][0])
    assert deferred.start < 2000 < 4000 < deferred.stop
    assert not history.verdict[deferred][crisis[deferred]].any()
    assert history.verdict[deferred][~crisis[deferred]].any()


def test_a_segment_is_deferred_although_its_errors_are_labelled_later_than_the_window_reaches():
    hard = np.random.default_rng(1).random(8000) < 0.3
    *_, switches = replayed(lambda crisis, rows: 0.9 * (crisis & hard), delay=lambda crisis: 3000 * (crisis & hard))
    assert [action for _, action in switches if action.segment == SEGMENTS[0]] == [SegmentSwitch(SEGMENTS[0], True)]


def test_a_change_in_all_the_traffic_is_left_to_the_alarm():
    *_, switches = replayed(lambda crisis, rows: 0.3 * (rows > 3000))
    assert SEGMENTS[1] not in {action.segment for _, action in switches}


def test_a_bad_model_and_a_bad_pairing_are_flagged_and_chance_seldom_is():
    rng, found, false_flags = np.random.default_rng(0), [], []
    for _ in range(40):
        models = rng.random((2000, 10)).argsort(axis=1)[:, :2]
        risk = np.where((models == 9).any(axis=1), 0.2, np.where(models.sum(axis=1) == 1, 0.45, 0.06))
        flagged = parts.models_above_alpha(window_of(rng.random(2000) < risk, models=models), State())
        found.append({(9,), (0, 1)} <= flagged.keys())
        false_flags.append(bool(parts.models_above_alpha(window_of(rng.random(2000) < 0.1, models=models), State())))
    assert np.mean(found) >= 0.9
    assert np.mean(false_flags) <= 0.15


def test_one_bad_conversation_does_not_flag_its_segment():
    rows = np.arange(1000)
    crisis, group = rows < 100, np.where(rows < 30, 0, rows)
    window = window_of((rows < 30) | (rows % 14 == 0), group=group, segments=np.c_[crisis, ~crisis])
    risk, above_alpha = parts.segment_risks(window, State(), SEGMENTS)[SEGMENTS[0]]
    assert (risk.estimate > 0.3, above_alpha) == (True, False)
