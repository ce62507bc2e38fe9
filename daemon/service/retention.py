"""Deleting pairs' text: when an operator erases it, and when it expires."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from mc3d.daemon.records.operations import Erasure, ErasureOrder
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import clock_steps, events, heads, pairs, review_queue, texts
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.database import Transaction
from mc3d.judges.text_caches import forget_text

log = logging.getLogger(__name__)

REWRITE_SECONDS = 86_400
"""How often the fragments of expired text are removed. That holds up writes, so not every sweep does it."""


class Retention:
    """The rules for how long text stays in the store."""

    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime = runtime
        self._monitor = monitor
        self._has_swept = self._has_fragments = False
        self._next_rewrite = -math.inf
        self.stopping = False
        """Set it to end a sweep after its current step."""

    def erase(self, order: ErasureOrder) -> Erasure:
        """Remove pairs' text and names for good. Repeating it is harmless, and finishes one that failed halfway."""
        store, now = self._runtime.store, self._runtime.clock()
        named = store.read(partial(pairs.find, ids=order.ids))
        groups = list(order.groups)
        if order.whole_conversations:
            groups += [pair.group for pair in named.values()]
        members = store.read(partial(pairs.in_groups, groups=groups))
        seqs = sorted({pair.seq for pair in named.values()}.union(*members.values()))

        def write(transaction: Transaction) -> int:
            events.record(transaction, now, "erasure", {"pairs": len(seqs)}, signed=order)
            pairs.erase_names(transaction, seqs)
            had_text = texts.erase(transaction, seqs, now)
            # A head that is in use goes on deciding until the teacher has replaced it, after the next check.
            heads.forget_erased(transaction, spared=self._runtime.snapshot.heads_in_use)
            return had_text

        forget_text()
        had_text = 0
        if seqs:
            had_text = store.write(write).result()
            store.scrub("text and names")
            if self._runtime.snapshot.heads_in_use:
                self._runtime.check_queue.request_check(*self._runtime.snapshot.streams)
        return Erasure(
            pairs=len(seqs),
            had_text=had_text,
            unknown_ids=sorted(set(order.ids).difference(named)),
            unknown_groups=sorted({group for group in order.groups if not members[group]}),
        )

    def sweep(self) -> None:
        """Delete the text that the settings no longer keep, and encrypt the rest with the current key."""
        runtime, store = self._runtime, self._runtime.store
        if not self._has_swept:
            self._finish_earlier_erasures()
            self._has_swept = True
        settings = runtime.snapshot.settings.text
        too_old = store.read(partial(clock_steps.expiry_time, now=runtime.clock(), age=settings.keep_for))
        cutoff = {"all": -math.inf, "needed": too_old, "none": math.inf}[settings.keep]
        expired = store.read(lambda transaction: texts.stored_before(transaction, cutoff))
        if expired and settings.keep == "needed":
            in_review = store.read(partial(review_queue.waiting_among, seqs=expired))
            expired = sorted(set(expired).difference(self._monitor.pairs_needing_text(), in_review))
        self._write_in_steps(expired, partial(texts.expire, before=cutoff))
        under_old_keys = store.read(partial(texts.under_other_keys, cipher=store.cipher))
        self._write_in_steps(under_old_keys, partial(texts.reseal, cipher=store.cipher))
        self._has_fragments |= bool(expired or under_old_keys)
        at_once = bool(under_old_keys) or settings.keep == "none"
        if self.stopping:
            return
        if self._has_fragments and (at_once or time.monotonic() >= self._next_rewrite):
            store.scrub("text")
            self._has_fragments, self._next_rewrite = False, time.monotonic() + REWRITE_SECONDS
        elif expired:
            store.scrub()
        if expired or under_old_keys:
            log.info("Deleted the text of %d pairs, and re-encrypted that of %d.", len(expired), len(under_old_keys))

    def _finish_earlier_erasures(self) -> None:
        """Forget the heads that a stop left, and replace the ids and groups that an earlier release left.

        A migration cannot do the latter, as it lacks the store's key.
        """
        store = self._runtime.store
        if not store.read(events.last_erasure):
            return
        if store.write(partial(heads.forget_erased, spared=self._runtime.snapshot.heads_in_use)).result():
            store.scrub()
        if seqs := store.read(pairs.erased_with_names):
            store.write(partial(pairs.erase_names, seqs=seqs)).result()
            store.scrub("text and names")
            log.info("Replaced the ids and groups of %d pairs that were erased earlier.", len(seqs))

    def _write_in_steps(self, seqs: Sequence[int], write: Callable[..., None]) -> None:
        """Commit a chunk of pairs at a time, so that requests can write in between."""
        for chunk in in_chunks(seqs):
            if not self.stopping:
                self._runtime.store.write(partial(write, seqs=chunk)).result()
