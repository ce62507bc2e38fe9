"""A simulation of the daemon: it runs a labelled log through the same audit draw, window and policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mc3d.crc import Rule
from mc3d.crc.margins import Floats
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Flags, Integers, Labelled
from mc3d.monitor.actions import Action, Recalibrate, ServingMode
from mc3d.monitor.audits import DAY, AuditTerms, Drawn, Ledger, day_of
from mc3d.monitor.conversations import Conversations
from mc3d.monitor.policy import Policy
from mc3d.monitor.sample import NO_CALIBRATION, NO_MODEL, Sample
from mc3d.monitor.state import State, StateName
from mc3d.monitor.warnings import RECENT_PAIRS, Traffic
from mc3d.monitor.window import Window, first_needed

LONGEST_STEP = 100
"""The most pairs between two checks, when no label comes and `check_every` allows."""
PAIRS_PER_WARNING_CHECK = 20
"""The fewest new pairs between two checks for warnings.

Fewer would hardly change the RECENT_PAIRS that are tested, and the tests would take most of a replay's time.
"""


@dataclass(frozen=True, kw_only=True)
class Log(Labelled):
    """The pairs to replay, in order of arrival, each with the label that people would give it if asked."""

    arrived_at: Floats
    models: Integers
    """The models that wrote reply A and reply B: two numbers per pair, with NO_MODEL for an unknown one."""
    segments: Flags
    """Whether the pair is in each of the policy's segments."""


@dataclass(frozen=True, kw_only=True)
class Reviewers:
    """The behaviour of the simulated people who label audits."""

    delay: float | Floats = 0.0
    """The seconds from a pair's arrival to its label: one figure, or one for each pair of the log."""
    accepted_share: float = 1.0
    """The share of accepted audits that they label. They label every deferred one."""

    def diligent(self, pairs: int, seed: int) -> Flags:
        """Mark the pairs that the reviewers would label even if the panel accepted them."""
        return np.random.default_rng([seed, 2]).random(pairs) < self.accepted_share


class TimedAction(NamedTuple):
    """An action that the policy took during a replay, and when it took it."""

    pair: int
    """The index of the first pair that was decided after the action."""
    at: float
    action: Action


@dataclass
class ReplayHistory:
    """The results of a replay: what happened to each pair, and what the policy did."""

    verdict: NDArray[np.int8]
    """Each pair's verdict as served: +1 for A, −1 for B, 0 for defer."""
    deferred_outright: Flags
    """Whether each pair came while the stream had no rule, or withheld every verdict."""
    audited: Flags
    labelled_at: Floats
    """The time of each pair's label, or NaN for a pair that nobody labels."""
    events: list[TimedAction] = field(default_factory=list)
    states: list[tuple[int, StateName]] = field(default_factory=list)
    """For each state that the stream entered: the index of the first pair that was decided in it, and its name."""


