"""Final outcomes, as a pipeline follows them."""

from pydantic import BaseModel, Field

from mc3d.daemon.records.decisions import FinalOutcome
from mc3d.daemon.records.pairs import Context


class OutcomePage(BaseModel):
    outcomes: list[FinalOutcome] = Field(description="Oldest first. A later one replaces an earlier with its id.")
    cursor: int = Field(description="Pass it as `after` to go on.")
    more: bool


class ReviewerNote(BaseModel):
    reviewer: str | None
    note: str


class OutcomeWithText(FinalOutcome):
    """The text is null where it is not kept."""

    model_a: str | None = None
    model_b: str | None = None
    context: Context | None = None
    response_a: str | None = None
    response_b: str | None = None
    notes: list[ReviewerNote] = Field(default_factory=list)


class OutcomePageWithText(OutcomePage):
    outcomes: list[OutcomeWithText]  # type: ignore[assignment]
