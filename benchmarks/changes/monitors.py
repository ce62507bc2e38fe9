"""The monitors that are compared. Each takes a stream, and returns which rule was in force when."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import use_test_support  # noqa: F401

from mc3d.crc import Rule
from mc3d.crc.terms import Terms
from mc3d.monitor.actions import Alarm, Recalibrate
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.policy import Policy
from mc3d.monitor.replay import Replay

import panels
from lookahead import AHEAD, labels_until_an_action
from streams import WINDOW, Stream

MINIMUM = 100
EXPIRE_AFTER = 500
"""The pairs after which an unlabelled audit expires, in the streams, where time is counted in pairs."""


class Course(NamedTuple):
    """What a monitor did over a stream."""

    rules: list[tuple[int, Rule]]
    """Each rule, with the first pair that it decided."""
    alarms: list[int]
    """The first pair after each alarm."""
    labelled: np.ndarray
    """Whether each pair got a label."""


def default_policy(alpha: float) -> Policy:
    """Return mc3d's default policy, for the simulated panel."""
    return replace(panels.POLICY, terms=Terms(alpha=alpha))


def by_policy(policy: Policy, stream: Stream, seed: int, *, look_ahead: bool = True, every: int = 1) -> Course:
    """Replay the stream under one of mc3d's policies.

    Warnings are off: every pair is already an audit, so they could add no label. Where it cannot or may not look
    ahead, it checks after each `every` labels.
    """
    reviewers = stream.change.reviewers
    policy = replace(policy, expire_after=EXPIRE_AFTER)
    replay = Replay(stream.log, policy, AuditTerms(rate=1), reviewers, seed, warns=False)
    replay.advance(WINDOW)
    replay.check(WINDOW - 1)
    labelled, rule = replay.history.labelled_at, None
    while (
        replay.done < len(stream.log) and np.isfinite(labelled[stream.start : replay.done]).sum() < stream.change.labels
    ):
        if rule is not replay.rule:
            rule = replay.rule
            padding = [len(stream.log) - 1] * AHEAD  # Looking ahead may reach past the last label.
            coming = np.append(np.flatnonzero(_labelled(stream, rule, seed)), padding)
        labels = labels_until_an_action(replay) if look_ahead and reviewers.accepted_share == 1 else every
        replay.advance(int(coming[np.searchsorted(coming, replay.done) + labels - 1]) + 1)
        replay.check(replay.done - 1)
    events = replay.history.events
    return Course(
        [(event.pair, event.action.rule) for event in events if isinstance(event.action, Recalibrate)],
        [event.pair for event in events if isinstance(event.action, Alarm)],
        np.isfinite(labelled),
    )


def ratio_alone(alpha: float) -> Policy:
    """Return the policy that recalibrates on ratio drift only, with no risk drift and no refresh."""
    return replace(default_policy(alpha), watches_risk=False, refresh_every=None)


def policies(alpha: float) -> dict[str, Policy]:
    """Return the monitors that can start from no labels, by name."""
    return {
        "mc3d": default_policy(alpha),
        "ratio drift alone": ratio_alone(alpha),
        "no recalibration once the window is full": replace(ratio_alone(alpha), drift_threshold=math.inf),
    }


def never(stream: Stream, alpha: float, seed: int) -> Course:
    """Calibrate on the first window, and never again."""
    rule = panels.fitted(stream.log.scores[:WINDOW], stream.log.side[:WINDOW], alpha=alpha)
    return Course([(WINDOW, rule)], [], _labelled(stream, rule, seed))


def mapie(stream: Stream, alpha: float, seed: int) -> Course:
    """Watch the stream with MAPIE's RiskMonitoring, at its default level and with α as its threshold.

    It gets the labels as people give them, and only raises alarms. After each alarm this function starts a new monitor,
    and recalibrates on the newest 100 labels and again each time that they double.
    """
    log, course = stream.log, never(stream, alpha, seed)
    rules, alarms, labelled = course.rules, course.alarms, course.labelled

    def calibrate(rows: np.ndarray) -> Rule:
        return panels.fitted(log.scores[rows], log.side[rows], alpha=alpha)

    watched_from, planned = WINDOW, []
    while True:
        wrong = np.zeros(len(log), bool)
        labelled[watched_from:] = _labelled(stream, rules[-1][1], seed)[watched_from:]
        for size in planned:
            rows = np.flatnonzero(labelled)
            rows = rows[np.searchsorted(rows, watched_from) - MINIMUM :][:size]
            if len(rows) == size:
                first, rule = int(rows[-1]) + 1, calibrate(rows)
                rules.append((first, rule))
                labelled[first:] = _labelled(stream, rule, seed)[first:]
        for first, rule in rules:
            wrong[first:] = (-log.side * rule.margin(panels.columns(log.scores)) > rule.t)[first:]
        rows = np.flatnonzero(labelled)
        rows = rows[(rows >= watched_from) & (rows < end_of(stream, labelled))]
        if (alarm := _first_alarm(wrong[rows], alpha)) is None:
            return Course(rules, alarms, labelled)
        watched_from, planned = int(rows[alarm]) + 1, [2 * MINIMUM, 4 * MINIMUM, WINDOW]
        rules = [(first, rule) for first, rule in rules if first < watched_from]
        rules.append((watched_from, calibrate(np.flatnonzero(labelled[:watched_from])[-MINIMUM:])))
        alarms.append(watched_from)


def end_of(stream: Stream, labelled: np.ndarray) -> int:
    """Return the position just past the last label that is counted after the change."""
    return stream.start + int(np.flatnonzero(labelled[stream.start :])[: stream.change.labels][-1]) + 1


def _first_alarm(wrong: np.ndarray, alpha: float) -> int | None:
    """Return the first label at which MAPIE's lower bound on the risk passes α, if any.

    MAPIE starts from scratch at every update, so it is fed ever longer prefixes and not one label at a time.
    """
    from mapie.exchangeability_testing import RiskMonitoring

    # The bound lies about 4.5 standard errors or more under the running mean, which rules most labels out cheaply.
    n = np.arange(1, len(wrong) + 1)
    mean = np.cumsum(wrong) / n
    possible = np.flatnonzero(mean - 4 * np.sqrt(mean * (1 - mean) / n) > alpha)
    length = 0
    while (later := possible[possible >= length]).size:
        length = min(max(2 * length, int(later[0]) + 200), int(possible[-1]) + 1)
        monitor = RiskMonitoring("accuracy", threshold=alpha, warn=False).update(
            np.ones(length, int), 1 - wrong[:length]
        )
        if monitor.harmful_shift_detected:
            return int(np.argmax(monitor.online_risk_lower_bound_sequence_history > alpha))
    return None


def _labelled(stream: Stream, rule: Rule, seed: int) -> np.ndarray:
    """Return whether the reviewers would label each pair under this rule. They label every deferred pair."""
    diligent = stream.change.reviewers.diligent(len(stream.log), seed)
    diligent[:WINDOW] = True
    return diligent | (abs(rule.margin(panels.columns(stream.log.scores))) <= rule.t)
