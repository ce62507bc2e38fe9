"""Labels, which are only ever added, and the one label per pair that counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from mc3d.crc import Label
from mc3d.daemon.records.pairs import NewLabel, last_of_each
from mc3d.daemon.records.results import LabelReceipt
from mc3d.daemon.store import pairs
from mc3d.daemon.store.database import in_chunks
from mc3d.daemon.store.tables import labels, outcomes


class Entry(NamedTuple):
    id: int
    label: Label
    reviewer: str | None
    created_at: float


def resolve(history: Sequence[Entry]) -> tuple[Entry, bool]:
    """The label that counts, and whether it is disputed.

    Each reviewer's newest label is a vote. A majority settles it; until then the first reviewer's stands.
    """
    votes = list({entry.reviewer: entry for entry in history}.values())
    leader, count = Counter(vote.label for vote in votes).most_common(1)[0]
    if 2 * count > len(votes):
        return next(vote for vote in votes if vote.label == leader), False
    return votes[0], True


def histories(connection: Connection, seqs: Sequence[int]) -> defaultdict[int, list[Entry]]:
    found = defaultdict[int, list[Entry]](list)
    for chunk in in_chunks(seqs):
        for row in connection.execute(select(labels).where(labels.c.pair.in_(chunk)).order_by(labels.c.id)):
            found[row.pair].append(Entry(row.id, row.label, row.reviewer, row.created_at))
    return found


def add(connection: Connection, new: Sequence[NewLabel], now: float) -> tuple[LabelReceipt, Counter[str]]:
    """Store the labels of known pairs. Also returns how many were stored in each stream."""
    known = pairs.find(connection, [label.id for label in new])
    standing = {
        (seq, entry.reviewer): entry.label
        for seq, history in histories(connection, [pair.seq for pair in known.values()]).items()
        for entry in history
    }
    rows, by_stream, changed = [], Counter[str](), {}
    for label in last_of_each(new):
        if (pair := known.get(label.id)) and standing.get((pair.seq, label.reviewer)) != label.label:
            rows.append({"pair": pair.seq, "label": label.label, "reviewer": label.reviewer, "created_at": now})
            by_stream[pair.stream] += 1
            changed[pair.seq] = label.id
    disputed = []
    if rows:
        connection.execute(labels.insert(), rows)
        disputed = [changed[seq] for seq in _update_outcomes(connection, list(changed))]
    unknown = [label.id for label in new if label.id not in known]
    unchanged = len(new) - len(rows) - len(unknown)
    receipt = LabelReceipt(
        stored=len(rows), unchanged=unchanged, unknown=list(dict.fromkeys(unknown)), disputed=disputed
    )
    return receipt, by_stream


def _update_outcomes(connection: Connection, seqs: Sequence[int]) -> list[int]:
    """Returns the pairs that are now disputed."""
    rows, disputes = [], []
    for seq, history in histories(connection, seqs).items():
        counting, disputed = resolve(history)
        outcome = {"label_id": counting.id, "label": counting.label, "disputed": disputed}
        rows.append({"pair": seq, "labelled_at": history[0].created_at, **outcome})
        if disputed:
            disputes.append(seq)
    for chunk in in_chunks(seqs):
        connection.execute(outcomes.delete().where(outcomes.c.pair.in_(chunk)))
    connection.execute(outcomes.insert(), rows)
    return disputes
