"""From a pair's labels to the one that counts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mc3d.config.review import Dimension
from mc3d.crc import Label


class Entry(NamedTuple):
    id: int
    label: Label
    reviewer: str | None
    created_at: float
    imported: bool
    withdrawn: bool
    picked: bool
    token: str | None
    ruling: bool
    both_bad: bool
    dimensions: dict[Dimension, Label]
    undone: bool


def votes_in(history: Sequence[Entry]) -> list[Entry]:
    """Each reviewer's newest label, the first reviewer's first. A ruling is no vote."""
    votes: dict[str | None, Entry] = {}
    for entry in (own for own in history if not own.ruling):
        if entry.token and entry.reviewer == entry.token and None in votes:
            # It named no reviewer, so it corrects a label that has none, as it would without tokens.
            votes = {reviewer or entry.reviewer: vote for reviewer, vote in votes.items()}
        votes[entry.reviewer] = entry
    return list(votes.values())


def label_by(history: Sequence[Entry], reviewer: str | None, token: str | None) -> Label | None:
    """The vote that a new label by this reviewer would replace."""
    names = {reviewer, None} if reviewer == token else {reviewer}
    return next((vote.label for vote in votes_in(history) if vote.reviewer in names), None)


def ruling_in(history: Sequence[Entry]) -> Entry | None:
    return next((entry for entry in reversed(history) if entry.ruling), None)


def resolve(history: Sequence[Entry]) -> tuple[Entry, bool]:
    """The label that counts, and whether it is disputed. With no ruling or majority, the first reviewer's stands."""
    if ruling := ruling_in(history):
        return ruling, False
    votes = votes_in(history)
    leader, count = Counter(vote.label for vote in votes).most_common(1)[0]
    if 2 * count > len(votes):
        return next(vote for vote in votes if vote.label == leader), False
    return votes[0], True
