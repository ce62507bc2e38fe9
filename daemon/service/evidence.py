"""What an auditor asks for: the event log, and a report on a period. Both come from the store alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import get_args

import numpy as np

from mc3d.crc import Guarantee
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.records.events import Event, EventKind
from mc3d.daemon.records.evidence import Coverage, PanelReport, Report, StreamReport, Verification
from mc3d.daemon.records.findings import finding_for
from mc3d.daemon.records.operations import DAEMON
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.period_risk import PeriodAudits
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.verification import verify
from mc3d.daemon.store import calibrations, clock_steps, decisions, events, imports, lapses, replicas
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.replicas import Replica
from mc3d.monitor.sample import Sample

STOPPED = "stopped"
UNCONFIGURED = "unconfigured"
"""The state of a stream that the settings of a running daemon do not have."""

Timeline = list[tuple[float, str]]
"""A stream's states in order, each as the time when it began and its name."""


class Evidence:
    """A running daemon's evidence. The commands call `report` and `verify` directly, since they need no daemon."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def events(self, stream: str | None, limit: int, before: int | None) -> list[Event]:
        """Return events, newest first. A stream is refused only if neither the store nor the settings know it."""
        newest = self._runtime.store.read(partial(events.newest, stream=stream, limit=limit, before=before))
        if stream and not before and all(event.stream is None for event in newest):
            self._runtime.snapshot.stream_named(stream)
        return newest

    def report(self, since: datetime | None, until: datetime | None, stream: str | None) -> Report:
        """Return the report on a period."""
        return self._runtime.store.read(partial(report, since, until, stream, self._runtime.clock(), True))

    def verify(self, calibration_id: int) -> Verification:
        """Recompute a calibration from its labels, and compare it with the stored one."""
        return self._runtime.store.read(partial(verify, calibration_id))


def report(
    since: datetime | None,
    until: datetime | None,
    stream: str | None,
    now: float,
    running: bool,
    transaction: Transaction,
) -> Report:
    """Return the report on a period, by default from the first event until now.

    `running` says whether a daemon has the store now. The events cannot tell, since a crash records nothing.
    """
    history = events.in_order(transaction, get_args(EventKind))
    now = max(now, clock_steps.newest_time(transaction) or now)  # The system's clock may have been set back.
    end = min(until.timestamp(), now) if until else now
    first_event_at = history[0].at.timestamp() if history else end
    start = since.timestamp() if since else min(first_event_at, end - 1)
    if start >= end:
        raise Invalid(Fault(field="from", message="must lie before `to`, and in the past."))
    streams = sorted({event.stream for event in history if event.stream})
    if stream and stream not in streams:
        raise Invalid(Fault(field="stream", message=f"is not a stream in the store, which has {', '.join(streams)}."))

    merged = _as_one_daemon(history, replicas.all_runs(transaction), now)
    in_period = [event for event in history if start <= event.at.timestamp() < end]
    if stream:
        in_period = _concerning(transaction, stream, in_period)
    stream_reports = {
        name: _stream_report(transaction, name, start, end, now, merged, running)
        for name in ([stream] if stream else streams)
    }
    return Report(
        finding=finding_for(stream_reports),
        start=utc_datetime(start),
        end=utc_datetime(end),
        written_at=utc_datetime(now),
        streams=stream_reports,
        panels=_panels(history, start, end),
        alarms=[event for event in in_period if event.kind in ("alarm", "warning", "segment")],
        head_changes=[event for event in in_period if event.kind == "head"],
        operator_changes=[event for event in in_period if event.by != DAEMON],
    )


def _concerning(transaction: Transaction, stream: str, history: Sequence[Event]) -> list[Event]:
    """Return the stream's events and those of the whole daemon, but imports only if they hold pairs of the stream."""
    own_imports, concerning = imports.with_pairs_of(transaction, stream), []
    for event in history:
        if event.kind in ("import", "withdrawal") and event.detail["id"] not in own_imports:
            continue
        if event.kind == "import":
            sampled = {name: pairs for name, pairs in event.detail["sampled"].items() if name == stream}
            concerning.append(event.model_copy(update={"detail": event.detail | {"sampled": sampled}}))
        elif event.stream in (stream, None):
            concerning.append(event)
    return concerning


