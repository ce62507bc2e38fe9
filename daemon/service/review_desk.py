"""Dealing pairs to reviewers, blind, and taking their answers."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from mc3d.config.review import ReviewSettings
from mc3d.crc import Label
from mc3d.daemon.records.errors import Conflict, Fault, Invalid, NotFound
from mc3d.daemon.records.labels import NewLabel, votes_in
from mc3d.daemon.records.pairs import OPPOSITE
from mc3d.daemon.records.review import Answer, AnswerReceipt, Card, Choice, Claim, Hand, Vote
from mc3d.daemon.service.labels import Labels
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import labels, review_queue, review_tickets, texts
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.review_queue import Lane
from mc3d.daemon.store.review_tickets import Ticket

AUDIT_SHARE = 0.75
"""While both kinds wait. With audits strictly first, a reviewer could tell them by their place."""
SKIP_SECONDS = 3600
MOST_COUNTED = 1000
AS_LABEL: dict[Choice, Label] = {"left": "A", "right": "B", "tie": "tie"}
AS_CHOICE = {label: choice for choice, label in AS_LABEL.items()}


class ReviewDesk:
    def __init__(self, runtime: Runtime, labelling: Labels) -> None:
        self._runtime, self._labelling = runtime, labelling
        self.random: random.Random = random.SystemRandom()

    def claim(self, claim: Claim, token: str | None) -> Hand:
        if not (reviewer := claim.reviewer or token):
            raise Invalid(Fault(field="reviewer", message="is required, since the daemon has no tokens."))
        snapshot, store = self._runtime.snapshot, self._runtime.store
        streams = [snapshot.stream_named(claim.stream)] if claim.stream else list(snapshot.settings.by_stream)
        state: review_queue.State = "disputed" if claim.disputes else "open"
        lanes = [Lane(state, stream, True, audit) for stream in streams for audit in (True, False)]
        # Those who disagreed may settle it together, as in the paper.
        unseen = [] if claim.disputes else [review_tickets.new_to(reviewer)]
        skipped = review_tickets.skipped_by(reviewer, (now := self._runtime.clock()) - SKIP_SECONDS)
        wanted = [*unseen, review_queue.unleased(now), *([] if claim.skipped_too else [~skipped])]

        def deal(transaction: Transaction) -> tuple[list[str], list[Card]]:
            renewed = [
                own.id
                for own in review_tickets.find(transaction, claim.renew).values()
                if review_queue.renew(transaction, own.pair, own.id, state, now + self._terms(own.stream).lease)
            ]
            cards: list[Card] = []
            while len(cards) < claim.count:
                found = (
                    seq for lane in self._in_turn(lanes) for seq in review_queue.next_in(transaction, lane, 1, *wanted)
                )
                if (seq := next(found, None)) is None:
                    break
                swapped = self.random.random() < 0.5
                if card := self._show(transaction, seq, reviewer, swapped=swapped, ruling=claim.disputes)[0]:
                    cards.append(card)
            return renewed, cards

        def count(transaction: Transaction) -> list[int]:
            def among(*conditions: Any, started: bool) -> int:
                return sum(
                    review_queue.count_in(transaction, own, MOST_COUNTED, *conditions, started=started) for own in lanes
                )

            untouched = among(started=False)
            return [untouched + among(*unseen, ~skipped, started=True), among(*unseen, skipped, started=True)]

        renewed, cards = store.write(deal).result()
        waiting, put_off = (min(own, MOST_COUNTED) for own in store.read(count))
        lease = min(self._terms(stream).lease for stream in streams)
        return Hand(cards=cards, renewed=renewed, lease_seconds=lease, waiting=waiting, skipped=put_off)

    def answer(self, answer: Answer, token: str | None) -> AnswerReceipt:
        """It counts also after the lease has run out: a second opinion does no harm, and a lost one does."""

        def store(transaction: Transaction) -> Counter[str] | None:
            ticket = _known(transaction, answer.ticket)
            if ticket.state in ("answered", "undone"):
                return None
            label = NewLabel(
                id=ticket.id,
                label=AS_LABEL[answer.choice],
                reviewer=ticket.reviewer,
                both_bad=answer.both_bad,
                dimensions={name: AS_LABEL[choice] for name, choice in answer.dimensions.items()},
                note=answer.note,
            )
            _, by_stream = self._labelling.store([label], token, transaction, ruling=ticket.ruling)
            label_id = labels.newest_by(transaction, [ticket.pair])[ticket.pair, ticket.reviewer] if by_stream else None
            self._close(transaction, ticket, "answered", label_id)
            return by_stream

        by_stream = self._runtime.store.write(store).result()
        self._labelling.announce(by_stream or Counter())
        return AnswerReceipt(stored=by_stream is not None)

    def skip(self, ticket_id: str) -> None:
        def store(transaction: Transaction) -> None:
            if (ticket := _known(transaction, ticket_id)).state == "out":
                self._close(transaction, ticket, "skipped")

        self._runtime.store.write(store).result()

    def release(self, ticket_ids: Sequence[str]) -> None:
        def store(transaction: Transaction) -> None:
            for ticket in review_tickets.find(transaction, ticket_ids).values():
                review_queue.release(transaction, ticket.pair, ticket.id)

        self._runtime.store.write(store).result()

    def undo(self, ticket_id: str, token: str | None) -> Card:
        """The pair comes back under a new ticket, so that a late copy of the old answer changes nothing."""
        card, stream = self._runtime.store.write(partial(self._undo, ticket_id, token)).result()
        self._runtime.changed.add(stream)
        return card

    def _undo(self, ticket_id: str, token: str | None, transaction: Transaction) -> tuple[Card, str]:
        ticket = _known(transaction, ticket_id)
        if ticket.label_id:
            labels.undo(transaction, ticket.label_id, self._runtime.clock(), token)
        self._close(transaction, ticket, "undone")
        card, leased = self._show(
            transaction, ticket.pair, ticket.reviewer, swapped=ticket.swapped, ruling=ticket.ruling
        )
        if card is None:
            raise Conflict("That pair's text is gone, so it cannot be shown again.")
        if ticket.state == "skipped" and not leased:
            raise Conflict("Another reviewer has taken that pair.")
        return card, ticket.stream

    def _close(
        self, transaction: Transaction, ticket: Ticket, state: review_tickets.State, label: int | None = None
    ) -> None:
        review_tickets.mark(transaction, ticket.id, state, self._runtime.clock(), label)
        review_queue.release(transaction, ticket.pair, ticket.id)

    def _in_turn(self, lanes: Sequence[Lane]) -> list[Lane]:
        """Streams take turns by lot, so that a busy one does not starve another's monitor."""
        audits_first = self.random.random() < AUDIT_SHARE
        return sorted(lanes, key=lambda lane: (lane.audit != audits_first, self.random.random()))

    def _show(
        self, transaction: Transaction, seq: int, reviewer: str | None, *, swapped: bool, ruling: bool
    ) -> tuple[Card | None, bool]:
        """Also returns whether the card holds the lease."""
        runtime, now = self._runtime, self._runtime.clock()
        pair = next((own for _, _, own in texts.contents(transaction, runtime.store.cipher, [seq])), None)
        if pair is None or pair.response_a is None or pair.response_b is None:
            review_queue.hide(transaction, [seq])
            return None, False
        [ticket] = review_tickets.issue(transaction, {seq: swapped}, reviewer, now, ruling=ruling).values()
        terms = self._terms(_known(transaction, ticket).stream)
        card = Card(
            ticket=ticket,
            criterion=runtime.snapshot.settings.criterion,
            dimensions=[] if ruling else terms.dimensions,
            context=pair.context,
            left=pair.response_b if swapped else pair.response_a,
            right=pair.response_a if swapped else pair.response_b,
            votes=self._votes(transaction, seq, swapped=swapped) if ruling else [],
        )
        return card, review_queue.lease(transaction, seq, ticket, now + terms.lease, now)

    def _votes(self, transaction: Transaction, seq: int, *, swapped: bool) -> list[Vote]:
        def shown(label: Label) -> Choice:
            return AS_CHOICE[OPPOSITE[label] if swapped else label]

        notes = texts.notes(transaction, self._runtime.store.cipher, [seq])[seq]
        seen_swapped = review_tickets.sides_seen(transaction, seq)
        return [
            Vote(
                reviewer=vote.reviewer,
                choice=shown(vote.label),
                both_bad=vote.both_bad,
                dimensions={name: shown(label) for name, label in vote.dimensions.items()},
                note=notes.get(vote.id),
                mirrored=seen_swapped.get(vote.id, swapped) != swapped,
            )
            for vote in votes_in([own for own in labels.histories(transaction, [seq])[seq] if not own.picked])
        ]

    def _terms(self, stream: str) -> ReviewSettings:
        settings = self._runtime.snapshot.settings
        return settings.by_stream.get(stream, settings).review


def _known(transaction: Transaction, ticket_id: str) -> Ticket:
    ticket = review_tickets.find(transaction, [ticket_id]).get(ticket_id)
    if ticket is None or ticket.reviewer is None:
        raise NotFound("The desk has dealt no such ticket.")
    return ticket
