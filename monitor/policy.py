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
from typing import Literal, Self

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.lessons import Voters
from mc3d.crc.obstacles import Obstacle, obstacle_in
from mc3d.crc.rule import verdicts_of
from mc3d.crc.terms import Terms
from mc3d.monitor import boosts, debt, levels, parts, ratio_drift, risk_drift
from mc3d.monitor.actions import Action, Alarm, Drift, Recalibrate, ServingMode, Trigger, Warn
from mc3d.monitor.audits import DAY, Demand
from mc3d.monitor.doubt import Doubt, InDoubt
from mc3d.monitor.sample import Sample
from mc3d.monitor.state import Change, DebtLedger, State, StateName
from mc3d.monitor.warnings import Traffic, current_warnings
from mc3d.monitor.window import Start, Window, select_window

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
    in_doubt: InDoubt = "ramp"
    repays_debt: bool = True
    weights: tuple[float, ...] = ()
    """The experts' weights, if they were taught with a head."""
    learns: bool = False

    def under(self, voters: Voters) -> Self:
        """Return the policy for these voters. This one must have the stream's own terms."""
        return replace(
            self,
            experts=voters.names,
            terms=voters.terms(self.terms),
            weights=voters.weights,
            learns=bool(voters.learner),
        )

    @property
    def alpha(self) -> float:
        """The risk to stay under."""
        return self.terms.alpha

    @property
    def _doubt(self) -> Doubt:
        return Doubt(self.in_doubt, self.minimum, self.stale_after)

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
        if rule and self.can_serve(rule):
            window = self.since_last_change(window, state)
            state, switches = parts.update_deferred_segments(window, rule, state, self.experts, self.segments, now)
            actions += switches
            if owed := self.measure_debt(window, state):
                state = replace(state, debt=owed.ledger)
        return state, warnings + actions

    def _respond_to_labels(self, window: Window, rule: Rule | None, state: State, now: float) -> Step:
        """Recalibrate for the first of these reasons that applies, if any does."""
        # 1. The stream has no rule, or its rule was made for other settings.
        if rule is None or not self.can_serve(rule):
            if window.awaiting_rescoring:  # Let the rescoring finish, so that the calibration gets those labels too.
                return state, []
            return self.recalibrate(window, state, "settings" if rule else "initial", now)

        # 2. The rule has been dropped, because it is stale or a change was marked, and later labels are to replace it.
        name = self._doubt.state_name(window, rule, state, now)
        if name == "stale" and self.in_doubt == "ramp":
            state = replace(state, lapsed=True)
            if self._after_lapse(window, state, now) is None:
                return state, []
            return self.recalibrate(window, state, "recovery", now)
        if self._doubt.is_on_ramp(state) and state.change:
            if self._has_recovered(window, state.change):
                return self.recalibrate(window, state, "recovery", now)
            if name == "climbing" and len(window.usable) == rule.n:
                return state, []
            return self.recalibrate(window, state, "climb", now)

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
        if not self.refresh_every:
            return None
        if window.unsettled and not state.picked and (owed := self.measure_debt(window, state)) and owed.errors > 0:
            # The window may stand still for days, but the level must follow the debt.
            new_labels = max(new_labels, window.unsettled_since(state.calibrated_at))
        return "refresh" if new_labels >= min(self.refresh_every, self.window) else None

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
        state = replace(
            state, change=change, watch_from=window.next_position, baseline={}, boosted_at=now, picked=False
        )
        new_window = self.since_last_change(window, state)
        if len(new_window.usable) < self.minimum:
            new_window = window.newest(self.minimum)
        state, actions = self.recalibrate(new_window, state, "drift" if drift else "risk", now, drift)
        return state, [alarm, *actions]

    def _has_recovered(self, window: Window, change: Change) -> bool:
        """Return whether `minimum` usable labels are of pairs that came after the change was noticed.

        Earlier labels do not count: an alarm singled them out, and some may be from before the change.
        """
        return window.labels_from(change.noticed) >= self.minimum

    def _after_lapse(self, window: Window, state: State, now: float) -> State | None:
        """Return the state in which a stale stream starts afresh, or None if its recent labels cannot calibrate."""
        fresh = self._doubt.without_old_labels(window, state, now)
        return fresh if fresh and not self.obstacle(self.since_last_change(window, fresh)) else None

    # How to recalibrate

    def recalibrate(
        self, window: Window, state: State, trigger: Trigger, now: float, drift: Drift | None = None
    ) -> Step:
        """Calibrate a new rule on the window's usable labels, and return it in a `Recalibrate` action.

        If there is an `obstacle`, there is no action and the state stays as it is. A stream that has gone stale takes
        only its recent labels, if those are enough.
        """
        if self.obstacle(window, fewest_labels(self.terms) if trigger == "climb" else None):
            return state, []
        if state.lapsed and (fresh := self._after_lapse(window, state, now)):
            state, window = fresh, self.since_last_change(window, fresh)
        if trigger in ("initial", "settings"):
            state = replace(state, debt=DebtLedger())
        # An alarm's window may be cut short, so the debt is not measured on it.
        owed = None if trigger in ("risk", "drift") else self.measure_debt(window, state)
        target = owed.level if owed else self.alpha
        labels = window.usable
        level = levels.level_allowing_for(window.missing, self.experts, labels, self.terms, target, self.weights)
        rule = levels.fit_at_level(self.experts, labels, self.terms, level, self.weights)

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
        if change and self._doubt.is_on_ramp(state):
            # The errors of the dropped rule, or of one made on a handful of labels, say nothing about this one.
            state = replace(state, climbing_from=change.at, watch_from=window.next_position)
        if change and self._has_recovered(window, change):
            state = replace(state, recovered_from=change.at)
            if len(window.usable) == self.window and change.extras_until is None:
                # The window is full again, so the extra audits of later pairs are not needed to refill it.
                state = replace(state, change=replace(change, extras_until=window.next_position))
        return state

    def obstacle(self, window: Window, minimum: int | None = None) -> Obstacle | None:
        """Return the reason why the window cannot be calibrated on, or None if it can."""
        return obstacle_in(window.usable, self.terms.strategy, minimum=minimum or self.minimum, ties=window.ties)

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
        withholds = state.paused or self._doubt.withholds(name, state)
        deferred_segments = frozenset(state.deferred_segments).intersection(self.segments)
        return ServingMode(name, withholds, self._audit_demand(window, rule, state, now), deferred_segments)

    def unpaused_state(self, window: Window, rule: Rule | None, state: State, now: float) -> StateName:
        """Return the name of the state that the stream is in, or would be in if it were not paused."""
        if rule is None or not self.can_serve(rule):
            return "rescoring" if window.awaiting_rescoring else "uncalibrated"
        return self._doubt.state_name(window, rule, state, now)

    def can_serve(self, rule: Rule) -> bool:
        """Return whether the rule was calibrated on this policy's terms. Any other rule keeps a different promise."""
        return Terms.of(rule) == self.terms

    def _audit_demand(self, window: Window, rule: Rule | None, state: State, now: float) -> Demand:
        """Return the audits that the stream wants beyond its base rate, for a cold start or a boost."""
        # A conversation with an audit cannot teach. With one audit in every conversation, none would be left that can.
        audits_each = 2 if self.learns else 1
        if rule is None or not self.can_serve(rule) or math.isinf(rule.t):
            rescoring_will_suffice = (
                window.awaiting_rescoring > 0 and len(window.usable) + window.awaiting_rescoring >= self.minimum
            )
            vacancies = 0 if rescoring_will_suffice else window.vacancies
            return Demand(vacancies, cold=True, one_per_conversation=True, audits_each=audits_each)
        extras = boosts.audits_left(window, state, self.boost_for, now)
        return Demand(extras, one_per_conversation=self._doubt.is_on_ramp(state), audits_each=audits_each)

    def models_are_new_from(self, state: State, now: float) -> float:
        """Return the time from which a model's first reply raises a warning.

        After a recent change of traffic, the calibration is already of the models that have come since.
        """
        oldest = now - self.boost_for
        return max(oldest, state.calibrated_at) if state.change and state.change.at > oldest else oldest

    def _update_warnings(self, window: Window, rule: Rule | None, state: State, traffic: Traffic, now: float) -> Step:
        """Raise and clear warnings. A new warning starts a boost unless one is running, and never changes the rule."""
        active = current_warnings(state.warnings, traffic, window.with_ties, self.experts, rule, window.start.at, now)
        actions: list[Action] = [Warn(warning) for warning in active if warning not in state.warnings]
        if actions and boosts.running_since(state, self.boost_for, now) is None:
            state = replace(state, boosted_at=now)
        return replace(state, warnings=active), actions
