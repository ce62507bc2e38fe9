"""Running a replay and summarising it.

The log has every pair's label, so the figures are exact counts and not estimates from audits.
"""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from mc3d.cli.offline.shortfalls import Workload, shortfalls
from mc3d.config.settings import StreamSettings
from mc3d.crc.scored import Integers
from mc3d.daemon.policies import audit_terms, policy_for
from mc3d.monitor.actions import Alarm, Recalibrate, SegmentSwitch
from mc3d.monitor.audits import DAY
from mc3d.monitor.learning_replay import Learning, LearningReplay
from mc3d.monitor.replay import Log, Replay, ReplayHistory, Reviewers, TimedAction
from mc3d.monitor.risk import clustered_interval

MOST_PERIODS = 20
FEWEST_PAIRS_PER_PERIOD = 100


class Period(BaseModel):
    """The figures for a range of consecutive pairs."""

    first_pair: int = Field(description="The index of the period's first pair, counted from 0.")
    day: float = Field(description="When the period starts, in days since the log's first pair.")
    pairs: int
    deferred_outright: int = Field(
        description="Pairs deferred for lack of a calibration to trust. Acceptance and risk leave them out."
    )
    acceptance: float | None
    risk: float | None = Field(description="Under the guarantee `accepted_error`, it counts only accepted pairs.")
    risk_lower: float | None
    risk_upper: float | None
    accepted_error: float | None
    labels: int = Field(description="The number of audits that people labelled.")


class ReplayEvent(BaseModel):
    """An alarm, a warning, a calibration, or a segment that was deferred or cleared during a replay."""

    pair: int
    day: float
    kind: str = Field(description="`alarm`, `warning`, `calibration`, `deferred` or `cleared`.")
    what: str = Field(description="The alarm's cause, the warning's kind, the calibration's trigger or the segment.")

    @property
    def takes_up_a_head(self) -> bool:
        """Whether it is the first calibration of a new head."""
        return (self.kind, self.what) == ("calibration", "learning")


class ReplayHead(BaseModel):
    """A head that a replay took up."""

    pair: int = Field(description="The index of the first pair that it decided.")
    day: float
    labels: int = Field(description="The labels that taught it.")


class ReplayLearning(BaseModel):
    """What a learned expert was taught during a replay."""

    expert: str
    deferred_labels: int = Field(description="The deferred pairs that people labelled, besides the audits.")
    heads: list[ReplayHead]


class ReplayRun(Period):
    """The figures of one replay, for the whole log and for each period."""

    days: float
    settings: StreamSettings
    alarms: int
    warnings: int
    calibrations: int
    pairs_in_state: dict[str, int]
    obstacle: str | None = Field(description="Why the last window could not be calibrated on.")
    shortfalls: list[str] = Field(description="Why these settings cannot reach or hold a promise on this traffic.")
    periods: list[Period]
    events: list[ReplayEvent]
    learning: ReplayLearning | None = Field(description="Null unless an expert is learned.")

    @property
    def name(self) -> str:
        """The window and the audit rate or budget, which tell this replay from the others in a comparison."""
        audit = self.settings.audit
        spending = f"{audit.per_day} a day" if audit.per_day else f"{100 * audit.rate:g}%"
        return f"window {self.settings.calibration.window}, audits {spending}"


def run_replay(
    log: Log,
    experts: list[str],
    settings: StreamSettings,
    reviewers: Reviewers,
    seed: int,
    advance: Callable[[int], None],
    learning: Learning | None = None,
) -> ReplayRun:
    """Run the log through the policy that the daemon would use with these settings, and summarise what happened."""
    policy = policy_for(settings, experts)
    if learning:
        replay: Replay = LearningReplay(log, learning, policy, audit_terms(settings), reviewers, seed)
    else:
        replay = Replay(log, policy, audit_terms(settings), reviewers, seed)
    history = replay.run(settings.drift.check_every, advance)
    pairs = _pair_table(log, history)
    accepted_only = policy.terms.among_accepted
    events = [_summarise_event(log, event) for event in history.events]
    event_counts = Counter(event.kind for event in events)
    return ReplayRun(
        **dict(_summarise_period(pairs, accepted_only=accepted_only)),
        days=pairs["day"].iloc[-1],
        settings=settings,
        alarms=event_counts["alarm"],
        warnings=event_counts["warning"],
        calibrations=event_counts["calibration"],
        pairs_in_state=Counter(pairs["state"]),
        obstacle=replay.policy.obstacle(replay.window),
        shortfalls=[f"The stream {reason}" for reason in shortfalls(settings, _workload(log, reviewers))],
        periods=[_summarise_period(period, accepted_only=accepted_only) for _, period in pairs.groupby("period")],
        events=events,
        learning=_summarise_learning(replay, events) if isinstance(replay, LearningReplay) else None,
    )


