"""Scoring stored pairs again: for a new expert, for a shadow, and after an outage."""

import asyncio
import logging
import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mc3d.crc.scored import Flags, Integers
from mc3d.daemon.assembly import unmet_needs
from mc3d.daemon.records.errors import StoreDown
from mc3d.daemon.records.operations import DAEMON
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store import rescorings, texts
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.verdicts import ExpertResults
from mc3d.judges.expert import Failure

log = logging.getLogger(__name__)

RETRY_SECONDS = 600
MOST_LOST = 0.1
"""The largest share of a stretch of the window that may be impossible to rescore. Beyond it, the rest may be biased."""
MODEL_CHUNK, SUPPLIED_CHUNK = 8, 1000
SHADOW_CHUNKS = 4
"""How many chunks are scored for a shadow before the rescorer looks for other work."""

MissingScores = dict[int, tuple[str, ...]]
"""For each pair, the experts whose scores it lacks."""


class RescoreJob(NamedTuple):
    """The pairs that the window would hold if none lacked a score, oldest first. No score affects which they are."""

    roster: Roster
    pairs: Integers
    missing: Flags
    """Which scores each pair lacks: a column for each voting expert, and then one for each shadow."""


class Rescorer:
    """The thread that fills in the scores which a window lacks. Its work waits behind live pairs."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._jobs: dict[str, RescoreJob] = {}
        self._retry_at: dict[tuple[str, str], dict[int, float]] = {}
        """By stream and by the fingerprint of a panel or a shadow: when to try each failed pair again."""
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="rescorer", daemon=True)

    def start(self) -> None:
        """Start the thread."""
        self._thread.start()

    def stop(self) -> None:
        """Stop the thread, and wait for the chunk that it is scoring."""
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join()

    def offer(self, view: StreamView) -> None:
        """Have the scores that a stream's window lacks filled in. This replaces the stream's earlier job."""
        if view.rows.missing.any():
            rows = view.rows.at(view.window.once_rescored.position)
            missing = _without_unavailable_experts(view.roster, view.rows.missing[rows])
            self._jobs[view.stream] = RescoreJob(view.roster, view.rows.pair[rows], missing)
            self._wake.set()

    def _run(self) -> None:
        while self._wake.wait() and not self._stopping:
            self._wake.clear()
            for stream in list(self._jobs):
                try:
                    with self._runtime.hold_snapshot() as snapshot:
                        self._do_job(snapshot, stream, self._jobs.pop(stream))
                except StoreDown:
                    pass  # The next check offers the work again.
                except Exception:
                    log.exception("Stream %s could not be rescored. It is tried again at the next check.", stream)
                    self._runtime.metrics.monitor_failures.labels(stream).inc()

    def _do_job(self, snapshot: Snapshot, stream: str, job: RescoreJob) -> None:
        panel, roster = snapshot.panel, job.roster
        if roster.panel is not panel or stream not in snapshot.settings.by_stream:
            return
        names, voters = roster.voters.names, len(roster.voters.names)
        if self._fill(snapshot, roster, stream, job.pairs, names, job.missing[:, :voters], panel.fingerprint):
            self._runtime.check_queue.request_check(stream)
        for column, (name, fingerprint) in enumerate(panel.shadows.items(), voters):
            self._fill(
                snapshot, roster, stream, job.pairs, [name], job.missing[:, [column]], fingerprint, SHADOW_CHUNKS
            )

    def _fill(
        self,
        snapshot: Snapshot,
        roster: Roster,
        stream: str,
        window: Integers,
        experts: Sequence[str],
        missing: Flags,
        scorer: str,
        most_chunks: int | None = None,
    ) -> bool:
        """Fill in these experts' missing scores, newest pairs first. Return whether any pair was due for a try.

        `scorer` is the fingerprint of the panel or the shadow, under which the attempts are stored.
        """
        runtime, now = self._runtime, self._runtime.clock()
        lacking: MissingScores = {
            int(window[row]): tuple(name for name, absent in zip(experts, missing[row], strict=True) if absent)
            for row in np.flatnonzero(missing.any(axis=1))
        }
        retry_at = {seq: at for seq, at in self._retry_at.get((stream, scorer), {}).items() if seq in lacking}
        # A retry that lies further ahead was planned before the clock was corrected.
        due = {seq for seq in lacking if not now < retry_at.get(seq, now) <= now + RETRY_SECONDS}
        if not due:
            return False

        possible = runtime.store.read(partial(_rescorable, snapshot, runtime.store.cipher, window.tolist(), lacking))
        if lost := due.difference(possible, retry_at):
            runtime.store.write(partial(rescorings.record, scorer=scorer, seqs=sorted(lost), lost=lost)).result()
        retry_at |= dict.fromkeys(due.difference(possible), now + RETRY_SECONDS)
        self._retry_at[stream, scorer] = retry_at

        all_supplied = all(name in snapshot.panel_history.supplied_since for seq in due for name in lacking[seq])
        chunk_size = SUPPLIED_CHUNK if all_supplied else MODEL_CHUNK
        newest_first = [seq for seq in reversed(possible) if seq in due]
        for start in range(0, len(newest_first), chunk_size)[:most_chunks]:
            if self._stopping or runtime.snapshot.panel is not snapshot.panel or not runtime.leads(snapshot.panel):
                break
            chunk = newest_first[start : start + chunk_size]
            failed = self._score(snapshot, roster, stream, scorer, {seq: lacking[seq] for seq in chunk})
            retry_at |= dict.fromkeys(failed, runtime.clock() + RETRY_SECONDS)
            runtime.check_queue.mark_changed(stream)
        self._jobs.pop(stream, None)  # A job that was offered during this work is out of date.
        runtime.check_queue.mark_changed(stream)
        return True

    def _score(self, snapshot: Snapshot, roster: Roster, stream: str, scorer: str, lacking: MissingScores) -> set[int]:
        """Score one chunk and store the results. Return the pairs that still lack a score."""
        store, panel = self._runtime.store, snapshot.panel
        fingerprints = roster.fingerprints | panel.shadows
        pairs = store.read(lambda db: {seq: pair for seq, _, pair in texts.contents(db, store.cipher, list(lacking))})
        stored = store.read(partial(pair_store.with_results, seqs=list(pairs)))
        by_experts = defaultdict[tuple[str, ...], list[int]](list)
        for seq in pairs:
            by_experts[tuple(name for name in lacking[seq] if (seq, fingerprints[name]) not in stored)].append(seq)
        # A pair that needs no expert has its scores stored already, and they only need to be confirmed.
        results: dict[int, ExpertResults] = {seq: {} for seq in by_experts.pop((), [])}
        for experts, seqs in by_experts.items():
            shown = [pairs[seq].for_experts(keep_thoughts=snapshot.settings.keep_thoughts) for seq in seqs]
            with self._runtime.scoring_for(DAEMON):
                rows = asyncio.run(panel.score(shown, experts, background=True))
            for seq, row in zip(seqs, rows, strict=True):
                self._runtime.metrics.count_results(stream, row)
                results[seq] = row
        scores = {seq: roster.to_store(row) for seq, row in results.items()}
        failed = {seq for seq in lacking if seq not in scores or Failure.ERROR in scores[seq].values()}

        def write(transaction: Transaction) -> None:
            pair_store.add_scores(transaction, scores, set())
            roster.keep_features(transaction, store.cipher, results)
            pair_store.confirm_scores(
                transaction, [(seq, fingerprints[name]) for seq in scores for name in lacking[seq]]
            )
            rescorings.record(transaction, scorer, list(lacking), failed)

        store.write(write).result()
        return failed


def _without_unavailable_experts(roster: Roster, missing: Flags) -> Flags:
    """Leave out work that needs a server which is down. If tried now, those pairs would count as lost for minutes."""
    panel, names = roster.panel, roster.voters.names
    unavailable = {expert.name for expert in panel.served if not expert.available}
    blocked = missing & [name in unavailable for name in (*names, *panel.shadows)]
    possible, voters = missing & ~blocked, len(names)
    possible[blocked[:, :voters].any(axis=1), :voters] = False  # A pair is rescored by all its voting experts at once.
    return possible


def _rescorable(
    snapshot: Snapshot, cipher: Cipher, window: list[int], lacking: MissingScores, transaction: Transaction
) -> list[int]:
    """Return the pairs that can be rescored, within the longest newest stretch that has lost at most `MOST_LOST`."""
    experts = {expert.name: expert for expert in snapshot.settings.experts}
    trusted_from = snapshot.panel_history.supplied_since
    possible = {
        seq
        for seq, arrived_at, pair in texts.contents(transaction, cipher, list(lacking))
        if all(arrived_at >= trusted_from.get(name, -math.inf) for name in lacking[seq])
        and not any(unmet_needs([experts[name] for name in lacking[seq]], pair, None))
    }
    lost_among_newest = np.cumsum([seq in lacking and seq not in possible for seq in reversed(window)])
    nearly_whole = lost_among_newest <= MOST_LOST * np.arange(1, len(window) + 1)
    stretch = np.flatnonzero(nearly_whole).max(initial=-1) + 1
    return [seq for seq in window[len(window) - stretch :] if seq in possible]
