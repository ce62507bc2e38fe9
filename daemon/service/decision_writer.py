"""Storing the decisions of many requests with one set of statements."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from mc3d.config.review import ReviewSettings
from mc3d.config.segments import segment_names
from mc3d.crc import Verdict
from mc3d.daemon import verdicts
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.pairs import Arrival, by_stream
from mc3d.daemon.records.segments import Matches, is_in, matches_of
from mc3d.daemon.service.admission import refuse_conflicts
from mc3d.daemon.service.audits import enforce_budgets
from mc3d.daemon.service.pacing import paced
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.snapshot import Snapshot
from mc3d.daemon.store import decisions as decision_store
from mc3d.daemon.store import heads, labels, models, outcomes, review_queue, segments, texts
from mc3d.daemon.store import pairs as pair_store
from mc3d.daemon.store.database import Store, Transaction
from mc3d.daemon.store.pairs import KnownPair
from mc3d.daemon.store.pseudonyms import pseudonyms_in
from mc3d.daemon.verdicts import ExpertResults


@dataclass(frozen=True)
class ScoredRequest:
    """A request whose pairs the panel has scored."""

    snapshot: Snapshot
    arrivals: Sequence[Arrival]
    """All of its pairs, so that a refusal names the right row."""
    undecided: Sequence[Arrival]
    results: Mapping[str, ExpertResults]
    """The experts' results for the undecided pairs, by id."""

    def __len__(self) -> int:
        return len(self.arrivals)


class Known(NamedTuple):
    """The stored pairs and decisions among some ids."""

    pairs: dict[str, KnownPair]
    decisions: dict[str, Decision]


class Written(NamedTuple):
    """The decisions that a write stored, and those that it found stored already, by id."""

    new: dict[str, Decision]
    earlier: dict[str, Decision]


class InSegments(NamedTuple):
    """Pairs' segment matches by id, and the ids of the pairs that are in a deferred segment."""

    matches: dict[str, Matches]
    deferred: set[str]


def look_up(transaction: Transaction, requests: Sequence[Sequence[Arrival]]) -> Known:
    """Return what the store holds under the ids of these requests."""
    pairs = pair_store.find(transaction, [arrival.id for arrivals in requests for arrival in arrivals])
    return Known(pairs, decision_store.find(transaction, {pair_id: pair.seq for pair_id, pair in pairs.items()}))


