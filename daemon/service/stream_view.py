"""One consistent look at a stream."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mc3d.crc.margins import POOLING
from mc3d.crc.scored import Scored, numbers_for
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import StoreDown
from mc3d.daemon.service.rescorer import Backlog, Rescorer, lost_rows
from mc3d.daemon.service.runtime import Runtime, Snapshot
from mc3d.daemon.store import calibrations, decisions, models, pairs, streams
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.decisions import RecentDecision
from mc3d.daemon.store.sample_cache import SampleCache
from mc3d.daemon.store.samples import SampleFilter, SampleRows
from mc3d.daemon.store.streams import StoredStream
from mc3d.monitor.policy import Policy
from mc3d.monitor.risk import Risk, risk_by_model
from mc3d.monitor.warnings import RECENT_PAIRS, Traffic
from mc3d.monitor.window import Window

MOST_DECISIONS = 5000
MOST_MODELS = 50


@dataclass(frozen=True)
class StreamView:
    snapshot: Snapshot
    stream: str
    at: float
    audit_mark: int
    policy: Policy
    standing: StoredStream
    rows: SampleRows
    window: Window
    traffic: Traffic
    decided: list[RecentDecision]
    """The newest, oldest first."""
    by_model: dict[str, Risk]
    changed_experts: list[str]


class StreamReader:
    """For one thread at a time."""

    def __init__(self, runtime: Runtime, rescorer: Rescorer) -> None:
        self._runtime = runtime
        self._rescorer = rescorer
        self._caches: dict[str, tuple[object, SampleCache]] = {}
        self._last: dict[str, tuple[int, list[Calibration]]] = {}

    def look(self, snapshot: Snapshot, stream: str) -> StreamView:
        runtime = self._runtime
        runtime.changed.discard(stream)
        mark = runtime.auditor.mark(stream)
        # The clock is read last: whatever was stored before `changed` was cleared must not lie in its future.
        try:
            return runtime.store.read(partial(self._look, snapshot, stream, mark, runtime.clock()))
        except StoreDown:
            runtime.changed.add(stream)
            raise

    def ask_for_scores(self, seen: StreamView) -> None:
        """Hand the rescorer whatever the window lacks."""
        if seen.rows.missing.any():
            rows = seen.rows.at(seen.window.once_rescored.position)
            backlog = Backlog(seen.snapshot.panel, seen.rows.pair[rows], seen.rows.missing[rows])
            self._rescorer.offer(seen.stream, backlog)

    def _look(self, snapshot: Snapshot, stream: str, mark: int, now: float, transaction: Transaction) -> StreamView:
        policy, panel = snapshot.policy(stream), snapshot.panel
        rows = self._cache(snapshot, stream, policy).read(transaction, now)
        self._runtime.auditor.open_ledger(stream, now, transaction, shared=self._runtime.store.shared)
        standing = streams.load(transaction, stream, panel.fingerprint)
        sample = replace(rows.sample, lost=lost_rows(snapshot, rows))
        window = policy.select(sample, standing.state, now)

        decided = decisions.newest(transaction, stream, min(max(policy.window, RECENT_PAIRS), MOST_DECISIONS))
        by_model = risk_by_model(window.served, MOST_MODELS, accepted_only=policy.terms.among_accepted)
        names = models.names(transaction, by_model)
        new_models = models.unexpected_since(transaction, stream, now - policy.boost_for)
        return StreamView(
            snapshot=snapshot,
            stream=stream,
            at=now,
            audit_mark=mark,
            policy=policy,
            standing=standing,
            rows=rows,
            window=window,
            traffic=_traffic(transaction, snapshot, policy, decided, new_models),
            decided=decided[-policy.window :],
            by_model={names[model]: risk for model, risk in by_model.items()},
            changed_experts=[] if standing.calibration else self._changed(transaction, snapshot, stream, standing),
        )

    def _changed(self, transaction: Transaction, snapshot: Snapshot, stream: str, standing: StoredStream) -> list[str]:
        """Remembered, since the search for a stream's last calibration passes all the later ones of other streams."""
        if stream not in self._last or self._last[stream][0] != standing.version:
            self._last[stream] = standing.version, calibrations.history(transaction, stream, 1, None)
        now = snapshot.panel.fingerprints.items()
        return sorted({name for last in self._last[stream][1] for name, _ in last.fingerprints.items() ^ now})

    def _cache(self, snapshot: Snapshot, stream: str, policy: Policy) -> SampleCache:
        panel = snapshot.panel
        view = SampleFilter(
            panel.fingerprint,
            policy.alpha,
            policy.terms.guarantee,
            tuple(panel.fingerprints.values()),
            tuple(panel.shadows.values()),
        )
        terms = (stream, view, policy.window, policy.expire_after)
        if stream not in self._caches or self._caches[stream][0] != terms:
            self._caches[stream] = terms, SampleCache(*terms)
        return self._caches[stream][1]


def _traffic(
    transaction: Transaction, snapshot: Snapshot, policy: Policy, decided: list[RecentDecision], new_models: list[str]
) -> Traffic:
    experts = snapshot.panel.fingerprints
    recent = [
        served
        for served in decided[-RECENT_PAIRS:]
        if served.arrived_at >= snapshot.panel_history.panel_since
        and served.panel in (None, snapshot.panel.fingerprint)
    ]
    shape = (len(recent), len(experts))
    scores = np.array([served.scores.get(name) for served in recent for name in experts], np.float64).reshape(shape)
    logits = scores
    if policy.terms.strategy in POOLING:
        stored = pairs.logits(transaction, [served.seq for served in recent])
        found = np.array([stored.get((served.seq, own)) for served in recent for own in experts.values()], np.float64)
        logits = np.where(np.isnan(scores), scores, found.reshape(shape))
    key, group = numbers_for(served.id for served in recent), numbers_for(served.group for served in recent)
    arrived_at = np.array([served.arrived_at for served in recent])
    skipped = np.array([name in served.skipped for served in recent for name in experts], bool).reshape(shape)
    return Traffic(arrived_at, Scored(scores=scores, logits=logits, key=key, group=group), new_models, skipped)
