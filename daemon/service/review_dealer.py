"""Dealing pairs to reviewers, blind. `review_desk.py` takes their answers.

A reviewer is dealt a card: a pair's text, with its sides in random order, under a ticket that hides the pair's id. The
ticket holds a lease on the pair for a while, so that no other reviewer is dealt it. A dispute is not leased, and
everyone gets the same one on the same sides, so that people can settle it together.
"""

import hmac
import random
from collections.abc import Iterator, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from mc3d.config.review import ReviewSettings
from mc3d.crc import Label
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.records.labels import folded, votes_in
from mc3d.daemon.records.pairs import OPPOSITE, Pair, ShownText
from mc3d.daemon.records.review import Caller, Card, Choice, Claim, Hand, Vote
from mc3d.daemon.records.text_room import TextRoom
from mc3d.daemon.service.card_formatting import formatted
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import labels, review_queue, review_tickets, texts
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.review_queue import EITHER, Lane
from mc3d.daemon.store.review_tickets import Holder, Ticket

AUDIT_SHARE = 0.75
"""The share of cards that are audits, while deferred pairs wait too. If audits came first, a reviewer could tell."""
COMPARED_SHARE = 0.5
"""The share of cards that are for comparisons, while other pairs wait too. The promise needs its audits meanwhile."""
SKIP_SECONDS = 3600
MOST_COUNTED = 1000
AS_CHOICE: dict[Label, Choice] = {"A": "left", "B": "right", "tie": "tie"}


class _Order(NamedTuple):
    """A claim, with who made it and the parts of the queue that it covers."""

    claim: Claim
    holder: Holder
    streams: Sequence[str]
    now: float

    def lanes(self, *, disputes: bool) -> list[Lane]:
        state: review_queue.State = "disputed" if disputes else "open"
        return [Lane(state, stream, True, audit) for stream in self.streams for audit in EITHER]

    @property
    def eligible(self) -> list[Any]:
        """The conditions on a task. Reviewers who disagreed may settle their dispute together, as in the paper."""
        return [] if self.claim.disputes else [review_tickets.new_to(self.holder.reviewer or "")]

    @property
    def skipped(self) -> Any:
        return review_tickets.skipped_by(self.holder.reviewer or "", self.now - SKIP_SECONDS)


class _Dealt(NamedTuple):
    """A card, with what it takes to format its text."""

    card: Card
    pair: Pair
    ticket: Ticket


