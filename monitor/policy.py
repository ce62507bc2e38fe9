"""When to warn, alarm and recalibrate. Pure, so that a log can be replayed through the code that the daemon runs."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.calibration import earned_rule
from mc3d.crc.rule import verdicts_of
from mc3d.crc.terms import Terms
from mc3d.monitor import obstacles, ratio_drift, risk_drift
from mc3d.monitor.actions import Action, Alarm, Drift, Recalibrate, ServingMode, Trigger, Warn
from mc3d.monitor.audits import DAY, Demand
from mc3d.monitor.sample import Sample
from mc3d.monitor.state import Change, State, StateName
from mc3d.monitor.warnings import Traffic, current_warnings
from mc3d.monitor.window import Start, Window, select_window

Step = tuple[State, list[Action]]
"""The actions that are due, and the state once they are carried out."""

ROUNDING = 1e-9
"""Drift below this is arithmetic, and must not pass an automatic threshold of zero."""

STARTS_AFRESH: tuple[Trigger, ...] = ("initial", "settings", "panel", "withdrawal")
"""After these, the errors of earlier calibrations say nothing of the new one."""


@dataclass(frozen=True, kw_only=True)
class Policy:
    experts: tuple[str, ...]
    terms: Terms
    window: int
    minimum: int
    drift_threshold: float | Literal["auto"]
    watches_risk: bool = True
    refresh_every: int | None = None
    expire_after: float = 14 * DAY
    stale_after: float = 30 * DAY
    boost_for: float = DAY
    defers_in_doubt: bool = False

    @property
    def alpha(self) -> float:
        return self.terms.alpha

    def select(self, sample: Sample, state: State, now: float) -> Window:
        return self.within(select_window(sample, now, size=self.window, expire_after=self.expire_after), state)

    def within(self, window: Window, state: State) -> Window:
        """The window since the last change."""
        if (change := state.change) is None:
            return window.starting(Start())
        extras_until = math.inf if change.extras_until is None else change.extras_until
        return window.starting(Start(change.since, change.since_at, extras_until))

    def step(self, window: Window, rule: Rule | None, state: State, now: float, traffic: Traffic | None = None) -> Step:
        state, warned = self._warn(window, rule, state, traffic, now) if traffic else (state, [])
        state, actions = self._follow_labels(window, rule, state, now)
        return state, warned + actions

    def serving_mode(self, window: Window, rule: Rule | None, state: State, now: float) -> ServingMode:
        name = "paused" if state.paused else self.condition(window, rule, state, now)
        withholds = name == "paused" or (self.defers_in_doubt and name in ("recovering", "stale"))
        if rule is None or not self.can_serve(rule) or math.isinf(rule.t):
            provided_for = window.awaiting and len(window.usable) + window.awaiting >= self.minimum
            return ServingMode(name, withholds, Demand(0 if provided_for else window.vacancies, cold=True))
        if (boosted_at := self._running_boost(state, now)) is None:
            return ServingMode(name, withholds)
        extras = (window.sample.draw >= 1) & (window.sample.arrived_at >= boosted_at)
        return ServingMode(name, withholds, Demand(max(0, self.window - int(extras.sum()))))

    def condition(self, window: Window, rule: Rule | None, state: State, now: float) -> StateName:
        if rule is None or not self.can_serve(rule):
            return "rescoring" if window.awaiting else "uncalibrated"
        if state.recovering:
            return "recovering"
        recent = window.decisive & (window.kept > 0) & (window.sample.arrived_at > now - self.stale_after)
        return "calibrated" if recent.sum() >= min(self.minimum, rule.n) else "stale"

    def obstacle(self, window: Window) -> obstacles.Obstacle | None:
        return obstacles.obstacle(window, self.minimum, self.terms.strategy)

    def can_serve(self, rule: Rule) -> bool:
        """A rule that was made on other terms keeps another promise."""
        return Terms.of(rule) == self.terms

    def recalibrate(
        self, window: Window, state: State, trigger: Trigger, now: float, drift: Drift | None = None
    ) -> Step:
        """Run Algorithm 1 on the window, unless there is an obstacle. All but a refresh set a new baseline."""
        if self.obstacle(window):
            return state, []
        labels = window.usable
        rule = earned_rule(self.experts, labels, self.terms)
        state = replace(state, calibrated_at=now, picked=False)
        if trigger != "refresh":
            state = self.with_baseline(window, state)
        if trigger in STARTS_AFRESH:
            state = replace(state, watch_from=window.next_position)
        if (change := state.change) and self._has_recovered(window, change):
            state = replace(state, recovered_from=change.at)
            if len(labels) == self.window and change.extras_until is None:
                state = replace(state, change=replace(change, extras_until=window.next_position))
        return state, [Recalibrate(trigger, rule, labels, drift)]

    def with_baseline(self, window: Window, state: State) -> State:
        if len(labels := window.usable) < self.minimum:
            return replace(state, baseline={})
        return replace(
            state,
            baseline=self._by_expert(ratio_drift.log_scales(labels, self.alpha).tolist()),
            noise=ratio_drift.noise_level(labels, self.alpha),
            baseline_labels=len(labels),
        )

    def measure_drift(self, window: Window, state: State) -> Drift | None:
        """None when there are too few labels to tell."""
        if len(window.usable) < self.minimum or not state.baseline:
            return None
        before = np.array([state.baseline.get(name, math.nan) for name in self.experts])
        after = ratio_drift.log_scales(window.usable, self.alpha)
        # Thinning can leave fewer labels than the baseline had, and they are noisier.
        noise = state.noise * math.sqrt(max(1.0, (1 + state.baseline_labels / len(window.usable)) / 2))
        return Drift(
            value=float(ratio_drift.drift(before, after)),
            threshold=noise if self.drift_threshold == "auto" else self.drift_threshold,
            ratios=self._by_expert(np.exp(ratio_drift.centred(after)).tolist()),
            changes=self._by_expert(ratio_drift.centred(after - before).tolist()),
        )

    def measure_risk_drift(self, window: Window, rule: Rule, state: State) -> risk_drift.RiskDrift | None:
        if not self.watches_risk:
            return None
        evidence = window.evidence
        watched = evidence.position >= state.watch_from
        if state.picked:
            # Audits that were pending when an operator picked the rule test that rule, not the one that it replaced.
            late = ~watched & evidence.scored & (evidence.labelled_at > state.calibrated_at)
            late &= evidence.position >= window.since
            verdicts = verdicts_of(rule, self.experts, evidence)
            evidence, watched = replace(evidence, verdict=np.where(late, verdicts, evidence.verdict)), watched | late
        if self.terms.among_accepted:
            watched &= evidence.verdict != 0
        return risk_drift.measure(evidence, self.alpha, risk_drift.alarm_level(self.window), watched)

    def _follow_labels(self, window: Window, rule: Rule | None, state: State, now: float) -> Step:
        if rule is None or not self.can_serve(rule):
            if window.awaiting:
                return state, []
            return self.recalibrate(window, state, "settings" if rule else "initial", now)
        if (errors := self.measure_risk_drift(window, rule, state)) and errors.change is not None:
            return self._alarm(window, state, Alarm("risk", errors.value, errors.threshold), errors.change, now)
        if state.recovering and state.change:
            if self._has_recovered(window, state.change):
                return self.recalibrate(window, state, "recovery", now)
        elif (drift := self.measure_drift(window, state)) and drift.value > max(drift.threshold, ROUNDING):
            since = ratio_drift.change_point(window.usable, self.alpha)
            return self._alarm(window, state, Alarm("drift", drift.value, drift.threshold), since, now, drift)
        if trigger := self._routine(window, rule, state):
            return self.recalibrate(window, state, trigger, now)
        return state, []

    def _routine(self, window: Window, rule: Rule, state: State) -> Trigger | None:
        fresh = int((window.usable.labelled_at > state.calibrated_at).sum())
        # What an operator chose is not replaced on the very labels that they passed over.
        may_grow = not state.picked or fresh >= self.window // 2
        if may_grow and rule.n < self.window and len(window.usable) >= min(2 * rule.n, self.window):
            return "growth"
        return "refresh" if self.refresh_every and fresh >= min(self.refresh_every, self.window) else None

    def _alarm(
        self, window: Window, state: State, alarm: Alarm, since: int, now: float, drift: Drift | None = None
    ) -> Step:
        """Recalibrate at once on the labels since the change, reaching further back if they are too few."""
        since = max(since, window.since)
        since_at = float(window.sample.arrived_at[window.sample.position >= since].min(initial=now))
        change = Change(alarm.cause, since, max(since_at, window.start.at), window.next_position, now)
        state = replace(state, change=change, watch_from=window.next_position, baseline={}, boosted_at=now)
        labels = self.within(window, state)
        if len(labels.usable) < self.minimum:
            labels = replace(window.starting(Start(extras_until=math.inf)), size=self.minimum)
        state, made = self.recalibrate(labels, state, "drift" if drift else "risk", now, drift)
        return state, [alarm, *made]

    def _has_recovered(self, window: Window, change: Change) -> bool:
        return window.labels_from(change.noticed) >= self.minimum

    def _running_boost(self, state: State, now: float) -> float | None:
        """When it began; None once it has run out."""
        return state.boosted_at if state.boosted_at is not None and now < state.boosted_at + self.boost_for else None

    def _warn(self, window: Window, rule: Rule | None, state: State, traffic: Traffic, now: float) -> Step:
        standing = current_warnings(state.warnings, traffic, window.with_ties, self.experts, rule, window.start.at, now)
        new: list[Action] = [Warn(warning) for warning in standing if warning not in state.warnings]
        boosting = self._running_boost(state, now) is not None
        return replace(state, warnings=standing, boosted_at=now if new and not boosting else state.boosted_at), new

    def _by_expert(self, values: list[float]) -> dict[str, float]:
        return {name: value for name, value in zip(self.experts, values, strict=True) if math.isfinite(value)}