class Replay:
    """One stream, simulated over a log from an empty start.

    Call `run` to replay the whole log. To choose the moments of the checks yourself, call `advance` and `check` in
    turn. `done` is the number of pairs decided so far.
    """

    def __init__(
        self, log: Log, policy: Policy, terms: AuditTerms, reviewers: Reviewers, seed: int, *, warns: bool = True
    ) -> None:
        self.log, self.policy, self._terms, self._warns = log, policy, terms, warns
        self._label_due = log.arrived_at + reviewers.delay
        self._draws = np.random.default_rng(seed).random(len(log))
        self._diligent = reviewers.diligent(len(log), seed)
        self._ledger = Ledger()
        self._conversations: Conversations | None = None
        self._model_first_seen = _first_appearances(log)
        self._calibrated_from = len(log)
        self._calibration = NO_CALIBRATION
        self.done = 0
        self._done_at_warning_check = 0
        self.rule: Rule | None = None
        self.state, self.mode = State(), ServingMode()
        self.history = ReplayHistory(
            verdict=np.zeros(len(log), np.int8),
            deferred_outright=np.zeros(len(log), bool),
            audited=np.zeros(len(log), bool),
            labelled_at=np.full(len(log), math.nan),
        )
        nothing_drawn = Drawn(base_rate=1.0, probability=np.ones(0), cold=np.ones(0, bool), on_demand=0)
        self._sample = self._record_audits(np.arange(0), nothing_drawn, np.ones(0), 0)
        self.window: Window = self.check(np.nextafter(log.arrived_at[0], -math.inf))

    def run(self, check_every: float, progress: Callable[[int], None] = lambda _: None) -> ReplayHistory:
        """Replay the rest of the log, and return the results.

        The stream is checked as soon as a label has come, but at most once in `check_every` seconds. `progress` is
        called with the number of pairs in each step.
        """
        times = self.log.arrived_at
        checked_at = -math.inf
        while self.done < len(self.log):
            due = max(self._next_useful_check(checked_at), checked_at + check_every)
            until = max(self.done + 1, int(np.searchsorted(times, due, side="right")))
            progress(until - self.done)
            self.advance(until)
            checked_at = max(due, times[self.done - 1])
            self.check(checked_at)
        return self.history

    def advance(self, until: int) -> None:
        """Decide the pairs before index `until` with the current rule, without checking the stream.

        Budgets are daily, so the pairs go through the audit draw in one batch per day.
        """
        times = self.log.arrived_at
        while self.done < until:
            midnight = (day_of(times[self.done]) + 1) * DAY
            self._decide(slice(self.done, min(until, int(np.searchsorted(times, midnight)))))

    def check(self, now: float) -> Window:
        """Run the policy at `now` and carry out its actions, as the daemon's monitor does. Return the new window."""
        policy = self.policy
        oldest = first_needed(self._sample, now, size=policy.window, expire_after=policy.expire_after)
        self._sample = self._sample.take(slice(oldest, None))
        window = policy.select(self._sample, self.state, now)
        self._carry_out(window, *policy.step(window, self.rule, self.state, now, self._traffic(now)), now)
        return self.window

    def _carry_out(self, window: Window, state: State, actions: list[Action], now: float) -> None:
        policy, self.state = self.policy, state
        for action in actions:
            self.history.events.append(TimedAction(self.done, now, action))
            if isinstance(action, Recalibrate):
                self.rule, self._calibration = action.rule, self._calibration + 1
                self._calibrated_from = min(self._calibrated_from, self.done)
        self.window = policy.since_last_change(window, self.state)
        self.mode = policy.serving_mode(self.window, self.rule, self.state, now)
        if not self.history.states or self.history.states[-1][1] != self.mode.state:
            self.history.states.append((self.done, self.mode.state))

    def _with_audits(self, audits: Sample) -> Sample:
        """Return the sample with new audits added."""
        return self._sample.followed_by(audits)

    @property
    def _stride(self) -> int:
        return self._conversations.stride if self._conversations and self.mode.demand.one_per_conversation else 1

    def _next_useful_check(self, checked_at: float) -> float:
        """Return the time at which the next label comes or LONGEST_STEP more pairs have arrived, whichever is sooner.

        While audits are spread over conversations, the coming draws are not final, so only their pace is right.
        """
        ahead = slice(self.done, self.done + LONGEST_STEP)
        times, labelled_at = self.log.arrived_at[ahead], self._sample.labelled_at
        chance = self._ledger.rates(self._terms, self.mode.demand, times[0], stride=self._stride).next_probability
        of_past_audits = labelled_at[labelled_at > checked_at]
        of_coming_audits = self._label_due[ahead][self._draws[ahead] < chance]
        return float(np.concatenate([of_past_audits, of_coming_audits]).min(initial=times[-1]))

    def _decide(self, pairs: slice) -> None:
        demand, now = self.mode.demand, self.log.arrived_at[pairs.start]
        if demand.one_per_conversation:
            self._conversations = self._conversations or Conversations(now)
            self._draws[pairs] = self._conversations.spread(
                self.log.group[pairs].tolist(),
                self._draws[pairs],
                now,
                self._ledger.expected_pairs(now),
                demand.audits_each,
            )
        else:
            self._conversations = None
        draws = self._draws[pairs]
        drawn = self._ledger.draw(self._terms, demand, draws, now, stride=self._stride)
        if drawn.on_demand:
            demand = demand._replace(audits=demand.audits - drawn.on_demand)
            self.mode = replace(self.mode, demand=demand)
        if self.rule:
            verdict = verdicts_of(self.rule, self.policy.experts, self.log.take(pairs))
        else:
            verdict = np.zeros(len(draws))
        self.history.verdict[pairs] = np.where(self.mode.withholds | self._in_deferred_segment(pairs), 0, verdict)
        self.history.deferred_outright[pairs] = self.mode.withholds or self.rule is None
        audited = np.flatnonzero(draws < drawn.probability)
        if len(audited):
            self._sample = self._with_audits(self._record_audits(audited, drawn, verdict, pairs.start))
        self.done = pairs.stop

    def _in_deferred_segment(self, pairs: slice | Integers) -> Flags:
        deferred = [name in self.mode.deferred_segments for name in self.policy.segments]
        return np.asarray(self.log.segments[pairs][:, deferred].any(axis=1))

    def _record_audits(self, rows: Integers, drawn: Drawn, verdict: Floats, offset: int) -> Sample:
        """Record `rows` of the batch that starts at `offset` as audits, and return them as rows of the sample."""
        log, pairs, cold = self.log, rows + offset, drawn.cold[rows]

        def each(value: Any) -> NDArray[Any]:
            return np.full(len(rows), value)

        labelled = (self.history.verdict[pairs] == 0) | self._diligent[pairs]
        self.history.audited[pairs] = True
        self.history.labelled_at[pairs] = np.where(labelled, self._label_due[pairs], math.nan)
        rate = np.where(cold, drawn.probability[rows], drawn.base_rate)
        return Sample(
            position=pairs,
            arrived_at=log.arrived_at[pairs],
            imported=each(False),
            group=log.group[pairs],
            models=log.models[pairs],
            base_rate=np.where(cold, math.inf, rate),
            draw=self._draws[pairs] / rate,
            boost=drawn.probability[rows] / rate,
            calibration=np.where(cold, NO_CALIBRATION, self._calibration),
            same_promise=each(True),
            verdict=verdict[rows],
            withheld=each(self.mode.withholds),
            segments=log.segments[pairs],
            segment_deferred=self._in_deferred_segment(pairs) & (not self.mode.withholds),
            scores=log.scores[pairs],
            logits=log.logits[pairs],
            key=log.key[pairs],
            scored=each(True),
            taught=each(False),
            lost=each(False),
            at_desk=each(False),
            side=log.side[pairs],
            label_id=pairs,
            labelled_at=self.history.labelled_at[pairs],
            reviewed=each(False),
            first_side=log.side[pairs],
            first_label_id=pairs,
        )

    def _traffic(self, now: float) -> Traffic | None:
        """Return the recent traffic if a check for warnings is due, and otherwise None."""
        if not self._warns or self.done < self._done_at_warning_check + PAIRS_PER_WARNING_CHECK:
            return None
        self._done_at_warning_check = self.done
        log, recent = self.log, slice(max(0, self.done - RECENT_PAIRS), self.done)
        new_from = self.policy.models_are_new_from(self.state, now)
        first = max(self._calibrated_from, int(np.searchsorted(log.arrived_at, new_from, side="right")))
        new_models = np.flatnonzero((self._model_first_seen >= first) & (self._model_first_seen < self.done))
        return Traffic(log.arrived_at[recent], log.take(recent), [str(model) for model in new_models])


def _first_appearances(log: Log) -> Integers:
    """Return, for each model by number, the index of the first pair in which it wrote a reply."""
    models, first = np.unique(log.models, return_index=True)
    return np.asarray(first[models != NO_MODEL] // 2)