class ReviewDealer:
    """The choice of each reviewer's next pairs, and the cards that show them."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.random: random.Random = random.SystemRandom()

    def claim(self, claim: Claim, caller: Caller, room: TextRoom) -> Hand:
        """Renew a reviewer's leases, deal them the new cards that fit, and count the pairs that still wait for them."""
        snapshot, store = self._runtime.snapshot, self._runtime.store
        holder = Holder(_reviewer_of(claim, caller), caller.token, caller.session, claim.tab)
        order = _Order(claim, holder, snapshot.one_or_all_streams(claim.stream), self._runtime.clock())
        renewed, dealt = store.write(partial(self._renew_and_deal, order, room)).result()
        if claim.formatted:
            keep_thoughts = snapshot.settings.keep_thoughts
            for card, pair, ticket in dealt:
                card.formatted = formatted(card, pair, swapped=ticket.swapped, keep_thoughts=keep_thoughts)
        in_hand = {ticket.pair for ticket in (*renewed, *(each.ticket for each in dealt))}
        return Hand(
            cards=[each.card for each in dealt],
            renewed=[ticket.id for ticket in renewed],
            lease_seconds=min(self._settings(stream).lease for stream in order.streams),
            **store.read(partial(_counts, order, in_hand)),
        )

    def card_for(self, transaction: Transaction, ticket: Ticket, pair: Pair | None) -> Card | None:
        """Return a ticket's card, and lease its pair if that is free. Return None if the text is gone."""
        runtime, now, settings = self._runtime, self._runtime.clock(), self._settings(ticket.stream)
        shown = pair.shown(keep_thoughts=runtime.snapshot.settings.keep_thoughts) if pair else ShownText()
        if shown.response_a is None or shown.response_b is None:
            review_queue.hide(transaction, [ticket.pair])
            return None
        if not ticket.ruling and ticket.state == "out":
            review_queue.lease(transaction, ticket.pair, ticket.id, now + settings.lease, now)
        questions = {} if ticket.ruling else settings.questions
        showing = f"card {ticket.pair} {ticket.swapped} {ticket.ruling} {folded(ticket.reviewer)}"
        return Card(
            ticket=ticket.id,
            key=hmac.digest(runtime.store.hash_key, showing.encode(), "sha256")[:12].hex(),
            criterion=runtime.snapshot.settings.criterion,
            dimensions=list(questions),
            questions=questions,
            context=shown.context,
            reference=shown.reference,
            left=shown.response_b if ticket.swapped else shown.response_a,
            right=shown.response_a if ticket.swapped else shown.response_b,
            votes=self._votes(transaction, ticket) if ticket.ruling else [],
        )

    def _renew_and_deal(
        self, order: _Order, room: TextRoom, transaction: Transaction
    ) -> tuple[list[Ticket], list[_Dealt]]:
        claim, cipher = order.claim, self._runtime.store.cipher
        held = review_tickets.find(transaction, claim.renew).values()
        renewed = [ticket for ticket in held if self._renew(transaction, order, ticket)]
        # A reload, or a reply that was lost, leaves a tab's tickets behind.
        left_behind = review_tickets.take_from_tab(transaction, order.holder, claim.renew)
        for ticket in left_behind:
            review_queue.release(transaction, ticket.pair, ticket.id)
        dealt: list[_Dealt] = []
        in_turn = self._pairs_in_turn(transaction, order, {ticket.pair for ticket in held}, left_behind)
        while len(dealt) < claim.count and (seq := next(in_turn, None)) is not None:
            fits, contents = texts.leading_contents(transaction, cipher, [seq], room)
            if not fits:
                break
            pair = contents.get(seq)
            if pair is None or pair.response_a is None or pair.response_b is None:
                review_queue.hide(transaction, [seq])  # With a ticket, the monitor would take it to have been seen.
                continue
            ticket = self._issue(transaction, order, seq)
            if card := self.card_for(transaction, ticket, pair):
                dealt.append(_Dealt(card, pair, ticket))
        return renewed, dealt

    def _renew(self, transaction: Transaction, order: _Order, ticket: Ticket) -> bool:
        """Extend a ticket's lease, and return whether its pair still waits for it."""
        if ticket.ruling:
            return review_queue.is_in(transaction, ticket.pair, order.lanes(disputes=True))
        return review_queue.renew(transaction, ticket.pair, ticket.id, order.now + self._settings(ticket.stream).lease)

    def _pairs_in_turn(
        self, transaction: Transaction, order: _Order, in_hand: Set[int], left_behind: Sequence[Ticket]
    ) -> Iterator[int]:
        """Yield the pairs to deal: first those that the tab had, and then the queue's."""
        lanes, taken = order.lanes(disputes=order.claim.disputes), set(in_hand)
        dealable = [] if order.claim.disputes else [*order.eligible, review_queue.unleased(order.now)]
        for ticket in left_behind:
            if ticket.pair not in taken and review_queue.is_in(transaction, ticket.pair, lanes, *dealable):
                taken.add(ticket.pair)
                yield ticket.pair
        if not order.claim.skipped_too:
            dealable.append(~order.skipped)
        next_pair = review_queue.oldest_in if order.claim.disputes else self._next_open_pair
        while (seq := next_pair(transaction, lanes, *dealable, review_queue.other_than(taken))) is not None:
            taken.add(seq)
            yield seq

    def _next_open_pair(self, transaction: Transaction, lanes: Sequence[Lane], *conditions: Any) -> int | None:
        """Return the next pair to label. Lanes are tried in random order, so a busy stream cannot starve another."""
        streams = {lane.stream for lane in lanes}
        compared = review_queue.next_compared(transaction, streams, 1, review_queue.readable(), *conditions)
        if compared and self.random.random() < COMPARED_SHARE:
            return compared[0]
        audits_first = self.random.random() < AUDIT_SHARE
        for lane in sorted(lanes, key=lambda lane: (lane.audit != audits_first, self.random.random())):
            if seqs := review_queue.next_in(transaction, lane, 1, *conditions):
                return seqs[0]
        return compared[0] if compared else None

    def _issue(self, transaction: Transaction, order: _Order, seq: int) -> Ticket:
        """Issue a ticket. A pair that returns keeps its sides, since a draft or a note may name them."""
        ruling = order.claim.disputes
        swapped = review_tickets.earlier_sides(transaction, seq, order.holder.reviewer, ruling=ruling)
        if swapped is None:
            swapped = self.random.random() < 0.5
        ids = review_tickets.issue(transaction, {seq: swapped}, order.holder, self._runtime.clock(), ruling=ruling)
        return review_tickets.find(transaction, [ids[seq]])[ids[seq]]

    def _votes(self, transaction: Transaction, ticket: Ticket) -> list[Vote]:
        """Return the votes on a disputed pair, with their sides as the card shows them."""

        def as_shown(label: Label) -> Choice:
            return AS_CHOICE[OPPOSITE[label] if ticket.swapped else label]

        notes = texts.notes(transaction, self._runtime.store.cipher, [ticket.pair])[ticket.pair]
        history = [row for row in labels.histories(transaction, [ticket.pair])[ticket.pair] if not row.picked]
        return [
            Vote(
                reviewer=vote.reviewer,
                choice=as_shown(vote.label),
                both_bad=vote.both_bad,
                dimensions={name: as_shown(label) for name, label in vote.dimensions.items()},
                note=notes.get(vote.id),
                mirrored=as_shown(vote.reply_1 or "A") == "right",
            )
            for vote in votes_in(history)
        ]

    def _settings(self, stream: str) -> ReviewSettings:
        """Return a stream's review settings, or the top-level ones if it has left the settings."""
        settings = self._runtime.snapshot.settings
        return settings.by_stream.get(stream, settings).review


