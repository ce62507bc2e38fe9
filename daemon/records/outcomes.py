"""Final outcomes, as a pipeline follows them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from mc3d.crc import Label
from mc3d.daemon.records.pairs import Context

OutcomeSource = Literal["panel", "person", "unresolved", "pending"]


class FinalOutcome(BaseModel):
    """The last word on a pair: the panel's verdict, a person's label, or neither."""

    id: str
    stream: str
    source: OutcomeSource = Field(description="`pending` takes an earlier outcome back, and another will follow.")
    verdict: Label | None = Field(description="Null unless the panel or a person gave it.")
    both_bad: bool
    at: datetime
    cursor: int


class OutcomePage(BaseModel):
    """One page of final outcomes."""

    outcomes: list[FinalOutcome] = Field(description="Oldest first. A later one replaces an earlier with its id.")
    cursor: int = Field(description="Pass it as `after` to get the next page.")
    more: bool


class ReviewerNote(BaseModel):
    """A reviewer's note on a pair."""

    reviewer: str | None
    note: str


class OutcomeWithText(FinalOutcome):
    """A final outcome with its pair's text, which is null where it is not kept."""

    model_a: str | None = None
    model_b: str | None = None
    context: Context | None = None
    response_a: str | None = None
    response_b: str | None = None
    notes: list[ReviewerNote] = Field(default_factory=list)


class OutcomePageWithText(OutcomePage):
    """One page of final outcomes, with their text."""

    outcomes: list[OutcomeWithText]  # type: ignore[assignment]
