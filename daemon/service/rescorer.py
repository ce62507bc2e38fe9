"""Scoring stored pairs anew: for a new expert, for a shadow, and after an outage."""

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
from mc3d.daemon.records.pairs import ScoresByFingerprint
from mc3d.daemon.service.admission import by_fingerprint
from mc3d.daemon.service.runtime import Runtime, Snapshot
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store import rescorings, texts
from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.samples import SampleRows
from mc3d.judges.expert import Failure
from mc3d.judges.panel import Panel

log = logging.getLogger(__name__)

RETRY_SECONDS = 600
MOST_LOST = 0.1
"""The share of a stretch of the window that may be beyond rescoring. What is left of more may be no fair sample."""
MODEL_CHUNK, SUPPLIED_CHUNK = 8, 1000
SHADOW_CHUNKS = 4
"""How many chunks a shadow gets before other work is looked for."""


class Backlog(NamedTuple):
    """The window as it would be with every score, oldest first. Who is in it does not depend on any score."""

    panel: Panel
    pairs: Integers
    missing: Flags
    """By voter and then by shadow."""


def lost_rows(snapshot: Snapshot, rows: SampleRows) -> Flags:
    """The rows that lack a voter's score, and are not about to get it."""
    lost = rows.sample.lost.copy()
    for column, name in enumerate(snapshot.panel.names):
        trusted_from = snapshot.panel_history.supplied_since.get(name, -math.inf)
        lost |= rows.missing[:, column] & (rows.sample.arrived_at < trusted_from)
    return lost & ~rows.sample.scored


class Rescorer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._offers: dict[str, Backlog] = {}
        self._retry_at: dict[tuple[str, str], dict[int, float]] = {}
        """By stream and by the fingerprint of a panel or a shadow, the pairs that could not be scored."""
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, name="rescorer", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join()

    def offer(self, stream: str, backlog: Backlog) -> None:
        self._offers[stream] = backlog
        self._wake.set()

    def _serve(self) -> None:
        while self._wake.wait() and not self._stopping:
            self._wake.clear()
            for stream in list(self._offers):
                try:
                    with self._runtime.holding() as snapshot:
                        self._attend(snapshot, stream, self._offers.pop(stream))
                except StoreDown:
                    pass  # The next check offers the work again.
                except Exception:
                    log.exception("Stream %s could not be rescored. It is tried again at the next check.", stream)
                    self._runtime.metrics.monitor_failures.labels(stream).inc()

    def _attend(self, snapshot: Snapshot, stream: str, backlog: Backlog) -> None:
        panel = snapshot.panel
        if backlog.panel is not panel or stream not in snapshot.settings.by_stream:
            return
        voters = len(panel.names)
        if self._fill(snapshot, stream, backlog, panel.names, backlog.missing[:, :voters], panel.fingerprint):
            self._runtime.due.add(stream)
        for column, (name, fingerprint) in enumerate(panel.shadows.items(), voters):
            self._fill(snapshot, stream, backlog, [name], backlog.missing[:, [column]], fingerprint, SHADOW_CHUNKS)

    def _fill(
        self,
        snapshot: Snapshot,
        stream: str,
        backlog: Backlog,
        names: Sequence[str],
        missing: Flags,
        key: str,
        most_chunks: int | None = None,
    ) -> bool:
        """Score the newest first. Returns whether there was anything to try."""
        runtime, now = self._runtime, self._runtime.clock()
        lacking = {
            int(backlog.pairs[row]): tuple(name for name, absent in zip(names, missing[row], strict=True) if absent)
            for row in np.flatnonzero(missing.any(axis=1))
        }
        waiting = {seq: at for seq, at in self._retry_at.get((stream, key), {}).items() if seq in lacking}
        if not (due := {seq for seq in lacking if waiting.get(seq, now) <= now}):
            return False
        possible = runtime.store.read(
            partial(_within_reach, snapshot, runtime.store.cipher, backlog.pairs.tolist(), lacking)
        )
        if beyond := due.difference(possible, waiting):
            runtime.store.write(partial(rescorings.record, scorer=key, seqs=sorted(beyond), lost=beyond)).result()
        waiting |= dict.fromkeys(due.difference(possible), now + RETRY_SECONDS)
        self._retry_at[stream, key] = waiting

        quick = all(name in snapshot.panel_history.supplied_since for seq in due for name in lacking[seq])
        size, todo = SUPPLIED_CHUNK if quick else MODEL_CHUNK, [seq for seq in reversed(possible) if seq in due]
        for start in range(0, len(todo), size)[:most_chunks]:
            if self._stopping or runtime.snapshot.panel is not snapshot.panel or not runtime.leads(snapshot.panel):
                break
            chunk = todo[start : start + size]
            failed = self._score(snapshot, stream, key, {seq: lacking[seq] for seq in chunk})
            waiting |= dict.fromkeys(failed, runtime.clock() + RETRY_SECONDS)
            runtime.changed.add(stream)
        self._offers.pop(stream, None)  # It was made halfway through this work.
        runtime.changed.add(stream)
        return True

    def _score(self, snapshot: Snapshot, stream: str, key: str, lacking: dict[int, tuple[str, ...]]) -> set[int]:
        """Returns the pairs that still lack a score."""
        store, panel = self._runtime.store, snapshot.panel
        fingerprints = panel.fingerprints | panel.shadows
        contents = store.read(
            lambda db: {seq: pair for seq, _, pair in texts.contents(db, store.cipher, list(lacking))}
        )
        standing = store.read(partial(pair_store.valid_scores, seqs=list(contents)))
        by_need = defaultdict[tuple[str, ...], list[int]](list)
        for seq in contents:
            by_need[tuple(name for name in lacking[seq] if (seq, fingerprints[name]) not in standing)].append(seq)
        scores: dict[int, ScoresByFingerprint] = {seq: {} for seq in by_need.pop((), [])}
        for names, seqs in by_need.items():
            rows = asyncio.run(panel.score([contents[seq].for_experts() for seq in seqs], names, background=True))
            for seq, row in zip(seqs, rows, strict=True):
                self._runtime.metrics.count_failures(stream, row)
                scores[seq] = by_fingerprint(row, fingerprints)
        failed = {seq for seq in lacking if seq not in scores or Failure.ERROR in scores[seq].values()}

        def commit(transaction: Transaction) -> None:
            pair_store.add_scores(transaction, scores, audits=set())
            pair_store.confirm_scores(
                transaction, [(seq, fingerprints[name]) for seq in scores for name in lacking[seq]]
            )
            rescorings.record(transaction, key, list(lacking), failed)

        store.write(commit).result()
        return failed


def _within_reach(
    snapshot: Snapshot, cipher: Cipher, window: list[int], lacking: dict[int, tuple[str, ...]], transaction: Transaction
) -> list[int]:
    """The pairs to rescore: those that can be, in the longest newest stretch of the window that is nearly whole."""
    experts, trusted = (
        {expert.name: expert for expert in snapshot.settings.experts},
        snapshot.panel_history.supplied_since,
    )
    possible = {
        seq
        for seq, arrived_at, pair in texts.contents(transaction, cipher, list(lacking))
        if all(arrived_at >= trusted.get(name, -math.inf) for name in lacking[seq])
        and not any(unmet_needs([experts[name] for name in lacking[seq]], pair, None))
    }
    lost = np.cumsum([seq in lacking and seq not in possible for seq in reversed(window)])
    whole = np.flatnonzero(lost <= MOST_LOST * np.arange(1, len(window) + 1)).max(initial=-1) + 1
    return [seq for seq in window[len(window) - whole :] if seq in possible]
