"""An account of a period, from the store alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import get_args

import numpy as np

from mc3d.config.settings import CalibrationSettings
from mc3d.crc import Guarantee
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.records.events import Event, EventKind
from mc3d.daemon.records.evidence import Coverage, PanelReport, PromiseReport, Report, StreamReport
from mc3d.daemon.records.operations import DAEMON
from mc3d.daemon.records.status import RiskStatus
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.store import calibrations, decisions, events, replicas, samples
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.decisions import Tally
from mc3d.daemon.store.replicas import Replica
from mc3d.monitor.risk import risk_over_period
from mc3d.monitor.sample import Sample

STOPPED = "stopped"


def report(
    since: datetime | None,
    until: datetime | None,
    stream: str | None,
    now: float,
    running: bool,
    transaction: Transaction,
) -> Report:
    """`running` says whether a daemon has the store now, which the last recorded state cannot."""
    history = events.in_order(transaction, get_args(EventKind))
    end = min(until.timestamp() if until else now, now)
    start = since.timestamp() if since else min([end - 1, *(event.at.timestamp() for event in history[:1])])
    if start >= end:
        raise Invalid(Fault(field="from", message="must lie before `to`, and in the past."))
    shown = _as_one_daemon(history, replicas.ever(transaction), now)
    names = sorted({event.stream for event in history if event.stream})
    if stream and stream not in names:
        raise Invalid(Fault(field="stream", message=f"is not a stream in the store, which has {', '.join(names)}."))
    within = [e for e in history if start <= e.at.timestamp() < end and (stream is None or e.stream in (stream, None))]
    return Report(
        start=utc_datetime(start),
        end=utc_datetime(end),
        written_at=utc_datetime(now),
        streams={
            name: _stream_report(transaction, name, start, end, _spans(transaction, name, shown, now, running))
            for name in ([stream] if stream else names)
        },
        panels=_panels(history, start, end),
        alarms=[event for event in within if event.kind in ("alarm", "warning")],
        operator_changes=[event for event in within if event.by != DAEMON],
    )


def _stream_report(
    transaction: Transaction, stream: str, start: float, end: float, spans: list[tuple[float, str]]
) -> StreamReport:
    tallies = decisions.tallies(transaction, stream, start, end)
    used = {tally.calibration for tally in tallies}
    made = [
        own
        for own in calibrations.history(transaction, stream, None, None)
        if own.id in used or start <= own.created_at.timestamp() < end
    ]
    audits = samples.audits_between(transaction, stream, start, end)
    by_reason, by_promise = Counter[str](), defaultdict[tuple[float, Guarantee], list[Calibration]](list)
    for tally in tallies:
        by_reason[tally.reason] += tally.pairs
    for own in made:
        by_promise[own.alpha, own.guarantee].append(own)
    seconds = dict[str, float]()
    for (began, state), ended in zip(spans, [*(at for at, _ in spans[1:]), end], strict=True):
        if (length := min(ended, end) - max(began, start)) > 0:
            seconds[state] = seconds.get(state, 0) + length
    accepted = (audits.verdict != 0) & ~audits.withheld
    return StreamReport(
        pairs=by_reason.total(),
        by_reason=by_reason,
        promises=[found for alike in by_promise.values() if (found := _promise(alike, tallies, audits)).pairs],
        accepted_coverage=_coverage(audits.take(accepted)),
        deferred_coverage=_coverage(audits.take(~accepted)),
        seconds_in_state=seconds,
        calibrations=made[::-1],
    )


def _promise(made: Sequence[Calibration], tallies: Sequence[Tally], audits: Sample) -> PromiseReport:
    terms, own = Terms.of(made[0]), {calibration.id or 0 for calibration in made}
    served = [tally for tally in tallies if tally.calibration in own and tally.reason not in samples.WITHHOLDING]
    risk, left_out = risk_over_period(
        audits.take(np.isin(audits.calibration, list(own))),
        CalibrationSettings().window,
        accepted_only=terms.among_accepted,
    )
    return PromiseReport(
        alpha=terms.alpha,
        guarantee=terms.guarantee,
        pairs=sum(tally.pairs for tally in served),
        accepted=sum(tally.pairs for tally in served if tally.reason == "confident"),
        risk=RiskStatus(**asdict(risk)) if risk else None,
        audits_left_out=left_out,
        pairs_beyond_audit=sum(tally.beyond_audit for tally in served),
    )


def _coverage(audits: Sample) -> Coverage:
    return Coverage(audits=len(audits), labelled=int(np.isfinite(audits.labelled_at).sum()))


def _as_one_daemon(history: Sequence[Event], runs: Sequence[Replica], now: float) -> list[Event]:
    """Without the starts and stops of replicas during which another was serving."""
    ids, began = np.array([run.id for run in runs], dtype=str), np.array([run.started_at for run in runs])
    ended = np.array([now if run.alive(now) else run.seen_at for run in runs])

    def covered(event: Event) -> bool:
        at = event.at.timestamp()
        return bool(((began <= at) & (at <= ended) & (ids != event.detail["replica"])).any())

    return [event for event in history if "replica" not in event.detail or not covered(event)]


def _spans(
    transaction: Transaction, stream: str, history: Sequence[Event], now: float, running: bool
) -> list[tuple[float, str]]:
    """When each state began. After a crash, the stream counts as stopped from its last sign of life."""
    spans, alive = [(-float("inf"), STOPPED)], 0.0

    def crashed_before(moment: float) -> None:
        if spans[-1][1] != STOPPED:
            spans.append((max(alive, decisions.last_before(transaction, stream, moment) or 0), STOPPED))

    for event in history:
        at = event.at.timestamp()
        if event.kind == "start":
            crashed_before(at)
        elif event.kind == "stop" or (event.kind == "reload" and stream not in event.detail["streams"]):
            spans.append((at, STOPPED))
        elif event.kind == "state" and event.stream == stream:
            spans.append((at, event.detail["state"]))
        alive = max(alive, at)
    if not running:
        crashed_before(now)
    return spans


def _panels(history: Sequence[Event], start: float, end: float) -> list[PanelReport]:
    panels: list[PanelReport] = []
    for event in history:
        if event.kind in events.SETTING_UP and event.at.timestamp() < end:
            if panels and panels[-1].fingerprints == event.detail["experts"]:
                continue
            if event.at.timestamp() <= start:
                panels.clear()
            panels.append(PanelReport(since=event.at, fingerprints=event.detail["experts"]))
    return panels
