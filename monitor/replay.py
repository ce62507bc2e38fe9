"""A labelled log, run through the daemon's audit draw, window and policy."""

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
from mc3d.monitor.policy import Policy
from mc3d.monitor.sample import NO_CALIBRATION, NO_MODEL, Sample
from mc3d.monitor.state import State, StateName
from mc3d.monitor.warnings import RECENT_PAIRS, Traffic
from mc3d.monitor.window import Window, first_needed

STRIDE = 100
"""The most pairs between two checks, when no label comes and `check_every` allows."""
PAIRS_PER_WARNING_CHECK = 20
"""Fewer would change next to nothing among RECENT_PAIRS, and take most of a replay's time."""


@dataclass(frozen=True, kw_only=True)
class Log(Labelled):
    """Every pair, in order of arrival, with the label that people would give it."""

    arrived_at: Floats
    models: Integers
    """Who wrote reply A and reply B, as two numbers; NO_MODEL where that is not known."""


@dataclass(frozen=True, kw_only=True)
class Reviewers:
    delay: float = 0.0
    accepted_share: float = 1.0
    """The share of accepted audits that they label. They label every deferred one."""

    def diligent(self, pairs: int, seed: int) -> Flags:
        """Which pairs they would label even if the panel accepted them."""
        return np.random.default_rng([seed, 2]).random(pairs) < self.accepted_share


class Event(NamedTuple):
    pair: int
    """The first pair that it bears on."""
    at: float
    action: Action


@dataclass
class Outcome:
    verdict: NDArray[np.int8]
    """As served: +1 for A, −1 for B, 0 for defer."""
    audited: Flags
    labelled_at: Floats
    """NaN for a pair that nobody labels."""
    events: list[Event] = field(default_factory=list)
    states: list[tuple[int, StateName]] = field(default_factory=list)
    """Each state, from the first pair that was decided in it."""


