"""Deciding and storing the pairs of many requests in one set of statements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mc3d.daemon import verdicts
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.pairs import Arrival, by_stream
from mc3d.daemon.service.admission import by_fingerprint, refuse_conflicts
from mc3d.daemon.service.audits import hold_to_budgets
from mc3d.daemon.service.runtime import Snapshot
from mc3d.daemon.store import decisions as decision_store
from mc3d.daemon.store import labels, models, review_queue, texts
from mc3d.daemon.store import outcomes as finals
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Store, Transaction
from mc3d.daemon.store.pairs import KnownPair
from mc3d.daemon.verdicts import ExpertResults


@dataclass(frozen=True)
class ScoredRequest:
    snapshot: Snapshot
    arrivals: Sequence[Arrival]
    """All that it holds, so that a refusal names the right row."""
    undecided: Sequence[Arrival]
    outcomes: Sequence[ExpertResults]
    """Of the undecided."""

    def __len__(self) -> int:
        return len(self.arrivals)


class Past(NamedTuple):
    """What the store holds of some ids."""

    pairs: dict[str, KnownPair]
    decisions: dict[str, Decision]


class Recorded(NamedTuple):
    """By id, for a whole group."""

    new: dict[str, Decision]
    earlier: dict[str, Decision]


def past_of(transaction: Transaction, requests: Sequence[Sequence[Arrival]]) -> Past:
    known = pair_store.find(transaction, [arrival.id for arrivals in requests for arrival in arrivals])
    return Past(known, decision_store.find(transaction, [pair.seq for pair in known.values()]))


class DecisionWriter:
    """Requests under one snapshot, no two of which share an id, with the panel's decisions on their pairs."""

    def __init__(self, requests: Sequence[ScoredRequest]) -> None:
        self._requests, self._snapshot = requests, requests[0].snapshot
        self._arrivals = [arrival for request in requests for arrival in request.undecided]
        self._outcomes = {
            arrival.id: row
            for request in requests
            for arrival, row in zip(request.undecided, request.outcomes, strict=True)
        }
        self._decisions = _panels_decisions(self._snapshot, self._arrivals, self._outcomes)

    def record(self, store: Store, now: float, transaction: Transaction) -> Recorded:
        """An import or another replica may have got to an id since it was looked up, and then wins."""
        snapshot, past = self._snapshot, past_of(transaction, [request.arrivals for request in self._requests])
        if past.pairs:
            for request in self._requests:
                refuse_conflicts(past.pairs, request.arrivals)
        undecided = [arrival for arrival in self._arrivals if arrival.id not in past.decisions]
        unseen = [arrival for arrival in undecided if arrival.id not in past.pairs]
        if store.shared:
            hold_to_budgets(transaction, unseen, snapshot.settings.by_stream)
        seqs = pair_store.add(transaction, unseen, "live") | {key: pair.seq for key, pair in past.pairs.items()}
        models.note(transaction, unseen, [name for name, serving in snapshot.streams.items() if serving.calibration])
        audits = {seqs[arrival.id] for arrival in unseen if arrival.sample}
        new = {own.id: self._as_served(self._decisions[own.id], audited=seqs[own.id] in audits) for own in undecided}

        fingerprints, fresh = snapshot.panel.fingerprints, {seqs[arrival.id] for arrival in unseen}
        scores = {seqs[pair_id]: by_fingerprint(self._outcomes[pair_id], fingerprints) for pair_id in new}
        pair_store.add_scores(transaction, scores, audits, fresh)
        panel_verdicts = {pair_id: self._decisions[pair_id].verdict for pair_id in new}
        by_pair = {seqs[pair_id]: decision for pair_id, decision in new.items()}
        decision_store.add(transaction, by_pair, panel_verdicts, snapshot.panel.fingerprint, now)
        kept = [own for own in undecided if snapshot.settings.text.keeps(needed=new[own.id].needs_label)]
        texts.add(transaction, store.cipher, {seqs[own.id]: own.pair for own in kept}, now, fresh)
        self._route(transaction, [(seqs[own.id], own, new[own.id]) for own in undecided], now)
        if imported := [seq for seq in by_pair if seq not in fresh]:
            labels.resolve_and_settle(transaction, imported, now)
        return Recorded(new, past.decisions)

    def _route(self, transaction: Transaction, decided: Sequence[tuple[int, Arrival, Decision]], now: float) -> None:
        """Each pair goes to review, or gets its final outcome. An accepted audit does both."""
        settings, queued, ended = self._snapshot.settings, [], {}
        streams, keeps_text = settings.by_stream, settings.text.keeps(needed=True)
        for seq, arrival, decision in decided:
            review, pair = streams[decision.stream].review, arrival.pair
            # The draw's low digits are independent of what made the pair an audit or not.
            if sent := decision.audit or (decision.verdict == "defer" and arrival.draw * 2**30 % 1 < review.deferred):
                readable = keeps_text and pair.response_a is not None and pair.response_b is not None
                queued.append(
                    review_queue.NewTask(
                        seq, "open", decision.stream, readable, decision.audit, False, now, review.reviewers
                    )
                )
            if (final := finals.without_people(decision.verdict, queued=sent)) is not finals.PENDING:
                ended[seq] = final
        review_queue.add(transaction, queued)
        finals.add(transaction, ended, now)

    def _as_served(self, decision: Decision, *, audited: bool) -> Decision:
        if decision.audit and not audited:
            decision = decision.as_not_audited()
        return verdicts.withheld(decision) if self._snapshot.streams[decision.stream].mode.withholds else decision


def _panels_decisions(
    snapshot: Snapshot, arrivals: Sequence[Arrival], outcomes: Mapping[str, ExpertResults]
) -> dict[str, Decision]:
    return {
        decision.id: decision
        for stream, own in by_stream(arrivals).items()
        for decision in verdicts.decide(
            snapshot.streams[stream].calibration,
            stream,
            [arrival.id for arrival in own],
            [outcomes[arrival.id] for arrival in own],
            [arrival.sample is not None for arrival in own],
            snapshot.streams[stream].mode.state,
        )
    }
