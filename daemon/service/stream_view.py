"""Reading all that the monitor needs of a stream, in one transaction."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mc3d.config.settings import StreamSettings
from mc3d.crc.margins import POOLING
from mc3d.crc.scored import Flags, Scored
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.heads import HeadRecord
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.store import calibrations, decisions, models, pairs, streams
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.decisions import RecentDecision
from mc3d.daemon.store.pseudonyms import pseudonyms_in
from mc3d.daemon.store.sample_cache import SampleCache
from mc3d.daemon.store.samples import SampleFilter, SampleRows
from mc3d.daemon.store.streams import StoredStream
from mc3d.monitor.parts import models_above_alpha
from mc3d.monitor.policy import Policy
from mc3d.monitor.risk import Risk, risk_by_model
from mc3d.monitor.sample import Sample
from mc3d.monitor.warnings import RECENT_PAIRS, Traffic
from mc3d.monitor.window import Window

MOST_DECISIONS = 5000
MOST_MODELS = 50


@dataclass(frozen=True)
class StreamView:
    """A stream as the store held it at one moment."""

    snapshot: Snapshot
    stream: str
    at: float
    extra_audits_seen: int
    """The auditor's count of extra audits just before the read. The view includes all of those."""
    roster: Roster
    policy: Policy
    stored: StoredStream
    rows: SampleRows
    window: Window
    traffic: Traffic
    decisions: list[RecentDecision]
    """The most recent ones, up to the window's size, oldest first."""
    risk_by_model: dict[str, Risk]
    models_above_alpha: dict[tuple[str, ...], Risk]
    changed_experts: list[str]
    """If this panel had no calibration when the stream was read, the experts in which it differs from the last one's.

    A commit does not update this, so it may be set beside a new calibration.
    """

    @property
    def settings(self) -> StreamSettings:
        """The stream's settings."""
        return self.snapshot.settings.by_stream[self.stream]

    @property
    def calibration(self) -> Calibration | None:
        """The calibration that decides pairs: the stored one, unless it was made for another promise."""
        stored = self.stored.calibration
        return stored if stored and self.policy.can_serve(stored.rule) else None

    def pair_seqs(self, sample: Sample) -> list[int]:
        """Return the store's numbers for the pairs in a part of the window."""
        seqs: list[int] = self.rows.pair[self.rows.at(sample.position)].tolist()
        return seqs


class StreamReader:
    """The source of views. It caches each stream's sample, so only one thread may use it at a time."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._caches: dict[str, tuple[object, SampleCache]] = {}
        self._last_calibrations: dict[str, tuple[int, list[Calibration]]] = {}

    def read(self, snapshot: Snapshot, stream: str, roster: Roster | None = None) -> StreamView:
        """Return a stream as it is now, under the snapshot's settings and panel, and with its own roster or this."""
        runtime = self._runtime
        extra_audits_seen = runtime.auditor.extra_audits_finished(stream)
        # The clock is read last, so that nothing that was stored before this call lies in the view's future.
        return runtime.store.read(partial(self._read, snapshot, stream, roster, extra_audits_seen, runtime.clock()))

    def _read(
        self,
        snapshot: Snapshot,
        stream: str,
        roster: Roster | None,
        extra_audits_seen: int,
        now: float,
        transaction: Transaction,
    ) -> StreamView:
        stored = streams.load(transaction, stream, snapshot.panel.fingerprint)
        head = stored.calibration.head if stored.calibration else None
        if roster is None:
            roster = self._roster(transaction, snapshot, stream, head)
            if head != roster.head:  # An erasure has deleted the head, and the threshold means nothing without it.
                stored = stored._replace(calibration=None)
        policy = snapshot.policy(stream).under(roster.voters)
        rows = self._cache(roster, stream, policy).read(transaction, now)
        self._runtime.auditor.load_ledgers(now, transaction, shared=self._runtime.store.shared)
        taught = np.isin(rows.sample.group, roster.taught_by)
        sample = replace(rows.sample, lost=_lost_rows(snapshot, policy, rows), taught=taught)
        window = policy.select(sample, stored.state, now)

        recent = decisions.newest(transaction, stream, min(max(policy.window, RECENT_PAIRS), MOST_DECISIONS))
        risks = risk_by_model(window.served, MOST_MODELS, accepted_only=policy.terms.among_accepted)
        flagged = models_above_alpha(window, stored.state)
        model_names = models.names(transaction, set(risks).union(*flagged))
        new_models = models.unexpected_since(transaction, stream, policy.models_are_new_from(stored.state, now))
        return StreamView(
            snapshot=snapshot,
            stream=stream,
            at=now,
            extra_audits_seen=extra_audits_seen,
            roster=roster,
            policy=policy,
            stored=stored,
            rows=rows,
            window=window,
            traffic=_recent_traffic(transaction, snapshot, roster, policy, recent, new_models),
            decisions=recent[-policy.window :],
            risk_by_model={model_names[model]: risk for model, risk in risks.items()},
            models_above_alpha={tuple(map(model_names.__getitem__, part)): risk for part, risk in flagged.items()},
            changed_experts=self._changed_experts(transaction, snapshot, stream, stored),
        )

    def _roster(self, transaction: Transaction, snapshot: Snapshot, stream: str, head: HeadRecord | None) -> Roster:
        """Return the roster with this head. The published one is used again if it is that."""
        active = self._runtime.snapshot.streams.get(stream)
        if active and active.roster.panel is snapshot.panel and active.roster.head == head:
            return active.roster
        return Roster.of(transaction, snapshot.settings, snapshot.panel, head)

    def _changed_experts(
        self, transaction: Transaction, snapshot: Snapshot, stream: str, stored: StoredStream
    ) -> list[str]:
        if stored.calibration:
            return []
        # Cached, because finding a stream's last calibration scans all the later ones of other streams.
        if stream not in self._last_calibrations or self._last_calibrations[stream][0] != stored.version:
            self._last_calibrations[stream] = stored.version, calibrations.history(transaction, stream, 1, None)
        _, last = self._last_calibrations[stream]
        if not last:
            return []
        return sorted({name for name, _ in last[0].fingerprints.items() ^ snapshot.panel.fingerprints.items()})

    def _cache(self, roster: Roster, stream: str, policy: Policy) -> SampleCache:
        """Return the stream's cache, or a new one if the panel or the settings that it depends on have changed."""
        panel = roster.panel
        sample_filter = SampleFilter(
            panel.fingerprint,
            policy.alpha,
            policy.terms.guarantee,
            tuple(roster.fingerprints.values()),
            tuple(panel.shadows.values()),
            policy.segments,
        )
        key = (stream, sample_filter, policy.window, policy.expire_after)
        if stream not in self._caches or self._caches[stream][0] != key:
            self._caches[stream] = key, SampleCache(*key)
        return self._caches[stream][1]