class Replay:
    """`run` does it all. `advance` and `check` are for a caller that picks the moments of the checks."""

    def __init__(
        self, log: Log, policy: Policy, terms: AuditTerms, reviewers: Reviewers, seed: int, *, warns: bool = True
    ) -> None:
        self.log, self.policy, self._terms, self._reviewers, self._warns = log, policy, terms, reviewers, warns
        self._draws = np.random.default_rng(seed).random(len(log))
        self._diligent = reviewers.diligent(len(log), seed)
        self._ledger = Ledger()
        self._models_from = _first_appearances(log)
        self._calibrated_from = len(log)
        self._calibration = NO_CALIBRATION
        self.done = self._warned_at = 0
        self.rule: Rule | None = None
        self.state, self.mode = State(), ServingMode()
        self.outcome = Outcome(np.zeros(len(log), np.int8), np.zeros(len(log), bool), np.full(len(log), math.nan))
        self._sample = self._audits(np.arange(0), Drawn(1.0, np.ones(0), np.ones(0, bool), 0), np.ones(0), 0)
        self.window: Window = self.check(np.nextafter(log.arrived_at[0], -math.inf))

    def run(self, check_every: float, progress: Callable[[int], None] = lambda _: None) -> Outcome:
        """Check as soon as a label has come, but no more often than `check_every`."""
        times = self.log.arrived_at
        checked_at = -math.inf
        while self.done < len(self.log):
            due = max(self._next_news(checked_at), checked_at + check_every)
            until = max(self.done + 1, int(np.searchsorted(times, due, side="right")))
            progress(until - self.done)
            self.advance(until)
            self.check(checked_at := max(due, times[self.done - 1]))
        return self.outcome

    def advance(self, until: int) -> None:
        """Decide the pairs before `until` as things stand. Each day's go through the audit draw together."""
        times = self.log.arrived_at
        while self.done < until:
            midnight = (day_of(times[self.done]) + 1) * DAY
            self._decide(slice(self.done, min(until, int(np.searchsorted(times, midnight)))))

    def check(self, now: float) -> Window:
        policy = self.policy
        oldest = first_needed(self._sample, now, size=policy.window, expire_after=policy.expire_after)
        self._sample = self._sample.take(slice(oldest, None))
        window = policy.select(self._sample, self.state, now)
        self.state, actions = policy.step(window, self.rule, self.state, now, self._traffic(now))
        for action in actions:
            self.outcome.events.append(Event(self.done, now, action))
            if isinstance(action, Recalibrate):
                self.rule, self._calibration = action.rule, self._calibration + 1
                self._calibrated_from = min(self._calibrated_from, self.done)
        self.window = policy.within(window, self.state)
        self.mode = policy.serving_mode(self.window, self.rule, self.state, now)
        if not self.outcome.states or self.outcome.states[-1][1] != self.mode.state:
            self.outcome.states.append((self.done, self.mode.state))
        return self.window

    def _next_news(self, checked_at: float) -> float:
        """When the next label comes, or STRIDE pairs have."""
        ahead = slice(self.done, self.done + STRIDE)
        times, waiting = self.log.arrived_at[ahead], self._sample.labelled_at
        chance = self._ledger.next_probability(self._terms, self.mode.demand, times[0])
        labels = [waiting[waiting > checked_at], times[self._draws[ahead] < chance] + self._reviewers.delay]
        return float(np.concatenate(labels).min(initial=times[-1]))

    def _decide(self, pairs: slice) -> None:
        demand, draws = self.mode.demand, self._draws[pairs]
        drawn = self._ledger.draw(self._terms, demand, draws, self.log.arrived_at[pairs.start])
        if drawn.on_demand:
            demand = demand._replace(audits=demand.audits - drawn.on_demand)
            self.mode = replace(self.mode, demand=demand)
        verdict = verdicts_of(self.rule, self.policy.experts, self.log.take(pairs)) if self.rule else draws * 0
        self.outcome.verdict[pairs] = 0 if self.mode.withholds else verdict
        if len(rows := np.flatnonzero(draws < drawn.probability)):
            self._sample = self._sample.followed_by(self._audits(rows, drawn, verdict, pairs.start))
        self.done = pairs.stop

    def _audits(self, rows: Integers, drawn: Drawn, verdict: Floats, offset: int) -> Sample:
        log, pairs, cold = self.log, rows + offset, drawn.cold[rows]

        def each(value: Any) -> NDArray[Any]:
            return np.full(len(rows), value)

        labelled = (self.outcome.verdict[pairs] == 0) | self._diligent[pairs]
        self.outcome.audited[pairs] = True
        self.outcome.labelled_at[pairs] = np.where(labelled, log.arrived_at[pairs] + self._reviewers.delay, math.nan)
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
            scores=log.scores[pairs],
            logits=log.logits[pairs],
            key=log.key[pairs],
            scored=each(True),
            lost=each(False),
            side=log.side[pairs],
            label_id=pairs,
            labelled_at=self.outcome.labelled_at[pairs],
            reviewed=each(False),
            first_side=log.side[pairs],
            first_label_id=pairs,
        )

    def _traffic(self, now: float) -> Traffic | None:
        if not self._warns or self.done < self._warned_at + PAIRS_PER_WARNING_CHECK:
            return None
        self._warned_at = self.done
        log, recent = self.log, slice(max(0, self.done - RECENT_PAIRS), self.done)
        first = max(self._calibrated_from, int(np.searchsorted(log.arrived_at, now - self.policy.boost_for)))
        new = np.flatnonzero((self._models_from >= first) & (self._models_from < self.done))
        return Traffic(log.arrived_at[recent], log.take(recent), [str(model) for model in new])


def _first_appearances(log: Log) -> Integers:
    """The first pair in which each model, by its number, wrote a reply."""
    models, first = np.unique(log.models, return_index=True)
    return np.asarray(first[models != NO_MODEL] // 2)
