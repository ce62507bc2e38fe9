"""A forecast of the next label at which the policy could act, so that the checks before it can be skipped.

It decides nothing, and is valid only if every pair is labelled at once. run.py checks it against a plain replay.
"""

import math

import numpy as np
import use_test_support  # noqa: F401
from numpy.lib.stride_tricks import sliding_window_view

from mc3d.crc import thresholds
from mc3d.monitor import ratio_drift, risk_drift
from mc3d.monitor.replay import Replay

import panels

AHEAD = 250
SLACK = 1e-6


def labels_until_an_action(replay: Replay) -> int:
    """Return how many more labels can come before the policy must check, at most AHEAD."""
    ahead = min(AHEAD, len(replay.log) - replay.done, max(1, _until_a_count_is_reached(replay)))
    due = _risk_alarms(replay, ahead) | _ratio_alarms(replay, ahead)
    return int(np.flatnonzero(due).min(initial=ahead - 1)) + 1


def _until_a_count_is_reached(replay: Replay) -> float:
    """Return the labels until a count triggers a recalibration: a refresh, a doubled window or a recovery's end."""
    policy, state, labels = replay.policy, replay.state, replay.window.usable
    waits = [math.inf]
    if policy.refresh_every:
        waits.append(policy.refresh_every - int((labels.labelled_at > state.calibrated_at).sum()))
    if replay.rule.n < policy.window:
        waits.append(min(2 * replay.rule.n, policy.window) - len(labels))
    if state.recovering:
        waits.append(state.change.noticed + policy.minimum - replay.done)
    return min(waits)


def _risk_alarms(replay: Replay, ahead: int) -> np.ndarray:
    """Return, for each of the next labels, whether risk drift could raise an alarm there."""
    if not replay.policy.watches_risk:
        return np.zeros(ahead, bool)
    coming, past = slice(replay.done, replay.done + ahead), replay.window.evidence
    wrong = -replay.log.side[coming] * replay.rule.margin(panels.columns(replay.log.scores[coming])) > replay.rule.t
    errors = np.concatenate([past.wrong[past.position >= replay.state.watch_from], wrong])
    return risk_drift.cusum(errors, replay.policy.alpha)[-ahead:] > risk_drift.alarm_level(replay.policy.window) - SLACK


def _ratio_alarms(replay: Replay, ahead: int) -> np.ndarray:
    """Return, for each of the next labels, whether ratio drift could raise an alarm there."""
    policy, log, state = replay.policy, replay.log, replay.state
    if policy.drift_threshold != "auto":
        return np.zeros(ahead, bool)
    rows = np.arange(replay.done + 1 - policy.window, replay.done + ahead)
    counted = rows >= replay.window.since
    wrongness = np.ascontiguousarray((-log.side[rows, None] * log.scores[rows]).T * counted)
    n = np.minimum(replay.done + 1 + np.arange(ahead) - replay.window.since, policy.window)
    level = thresholds.exact(policy.alpha)
    ranked = np.sort(sliding_window_view(wrongness, policy.window, axis=1))
    marginal = ranked[:, np.arange(ahead), -1 - n * level.numerator // level.denominator]
    squares = np.cumsum(np.pad(wrongness**2, ((0, 0), (1, 0))), axis=1)
    floors = thresholds.SCALE_FLOOR * np.sqrt((squares[:, policy.window :] - squares[:, : -policy.window]) / n)
    before = np.array([state.baseline[name] for name in policy.experts])
    return ratio_drift.drift(before, np.log(np.maximum(marginal, floors)).T) > state.noise - SLACK
