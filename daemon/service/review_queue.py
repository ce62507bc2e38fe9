"""The review queue as a whole: its backlog, its expiry, its export, and how far its reviewers agree."""

import random
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, product, zip_longest
from typing import get_args

from mc3d.config.review import Dimension
from mc3d.daemon.records import review
from mc3d.daemon.records.labels import votes_in
from mc3d.daemon.records.review import ExportOrder, PendingPair, PendingPairs, ReviewStatus, StreamReview
from mc3d.daemon.service.review_desk import AUDIT_SHARE
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import labels, pairs, review_queue, review_tickets, texts
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.review_queue import EITHER, WAITING, Lane
from mc3d.monitor import agreement

EXPIRED_AT_ONCE = 500
AGREEMENT_PAIRS = 5000


class ReviewQueue:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.stopping = False

    def status(self) -> ReviewStatus:
        def read(transaction: Transaction) -> ReviewStatus:
            backlogs, streams = review_queue.backlogs(transaction), self._runtime.snapshot.settings.by_stream
            return ReviewStatus(streams={name: _review_of(transaction, name, backlogs[name]) for name in streams})

        return self._runtime.store.read(read)

    def expire_overdue(self) -> None:
        """End what has waited too long, in steps between which requests can write, and count the rest."""
        store = self._runtime.store
        while not self.stopping and store.read(self._overdue):
            store.write(self._expire).result()
        backlogs = store.read(review_queue.backlogs)
        streams = self._runtime.snapshot.settings.by_stream
        self._runtime.metrics.gauges.backlogs = {name: backlogs[name] for name in streams}

    def export(self, order: ExportOrder) -> PendingPairs:
        """The pairs that the desk would deal next, in random order. They are not leased."""
        snapshot, store = self._runtime.snapshot, self._runtime.store
        streams = [snapshot.stream_named(order.stream)] if order.stream else list(snapshot.settings.by_stream)
        found, lot = store.read(partial(self._pending, order, streams)), random.SystemRandom()
        if order.shuffle:
            swapped = {seq: lot.random() < 0.5 for seq, own in found.items() if own.response_a is not None}
            ids = store.write(
                partial(review_tickets.issue, swapped=swapped, reviewer=None, now=self._runtime.clock())
            ).result()
            found = {seq: _under_a_ticket(found[seq], ids[seq], swapped=own) for seq, own in swapped.items()}
        asked = {name for stream in streams for name in snapshot.settings.by_stream[stream].review.dimensions}
        return PendingPairs(
            criterion=snapshot.settings.criterion,
            dimensions=[name for name in get_args(Dimension) if name in asked],
            pairs=lot.sample(list(found.values()), len(found)),
        )

    def _pending(self, order: ExportOrder, streams: Sequence[str], transaction: Transaction) -> dict[int, PendingPair]:
        wanted = [
            review_queue.unleased(self._runtime.clock()),
            *([review_tickets.new_to(order.reviewer)] if order.reviewer else []),
        ]
        kinds = list(product(streams, [True] if order.shuffle else EITHER))
        audits, deferred = (
            _by_turns(
                review_queue.next_in(transaction, Lane("open", *own, audit), order.limit, *wanted) for own in kinds
            )
            for audit in EITHER
        )
        first = audits[: max(round(AUDIT_SHARE * order.limit), order.limit - len(deferred))]
        seqs = [*first, *deferred][: order.limit]
        found = {seq: PendingPair(id=own) for seq, own in pairs.ids_of(transaction, seqs).items()}
        for seq, _, pair in texts.contents(transaction, self._runtime.store.cipher, seqs):
            found[seq] = PendingPair(
                id=found[seq].id, **pair.model_dump(include={"context", "response_a", "response_b"})
            )
        return found

    def _overdue(self, transaction: Transaction) -> list[int]:
        settings, now = self._runtime.snapshot.settings, self._runtime.clock()
        for state in WAITING:
            for stream, readable, audit in product(review_queue.streams_with(transaction, state), EITHER, EITHER):
                own = settings.by_stream.get(stream, settings)
                patience = (own.audit if audit and state == "open" else own.review).expire_after
                lane = Lane(state, stream, readable, audit)
                if found := review_queue.older_than(transaction, lane, now - patience, EXPIRED_AT_ONCE):
                    return found
        return []

    def _expire(self, transaction: Transaction) -> None:
        seqs, now = self._overdue(transaction), self._runtime.clock()
        review_queue.move(transaction, dict.fromkeys(seqs, "expired"), now)
        labels.resolve_and_settle(transaction, seqs, now)


def _by_turns(lanes: Iterable[list[int]]) -> list[int]:
    return [seq for seq in chain.from_iterable(zip_longest(*lanes)) if seq is not None]


def _under_a_ticket(pair: PendingPair, ticket: str, *, swapped: bool) -> PendingPair:
    sides = {"response_a": pair.response_b, "response_b": pair.response_a} if swapped else {}
    return pair.model_copy(update={"id": ticket, **sides})


def _review_of(transaction: Transaction, stream: str, backlog: review.Backlog) -> StreamReview:
    votes = [
        {vote.reviewer or "": vote for vote in votes_in(history) if not vote.imported}
        for history in labels.reviewed_twice(transaction, stream, AGREEMENT_PAIRS)
    ]
    asked = {"overall": [{who: vote.label for who, vote in own.items()} for own in votes]}
    for name in get_args(Dimension):
        asked[name] = [
            {who: one.dimensions[name] for who, one in own.items() if name in one.dimensions} for own in votes
        ]
    answered = {name: [answers for answers in own if len(answers) > 1] for name, own in asked.items()}
    between = {name: (len(own), *agreement.between(own)) for name, own in answered.items() if own}
    return StreamReview(
        backlog=backlog,
        agreement={name: review.Agreement(pairs=n, share=share, alpha=k) for name, (n, share, k) in between.items()},
        reviewers={
            who: review.ReviewerAgreement(pairs=n, share=share)
            for who, (n, share) in agreement.of_each(answered["overall"]).items()
        },
    )
