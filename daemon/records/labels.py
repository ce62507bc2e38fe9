"""From a pair's labels to the one that counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
)

from mc3d.config.review import Dimension
from mc3d.crc import Label
from mc3d.daemon.records.pairs import OPPOSITE, Identifier, LabelValue, Note


class NewLabel(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    id: Identifier
    label: LabelValue
    reviewer: Identifier | None = Field(
        default=None, description="By default the token's name. A reviewer's later label replaces their earlier one."
    )
    both_bad: bool = Field(default=False, description="Neither reply is fit for use, whichever is better.")
    dimensions: dict[Dimension, LabelValue] = {}
    note: Note | None = Field(default=None, repr=False)

    def turned(self) -> Self:
        """For replies that were shown the other way round."""
        dimensions = {name: OPPOSITE[label] for name, label in self.dimensions.items()}
        return self.model_copy(update={"label": OPPOSITE[self.label], "dimensions": dimensions})


def last_of_each(labels: Iterable[NewLabel]) -> list[NewLabel]:
    """One label per pair and reviewer. Storing those that it replaces would add them again at every retry."""
    return list({(label.id, label.reviewer): label for label in labels}.values())


class StoredLabel(BaseModel):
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
    stored: int = 0
    unchanged: int = Field(default=0, description="Repeats of a standing label, and rows that a later row replaces.")
    unknown: list[str] = Field(default=[], description="Ids that no pair has. Their labels are not stored.")
    replaced: list[str] = Field(default=[], description="Ids for which the same reviewer had given another label.")
    disputed: list[str] = Field(default=[], description="Ids whose reviewers now disagree, with no majority.")
    notes_dropped: int = Field(default=0, description="Notes that were not stored, since their pair's text is not.")


class PendingAudit(BaseModel):
    """It says nothing of the verdict, so that a reviewer can be blind to it."""

    id: str
    stream: str
    arrived_at: datetime


class LabelRow(NamedTuple):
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


def votes_in(history: Sequence[LabelRow]) -> list[LabelRow]:
    """Each reviewer's newest label, the first reviewer's first. A ruling is no vote."""
    votes: dict[str | None, LabelRow] = {}
    for entry in (own for own in history if not own.ruling):
        if entry.token and entry.reviewer == entry.token and None in votes:
            # It named no reviewer, so it corrects a label that has none, as it would without tokens.
            votes = {reviewer or entry.reviewer: vote for reviewer, vote in votes.items()}
        votes[entry.reviewer] = entry
    return list(votes.values())


def label_by(history: Sequence[LabelRow], reviewer: str | None, token: str | None) -> Label | None:
    """The vote that a new label by this reviewer would replace."""
    names = {reviewer, None} if reviewer == token else {reviewer}
    return next((vote.label for vote in votes_in(history) if vote.reviewer in names), None)


def ruling_in(history: Sequence[LabelRow]) -> LabelRow | None:
    return next((entry for entry in reversed(history) if entry.ruling), None)


def resolve(history: Sequence[LabelRow]) -> tuple[LabelRow, bool]:
    """The label that counts, and whether it is disputed. With no ruling or majority, the first reviewer's stands."""
    if ruling := ruling_in(history):
        return ruling, False
    votes = votes_in(history)
    leader, count = Counter(vote.label for vote in votes).most_common(1)[0]
    if 2 * count > len(votes):
        return next(vote for vote in votes if vote.label == leader), False
    return votes[0], True
