"""People's labels, and the rules that pick the one that counts for a pair."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from mc3d.config.review import Dimension
from mc3d.crc import Label
from mc3d.daemon.records.pairs import OPPOSITE, Identifier, LabelValue, Note


class NewLabel(BaseModel):
    """A person's label for a pair."""

    model_config = ConfigDict(hide_input_in_errors=True)

    id: Identifier
    label: LabelValue
    reviewer: Identifier | None = Field(
        default=None, description="By default the token's name. A reviewer's later label replaces their earlier one."
    )
    both_bad: bool = Field(default=False, description="Neither reply is fit for use, whichever is better.")
    dimensions: dict[Dimension, LabelValue] = {}
    note: Note | None = Field(default=None, repr=False)

    def with_sides_swapped(self) -> Self:
        """Return the label with A and B exchanged, for replies that were shown the other way round."""
        dimensions = {name: OPPOSITE[label] for name, label in self.dimensions.items()}
        return self.model_copy(update={"label": OPPOSITE[self.label], "dimensions": dimensions})


def last_of_each(labels: Iterable[NewLabel]) -> list[NewLabel]:
    """Return the last label of each pair and reviewer. Earlier ones would be stored again at every retry."""
    return list({(label.id, label.reviewer): label for label in labels}.values())


class StoredLabel(BaseModel):
    """A label as it was stored."""

    label: Label
    reviewer: str | None
    by: str | None = Field(description="The name of the token that sent it.")
    created_at: datetime
    withdrawn: bool = Field(description="It came with an import that has been withdrawn.")
    undone: bool = Field(description="Its reviewer took it back.")
    ruling: bool = Field(description="It settles a disagreement, and overrules the others.")
    both_bad: bool
    dimensions: dict[Dimension, Label]


class LabelReceipt(BaseModel):
    """What became of a batch of labels."""

    stored: int = 0
    unchanged: int = Field(default=0, description="Repeats of a stored label, and rows that a later row replaces.")
    unknown: list[str] = Field(default=[], description="Ids that no pair has. Their labels are not stored.")
    replaced: list[str] = Field(default=[], description="Ids for which the same reviewer had given another label.")
    disputed: list[str] = Field(default=[], description="Ids whose reviewers now disagree, with no majority.")
    notes_dropped: int = Field(default=0, description="Notes that were not stored, since their pair's text is not.")


class PendingAudit(BaseModel):
    """An audit that waits for a label. Its verdict is left out, so that a reviewer stays blind to it."""

    id: str
    stream: str
    arrived_at: datetime


class LabelRow(NamedTuple):
    """One row of a pair's label history."""

    id: int
    label: Label
    reviewer: str | None
    created_at: float
    imported: bool
    withdrawn: bool
    picked: bool
    """It labels an audit, but came only with an import that is not random or not finished, so it does not count."""
    token: str | None
    ruling: bool
    both_bad: bool
    dimensions: dict[Dimension, Label]
    undone: bool


def votes_in(history: Sequence[LabelRow]) -> list[LabelRow]:
    """Return each reviewer's newest label, in the order in which the reviewers came. A ruling is not a vote."""
    votes: dict[str | None, LabelRow] = {}
    for row in history:
        if row.ruling:
            continue
        if row.token and row.reviewer == row.token and None in votes:
            # The label got its name from the token, so it corrects an unnamed label, as it would without tokens.
            votes = {reviewer or row.reviewer: vote for reviewer, vote in votes.items()}
        votes[row.reviewer] = row
    return list(votes.values())


def label_by(history: Sequence[LabelRow], reviewer: str | None, token: str | None) -> Label | None:
    """Return the vote that a new label by this reviewer would replace."""
    names = {reviewer, None} if reviewer == token else {reviewer}
    return next((vote.label for vote in votes_in(history) if vote.reviewer in names), None)


def ruling_in(history: Sequence[LabelRow]) -> LabelRow | None:
    """Return the newest ruling, which settles a dispute."""
    return next((row for row in reversed(history) if row.ruling), None)


def resolve(history: Sequence[LabelRow]) -> tuple[LabelRow, bool]:
    """Return the label that counts, and whether it is disputed.

    A ruling counts first, and then a majority. With neither, the first reviewer's label counts and is disputed.
    """
    if ruling := ruling_in(history):
        return ruling, False
    votes = votes_in(history)
    leader, count = Counter(vote.label for vote in votes).most_common(1)[0]
    if 2 * count > len(votes):
        return next(vote for vote in votes if vote.label == leader), False
    return votes[0], True