def _stream_report(
    transaction: Transaction, stream: str, start: float, end: float, now: float, history: Sequence[Event], running: bool
) -> StreamReport:
    tallies = decisions.tallies(transaction, stream, start, end)
    by_reason = Counter[str]()
    for tally in tallies:
        by_reason[tally.reason] += tally.pairs

    used = {tally.calibration for tally in tallies}
    made_or_used = [
        calibration
        for calibration in calibrations.history(transaction, stream, None, None)
        if calibration.id in used or start <= calibration.created_at.timestamp() < end
    ]
    by_promise = defaultdict[tuple[float, Guarantee], list[Calibration]](list)
    for calibration in made_or_used:
        by_promise[calibration.alpha, calibration.guarantee].append(calibration)

    period = PeriodAudits(transaction, stream, start, end, now)
    promises = [period.promise_report(alike, tallies) for alike in by_promise.values()]
    audits = period.audits.as_served
    accepted = (audits.verdict != 0) & ~audits.withheld
    return StreamReport(
        pairs=by_reason.total(),
        by_reason=by_reason,
        promises=[promise for promise in promises if promise.pairs],
        verdicts_without_promise=lapses.count_accepted(transaction, stream, start, end),
        labels_replaced=Counter(label.how for label in period.replaced),
        accepted_coverage=_coverage(audits.take(accepted)),
        deferred_coverage=_coverage(audits.take(~accepted)),
        deferred_segments=_deferred_segments(history, stream, start, end),
        seconds_in_state=_seconds_in_state(_timeline(transaction, stream, history, now, running), start, end),
        calibrations=made_or_used[::-1],
    )


def _coverage(audits: Sample) -> Coverage:
    return Coverage(audits=len(audits), labelled=int(np.isfinite(audits.labelled_at).sum()))


def _deferred_segments(history: Sequence[Event], stream: str, start: float, end: float) -> list[str]:
    """Return the stream's segments that were deferred at any time from `start` up to `end`."""
    deferred = set[str]()
    for event in history:
        if event.kind == "segment" and event.stream == stream and event.at.timestamp() < end:
            if event.detail["deferred"]:
                deferred.add(event.detail["segment"])
            elif event.at.timestamp() <= start:
                deferred.discard(event.detail["segment"])
    return sorted(deferred)


def _seconds_in_state(timeline: Timeline, start: float, end: float) -> dict[str, float]:
    seconds: dict[str, float] = {}
    ends = [*(began for began, _ in timeline[1:]), end]
    for (began, state), ended in zip(timeline, ends, strict=True):
        length = min(ended, end) - max(began, start)
        if length > 0:
            seconds[state] = seconds.get(state, 0) + length
    return seconds


def _as_one_daemon(history: Sequence[Event], runs: Sequence[Replica], now: float) -> list[Event]:
    """Drop the starts and stops of a replica that happened while another was serving, since they were no downtime."""
    ids = np.array([run.id for run in runs], dtype=str)
    began = np.array([run.started_at for run in runs])
    ended = np.array([now if run.alive(now) else run.seen_at for run in runs])

    def another_was_serving(event: Event) -> bool:
        at = event.at.timestamp()
        return bool(((began <= at) & (at <= ended) & (ids != event.detail["replica"])).any())

    return [event for event in history if "replica" not in event.detail or not another_was_serving(event)]


def _timeline(transaction: Transaction, stream: str, history: Sequence[Event], now: float, running: bool) -> Timeline:
    """Return when each of a stream's states began. After a crash it counts as stopped from its last sign of life."""
    timeline, last_event_at = [(-float("inf"), STOPPED)], 0.0

    def add_crash_before(at: float) -> None:
        if timeline[-1][1] != STOPPED:
            last_decision_at = decisions.last_before(transaction, stream, at) or 0
            timeline.append((max(last_event_at, last_decision_at), STOPPED))

    for event in history:
        at = event.at.timestamp()
        if event.kind == "start":
            add_crash_before(at)
        if event.kind in events.START_AND_RELOAD and stream not in event.detail.get("streams", [stream]):
            timeline.append((at, UNCONFIGURED))
        elif event.kind == "stop":
            timeline.append((at, STOPPED))
        elif event.kind == "state" and event.stream == stream:
            timeline.append((at, event.detail["state"]))
        if event.kind != "clock":  # One is recorded just before a start, and is no sign of the last run's life.
            last_event_at = max(last_event_at, at)
    if not running:
        add_crash_before(now)
    return timeline


def _panels(history: Sequence[Event], start: float, end: float) -> list[PanelReport]:
    """Return the panel that was in use at `start`, and each that replaced it before `end`."""
    panels: list[PanelReport] = []
    for event in history:
        if event.kind in events.START_AND_RELOAD and event.at.timestamp() < end:
            if panels and panels[-1].fingerprints == event.detail["experts"]:
                continue
            if event.at.timestamp() <= start:
                panels.clear()
            panels.append(PanelReport(since=event.at, fingerprints=event.detail["experts"]))
    return panels
