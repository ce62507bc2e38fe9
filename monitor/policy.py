"""The policy that decides when a stream warns, raises an alarm and recalibrates.

A label does not start a recalibration when it arrives. It is stored, and the next check of its stream finds it. The
daemon runs a check every `drift.check_every`, in daemon/service/recalibration_monitor.py. A check goes like this:

1. `Policy.select` picks the labels that count, as a `Window`.
2. `Policy.step` returns the actions that are due. Its `_respond_to_labels` lists every way in which labels start a
   recalibration, and `Policy.recalibrate` makes the new rule.
3. The caller stores the actions and the new `State`.
4. `Policy.serving_mode` says how to treat pairs until the next check.

An import, a withdrawal or an operator's command forces a recalibration, by calling `Policy.recalibrate` directly.
The policy does no IO and reads no clock, so `replay` can run a log through the same code as the daemon.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.rule import verdicts_of
from mc3d.crc.terms import Terms
from mc3d.monitor import debt, levels, obstacles, parts, ratio_drift, risk_drift
from mc3d.monitor.actions import Action, Alarm, Drift, Recalibrate, SegmentSwitch, ServingMode, Trigger, Warn
from mc3d.monitor.audits import DAY, Demand
from mc3d.monitor.risk import Risk
from mc3d.monitor.sample import Sample
from mc3d.monitor.state import Change, DebtBalance, State, StateName
from mc3d.monitor.warnings import Traffic, current_warnings
from mc3d.monitor.window import HORIZON, Start, Window, select_window

Step = tuple[State, list[Action]]
"""The state once the actions are carried out, and the actions that are due."""

ROUNDING_ERROR = 1e-9
"""The ratio drift that rounding alone can cause. It must not raise an alarm when the automatic threshold is zero."""

RESTARTS_CUSUM: tuple[Trigger, ...] = ("initial", "settings", "panel", "withdrawal")
"""The triggers after which the errors of earlier calibrations say nothing about the new one."""


@dataclass(frozen=True, kw_only=True)
class Policy:
    """One stream's rules for when to warn, raise an alarm and recalibrate.

    The fields come from the stream's settings, with durations in seconds. What changes from one check to the next is
    in `State`, which the caller keeps.
    """

    experts: tuple[str, ...]
    """The names of the voting experts, in the order of the score columns."""
    terms: Terms
    window: int
    """The most labels that a calibration uses."""
    minimum: int
    """The fewest labels that a calibration needs."""
    drift_threshold: float | Literal["auto"]
    watches_risk: bool = True
    """Whether too many errors on the audits raise an alarm."""
    refresh_every: int | None = None
    """The number of new labels that starts a routine recalibration, or None for never."""
    expire_after: float = 14 * DAY
    stale_after: float = 30 * DAY
    boost_for: float = DAY
    segments: tuple[str, ...] = ()
    """The names of the segments, such as `topic=crisis`, in the order of the sample's columns."""
    in_doubt: Literal["ramp", "carry_on", "defer"] = "ramp"
    """What a recovering or stale stream does.

    Under `ramp`, the rule is dropped when the stream goes stale or an operator marks a change, and only later labels
    make the next. Under `carry_on` it goes on deciding, and under `defer` its verdicts are withheld.
    """
    repays_debt: bool = True

    @property
    def alpha(self) -> float:
        """The risk to stay under."""
        return self.terms.alpha

    # Which labels count

    def select(self, sample: Sample, state: State, now: float) -> Window:
        """Return the window of labels that count at `now`."""
        window = select_window(
            sample, now, size=self.window, minimum=self.minimum, terms=self.terms, expire_after=self.expire_after
        )
        return self.since_last_change(window, state)

    def since_last_change(self, window: Window, state: State) -> Window:
        """Return the window, set to start at the last change of traffic that `state` records."""
        change = state.change
        if change is None:
            return window.starting(Start())
        extras_until = math.inf if change.extras_until is None else change.extras_until
        return window.starting(Start(change.since, change.since_at, extras_until))

    # When to recalibrate

    def step(self, window: Window, rule: Rule | None, state: State, now: float, traffic: Traffic | None = None) -> Step:
        """Run one check of the stream, and return its new state and the actions that are due.

        `rule` is the stream's current rule, if it has one. Without `traffic`, the warnings stay as they are.
        """
        warnings: list[Action] = []
        if traffic:
            state, warnings = self._update_warnings(window, rule, state, traffic, now)
        state, actions = self._respond_to_labels(window, rule, state, now)
        rule = next((action.rule for action in actions if isinstance(action, Recalibrate)), rule)
        state, switches = self._update_segments(self.since_last_change(window, state), rule, state, now)
        return state, warnings + actions + switches

    def _respond_to_labels(self, window: Window, rule: Rule | None, state: State, now: float) -> Step:
        """Recalibrate for the first of these reasons that applies, if any does."""
        # 1. The stream has no rule, or its rule was made for other settings.
        if rule is None or not self.can_serve(rule):
            if window.awaiting_rescoring:  # Let the rescoring finish, so that the calibration gets those labels too.
                return state, []
            return self.recalibrate(window, state, "settings" if rule else "initial", now)

        # 2. The rule has been dropped, and the labels to replace it are coming in.
        if self._awaits_later_labels(state):
            return self._climb(window, rule, state, now)
        if self._has_lapsed(window, rule, state, now):
            state = replace(state, lapsed=True)
            if self._restart_from_recent_labels(window, state, now) is None:
                return state, []
            return self.recalibrate(window, state, "recovery", now)
        if self._is_climbing(state):
            return self._climb(window, rule, state, now)

        # 3. The audits show too many errors.
        cusum = self.measure_risk_drift(window, rule, state)
        if cusum and cusum.change is not None:
            return self._raise_alarm(window, state, Alarm("risk", cusum.value, cusum.threshold), cusum.change, now)

        if state.recovering and state.change:
            # 4. Enough labels have come since the last change of traffic.
            if self._has_recovered(window, state.change):
                return self.recalibrate(window, state, "recovery", now)
        else:
            # 5. One expert's scale has moved relative to the others.
            drift = self.measure_drift(window, state)
            if drift and drift.value > max(drift.threshold, ROUNDING_ERROR):
                since = ratio_drift.change_point(window.usable, self.alpha)
                expert = max(drift.changes, key=lambda name: abs(drift.changes[name]))
                alarm = Alarm("drift", drift.value, drift.threshold, expert)
                return self._raise_alarm(window, state, alarm, since, now, drift)

        # 6. Nothing is wrong, but there are enough new labels to improve the rule.
        if trigger := self._routine_trigger(window, rule, state):
            return self.recalibrate(window, state, trigger, now)
        return state, []

    def _routine_trigger(self, window: Window, rule: Rule, state: State) -> Trigger | None:
        """Return `growth` if the labels have doubled, filled the window or settled, or `refresh` if enough are new."""
        labels = window.usable
        # A label that had to wait to be settled is new too, however long ago it was given.
        newly_settled = ~labels.imported & (labels.position >= state.calibrated_until)
        new_labels = int((newly_settled | (labels.labelled_at > state.calibrated_at)).sum())
        has_grown = rule.n < self.window and len(labels) >= min(2 * rule.n, self.window)
        has_grown |= state.provisional and not window.provisional
        # A rule that an operator picked must not be replaced using only the labels that the operator passed over.
        may_replace = not state.picked or new_labels >= self.window // 2
        if has_grown and may_replace:
            return "growth"
        if self.refresh_every and new_labels >= min(self.refresh_every, self.window):
            return "refresh"
        return None

    def _raise_alarm(
        self, window: Window, state: State, alarm: Alarm, since: int, now: float, drift: Drift | None = None
    ) -> Step:
        """Record a change of traffic at position `since`, boost the audits, and recalibrate at once.

        The calibration uses the labels since the change. If those are too few, it uses the newest `minimum` labels.
        """
        since = max(since, window.since)  # A change cannot be dated earlier than the one before it.
        since_at = float(window.sample.arrived_at[window.sample.position >= since].min(initial=now))
        change = Change(
            cause=alarm.cause,
            since=since,
            since_at=max(since_at, window.start.at),
            noticed=window.next_position,
            at=now,
        )
        state = replace(state, change=change, watch_from=window.next_position, baseline={}, boosted_at=now)
        new_window = self.since_last_change(window, state)
        if len(new_window.usable) < self.minimum:
            # The settled labels may all be from before the change, so no number of them is enough.
            new_window = replace(window.starting(Start(extras_until=math.inf)), size=self.minimum, minimum=math.inf)
        state, actions = self.recalibrate(new_window, state, "drift" if drift else "risk", now, drift)
        return state, [alarm, *actions]

    def _has_recovered(self, window: Window, change: Change) -> bool:
        """Return whether `minimum` usable labels are of pairs that came after the change was noticed.

        Earlier labels do not count: an alarm singled them out, and some may be from before the change.
        """
        return window.labels_from(change.noticed) >= self.minimum

    # The ramp: starting afresh after a marked change, or after going stale

    def _is_on_ramp(self, state: State) -> bool:
        """Return whether an operator has marked a change, and the stream has yet to get `minimum` later labels."""
        change = state.change
        # If the mark reaches back to labels that raised an alarm, they are no fair sample, so that recovery goes on.
        marked = change is not None and change.cause == "operator" and change.since == change.noticed
        return self.in_doubt == "ramp" and marked and state.recovering

    def _is_climbing(self, state: State) -> bool:
        """Return whether the stream is on the ramp, and its rule rests on later labels alone."""
        return self._is_on_ramp(state) and state.change is not None and state.climbing_from == state.change.at

    def _awaits_later_labels(self, state: State) -> bool:
        return self._is_on_ramp(state) and not self._is_climbing(state)

    def _climb(self, window: Window, rule: Rule, state: State, now: float) -> Step:
        """Calibrate on the labels since the marked change, as soon as α allows and again whenever there are more."""
        if state.change and self._has_recovered(window, state.change):
            return self.recalibrate(window, state, "recovery", now)
        if self._is_climbing(state) and len(window.usable) == rule.n:
            return state, []
        return self.recalibrate(window, state, "climb", now)

    def _has_lapsed(self, window: Window, rule: Rule, state: State, now: float) -> bool:
        """Return whether the rule is dropped for good, because the stream is stale or has been since it was made."""
        return self.in_doubt == "ramp" and (state.lapsed or self._is_stale(window, rule, now))

    def _restart_from_recent_labels(self, window: Window, state: State, now: float) -> State | None:
        """Return the state with the labels of older pairs left out, or None if the recent ones cannot calibrate."""
        since_at = max(now - self.stale_after, window.start.at)
        since = max(window.position_at(since_at), window.since)
        change = Change(cause="stale", since=since, since_at=since_at, noticed=since, at=now)
        state = replace(state, change=change, lapsed=False, watch_from=window.next_position)
        return None if self.obstacle(self.since_last_change(window, state)) else state

    # How to recalibrate

    def recalibrate(
        self, window: Window, state: State, trigger: Trigger, now: float, drift: Drift | None = None
    ) -> Step:
        """Calibrate a new rule on the window's usable labels, and return it in a `Recalibrate` action.

        If there is an `obstacle`, there is no action and the state stays as it is.
        """
        if self.obstacle(window, fewest_labels(self.terms) if trigger == "climb" else None):
            return state, []
        if state.lapsed and (restarted := self._restart_from_recent_labels(window, state, now)):
            state, window = restarted, self.since_last_change(window, restarted)
        if trigger in ("initial", "settings"):
            state = replace(state, debt=DebtBalance())
        target = self.alpha
        # An alarm's window may be cut short, and the debt must not be closed on that.
        if trigger not in ("risk", "drift") and (owed := self.measure_debt(window, state)):
            state, target = replace(state, debt=owed.balance), owed.level
        labels = window.usable
        level = levels.level_allowing_for(window.missing, self.experts, labels, self.terms, target)
        rule = levels.fit_at_level(self.experts, labels, self.terms, level)

        until = int(labels.position[-1]) + 1
        state = replace(state, calibrated_at=now, calibrated_until=until, provisional=window.provisional, picked=False)
        if trigger != "refresh":  # If a refresh moved the baseline, a slow drift would never add up to an alarm.
            state = self.with_baseline(window, state)
        if trigger in RESTARTS_CUSUM:
            state = replace(state, watch_from=window.next_position)
        action = Recalibrate(trigger, rule, labels, drift, level if level < self.alpha else None, len(window.missing))
        return self._with_recovery_noted(window, state), [action]

    def _with_recovery_noted(self, window: Window, state: State) -> State:
        """Return the state once a calibration on this window has brought the recovery from the last change further."""
        change = state.change
        if change and self._is_on_ramp(state):
            # The errors of the dropped rule, or of one made on a handful of labels, say nothing about this one.
            state = replace(state, climbing_from=change.at, watch_from=window.next_position)
        if change and self._has_recovered(window, change):
            state = replace(state, recovered_from=change.at)
            if len(window.usable) == self.window and change.extras_until is None:
                # The window is full again, so the extra audits of later pairs are not needed to refill it.
                state = replace(state, change=replace(change, extras_until=window.next_position))
        return state

    def obstacle(self, window: Window, minimum: int | None = None) -> obstacles.Obstacle | None:
        """Return the reason why the window cannot be calibrated on, or None if it can."""
        return obstacles.obstacle(window, minimum or self.minimum, self.terms.strategy)

    def with_baseline(self, window: Window, state: State) -> State:
        """Return the state with the window as ratio drift's baseline, or none if too few labels are settled."""
        labels = window.usable
        if len(labels) < self.minimum or window.provisional:
            return replace(state, baseline={})
        return replace(
            state,
            baseline=self._finite_by_expert(ratio_drift.log_scales(labels, self.alpha).tolist()),
            noise=ratio_drift.noise_level(labels, self.alpha),
            baseline_labels=len(labels),
        )

    # What the alarms measure

    def measure_drift(self, window: Window, state: State) -> Drift | None:
        """Return the ratio drift since the baseline, or None if there is no baseline or there are too few labels."""
        if len(window.usable) < self.minimum or window.provisional or not state.baseline:
            return None
        before = np.array([state.baseline.get(name, math.nan) for name in self.experts])
        after = ratio_drift.log_scales(window.usable, self.alpha)
        # Thinning can leave fewer labels than the baseline had. Fewer labels are noisier, so the threshold rises.
        noise = state.noise * math.sqrt(max(1.0, (1 + state.baseline_labels / len(window.usable)) / 2))
        return Drift(
            value=float(ratio_drift.drift(before, after)),
            threshold=noise if self.drift_threshold == "auto" else self.drift_threshold,
            ratios=self._finite_by_expert(np.exp(ratio_drift.centred(after)).tolist()),
            changes=self._finite_by_expert(ratio_drift.centred(after - before).tolist()),
        )

    def measure_risk_drift(self, window: Window, rule: Rule, state: State) -> risk_drift.RiskDrift | None:
        """Return the CUSUM of the panel's errors, or None if the risk alarm is off or has no label to go on."""
        if not self.watches_risk:
            return None
        evidence = window.evidence
        watched = evidence.position >= state.watch_from
        if state.picked:
            # Audits that were still unlabelled when an operator picked the rule should test that rule, and not the one
            # that decided them. So they are watched too, with the verdicts that the picked rule would have given.
            labelled_late = ~watched & evidence.scored & (evidence.labelled_at > state.calibrated_at)
            labelled_late &= evidence.position >= window.since
            verdicts = verdicts_of(rule, self.experts, evidence)
            evidence = replace(evidence, verdict=np.where(labelled_late, verdicts, evidence.verdict))
            watched |= labelled_late
        if self.terms.among_accepted:
            watched &= evidence.verdict != 0
        return risk_drift.measure(evidence, self.alpha, risk_drift.alarm_level(self.window), watched)

    def measure_debt(self, window: Window, state: State) -> debt.Debt | None:
        """Return the error debt, or None if the stream keeps none.

        Without refreshes, nothing would loosen the rule once the debt is paid. Under `accepted_error`, deferring more
        pairs does not pay it.
        """
        if not self.repays_debt or not self.refresh_every or self.terms.among_accepted:
            return None
        return debt.measure(window, state.debt, self.alpha)

    def _finite_by_expert(self, values: list[float]) -> dict[str, float]:
        return {name: value for name, value in zip(self.experts, values, strict=True) if math.isfinite(value)}

    # How to serve until the next check

    def serving_mode(self, window: Window, rule: Rule | None, state: State, now: float) -> ServingMode:
        """Return the stream's state by name, whether it defers every pair, and how many more audits it wants."""
        name = "paused" if state.paused else self.unpaused_state(window, rule, state, now)
        withholding: tuple[StateName, ...] = ("paused",)
        if self.in_doubt == "defer" or self._awaits_later_labels(state):
            withholding += ("recovering", "stale")
        elif self.in_doubt == "ramp":
            withholding += ("stale",)
        deferred_segments = frozenset(state.deferred_segments).intersection(self.segments)
        return ServingMode(name, name in withholding, self._audit_demand(window, rule, state, now), deferred_segments)

    def unpaused_state(self, window: Window, rule: Rule | None, state: State, now: float) -> StateName:
        """Return the name of the state that the stream is in, or would be in if it were not paused."""
        if rule is None or not self.can_serve(rule):
            return "rescoring" if window.awaiting_rescoring else "uncalibrated"
        if self._awaits_later_labels(state):
            return "recovering"
        if self._has_lapsed(window, rule, state, now):
            return "stale"
        if state.recovering:
            return "climbing" if self._is_climbing(state) else "recovering"
        return "stale" if self._is_stale(window, rule, now) else "calibrated"

    def _is_stale(self, window: Window, rule: Rule, now: float) -> bool:
        return window.labels_newer_than(now - self.stale_after) < min(self.minimum, rule.n)

    def can_serve(self, rule: Rule) -> bool:
        """Return whether the rule was calibrated on this policy's terms. Any other rule keeps a different promise."""
        return Terms.of(rule) == self.terms

    def _audit_demand(self, window: Window, rule: Rule | None, state: State, now: float) -> Demand:
        """Return the audits that the stream wants beyond its base rate, for a cold start or a boost."""
        if rule is None or not self.can_serve(rule) or math.isinf(rule.t):
            rescoring_will_suffice = (
                window.awaiting_rescoring > 0 and len(window.usable) + window.awaiting_rescoring >= self.minimum
            )
            return Demand(0 if rescoring_will_suffice else window.vacancies, cold=True, one_per_conversation=True)
        return Demand(self._boost_left(window, state, now), one_per_conversation=self._is_on_ramp(state))

    def _boost_left(self, window: Window, state: State, now: float) -> int:
        """Return how many more extra audits the running boost may draw."""
        boosted_at = self._boost_start(state, now)
        if boosted_at is None:
            return 0
        since_boost = window.sample.arrived_at >= boosted_at
        if (window.decisive & since_boost & ~window.sample.imported).sum() >= HORIZON * self.window:
            return 0  # The boost's first audits are leaving the window's reach, and could no longer be counted.
        return max(0, self.window - int((since_boost & (window.sample.draw >= 1)).sum()))

    # Parts of the traffic

    def measure_segments(self, window: Window, state: State) -> dict[str, parts.PartRisk]:
        """Return the risk of the panel's verdicts on each segment, whether they were served or withheld."""
        if not self.segments:
            return {}
        return parts.segment_risks(_since_reaction(window, state), self.segments, self.terms)

    def models_above_alpha(self, window: Window, state: State) -> dict[tuple[int, ...], Risk]:
        """Return the risks of the models and pairings that the audits show to be above α, worst first."""
        return parts.models_above_alpha(_since_reaction(window, state), self.terms)

    def _update_segments(self, window: Window, rule: Rule | None, state: State, now: float) -> Step:
        """Defer the segments that are above α, and clear those that no longer are."""
        before = state.deferred_segments
        if rule is None or not self.can_serve(rule) or not (self.segments or before):
            return state, []
        risks = self.measure_segments(window, state)
        after = parts.segments_to_defer(before, risks, window.all_scored(), self.experts, rule, now)
        switches: list[Action] = [SegmentSwitch(name, name in after) for name in sorted(before.keys() ^ after.keys())]
        return replace(state, deferred_segments=after), switches

    # Warnings and boosts

    def _update_warnings(self, window: Window, rule: Rule | None, state: State, traffic: Traffic, now: float) -> Step:
        """Raise and clear warnings. A new warning starts a boost unless one is running, and never changes the rule."""
        active = current_warnings(state.warnings, traffic, window.with_ties, self.experts, rule, window.start.at, now)
        actions: list[Action] = [Warn(warning) for warning in active if warning not in state.warnings]
        if actions and self._boost_start(state, now) is None:
            state = replace(state, boosted_at=now)
        return replace(state, warnings=active), actions

    def _boost_start(self, state: State, now: float) -> float | None:
        """Return when the running boost began, or None if none is running."""
        if state.boosted_at is not None and now < state.boosted_at + self.boost_for:
            return state.boosted_at
        return None


def _since_reaction(window: Window, state: State) -> Sample:
    """Return the settled evidence since mc3d reacted to the last change. Earlier errors have been dealt with."""
    return window.settled_evidence(state.change.noticed if state.change else 0)