def _lost_rows(snapshot: Snapshot, policy: Policy, rows: SampleRows) -> Flags:
    """Flag the rows that lack a voting expert's score, and that rescoring is not about to give one."""
    lost = rows.sample.lost.copy()
    for column, name in enumerate(policy.experts):
        trusted_from = snapshot.panel_history.supplied_since.get(name, -math.inf)
        lost |= rows.missing[:, column] & (rows.sample.arrived_at < trusted_from)
    return lost & ~rows.sample.scored


def _recent_traffic(
    transaction: Transaction,
    snapshot: Snapshot,
    roster: Roster,
    policy: Policy,
    newest: list[RecentDecision],
    new_models: list[str],
) -> Traffic:
    """Return the scores of the newest pairs that this panel and head decided, from which the policy raises warnings."""
    fingerprints = roster.fingerprints
    since = max(snapshot.panel_history.panel_since, roster.head.since.timestamp() if roster.head else -math.inf)
    recent = [
        decision
        for decision in newest[-RECENT_PAIRS:]
        if decision.arrived_at >= since and decision.panel == snapshot.panel.fingerprint
    ]
    if roster.voters.learner and not roster.head:
        recent = _decided_without_a_head(transaction, recent)
    shape = (len(recent), len(fingerprints))
    score_cells = [decision.scores.get(name) for decision in recent for name in fingerprints]
    scores = logits = np.array(score_cells, np.float64).reshape(shape)
    if policy.terms.strategy in POOLING:
        stored = pairs.logits(transaction, [decision.seq for decision in recent])
        logit_cells = [stored.get((decision.seq, expert)) for decision in recent for expert in fingerprints.values()]
        logits = np.where(np.isnan(scores), scores, np.array(logit_cells, np.float64).reshape(shape))
    scored = Scored(
        scores=scores,
        logits=logits,
        key=pseudonyms_in(transaction).numbers(decision.id for decision in recent),
        group=pseudonyms_in(transaction).numbers(decision.group for decision in recent),
    )
    arrived_at = np.array([decision.arrived_at for decision in recent])
    skipped = np.array([name in decision.skipped for decision in recent for name in fingerprints], bool).reshape(shape)
    return Traffic(arrived_at, scored, new_models, skipped)


def _decided_without_a_head(transaction: Transaction, recent: list[RecentDecision]) -> list[RecentDecision]:
    """Return the decisions that were made without a head. Under one, a score may be the head's, or be skipped."""
    used = {decision.calibration for decision in recent if decision.calibration}
    with_head = {number for number in used if calibrations.get(transaction, number).head}
    return [decision for decision in recent if decision.calibration not in with_head]
