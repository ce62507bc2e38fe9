"""The review queue as a whole: its backlog, its expiry, its export, and how far its reviewers agree."""

import random
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import chain, product, zip_longest

from mc3d.config.review import PAPERS_QUESTIONS
from mc3d.daemon.records import review
from mc3d.daemon.records.labels import votes_in
from mc3d.daemon.records.review import Backlog, ExportOrder, PendingPair, PendingPairs, ReviewStatus, StreamReview
from mc3d.daemon.records.text_room import TextRoom
from mc3d.daemon.service.review_dealer import AUDIT_SHARE, COMPARED_SHARE
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import clock_steps, labels, pairs, review_queue, review_tickets, texts
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.review_queue import EITHER, WAITING, Lane
from mc3d.monitor import agreement

EXPIRED_AT_ONCE = 500
AGREEMENT_PAIRS = 5000


class ReviewQueue:
    """The pairs that wait for a person. `review_dealer.py` deals them out one by one."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.backlogs: Mapping[str, Backlog] = {}
        """Each stream's backlog as `expire_overdue` last counted it, so that a scrape need not read the store."""
        self.stopping = False
        """Set it to end `expire_overdue` after its current step."""

    def status(self) -> ReviewStatus:
        """Return each stream's backlog, and how far its reviewers agree."""

        def read(transaction: Transaction) -> ReviewStatus:
            backlogs, streams = review_queue.backlogs(transaction), self._runtime.snapshot.settings.by_stream
            return ReviewStatus(
                streams={
                    name: _stream_review(transaction, name, backlogs[name], list(settings.review.questions))
                    for name, settings in streams.items()
                }
            )

        return self._runtime.store.read(read)

    def expire_overdue(self) -> None:
        """End the tasks that have waited too long, in steps between which requests can write, and count the rest."""
        store = self._runtime.store
        while not self.stopping and store.read(self._some_overdue):
            store.write(self._expire_some).result()
        backlogs = store.read(review_queue.backlogs)
        self.backlogs = {name: backlogs[name] for name in self._runtime.snapshot.settings.by_stream}

    def export(self, order: ExportOrder, room: TextRoom) -> PendingPairs:
        """Return the pairs that the desk would deal next, as many as fit, without leasing them.

        They are shuffled, except that a comparison's keep their order, so that a sheet counts as it is filled in.
        """
        snapshot, store, lot = self._runtime.snapshot, self._runtime.store, random.SystemRandom()
        streams = snapshot.one_or_all_streams(order.stream)
        pending, compared, cut_short = store.read(partial(self._next_pairs, order, streams, room))
        if order.shuffle:
            swaps = {seq: lot.random() < 0.5 for seq, pair in pending.items() if pair.response_a is not None}
            issue = partial(
                review_tickets.issue, swapped=swaps, holder=review_tickets.Holder(), now=self._runtime.clock()
            )
            tickets = store.write(issue).result()
            pending = {seq: _under_ticket(pending[seq], tickets[seq], swapped=swap) for seq, swap in swaps.items()}
        elif pending:
            store.write(partial(self._record_first_export, pending)).result()
        questions: dict[str, str] = {}
        for stream in streams:
            questions |= snapshot.settings.by_stream[stream].review.questions
        return PendingPairs(
            criterion=snapshot.settings.criterion,
            dimensions=list(questions),
            questions=questions,
            pairs=[pending[seq] for seq in _shuffled(pending.keys(), compared, lot)],
            cut_short=cut_short,
        )

    def _record_first_export(self, pending: Mapping[int, PendingPair], transaction: Transaction) -> None:
        """Issue tickets that nobody is given, since their times tell which labels are newer than any sheet."""
        known = review_tickets.first_exported(transaction, [pair.id for pair in pending.values()])
        unswapped = {seq: False for seq, pair in pending.items() if pair.id not in known}
        review_tickets.issue(transaction, unswapped, review_tickets.Holder(), self._runtime.clock())

    def _next_pairs(
        self, order: ExportOrder, streams: Sequence[str], room: TextRoom, transaction: Transaction
    ) -> tuple[dict[int, PendingPair], list[int], bool]:
        """Return the pairs to export, those of comparisons in order, and whether some did not fit in the room."""
        conditions = [review_queue.unleased(self._runtime.clock())]
        if order.reviewer:
            conditions.append(review_tickets.new_to(order.reviewer))
        readable = [True] if order.shuffle else EITHER  # Sides can be shuffled only where there is text.

        def oldest(*, audit: bool) -> list[int]:
            lanes = [Lane("open", stream, has_text, audit) for stream, has_text in product(streams, readable)]
            return _interleaved(review_queue.next_in(transaction, lane, order.limit, *conditions) for lane in lanes)

        others = _mixed(oldest(audit=True), oldest(audit=False), AUDIT_SHARE, order.limit)
        with_text = [review_queue.readable()] if order.shuffle else []
        compared = review_queue.next_compared(transaction, streams, order.limit, *with_text, *conditions)
        seqs = _mixed(compared, others, COMPARED_SHARE, order.limit)
        count, contents = texts.leading_contents(transaction, self._runtime.store.cipher, seqs, room)
        pending = {seq: PendingPair(id=pair_id) for seq, pair_id in pairs.ids_of(transaction, seqs[:count]).items()}
        while contents:
            seq, pair = contents.popitem()
            text = pair.shown(keep_thoughts=self._runtime.snapshot.settings.keep_thoughts)
            pending[seq] = PendingPair.model_construct(id=pending[seq].id, **dict(text))
        return pending, compared, count < len(seqs)

    def _some_overdue(self, transaction: Transaction) -> list[int]:
        """Return up to `EXPIRED_AT_ONCE` pairs that have waited too long. The list is empty only if none has."""
        settings, now = self._runtime.snapshot.settings, self._runtime.clock()
        for state in WAITING:
            for stream, readable, audit in product(review_queue.streams_with(transaction, state), EITHER, EITHER):
                # A stream that has left the settings expires by the top-level ones.
                stream_settings = settings.by_stream.get(stream, settings)
                section = stream_settings.audit if audit and state == "open" else stream_settings.review
                lane = Lane(state, stream, readable, audit)
                cutoff = clock_steps.expiry_time(transaction, now, section.expire_after)
                if overdue := review_queue.older_than(transaction, lane, cutoff, EXPIRED_AT_ONCE):
                    return overdue
        return []

    def _expire_some(self, transaction: Transaction) -> None:
        seqs, now = self._some_overdue(transaction), self._runtime.clock()
        review_queue.move(transaction, dict.fromkeys(seqs, "expired"), now)
        labels.resolve_and_settle(transaction, seqs, now)