def _summarise_learning(replay: LearningReplay, events: list[ReplayEvent]) -> ReplayLearning:
    take_ups = [event for event in events if event.takes_up_a_head]
    heads = [
        ReplayHead(pair=head.pair, day=event.day, labels=len(head.proposal.keys))
        for head, event in zip(replay.heads, take_ups, strict=True)
    ]
    return ReplayLearning(expert=replay.learner, deferred_labels=replay.deferred_labels, heads=heads)


def _workload(log: Log, reviewers: Reviewers) -> Workload:
    """Return the pace of the log, its share of A and B labels, and the reviewers' delay."""
    days = (log.arrived_at[-1] - log.arrived_at[0]) / DAY
    return Workload(
        daily_pairs=(len(log) - 1) / days if days else math.inf,
        decisive_share=float(np.mean(log.side != 0)),
        label_delay=float(np.median(reviewers.delay)),
    )


def _pair_table(log: Log, history: ReplayHistory) -> pd.DataFrame:
    """Return a table of what happened to each pair, indexed by the pair's position in the log."""
    state_starts, states = zip(*history.states, strict=True)
    state = np.repeat(states, np.diff([*state_starts, len(log)]))
    return pd.DataFrame(
        {
            "period": _period_numbers(len(log)),
            "day": (log.arrived_at - log.arrived_at[0]) / DAY,
            "conversation": log.group,
            "state": state,
            "deferred_outright": history.deferred_outright,
            "accepted": history.verdict != 0,
            "tie": log.side == 0,
            "wrong": history.verdict * log.side < 0,
            "labelled": np.isfinite(history.labelled_at),
        }
    )


def _period_numbers(pair_count: int) -> Integers:
    """Divide the pairs into consecutive periods of nearly equal size, and return each pair's period."""
    periods = max(1, min(MOST_PERIODS, pair_count // FEWEST_PAIRS_PER_PERIOD))
    edges = np.linspace(0, pair_count, periods + 1).astype(int)
    return np.repeat(np.arange(periods), np.diff(edges))


def _summarise_period(pairs: pd.DataFrame, *, accepted_only: bool) -> Period:
    judged = pairs[~pairs["deferred_outright"]]
    decisive = judged[~judged["tie"]]
    accepted = decisive[decisive["accepted"]]
    under_promise = accepted if accepted_only else decisive
    lower = upper = None
    if not under_promise.empty:
        lower, upper = clustered_interval(under_promise["wrong"].to_numpy(), under_promise["conversation"].to_numpy())
    return Period(
        first_pair=int(pairs.index[0]),
        day=pairs["day"].iloc[0],
        pairs=len(pairs),
        deferred_outright=len(pairs) - len(judged),
        acceptance=_share(judged["accepted"]),
        risk=_share(under_promise["wrong"]),
        risk_lower=lower,
        risk_upper=upper,
        accepted_error=_share(accepted["wrong"]),
        labels=int(pairs["labelled"].sum()),
    )


def _share(flags: "pd.Series[bool]") -> float | None:
    return None if flags.empty else float(flags.mean())


def _summarise_event(log: Log, event: TimedAction) -> ReplayEvent:
    action, day = event.action, (event.at - log.arrived_at[0]) / DAY
    if isinstance(action, Recalibrate):
        return ReplayEvent(pair=event.pair, day=day, kind="calibration", what=action.trigger)
    if isinstance(action, Alarm):
        return ReplayEvent(pair=event.pair, day=day, kind="alarm", what=action.cause)
    if isinstance(action, SegmentSwitch):
        return ReplayEvent(
            pair=event.pair, day=day, kind="deferred" if action.deferred else "cleared", what=action.segment
        )
    return ReplayEvent(pair=event.pair, day=day, kind="warning", what=action.warning.kind)
