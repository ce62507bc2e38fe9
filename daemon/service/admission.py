"""Letting pairs in: are they complete, are they new, and is there room?"""

import asyncio
import hmac
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager

from mc3d.config.settings import Settings
from mc3d.daemon.assembly import unmet_needs
from mc3d.daemon.records.errors import Busy, Conflict, Fault, Invalid, Unavailable
from mc3d.daemon.records.pairs import Arrival, Pair, ScoresByFingerprint
from mc3d.daemon.service.runtime import Runtime, Snapshot, unknown_stream
from mc3d.daemon.service.skipped_experts import score_as_needed
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.pairs import KnownPair
from mc3d.daemon.verdicts import ExpertResults

ClientGone = Callable[[], Awaitable[None]]
"""Returns when nobody waits for the answer any longer."""


class Admission:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._keyed = hmac.new(runtime.store.hash_key, digestmod="sha256")
        self._in_progress = 0
        self._claims: dict[str, asyncio.Event] = {}

    def arrivals(self, settings: Settings, pairs: Sequence[Pair], now: float) -> list[Arrival]:
        """Refuses all of the pairs if any cannot be judged."""
        faults, voters = [], settings.voters
        for row, pair in enumerate(pairs):
            if pair.stream_name not in settings.by_stream:
                faults.append(unknown_stream(settings, row))
            faults += unmet_needs(voters, pair, row)
        if faults:
            raise Invalid(*faults)
        return [self._arrival(pair, now) for pair in pairs]

    @contextmanager
    def queued(self, settings: Settings, pairs: Sequence[Pair]) -> Iterator[None]:
        """Hold places in the queue. An empty queue takes any batch, or a large one could never get in."""
        metrics = self._runtime.metrics
        by_stream = Counter(pair.stream_name for pair in pairs)
        if self._in_progress and self._in_progress + len(pairs) > settings.queue_pairs:
            for stream, count in by_stream.items():
                metrics.rejections.labels(stream).inc(count)
            raise Busy("The queue is full. Nothing was stored; try again shortly.")
        self._count(by_stream, +1)
        try:
            yield
        finally:
            self._count(by_stream, -1)

    @asynccontextmanager
    async def sole_claim(self, arrivals: Sequence[Arrival]) -> AsyncIterator[None]:
        """Wait for any request with one of these ids. A repeat then costs neither an audit draw nor a model's time."""
        ids, released = {arrival.id for arrival in arrivals}, asyncio.Event()
        while taken := self._claims.keys() & ids:
            await self._claims[taken.pop()].wait()
        self._claims.update(dict.fromkeys(ids, released))
        try:
            yield
        finally:
            for pair_id in ids:
                del self._claims[pair_id]
            released.set()

    async def score(
        self, snapshot: Snapshot, arrivals: Sequence[Arrival], gone: ClientGone, *, background: bool = False
    ) -> list[ExpertResults]:
        """The panel's outcomes, in full for background work. Work for a client that has left is dropped."""
        work: Awaitable[Sequence[ExpertResults]]
        if snapshot.settings.skip_experts and snapshot.settings.runs_models and not background:
            work = score_as_needed(snapshot, arrivals)
        else:
            work = snapshot.panel.score([new.pair.for_experts() for new in arrivals], background=background)
        outcomes = await (_unless(gone, work) if snapshot.settings.runs_models else work)
        for arrival, row in zip(arrivals, outcomes, strict=True):
            self._runtime.metrics.count_failures(arrival.pair.stream_name, row)
        return list(outcomes)

    def _count(self, by_stream: Counter[str], sign: int) -> None:
        self._in_progress += sign * by_stream.total()
        for stream, count in by_stream.items():
            self._runtime.metrics.queue_depth.labels(stream).inc(sign * count)

    def _arrival(self, pair: Pair, now: float) -> Arrival:
        pair_id = pair.id or uuid.uuid4().hex
        group = pair.group or (self._hash(pair.context_content()) if pair.context else pair_id)
        return Arrival(pair_id, pair, group, self._hash(pair.content()), now, self._runtime.auditor.random.random())

    def _hash(self, content: bytes) -> str:
        """Keyed, so that a hash seen outside the store confirms no guess at the text."""
        keyed = self._keyed.copy()
        keyed.update(content)
        return keyed.hexdigest()[:32]


def find_known(transaction: Transaction, arrivals: Sequence[Arrival]) -> dict[str, KnownPair]:
    """The arrivals that are stored already. Refuses those in conflict."""
    known = pair_store.find(transaction, [arrival.id for arrival in arrivals])
    refuse_conflicts(known, arrivals)
    return known


def refuse_conflicts(known: Mapping[str, KnownPair], arrivals: Sequence[Arrival]) -> None:
    """Refuses an id that stands for other content, stored or beside it."""
    hashes = {arrival.id: known[arrival.id].content_hash for arrival in arrivals if arrival.id in known}
    faults = [
        Fault(field="id", row=row, message="is taken by a pair with other text, scores, stream, group or models.")
        for row, arrival in enumerate(arrivals)
        if hashes.setdefault(arrival.id, arrival.content_hash) != arrival.content_hash
    ]
    if faults:
        raise Conflict(*faults)


def first_of_each(arrivals: Sequence[Arrival]) -> list[Arrival]:
    first: dict[str, Arrival] = {}
    for arrival in arrivals:
        first.setdefault(arrival.id, arrival)
    return list(first.values())


def by_fingerprint(outcomes: ExpertResults, fingerprints: Mapping[str, str]) -> ScoresByFingerprint:
    return {fingerprints[name]: outcome for name, outcome in outcomes.items()}


async def _unless(gone: ClientGone, work: Awaitable[Sequence[ExpertResults]]) -> Sequence[ExpertResults]:
    scoring, leaving = asyncio.ensure_future(work), asyncio.ensure_future(gone())
    try:
        await asyncio.wait([scoring, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not scoring.done():
            raise Unavailable("The client has left.")
        return scoring.result()
    finally:
        scoring.cancel()
        leaving.cancel()