def _interleaved(lanes: Iterable[list[int]]) -> list[int]:
    return [seq for seq in chain.from_iterable(zip_longest(*lanes)) if seq is not None]


def _mixed(first: list[int], second: list[int], share: float, limit: int) -> list[int]:
    """Merge the starts of two lists into up to `limit` items, of which `first` has its share if it is long enough.

    Any first part of the result has about the same share of each as the whole.
    """
    first = first[: max(round(share * limit), limit - len(second))]
    places = {
        seq: index / len(kind) for kind in (first, second[: limit - len(first)]) for index, seq in enumerate(kind)
    }
    return sorted(places, key=places.__getitem__)


def _shuffled(seqs: Set[int], ordered: Sequence[int], lot: random.Random) -> list[int]:
    """Return the pairs in random order, in which those that are in `ordered` follow one another as they do there."""
    in_order, is_ordered = (seq for seq in ordered if seq in seqs), set(ordered)
    return [next(in_order) if seq in is_ordered else seq for seq in lot.sample(list(seqs), len(seqs))]


def _under_ticket(pair: PendingPair, ticket: str, *, swapped: bool) -> PendingPair:
    sides = {"response_a": pair.response_b, "response_b": pair.response_a} if swapped else {}
    return pair.model_copy(update={"id": ticket, **sides})


def _stream_review(transaction: Transaction, stream: str, backlog: Backlog, dimensions: list[str]) -> StreamReview:
    votes_by_pair = []
    spellings: dict[str | None, str] = {}  # One for each reviewer, however they typed their name.
    for history in labels.reviewed_twice(transaction, stream, AGREEMENT_PAIRS):
        own_votes = [vote for vote in votes_in(history) if not vote.imported]
        votes_by_pair.append({spellings.setdefault(vote.reviewer_key, vote.reviewer or ""): vote for vote in own_votes})
    # For each question, a list with each pair's answers by reviewer.
    answers = {"overall": [{who: vote.label for who, vote in votes.items()} for votes in votes_by_pair]}
    for name in dict.fromkeys([*PAPERS_QUESTIONS, *dimensions]):
        answers[name] = [
            {who: vote.dimensions[name] for who, vote in votes.items() if name in vote.dimensions}
            for votes in votes_by_pair
        ]
    answered_twice = {name: [pair for pair in by_pair if len(pair) > 1] for name, by_pair in answers.items()}

    by_question = {}
    for name, by_pair in answered_twice.items():
        if by_pair:
            share, alpha = agreement.between(by_pair)
            by_question[name] = review.Agreement(pairs=len(by_pair), share=share, alpha=alpha)
    by_reviewer = {
        who: review.ReviewerAgreement(pairs=count, share=share)
        for who, (count, share) in agreement.of_each(answered_twice["overall"]).items()
    }
    return StreamReview(backlog=backlog, dimensions=dimensions, agreement=by_question, reviewers=by_reviewer)