class DecisionWriter:
    """The writes for requests that share a snapshot and have no id in common."""

    def __init__(
        self, requests: Sequence[ScoredRequest], panel_decisions: Mapping[str, Decision], in_segments: InSegments
    ) -> None:
        self._requests, self._panel_decisions = requests, panel_decisions
        self._snapshot = requests[0].snapshot
        self._arrivals = [arrival for request in requests for arrival in request.undecided]
        self._results = {pair_id: row for request in requests for pair_id, row in request.results.items()}
        self._matches, self._in_deferred_segment = in_segments

    def write(self, store: Store, now: float, transaction: Transaction) -> Written:
        """Store the pairs with their scores, decisions and text, and send each to review or to its final outcome."""
        snapshot = self._snapshot
        # An import or another replica may have stored one of the ids since the first lookup, and then it wins.
        known = look_up(transaction, [request.arrivals for request in self._requests])
        if known.pairs:
            for request in self._requests:
                refuse_conflicts(known.pairs, request.arrivals)
        undecided = [arrival for arrival in self._arrivals if arrival.id not in known.decisions]
        unseen = [arrival for arrival in undecided if arrival.id not in known.pairs]
        for arrival in unseen:
            arrival.arrived_at = min(arrival.arrived_at, now)  # The clock may have been corrected during the scoring.
        if store.shared:
            enforce_budgets(transaction, unseen, snapshot.settings)

        seqs = pair_store.add(transaction, unseen, "live") | {key: pair.seq for key, pair in known.pairs.items()}
        models.add_new(transaction, unseen, [name for name, stream in snapshot.streams.items() if stream.calibration])
        unseen_seqs = {seqs[arrival.id] for arrival in unseen}
        audit_seqs = {seqs[arrival.id] for arrival in unseen if arrival.sample}
        new = {arrival.id: self._as_served(arrival.id, audited=seqs[arrival.id] in audit_seqs) for arrival in undecided}

        if matches := self._matches:
            audits = [arrival.id for arrival in unseen if arrival.sample and arrival.id in matches]
            segments.add(transaction, {seqs[pair_id]: matches[pair_id] for pair_id in audits})

        streams = snapshot.streams
        scores = {seqs[key]: streams[each.stream].roster.to_store(self._results[key]) for key, each in new.items()}
        pair_store.add_scores(transaction, scores, audit_seqs, unseen_seqs)
        panel_verdicts = {pair_id: self._panel_decisions[pair_id].verdict for pair_id in new}
        decisions = {seqs[pair_id]: decision for pair_id, decision in new.items()}
        decision_store.add(transaction, decisions, panel_verdicts, snapshot.panel.fingerprint, now)

        keeps = snapshot.settings.text.keeps
        kept = {seqs[arrival.id]: arrival.pair for arrival in undecided if keeps(needed=new[arrival.id].needs_label)}
        texts.add(transaction, store.cipher, kept, now, unseen_seqs)
        if snapshot.settings.learner:
            self._write_for_learning(
                transaction, store, {seqs[arrival.id]: arrival for arrival in undecided}, audit_seqs
            )
        self._queue_or_finish(transaction, [(seqs[arrival.id], arrival, new[arrival.id]) for arrival in undecided], now)
        if imported := [seq for seq in decisions if seq not in unseen_seqs]:
            labels.resolve_and_settle(transaction, imported, now)
        return Written(new, known.decisions)

    def _write_for_learning(
        self, transaction: Transaction, store: Store, decided: Mapping[int, Arrival], audits: Set[int]
    ) -> None:
        """Keep the pairs' features beside their text, and mark the audits of conversations that taught their head."""
        results = {seq: self._results[arrival.id] for seq, arrival in decided.items()}
        Roster.untaught(self._snapshot.settings, self._snapshot.panel).keep_features(transaction, store.cipher, results)
        numbers = pseudonyms_in(transaction).numbers(decided[seq].group for seq in audits)
        rosters = (self._snapshot.streams[decided[seq].pair.stream_name].roster for seq in audits)
        taught = [seq for seq, group, roster in zip(audits, numbers, rosters, strict=True) if group in roster.taught_by]
        heads.mark_taught(transaction, taught)

    def _queue_or_finish(
        self, transaction: Transaction, decided: Sequence[tuple[int, Arrival, Decision]], now: float
    ) -> None:
        """Give each pair a review task or a final outcome. An accepted audit gets both."""
        settings, tasks, finished = self._snapshot.settings, [], {}
        streams, keeps_text = settings.by_stream, settings.text.keeps(needed=True)
        for seq, arrival, decision in decided:
            review, pair = streams[decision.stream].review, arrival.pair
            needs_review = decision.audit or is_sent_to_review(decision.verdict, arrival.draw, review)
            if needs_review:
                readable = keeps_text and pair.response_a is not None and pair.response_b is not None
                tasks.append(
                    review_queue.NewTask(
                        seq, "open", decision.stream, readable, decision.audit, False, now, review.reviewers
                    )
                )
            outcome = outcomes.without_labels(decision.verdict, queued=needs_review)
            if outcome is not outcomes.PENDING:
                finished[seq] = outcome
        review_queue.add(transaction, tasks)
        outcomes.add(transaction, finished, now)

    def _as_served(self, pair_id: str, *, audited: bool) -> Decision:
        """Return the panel's decision as the client gets it: an audit may be cancelled, and a verdict withheld."""
        decision = self._panel_decisions[pair_id]
        if decision.audit and not audited:
            decision = decision.as_not_audited()
        if self._snapshot.streams[decision.stream].mode.withholds:
            return verdicts.withheld(decision)
        return verdicts.in_deferred_segment(decision) if pair_id in self._in_deferred_segment else decision


async def sort_into_segments(requests: Sequence[ScoredRequest]) -> InSegments:
    """Find the segments of the undecided pairs in requests that share a snapshot.

    While none of a stream's segments is deferred, only its audits need to be matched.
    """
    snapshot, arrivals = requests[0].snapshot, (arrival for request in requests for arrival in request.undecided)
    matches: dict[str, Matches] = {}
    in_deferred_segment: set[str] = set()
    configured = {name: stream.segments for name, stream in snapshot.settings.by_stream.items() if stream.segments}
    if not configured:
        return InSegments(matches, in_deferred_segment)
    for stream, batch in by_stream(arrival for arrival in arrivals if arrival.pair.stream_name in configured).items():
        names = segment_names(configured[stream])
        deferred = snapshot.streams[stream].mode.deferred_segments.intersection(names)
        async for arrival in paced(batch):
            if arrival.sample or deferred:
                matches[arrival.id] = matches_of(arrival.pair, configured[stream])
            if any(is_in(segment, matches[arrival.id], names) for segment in deferred):
                in_deferred_segment.add(arrival.id)
    return InSegments(matches, in_deferred_segment)


def is_sent_to_review(verdict: Verdict, draw: float, review: ReviewSettings) -> bool:
    """Return whether a pair that is no audit goes to review: it is among the deferred pairs that people answer."""
    return verdict == "defer" and _independent_draw(draw) < review.deferred


def _independent_draw(draw: float) -> float:
    """Return a second uniform draw from the low bits of the first. They have no bearing on the choice of audits."""
    return draw * 2**30 % 1
