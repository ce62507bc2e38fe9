"""Teaching heads in the background, and taking up those that do better. `crc/lessons.py` has the rules."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mc3d.crc.heads import RECENT, Featured
from mc3d.crc.lessons import MOST_LESSONS, Incumbent, propose
from mc3d.daemon.assembly import unmet_needs
from mc3d.daemon.records.errors import Outdated, StoreDown
from mc3d.daemon.records.operations import DAEMON
from mc3d.daemon.records.pairs import Pair
from mc3d.daemon.service.head_changes import HeadChanges
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import events, heads, lessons, texts
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.verdicts import ExpertResults
from mc3d.monitor import teaching

log = logging.getLogger(__name__)

CHUNK = 16
STOP_SECONDS = 5


class _Attempt(NamedTuple):
    """What a stream's labels were when it last taught."""

    conditions: object = None
    """If these have changed since, the same labels may give a head that they did not give then."""
    newest_label: int = 0
    labels: int = 0


class Teacher:
    """The thread that teaches. Pairs, labels and checks never wait for it, except for the commit of a new head."""

    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime, self._monitor = runtime, monitor
        self._changes = HeadChanges(runtime, monitor)
        self._attempts: dict[str, _Attempt] = {}
        self._removals_seen: dict[tuple[str, str], object] = {}
        self._offered: dict[str, StreamView] = {}
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="teacher", daemon=True)

    def start(self) -> None:
        """Start the thread."""
        self._thread.start()

    def stop(self) -> None:
        """Stop the thread. A large model's head can take a minute to fit, so one that is under way is abandoned."""
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(STOP_SECONDS)

    def offer(self, view: StreamView) -> None:
        """Have a stream that has just been checked teach a new head, if one is due."""
        if view.roster.voters.learner:
            self._offered[view.stream] = view
            self._wake.set()

    @property
    def idle(self) -> bool:
        """Whether every stream that was offered has been dealt with."""
        return not self._offered

    def _run(self) -> None:
        while self._wake.wait() and not self._stopping:
            self._wake.clear()
            for stream, view in list(self._offered.items()):
                try:
                    with self._runtime.hold_snapshot() as snapshot:
                        if _is_current(view, snapshot) and self._runtime.leads(snapshot.panel):
                            self._teach_if_due(view)
                except (StoreDown, Outdated):
                    pass  # The next check offers the stream again.
                except Exception:
                    log.exception("Stream %s could not teach a head. It is tried again at the next check.", stream)
                    self._runtime.metrics.monitor_failures.labels(stream).inc()
                if self._offered[stream] is view:
                    del self._offered[stream]

    def _teach_if_due(self, view: StreamView) -> None:
        store, head, key = self._runtime.store, view.roster.head, (view.stream, view.snapshot.panel.fingerprint)
        last_erasure = store.read(events.last_erasure)
        removals = (store.read(events.epoch), last_erasure)  # One of them moves whenever labels are removed in bulk.
        has_new_removals = removals != self._removals_seen.get(key)
        last = self._attempts.get(view.stream, _Attempt())
        if last.conditions != _conditions(view):
            last = _Attempt()
        is_due = bool(view.calibration) and store.read(partial(_is_due, view, last))
        if not (is_due or has_new_removals):
            return
        current = store.read(partial(heads.get, head_id=head.id)) if head and head.id else None
        has_lost_labels = False
        if current and has_new_removals:
            has_lost_labels = store.read(partial(heads.has_lost_labels, head=current))
        if is_due or has_lost_labels:
            must_go = has_lost_labels or bool(current and teaching.has_lost_window(view.window, current.given_up))
            is_replaced = bool(view.calibration) and self._try_new_head(view, current, must_go=must_go)
            if must_go and not is_replaced:
                self._changes.drop(view)
        if has_new_removals and last_erasure:
            self._forget_erased(view.stream)
        self._removals_seen[key] = removals

    def _forget_erased(self, stream: str) -> None:
        """Delete what erased pairs taught. If the stream's own head could not be replaced, it loses its calibration."""
        runtime = self._runtime
        others = [each.roster.head for name, each in runtime.snapshot.streams.items() if name != stream]
        if runtime.store.write(partial(heads.forget_erased, spared={head.id for head in others if head})).result():
            runtime.store.scrub()
            self._monitor.refresh(stream)

    def _try_new_head(self, view: StreamView, current: heads.StoredHead | None, *, must_go: bool) -> bool:
        """Teach a head, take it up if it does better or the current one must go, and return whether it was."""
        store, roster, snapshot = self._runtime.store, view.roster, view.snapshot
        assert view.calibration
        newest_label = store.read(lessons.newest_label)
        labelled = store.read(partial(lessons.newest, stream=view.stream, count=MOST_LESSONS + 2 * view.policy.window))
        if store.read(events.epoch) != view.stored.epoch:
            raise Outdated  # The view's window has yet to claim its part of an import.
        division = teaching.division_of(view.window, view.policy)
        rows = np.flatnonzero(division.free(labelled.groups))[-MOST_LESSONS:]
        free, outdated = labelled.seqs[rows].tolist(), int((labelled.arrived_at[rows] < view.window.start.at).sum())
        # The other experts' scores count only in the newest lessons, which weigh the experts and try the head.
        self._fill_in(snapshot, free[-2 * RECENT :], roster.panel.names)
        rule = view.calibration.rule
        acceptance = teaching.acceptance_of(rule, view.policy, view.window)
        incumbent = Incumbent(roster.voters, rule, acceptance, current.lessons if current else ())
        proposal = propose(self._featured(snapshot, free), division, incumbent, outdated)
        if self._stopping:
            raise Outdated
        taken_up = False
        if proposal and (proposal.is_better or must_go):
            sample = view.window.sample
            rest = sample.take(~np.isin(sample.group, proposal.conversations) & (sample.position >= view.window.since))
            taken_up = self._changes.take_up(view, proposal, self._featured(snapshot, view.pair_seqs(rest)))
        self._attempts[view.stream] = _Attempt(_conditions(view), newest_label, len(labelled.seqs))
        return taken_up

    def _featured(self, snapshot: Snapshot, seqs: Sequence[int]) -> Featured:
        """Return stored pairs with their features, which are read now for any that still lack them."""
        store, learner = self._runtime.store, snapshot.settings.learner
        assert learner
        self._fill_in(snapshot, seqs, [learner])
        return store.read(lambda db: lessons.load(db, store.cipher, seqs, snapshot.panel.fingerprints, learner))

    def _fill_in(self, snapshot: Snapshot, seqs: Sequence[int], experts: Sequence[str]) -> None:
        """Have experts score the pairs that they have not: they were skipped, or joined the panel later."""
        runtime, store, settings = self._runtime, self._runtime.store, snapshot.settings
        for expert in (each for each in settings.voters if each.name in experts and each.score != "supplied"):
            lacking = store.read(partial(_lacking, snapshot, expert.name, seqs))
            for start in range(0, len(lacking), CHUNK):
                if self._stopping or runtime.snapshot.panel is not snapshot.panel:
                    raise Outdated
                contents = store.read(partial(_contents, store.cipher, lacking[start : start + CHUNK]))
                pairs = {seq: pair for seq, pair in contents.items() if not any(unmet_needs([expert], pair, None))}
                shown = [pair.for_experts(keep_thoughts=settings.keep_thoughts) for pair in pairs.values()]
                with runtime.scoring_for(DAEMON):
                    rows = asyncio.run(snapshot.panel.score(shown, [expert.name], background=True))
                store.write(partial(_store, store.cipher, snapshot, dict(zip(pairs, rows, strict=True)))).result()


