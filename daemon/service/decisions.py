"""Deciding pairs: look them up, draw the audits, score, apply the calibration, commit, and only then answer.

The step from scores to a verdict is `mc3d.daemon.verdicts.decide`, which the commands for files use too.
"""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from mc3d.daemon import verdicts
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.heads import as_voters_see
from mc3d.daemon.records.pairs import Arrival, Pair, by_stream
from mc3d.daemon.service.admission import Admission, ClientGone, find_known, first_of_each, refuse_conflicts
from mc3d.daemon.service.batcher import Batcher
from mc3d.daemon.service.decision_writer import (
    DecisionWriter,
    Known,
    ScoredRequest,
    Written,
    look_up,
    sort_into_segments,
)
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.store.database import Transaction

FEW_IDS = 100


class Decisions:
    """The path of a live pair. Concurrent requests share their two trips to the store: the lookup and the commit."""

    def __init__(self, runtime: Runtime, admission: Admission) -> None:
        self._runtime = runtime
        self._admission = admission
        self._lookups = Batcher(self._look_up)
        self._commits = Batcher(self._decide_and_commit)

    async def check(self, pairs: Sequence[Pair]) -> None:
        """Refuse what `decide` would refuse, and store nothing."""
        arrivals = await self._admission.arrivals(self._runtime.snapshot.settings, pairs, self._runtime.clock())
        await asyncio.to_thread(self._runtime.store.read, partial(find_known, arrivals=arrivals))

    async def decide(self, pairs: Sequence[Pair], token: str | None, gone: ClientGone) -> list[Decision]:
        """Decide the pairs and store all of them or none. A pair that was decided before gets the same decision."""
        runtime, began = self._runtime, time.monotonic()
        with runtime.hold_snapshot() as snapshot, runtime.scoring_for(token):
            arrivals = await self._admission.arrivals(snapshot.settings, pairs, runtime.clock())
            with self._admission.places_in_queue(snapshot.settings, pairs):
                async with self._admission.lock_ids(arrivals):
                    return await self._decide_admitted(snapshot, arrivals, gone, began)

    async def _decide_admitted(
        self, snapshot: Snapshot, arrivals: Sequence[Arrival], gone: ClientGone, began: float
    ) -> list[Decision]:
        runtime = self._runtime
        known = await self._lookups.submit(arrivals)
        refuse_conflicts(known.pairs, arrivals)
        undecided = [arrival for arrival in first_of_each(arrivals) if arrival.id not in known.decisions]
        if not undecided:
            return [known.decisions[arrival.id] for arrival in arrivals]

        # A stored pair with no decision was imported. It has its label already, so it cannot be an audit.
        unseen = [arrival for arrival in undecided if arrival.id not in known.pairs]
        with runtime.auditor.draw(unseen, snapshot.settings):
            results = await self._admission.score(snapshot, undecided, gone)
            results_by_id = {arrival.id: row for arrival, row in zip(undecided, results, strict=True)}
            new, earlier = await self._commits.submit(ScoredRequest(snapshot, arrivals, undecided, results_by_id))

        decided = [new[arrival.id] for arrival in undecided if arrival.id in new]
        runtime.metrics.count_decisions(decided, time.monotonic() - began)
        runtime.check_queue.mark_changed(*{decision.stream for decision in decided})
        for stream in {decision.stream for decision in decided if decision.audit}:
            runtime.check_queue.mark_changed(*snapshot.settings.on_same_budget(stream))
        return [new.get(arrival.id) or earlier[arrival.id] for arrival in arrivals]

    async def _look_up(self, requests: Sequence[Sequence[Arrival]]) -> list[Known]:
        store, read = self._runtime.store, partial(look_up, requests=requests)
        # A reader of a SQLite file never waits for a lock, and a few ids take less time than a change of thread.
        quick = not store.shared and sum(map(len, requests)) <= FEW_IDS
        known = store.read(read) if quick else await asyncio.to_thread(store.read, read, brief=True)
        return [known] * len(requests)

    async def _decide_and_commit(self, requests: Sequence[ScoredRequest]) -> list[Written]:
        store, now = self._runtime.store, self._runtime.clock()
        # Each request is decided under the snapshot that admitted it.
        groups = [list(group) for _, group in groupby(requests, lambda request: id(request.snapshot))]
        writers = [DecisionWriter(group, _panel_decisions(group), await sort_into_segments(group)) for group in groups]

        def write(transaction: Transaction) -> list[Written]:
            written = [writer.write(store, now, transaction) for writer in writers]
            return [shared for shared, group in zip(written, groups, strict=True) for _ in group]

        return await asyncio.wrap_future(store.write(write, brief=True))


def _panel_decisions(requests: Sequence[ScoredRequest]) -> dict[str, Decision]:
    """Apply each stream's calibration to the scored pairs of requests that share a snapshot."""
    streams = requests[0].snapshot.streams
    results = {pair_id: row for request in requests for pair_id, row in request.results.items()}
    arrivals = [arrival for request in requests for arrival in request.undecided]
    return {
        decision.id: decision
        for stream, batch in by_stream(arrivals).items()
        for decision in verdicts.decide(
            streams[stream].calibration,
            stream,
            ids=[arrival.id for arrival in batch],
            results=[as_voters_see(results[arrival.id], streams[stream].roster.voters) for arrival in batch],
            audits=[arrival.sample is not None for arrival in batch],
            state=streams[stream].mode.state,
        )
    }
