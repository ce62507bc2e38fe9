"""Deciding pairs: look up, draw, score, decide, commit, and only then answer."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.pairs import Arrival, Pair
from mc3d.daemon.service.admission import Admission, ClientGone, find_known, first_of_each, refuse_conflicts
from mc3d.daemon.service.batcher import Batcher
from mc3d.daemon.service.decision_writer import DecisionWriter, Past, Recorded, ScoredRequest, past_of
from mc3d.daemon.service.runtime import Runtime, Snapshot
from mc3d.daemon.store.database import Transaction

FEW_IDS = 100


class Decisions:
    """Requests go to the store in groups, once to look their ids up and once to commit. All else is their own."""

    def __init__(self, runtime: Runtime, admission: Admission) -> None:
        self._runtime = runtime
        self._admission = admission
        self._lookups = Batcher(self._look_up)
        self._commits = Batcher(self._commit)

    def check(self, pairs: Sequence[Pair]) -> None:
        """Refuse what `decide` would refuse, and store nothing."""
        arrivals = self._admission.arrivals(self._runtime.snapshot.settings, pairs, self._runtime.clock())
        self._runtime.store.read(partial(find_known, arrivals=arrivals))

    async def decide(self, pairs: Sequence[Pair], gone: ClientGone) -> list[Decision]:
        """All of the pairs are stored, or none. One that was decided before gets that decision again."""
        runtime, began = self._runtime, time.monotonic()
        with runtime.holding() as snapshot:
            arrivals = self._admission.arrivals(snapshot.settings, pairs, runtime.clock())
            with self._admission.queued(snapshot.settings, pairs):
                async with self._admission.sole_claim(arrivals):
                    return await self._answers(snapshot, arrivals, gone, began)

    async def _answers(
        self, snapshot: Snapshot, arrivals: Sequence[Arrival], gone: ClientGone, began: float
    ) -> list[Decision]:
        runtime, past = self._runtime, await self._lookups.join(arrivals)
        refuse_conflicts(past.pairs, arrivals)
        undecided = [arrival for arrival in first_of_each(arrivals) if arrival.id not in past.decisions]
        if not undecided:
            return [past.decisions[arrival.id] for arrival in arrivals]
        # A pair that was imported has its label, and cannot be an audit of a verdict.
        unseen = [arrival for arrival in undecided if arrival.id not in past.pairs]
        with runtime.auditor.drawing(unseen, snapshot.settings.by_stream):
            outcomes = await self._admission.score(snapshot, undecided, gone)
            new, earlier = await self._commits.join(ScoredRequest(snapshot, arrivals, undecided, outcomes))
        own = [new[arrival.id] for arrival in undecided if arrival.id in new]
        runtime.metrics.count_decisions(own, time.monotonic() - began)
        runtime.changed.update({decision.stream for decision in own})
        return [new.get(arrival.id) or earlier[arrival.id] for arrival in arrivals]

    async def _look_up(self, requests: Sequence[Sequence[Arrival]]) -> list[Past]:
        store, work = self._runtime.store, partial(past_of, requests=requests)
        # A reader of a SQLite file never waits for a lock, and a few ids take less time than a change of thread.
        quick = not store.shared and sum(map(len, requests)) <= FEW_IDS
        return [store.read(work) if quick else await asyncio.to_thread(store.read, work)] * len(requests)

    async def _commit(self, requests: Sequence[ScoredRequest]) -> list[Recorded]:
        store, now = self._runtime.store, self._runtime.clock()
        runs = [list(run) for _, run in groupby(requests, lambda request: id(request.snapshot))]
        entries = [DecisionWriter(run) for run in runs]

        def record(transaction: Transaction) -> list[Recorded]:
            recorded = [entry.record(store, now, transaction) for entry in entries]
            return [shared for shared, run in zip(recorded, runs, strict=True) for _ in run]

        return await asyncio.wrap_future(store.write(record))
