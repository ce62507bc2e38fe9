"""How long text stays: what is stored at all, what expires, and erasure."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial

from mc3d.daemon.records.operations import Erasure, ErasureOrder
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import events, pairs, review_queue, texts
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.database import Transaction
from mc3d.judges.text_caches import forget_text

log = logging.getLogger(__name__)


class Retention:
    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime = runtime
        self._monitor = monitor
        self.stopping = False

    def erase(self, order: ErasureOrder) -> Erasure:
        """Repeating it is harmless, and finishes one that failed halfway."""
        store, now = self._runtime.store, self._runtime.clock()
        known = store.read(partial(pairs.find, ids=order.ids))
        groups = [*order.groups, *(pair.group for pair in known.values() if order.whole_conversations)]
        members = store.read(partial(pairs.in_groups, groups=groups))
        seqs = sorted({*members, *(pair.seq for pair in known.values())})

        def commit(transaction: Transaction) -> int:
            events.record(transaction, now, "erasure", {"pairs": len(seqs)}, signed=order)
            return texts.erase(transaction, seqs, now)

        forget_text()
        removed = 0
        if seqs:
            removed = store.write(commit).result()
            store.scrub(thoroughly=True)
        return Erasure(
            pairs=len(seqs),
            had_text=removed,
            unknown_ids=sorted(set(order.ids).difference(known)),
            unknown_groups=sorted(set(order.groups).difference(members.values())),
        )

    def sweep(self) -> None:
        """Delete the text that the settings no longer keep, and put the rest under the current key."""
        runtime, store = self._runtime, self._runtime.store
        rules = runtime.snapshot.settings.text
        before = {"all": -math.inf, "needed": runtime.clock() - rules.keep_for, "none": math.inf}[rules.keep]
        expired = store.read(partial(texts.stored_before, moment=before))
        if expired and rules.keep == "needed":
            in_review = store.read(partial(review_queue.waiting_among, seqs=expired))
            expired = sorted(set(expired).difference(self._still_needed(), in_review))
        self._in_steps(expired, partial(texts.expire, before=before))
        resealed = store.read(partial(texts.under_other_keys, cipher=store.cipher))
        self._in_steps(resealed, partial(texts.reseal, cipher=store.cipher))
        if (expired or resealed) and not self.stopping:
            store.scrub(thoroughly=bool(resealed) or rules.keep == "none")
            log.info("Deleted the text of %d pairs, and encrypted that of %d anew.", len(expired), len(resealed))

    def _still_needed(self) -> set[int]:
        needed = set()
        with self._monitor.lock:
            snapshot = self._runtime.snapshot
            for stream in snapshot.settings.by_stream:
                self._monitor.publish(seen := self._monitor.observer.look(snapshot, stream))
                for part in (seen.window.pending, seen.window.within_reach):
                    needed.update(seen.rows.pair[seen.rows.at(part.position)].tolist())
        return needed

    def _in_steps(self, seqs: Sequence[int], work: Callable[..., None]) -> None:
        """Requests get their turn to write between the steps."""
        for chunk in in_chunks(seqs):
            if not self.stopping:
                self._runtime.store.write(partial(work, seqs=chunk)).result()
