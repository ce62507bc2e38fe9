"""What reviewers send and are shown. Nothing that they are shown reveals a verdict, a model or an audit."""

from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from mc3d.daemon.records.labels import FEW_DIMENSIONS, Dimension
from mc3d.daemon.records.messages import Context
from mc3d.daemon.records.pairs import Identifier, Note

Choice = Literal["left", "right", "tie"]
Tickets = Annotated[list[Identifier], Field(max_length=100)]
Node = str | list[Any]
"""Formatted text: a string, or an element as a list of its tag, its attributes and its children."""
MOST_FORMATTED = 2


class Caller(NamedTuple):
    """Who sent a request. Only a browser has a session, and only a session says who the reviewer is."""

    token: str | None = None
    session: str = ""
    reviewer: str = ""


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class Claim(_Request):
    """A reviewer's request for pairs."""

    reviewer: Identifier | None = Field(default=None, description="By default the token's name.")
    stream: Identifier | None = None
    count: int = Field(default=1, ge=0, le=100)
    renew: Tickets = Field(default=[], description="Tickets whose leases should go on.")
    disputes: bool = Field(default=False, description="Pairs to adjudicate, in place of pairs to label.")
    skipped_too: bool = Field(default=False, description="Also pairs that this reviewer has just skipped.")
    tab: Identifier | None = Field(
        default=None,
        description="Names one window. Its unanswered pairs that are not in `renew` are dealt again first.",
    )
    formatted: bool = Field(default=False, description=f"Add the formatted text, to at most {MOST_FORMATTED} cards.")

    @model_validator(mode="after")
    def _few_are_formatted(self) -> Self:
        if self.formatted and self.count > MOST_FORMATTED:
            raise ValueError(f"`count` must be at most {MOST_FORMATTED} with `formatted`")
        return self


class Opinion(_Request):
    """What a reviewer thinks of a pair."""

    choice: Choice
    both_bad: bool = False
    dimensions: Annotated[dict[Dimension, Choice], FEW_DIMENSIONS] = {}
    note: Note | None = None


class Answer(Opinion):
    """A reviewer's answer to one ticket."""

    ticket: Identifier


class Vote(Opinion):
    """An earlier reviewer's opinion, shown in a dispute."""

    reviewer: str | None
    mirrored: bool = Field(description="This reviewer saw the sides swapped. Only the note may still reflect that.")


class OneTicket(_Request):
    """A request that names one ticket."""

    ticket: Identifier


class Release(_Request):
    """The tickets whose leases should end."""

    tickets: Tickets


class Formatted(BaseModel):
    """A card's text as its end user saw it. The context has an entry for each turn."""

    context: list[list[Node]]
    reference: list[Node]
    left: list[Node]
    right: list[Node]


class Card(BaseModel):
    """One pair as a reviewer sees it."""

    ticket: str = Field(description="Stands for the pair, and for which reply is on the left.")
    key: str = Field(description="The same each time that this reviewer is dealt this pair, on the same sides.")
    criterion: str
    dimensions: list[str]
    questions: dict[str, str] = Field(description="The question for each dimension.")
    context: Context | None
    reference: str | None
    left: str
    right: str
    votes: list[Vote] = Field(description="Empty, except in a dispute.")
    formatted: Formatted | None = Field(default=None, description="Null unless asked for, and for a very long pair.")


class Hand(BaseModel):
    """The pairs dealt to a reviewer, and how many more wait."""

    cards: list[Card]
    renewed: list[str] = Field(description="The tickets renewed. The others are labelled, or with another reviewer.")
    lease_seconds: float
    waiting: int = Field(description="Pairs that wait for this reviewer, leased or not, counted up to 1,000.")
    skipped: int = Field(description="Further pairs, which this reviewer skipped within the last hour.")
    held_by_others: int = Field(description="Those of the waiting pairs that another reviewer or window has leased.")
    disputes: int = Field(description="Pairs that wait for a ruling.")


class AnswerReceipt(BaseModel):
    """What became of an answer."""

    stored: bool = Field(description="False if the ticket had been answered or undone, or the answer is outdated.")
    outdated: bool = Field(
        default=False, description="The reviewer has labelled the pair since it was dealt, or its dispute has ended."
    )


class ExportOrder(_Request):
    """A request for the pairs that wait for a label."""

    stream: Identifier | None = None
    limit: int = Field(default=1000, gt=0, le=10_000)
    reviewer: Identifier | None = Field(default=None, description="Leave out what this reviewer has labelled.")
    shuffle: bool = Field(default=False, description="Random sides, and in place of each id a ticket to label it by.")


class PendingPair(BaseModel):
    """A pair that waits for a label. Its text is null where it is not kept."""

    id: str
    context: Context | None = None
    reference: str | None = None
    response_a: str | None = None
    response_b: str | None = None


class PendingPairs(BaseModel):
    """Pairs that wait for a label, with the questions to answer."""

    criterion: str
    dimensions: list[str]
    questions: dict[str, str] = Field(default={}, description="The question for each dimension.")
    pairs: list[PendingPair]
    cut_short: bool = Field(default=False, description="More pairs wait, but their text did not fit.")


class Backlog(BaseModel):
    """How many pairs wait for review."""

    audits: int = 0
    deferred: int = Field(default=0, description="Deferred pairs that are neither audits nor in a comparison.")
    compared: int = Field(default=0, description="Pairs of comparisons that are not audits, deferred or not.")
    disputes: int = 0
    without_text: int = Field(default=0, description="Those of the above that have no text to show.")
    oldest_at: datetime | None = None


class Agreement(BaseModel):
    """How far reviewers agree on one question."""

    pairs: int
    share: float = Field(description="How often two reviewers of a pair gave the same answer.")
    alpha: float | None = Field(description="Krippendorff's: 0 is chance, 1 is perfect. Null if no answer differs.")


class ReviewerAgreement(BaseModel):
    """How far one reviewer agrees with the others."""

    pairs: int
    share: float = Field(description="How often another reviewer of the pair gave the same label.")


class StreamReview(BaseModel):
    """One stream's backlog and agreement."""

    backlog: Backlog
    dimensions: list[str] = Field(default=[], description="Those that its reviewers are asked about.")
    agreement: dict[str, Agreement] = Field(description="`overall`, and each dimension that two have answered.")
    reviewers: dict[str, ReviewerAgreement]


class ReviewStatus(BaseModel):
    """The state of review in every stream."""

    streams: dict[str, StreamReview]
