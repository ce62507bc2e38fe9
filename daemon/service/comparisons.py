"""Having people label a comparison's pairs in its order. The client fixes that order, and works out the result."""

import asyncio
from collections.abc import Sequence
from functools import partial

from mc3d.config.settings import Settings
from mc3d.daemon.records.comparisons import PairInTurn, PairStanding, Standing
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.records.pairs import Arrival
from mc3d.daemon.service.admission import Admission, find_known
from mc3d.daemon.service.decision_writer import is_sent_to_review
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import comparisons, labels, outcomes, pairs, review_queue, texts
from mc3d.daemon.store.bulk import in_chunks
from mc3d.daemon.store.comparisons import DecidedPair
from mc3d.daemon.store.database import Transaction


class Comparisons:
    """The comparisons' part of the review queue."""

    def __init__(self, runtime: Runtime, admission: Admission) -> None:
        self._runtime = runtime
        self._admission = admission

    async def queue(self, in_turn: Sequence[PairInTurn]) -> None:
        """Send decided pairs to review, each in its turn. Repeating it changes nothing."""
        runtime, settings = self._runtime, self._runtime.snapshot.settings
        arrivals = await self._admission.arrivals(settings, [each.pair for each in in_turn], runtime.clock())
        turns = [each.turn for each in in_turn]
        await asyncio.wrap_future(runtime.store.write(partial(self._queue, settings, arrivals, turns)))

    def release(self, ids: Sequence[str]) -> None:
        """Take pairs out of their comparison. Audits and deferred pairs go on waiting for their own sake."""
        self._runtime.store.write(partial(self._release, ids)).result()

    def standings(self, ids: Sequence[str]) -> list[PairStanding]:
        """Return how far the review of each pair has got."""
        return self._runtime.store.read(partial(_standings, ids))

    def _queue(
        self, settings: Settings, arrivals: Sequence[Arrival], turns: Sequence[int], transaction: Transaction
    ) -> None:
        now, known = self._runtime.clock(), find_known(transaction, arrivals)
        decided = comparisons.decided(transaction, [pair.seq for pair in known.values()])
        for row, arrival in enumerate(arrivals):
            if arrival.id not in known or known[arrival.id].seq not in decided:
                raise Invalid(Fault(field="pair", row=row, message="has no decision. Send it to /v1/pairs first."))
        seqs = [known[arrival.id].seq for arrival in arrivals]
        new = [
            review_queue.NewTask(
                seq, "open", pair.stream, False, False, False, now, settings.by_stream[pair.stream].review.reviewers
            )
            for seq, pair in decided.items()
            if pair.state is None
        ]
        expired = [seq for seq, pair in decided.items() if pair.state == "expired"]
        review_queue.add(transaction, new)
        comparisons.reopen(transaction, expired, now)
        comparisons.set_turns(transaction, dict(zip(seqs, turns, strict=True)))
        labels.resolve_and_settle(transaction, [*expired, *(task.pair for task in new)], now)
        if settings.text.keeps(needed=True):
            contents = {seq: arrival.pair for seq, arrival in zip(seqs, arrivals, strict=True)}
            texts.add(transaction, self._runtime.store.cipher, contents, now)
            with_replies = [seq for seq, pair in contents.items() if None not in (pair.response_a, pair.response_b)]
            comparisons.show_with_text(transaction, with_replies)

    def _release(self, ids: Sequence[str], transaction: Transaction) -> None:
        now, settings = self._runtime.clock(), self._runtime.snapshot.settings
        seqs = [pair.seq for pair in pairs.find(transaction, ids).values()]
        compared = {seq: pair for seq, pair in comparisons.decided(transaction, seqs).items() if pair.turn is not None}
        comparisons.set_turns(transaction, dict.fromkeys(compared))
        unwanted = [
            seq
            for seq, pair in compared.items()
            if pair.state == "open"
            and not pair.audit
            and not is_sent_to_review(pair.verdict, pair.draw, settings.by_stream.get(pair.stream, settings).review)
        ]
        for chunk in in_chunks(unwanted):
            review_queue.move(transaction, dict.fromkeys(chunk, "expired"), now)
        labels.resolve_and_settle(transaction, unwanted, now)


def _standings(ids: Sequence[str], transaction: Transaction) -> list[PairStanding]:
    seqs = {pair_id: pair.seq for pair_id, pair in pairs.find(transaction, ids).items()}
    decided = comparisons.decided(transaction, list(seqs.values()))
    labelled = {
        seq: outcome.verdict
        for chunk in in_chunks(list(decided))
        for seq, outcome in outcomes.newest(transaction, chunk).items()
        if outcome.source == "person"
    }
    return [
        PairStanding(id=pair_id, standing="labelled", label=labelled[seq])
        if (seq := seqs.get(pair_id, 0)) in labelled
        else PairStanding(id=pair_id, standing=_standing_without_label(decided.get(seq)), label=None)
        for pair_id in ids
    ]


def _standing_without_label(pair: DecidedPair | None) -> Standing:
    if pair is None or pair.state not in review_queue.WAITING:
        return "not_queued"
    if pair.state == "disputed":
        return "disputed"
    if pair.has_label:
        return "partly_labelled"
    return "waiting" if pair.readable else "without_text"
