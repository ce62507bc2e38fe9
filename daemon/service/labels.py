"""Taking labels, and telling what has become of a pair."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from mc3d.daemon.records.decisions import Decision, PairHistory
from mc3d.daemon.records.errors import Invalid, NotFound
from mc3d.daemon.records.labels import LabelReceipt, NewLabel, StoredLabel, last_of_each, resolve
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import decisions, labels, outcomes, pairs, review_tickets, texts
from mc3d.daemon.store.database import Transaction


class Labels:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def label(self, new: Sequence[NewLabel], token: str | None) -> LabelReceipt:
        if token:
            new = [label if label.reviewer else label.model_copy(update={"reviewer": token}) for label in new]
        self._require_names(new)
        receipt, by_stream = self._runtime.store.write(partial(self.store, new, token)).result()
        self.announce(by_stream)
        return receipt

    def store(
        self, new: Sequence[NewLabel], token: str | None, transaction: Transaction, *, ruling: bool = False
    ) -> tuple[LabelReceipt, Counter[str]]:
        """A label may name its pair by a ticket. Once it is committed, `announce` the counts by stream."""
        shown = review_tickets.find(transaction, [label.id for label in new])
        new = [_of_its_pair(label, shown[label.id]) if label.id in shown else label for label in new]
        receipt, by_stream = labels.add(transaction, new, self._runtime.clock(), token, ruling=ruling)
        if noted := [label for label in last_of_each(new) if label.note]:
            seqs = {key: pair.seq for key, pair in pairs.find(transaction, [label.id for label in noted]).items()}
            ids = labels.newest_by(transaction, list(seqs.values()))
            notes = [(seq, ids[seq, own.reviewer], own.note or "") for own in noted if (seq := seqs.get(own.id))]
            receipt.notes_dropped = texts.add_notes(transaction, self._runtime.store.cipher, notes)
        return receipt, by_stream

    def announce(self, by_stream: Counter[str]) -> None:
        self._runtime.metrics.count_labels(by_stream)
        self._runtime.changed.update(by_stream)

    def history(self, pair_id: str) -> PairHistory:
        return self._runtime.store.read(partial(_history, pair_id))

    def _require_names(self, new: Sequence[NewLabel]) -> None:
        """Or one person, who sends a file without their name and then with it, would pass for two."""
        streams = self._runtime.snapshot.settings.by_stream
        shared = {name for name, own in streams.items() if own.review.reviewers > 1}
        unnamed = [label.id for label in new if not label.reviewer]
        if shared and unnamed and shared & self._runtime.store.read(partial(_streams_of, unnamed)):
            raise Invalid(
                "Each label needs its `reviewer`, or `mc3d label --reviewer NAME`, since `review.reviewers` is above 1."
            )


def _streams_of(ids: Sequence[str], transaction: Transaction) -> set[str]:
    return {own.stream for find in (pairs.find, review_tickets.find) for own in find(transaction, ids).values()}


def _of_its_pair(label: NewLabel, ticket: review_tickets.Ticket) -> NewLabel:
    return (label.turned() if ticket.swapped else label).model_copy(update={"id": ticket.pair_id})


def _history(pair_id: str, transaction: Transaction) -> PairHistory:
    pair = pairs.find(transaction, [pair_id]).get(pair_id)
    if pair is None:
        raise NotFound("No pair has that id.")
    decision = decisions.find(transaction, [pair.seq]).get(pair_id)
    entries = labels.histories(transaction, [pair.seq], whole=True)[pair.seq]
    standing = [entry for entry in entries if not (entry.withdrawn or entry.undone)]
    undecided = {
        "id": pair_id,
        "stream": pair.stream,
        "audit": False,
        "needs_label": False,
        "scores": {},
        "skipped": [],
    }
    return PairHistory(
        **(decision.model_dump() if decision else dict.fromkeys(Decision.model_fields) | undecided),
        label=resolve(standing)[0].label if standing else None,
        labels=[
            StoredLabel.model_validate(
                entry._asdict() | {"by": entry.token, "created_at": utc_datetime(entry.created_at)}
            )
            for entry in entries
        ],
        outcome=outcomes.of_pair(transaction, pair.seq),
    )