def _reviewer_of(claim: Claim, caller: Caller) -> str:
    if caller.reviewer and claim.reviewer and folded(claim.reviewer) != folded(caller.reviewer):
        raise Invalid(Fault(field="reviewer", message="is not the name under which this browser has signed in."))
    if reviewer := caller.reviewer or claim.reviewer or caller.token:
        return reviewer
    raise Invalid(Fault(field="reviewer", message="is required, since the daemon's settings list no tokens."))


def _counts(order: _Order, in_hand: Set[int], transaction: Transaction) -> dict[str, Any]:
    """Count what waits for a reviewer. Only a task that is started can be labelled, leased or skipped."""
    lanes, eligible, skipped = order.lanes(disputes=order.claim.disputes), order.eligible, order.skipped

    def count(lanes: Sequence[Lane], *conditions: Any, started: bool = True) -> int:
        return sum(
            review_queue.count_in(transaction, lane, MOST_COUNTED, *conditions, started=started) for lane in lanes
        )

    leased = (~review_queue.unleased(order.now), review_queue.other_than(in_hand))
    counts = {
        "waiting": count(lanes, started=False) + count(lanes, *eligible, ~skipped),
        "skipped": count(lanes, *eligible, skipped, review_queue.other_than(in_hand)),
        "held_by_others": 0 if order.claim.disputes else count(lanes, *eligible, ~skipped, *leased),
        "disputes": count(order.lanes(disputes=True)),
    }
    return {name: min(number, MOST_COUNTED) for name, number in counts.items()}