def _is_current(view: StreamView, snapshot: Snapshot) -> bool:
    """Return whether a view's panel and head are still in force."""
    active = snapshot.streams.get(view.stream)
    return bool(active and snapshot.panel is view.snapshot.panel and active.roster.head == view.roster.head)


def _conditions(view: StreamView) -> object:
    """Return what moves with a change of panel or of the stream's settings, and with an import or a withdrawal."""
    return view.snapshot.panel_history, view.snapshot.panel.fingerprint, view.settings, view.stored.epoch


def _is_due(view: StreamView, last: _Attempt, transaction: Transaction) -> bool:
    state, after = view.stored.state, last.newest_label
    if state.picked:
        after = max(after, lessons.newest_label_at(transaction, state.calibrated_at))
    new_labels = lessons.count_after(transaction, view.stream, after, most=MOST_LESSONS + view.policy.window)
    return teaching.is_due(new_labels, last.labels, view.policy, state)


def _lacking(snapshot: Snapshot, expert: str, seqs: Sequence[int], transaction: Transaction) -> list[int]:
    """Return those of the pairs that an expert has yet to read."""
    fingerprint, is_learner = snapshot.panel.fingerprints[expert], expert == snapshot.settings.learner
    read = pair_store.with_results(transaction, seqs)
    unread = [seq for seq in seqs if (seq, fingerprint) not in read]
    if not is_learner:
        return unread
    # A score may have outlasted its features, if the pair's text was dropped and has been sent again.
    logits = pair_store.logits(transaction, texts.without_features(transaction, seqs, fingerprint))
    return unread + [seq for (seq, scorer), logit in logits.items() if scorer == fingerprint and logit is not None]


def _contents(cipher: Cipher, seqs: Sequence[int], transaction: Transaction) -> dict[int, Pair]:
    return {seq: pair for seq, _, pair in texts.contents(transaction, cipher, seqs)}


def _store(cipher: Cipher, snapshot: Snapshot, by_pair: dict[int, ExpertResults], transaction: Transaction) -> None:
    roster = Roster.untaught(snapshot.settings, snapshot.panel)
    pair_store.add_scores(transaction, {seq: roster.to_store(results) for seq, results in by_pair.items()}, set())
    roster.keep_features(transaction, cipher, by_pair)
