"""Letting pairs in: checking their fields and ids, finding room for them, and scoring them."""

import asyncio
import hmac
import logging
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager

from mc3d.config.settings import Settings
from mc3d.daemon.assembly import unmet_needs
from mc3d.daemon.records.canonical import canonical_pieces
from mc3d.daemon.records.errors import Busy, Conflict, Fault, Invalid, Unavailable
from mc3d.daemon.records.pairs import Arrival, Pair
from mc3d.daemon.service.pacing import paced, pause
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.skipped_experts import score_as_needed
from mc3d.daemon.service.snapshot import Snapshot, unknown_stream
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.pairs import KnownPair
from mc3d.daemon.store.pseudonyms import is_pseudonym
from mc3d.daemon.verdicts import ExpertResults

log = logging.getLogger(__name__)

ADVICE_ON_LOOK_ALIKES = {
    **dict.fromkeys(("instructions", "system_prompt", "system_message"), "Send a system prompt as `system`."),
    **dict.fromkeys(("messages", "history", "chat_history", "prompt", "question"), "Send all turns in `context`."),
    **dict.fromkeys(("references", "retrieved_contexts", "documents"), "Send documents as `reference`."),
    **dict.fromkeys(("images", "attachments"), "mc3d judges only text."),
}
"""The names of metadata that is likely to be part of the conversation, each with advice for its sender."""

ClientGone = Callable[[], Awaitable[None]]
"""A coroutine function that returns when the client has disconnected."""


class Admission:
    """The steps that live pairs and imported pairs have in common."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._hasher = hmac.new(runtime.store.hash_key, digestmod="sha256")
        self._pairs_in_progress = 0
        self._look_alikes_not_yet_seen = set(ADVICE_ON_LOOK_ALIKES)
        self._locked_ids: dict[str, asyncio.Event] = {}

    async def arrivals(self, settings: Settings, pairs: Sequence[Pair], now: float) -> list[Arrival]:
        """Give each pair its id, conversation, hash and audit draw. Refuse all of them if one cannot be judged."""
        faults, voters = [], settings.voters
        async for row, pair in paced(enumerate(pairs)):
            if pair.stream_name not in settings.by_stream:
                faults.append(unknown_stream(settings, row))
            if pair.id and is_pseudonym(pair.id):
                faults.append(Fault(field="id", row=row, message="is an erased pair's pseudonym. Use another."))
            faults += unmet_needs(voters, pair, row)
            if pair.model_extra and pair.response_a is not None:
                self._warn_of_look_alikes(pair.model_extra)
        if faults:
            raise Invalid(*faults)
        return [await self._arrival(pair, now) async for pair in paced(pairs)]

    @contextmanager
    def places_in_queue(self, settings: Settings, pairs: Sequence[Pair]) -> Iterator[None]:
        """Hold a place in the request queue for each pair, or refuse them if it is full.

        An empty queue takes any batch. Otherwise one larger than the queue could never get in.
        """
        counts = Counter(pair.stream_name for pair in pairs)
        if self._pairs_in_progress and self._pairs_in_progress + len(pairs) > settings.queue_pairs:
            for stream, count in counts.items():
                self._runtime.metrics.rejections.labels(stream).inc(count)
            raise Busy("The queue is full. Nothing was stored; try again shortly.")
        self._change_queue_depth(counts, +1)
        try:
            yield
        finally:
            self._change_queue_depth(counts, -1)

    @asynccontextmanager
    async def lock_ids(self, arrivals: Sequence[Arrival]) -> AsyncIterator[None]:
        """Wait until no other request has one of these ids, and hold them.

        A repeat of a pair in progress then costs neither an audit draw nor a model's time.
        """
        ids, released = {arrival.id for arrival in arrivals}, asyncio.Event()
        while taken := self._locked_ids.keys() & ids:
            await self._locked_ids[taken.pop()].wait()
        self._locked_ids.update(dict.fromkeys(ids, released))
        try:
            yield
        finally:
            for pair_id in ids:
                del self._locked_ids[pair_id]
            released.set()

    async def score(
        self, snapshot: Snapshot, arrivals: Sequence[Arrival], gone: ClientGone, *, background: bool = False
    ) -> list[ExpertResults]:
        """Return the experts' results for each pair, or drop the work if the client leaves.

        `background` work waits behind live pairs, and skips no expert.
        """
        settings = snapshot.settings
        scoring: Awaitable[Sequence[ExpertResults]]
        if not settings.runs_models:
            scoring = snapshot.panel.score([arrival.pair.for_supplied_experts() async for arrival in paced(arrivals)])
        elif settings.skip_experts and not background:
            scoring = score_as_needed(snapshot, arrivals)
        else:
            pairs = [
                arrival.pair.for_experts(keep_thoughts=settings.keep_thoughts) async for arrival in paced(arrivals)
            ]
            scoring = snapshot.panel.score(pairs, background=background)
        results = await (_unless_client_leaves(scoring, gone) if settings.runs_models else scoring)
        for arrival, row in zip(arrivals, results, strict=True):
            self._runtime.metrics.count_results(arrival.pair.stream_name, row)
        return list(results)

    def _warn_of_look_alikes(self, metadata: Mapping[str, object]) -> None:
        """Warn once of each field that looks like part of the conversation, but is only metadata."""
        for name in filter(metadata.get, self._look_alikes_not_yet_seen & metadata.keys()):
            self._look_alikes_not_yet_seen.discard(name)
            advice = ADVICE_ON_LOOK_ALIKES[name]
            log.warning("A pair has the field `%s`, which judges and reviewers do not see. %s", name, advice)

    def _change_queue_depth(self, counts: Counter[str], sign: int) -> None:
        self._pairs_in_progress += sign * counts.total()
        for stream, count in counts.items():
            self._runtime.metrics.queue_depth.labels(stream).inc(sign * count)

    async def _arrival(self, pair: Pair, now: float) -> Arrival:
        pair_id = pair.id or uuid.uuid4().hex
        group = pair.group or (await self._hash(pair.plain_context()) if pair.context else pair_id)
        content_hash = await self._hash(pair.plain_content())
        details_hash = await self._hash(details) if (details := pair.plain_details()) else ""
        return Arrival(pair_id, pair, group, content_hash, details_hash, now, self._runtime.auditor.random.random())

    async def _hash(self, content: object) -> str:
        """Hash with the store's key, so that a hash seen outside the store confirms no guess at the text."""
        hasher = self._hasher.copy()
        for index, piece in enumerate(canonical_pieces(content)):
            if index:
                await pause()
            hasher.update(piece)
        return hasher.hexdigest()[:32]


