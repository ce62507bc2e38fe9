"""What operators ask for, and what they are told."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from mc3d.crc import Label, Verdict
from mc3d.daemon.records.decisions import Calibration, Decision
from mc3d.daemon.records.pairs import Identifier

DAEMON = "daemon"

EventKind = Literal[
    "start",
    "stop",
    "reload",
    "reload_failed",
    "server",
    "state",
    "warning",
    "alarm",
    "calibration",
    "import",
    "withdrawal",
    "mark_change",
    "pause",
    "resume",
    "erasure",
]


def _is_a_person(name: str) -> str:
    if name == DAEMON:
        raise ValueError("is the name under which mc3d records its own changes")
    return name


def checked_moment(when: datetime) -> datetime:
    if not 1970 <= when.year < 9000:
        raise ValueError("must lie between the years 1970 and 9000")
    return when if when.tzinfo else when.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(checked_moment)]
"""A time with no zone is UTC."""


class Signed(BaseModel):
    """Who makes a change and why, for the record."""

    model_config = ConfigDict(extra="forbid")

    by: Annotated[Identifier, AfterValidator(_is_a_person)] = "operator"
    reason: str | None = Field(default=None, max_length=1000, pattern=r"^[^\x00]*$")
    _token: str | None = PrivateAttr(default=None)

    def made_with(self, token: str | None) -> Self:
        self._token = token
        return self

    @property
    def actor(self) -> str:
        """A token's name is checked. `by` is only claimed."""
        return self._token or self.by

    @property
    def on_behalf_of(self) -> str | None:
        return self.by if "by" in self.model_fields_set and self.by != self.actor else None


class StreamOrder(Signed):
    stream: str | None = None


class DatedOrder(StreamOrder):
    since: Moment | None = None


class ErasureOrder(Signed):
    ids: list[Identifier] = Field(default=[], max_length=10_000)
    groups: list[Identifier] = Field(default=[], max_length=10_000, description="Conversations, by their `group`.")
    whole_conversations: bool = Field(default=False, description="Also the other pairs in the conversations of `ids`.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.ids or self.groups):
            raise ValueError("must name `ids` or `groups`")
        return self


class Erasure(BaseModel):
    pairs: int = Field(description="Pairs whose text is gone for good.")
    had_text: int = Field(description="Those of them whose text was still stored.")
    unknown_ids: list[str]
    unknown_groups: list[str]


class Event(BaseModel):
    id: int
    at: datetime
    by: str = Field(description="The token's name. Without tokens, the name that was given.")
    on_behalf_of: str | None = Field(description="The name that was given beside a token. It is not checked.")
    kind: EventKind
    stream: str | None
    reason: str | None
    detail: dict[str, Any]


class Trial(BaseModel):
    calibration: Calibration
    acceptance: float
    risk: float = Field(description="On the new calibration's own labels, so it flatters that one.")


class Preview(BaseModel):
    old: Trial | None
    new: Trial


class ImportSummary(BaseModel):
    id: int
    random: bool
    pairs: int
    started_at: datetime
    finished_at: datetime | None
    withdrawn_at: datetime | None


class Withdrawal(BaseModel):
    removed: int = Field(description="Pairs that left the calibration sample.")
    retired: list[int] = Field(description="Active calibrations that rested on it.")
    calibrations: list[Calibration] = Field(description="Those that replace them, where enough labels are left.")


class Reloaded(BaseModel):
    changed: list[str] = Field(description="The settings that differ from before.")


class PendingAudit(BaseModel):
    """It says nothing of the verdict, so that a reviewer can be blind to it."""

    id: str
    stream: str
    arrived_at: datetime


class Vote(BaseModel):
    expert: str
    score: float | None
    failure: str | None = Field(description="Why there is no score.")
    contribution: float | None = Field(description="Its part of the margin, under `pooled` and `weighted`.")
    threshold: float | None = Field(description="Null where no score could pass.")
    vote: Verdict | None = Field(description="Null where the strategy counts no votes.")


class Explanation(BaseModel):
    decision: Decision
    calibration: Calibration | None
    panel_verdict: Verdict = Field(description="It differs from the verdict served while a stream defers every pair.")
    votes: list[Vote]
    label: Label | None


class Verification(BaseModel):
    matches: bool
    differences: list[str]
    stored: Calibration
    recomputed: Calibration | None
    corrected_since: int = Field(description="Its labels that have changed since. They are recomputed as they stood.")
    withdrawn_since: int
