"""What a replay found. The log has every pair's label, so these are counts, not estimates from audits."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from pydantic import BaseModel, Field

from mc3d.config.settings import StreamSettings
from mc3d.crc.scored import Flags
from mc3d.daemon.policies import audit_terms, policy_for
from mc3d.monitor.actions import Alarm, Recalibrate
from mc3d.monitor.audits import DAY
from mc3d.monitor.replay import Event, Log, Outcome, Replay, Reviewers
from mc3d.monitor.risk import clustered_interval

PERIODS = 20
SHORTEST_PERIOD = 100


class Stretch(BaseModel):
    first_pair: int = Field(description="Counted from 0.")
    day: float = Field(description="Since the first pair.")
    pairs: int
    deferred_outright: int = Field(description="In a cold start, or in doubt. The figures below leave them out.")
    acceptance: float | None
    risk: float | None = Field(description="Under the guarantee `accepted_error`, over the accepted pairs alone.")
    risk_lower: float | None
    risk_upper: float | None
    accepted_error: float | None
    labels: int = Field(description="Audits that people labelled.")


class Happening(BaseModel):
    pair: int
    day: float
    kind: str = Field(description="`alarm`, `warning` or `calibration`.")
    what: str = Field(description="Its cause, kind or trigger.")


class Run(Stretch):
    days: float
    settings: StreamSettings
    alarms: int
    warnings: int
    calibrations: int
    pairs_in_state: dict[str, int]
    obstacle: str | None = Field(description="Why the last window could not be calibrated on.")
    periods: list[Stretch]
    events: list[Happening]

    @property
    def name(self) -> str:
        audit = self.settings.audit
        spending = f"{audit.per_day} a day" if audit.per_day else f"{100 * audit.rate:g}%"
        return f"window {self.settings.calibration.window}, audits {spending}"


def replay(
    log: Log,
    experts: list[str],
    settings: StreamSettings,
    reviewers: Reviewers,
    seed: int,
    progress: Callable[[int], None],
) -> Run:
    policy = policy_for(settings, experts)
    player = Replay(log, policy, audit_terms(settings), reviewers, seed)
    outcome = player.run(settings.drift.check_every, progress)
    idle = ("uncalibrated", "recovering", "stale") if policy.defers_in_doubt else ("uncalibrated",)
    judged, in_state = np.zeros(len(log), dtype=bool), Counter[str]()
    for (first, state), end in zip(outcome.states, [*(pair for pair, _ in outcome.states[1:]), len(log)], strict=True):
        judged[first:end] = state not in idle
        in_state[state] += end - first
    stretch = partial(_stretch, log, outcome, judged, accepted_only=policy.terms.among_accepted)
    events = [_happening(log, event) for event in outcome.events]
    kinds = Counter(event.kind for event in events)
    edges = np.linspace(0, len(log), max(1, min(PERIODS, len(log) // SHORTEST_PERIOD)) + 1).astype(int).tolist()
    return Run(
        **dict(stretch(slice(0, len(log)))),
        days=(log.arrived_at[-1] - log.arrived_at[0]) / DAY,
        settings=settings,
        alarms=kinds["alarm"],
        warnings=kinds["warning"],
        calibrations=kinds["calibration"],
        pairs_in_state=+in_state,
        obstacle=policy.obstacle(player.window),
        periods=[stretch(slice(a, b)) for a, b in pairwise(edges)],
        events=events,
    )


def _stretch(log: Log, outcome: Outcome, judged: Flags, pairs: slice, *, accepted_only: bool) -> Stretch:
    counted = judged[pairs] & (log.side[pairs] != 0)
    if accepted_only:
        counted &= outcome.verdict[pairs] != 0
    verdict = outcome.verdict[pairs][counted]
    wrong, accepted = verdict * log.side[pairs][counted] < 0, verdict != 0
    lower, upper = clustered_interval(wrong, log.group[pairs][counted]) if counted.any() else (None, None)
    return Stretch(
        first_pair=pairs.start,
        day=(log.arrived_at[pairs.start] - log.arrived_at[0]) / DAY,
        pairs=len(counted),
        deferred_outright=int((~judged[pairs]).sum()),
        acceptance=_share(outcome.verdict[pairs][judged[pairs]] != 0),
        risk=_share(wrong),
        risk_lower=lower,
        risk_upper=upper,
        accepted_error=_share(wrong[accepted]),
        labels=int(np.isfinite(outcome.labelled_at[pairs]).sum()),
    )


def _share(flags: Flags) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _happening(log: Log, event: Event) -> Happening:
    action, day = event.action, (event.at - log.arrived_at[0]) / DAY
    if isinstance(action, Recalibrate):
        return Happening(pair=event.pair, day=day, kind="calibration", what=action.trigger)
    if isinstance(action, Alarm):
        return Happening(pair=event.pair, day=day, kind="alarm", what=action.cause)
    return Happening(pair=event.pair, day=day, kind="warning", what=action.warning.kind)