def find_known(transaction: Transaction, arrivals: Sequence[Arrival]) -> dict[str, KnownPair]:
    """Return the arrivals that are stored already, by id. Refuse an id that is stored with other content."""
    known = pair_store.find(transaction, [arrival.id for arrival in arrivals])
    refuse_conflicts(known, arrivals)
    return known


def refuse_conflicts(known: Mapping[str, KnownPair], arrivals: Sequence[Arrival]) -> None:
    """Refuse an id that has other content in the store, or earlier in the same request."""
    first: dict[str, KnownPair | Arrival] = {
        arrival.id: known[arrival.id] for arrival in arrivals if arrival.id in known
    }
    message = "is taken by a pair with other text, scores, stream, group or models. Give this one a new id."
    faults = [
        Fault(field="id", row=row, message=message)
        for row, arrival in enumerate(arrivals)
        if not _is_repeat(arrival, first.setdefault(arrival.id, arrival))
    ]
    if faults:
        raise Conflict(*faults)


def _is_repeat(arrival: Arrival, earlier: KnownPair | Arrival) -> bool:
    """Return whether an arrival is the earlier pair again. Details count only where the store has recorded them."""
    return earlier.content_hash == arrival.content_hash and earlier.details_hash in (None, arrival.details_hash)


def first_of_each(arrivals: Sequence[Arrival]) -> list[Arrival]:
    """Return the first arrival with each id."""
    first: dict[str, Arrival] = {}
    for arrival in arrivals:
        first.setdefault(arrival.id, arrival)
    return list(first.values())


async def _unless_client_leaves(work: Awaitable[Sequence[ExpertResults]], gone: ClientGone) -> Sequence[ExpertResults]:
    scoring, leaving = asyncio.ensure_future(work), asyncio.ensure_future(gone())
    try:
        await asyncio.wait([scoring, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not scoring.done():
            raise Unavailable("The client has left.")
        return scoring.result()
    finally:
        scoring.cancel()
        leaving.cancel()
