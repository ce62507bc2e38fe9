"""What operators ask of a running daemon, and what it tells them."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from mc3d.crc import Label, Verdict
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.records.pairs import Identifier
from mc3d.daemon.records.times import Moment

DAEMON = "daemon"
"""The name under which mc3d records the changes that it makes by itself."""


def _is_a_person(name: str) -> str:
    if name == DAEMON:
        raise ValueError("is the name under which mc3d records its own changes")
    return name


class Signed(BaseModel):
    """Who makes a change and why, for the record."""

    model_config = ConfigDict(extra="forbid")

    by: Annotated[Identifier, AfterValidator(_is_a_person)] = "operator"
    reason: str | None = Field(default=None, max_length=1000, pattern=r"^[^\x00]*$")
    _token: str | None = PrivateAttr(default=None)

    def made_with(self, token: str | None) -> Self:
        """Note the name of the token that sent the request, and return the request."""
        self._token = token
        return self

    @property
    def actor(self) -> str:
        """Who is recorded as making the change: the token's name, which is checked, or else `by`, which is not."""
        return self._token or self.by

    @property
    def on_behalf_of(self) -> str | None:
        """The name in `by`, if one was given that differs from the token's."""
        return self.by if "by" in self.model_fields_set and self.by != self.actor else None


class StreamOrder(Signed):
    """An operator's command on one stream."""

    stream: str | None = None


class DatedOrder(StreamOrder):
    """An operator's command on one stream, from a time on."""

    since: Moment | None = None

    def since_timestamp(self, now: float) -> float | None:
        """Return `since` in seconds since the epoch. Refuse a time after `now`."""
        if self.since and self.since.timestamp() > now:
            raise Invalid(Fault(field="since", message="lies in the future. A time with no zone is UTC."))
        return self.since.timestamp() if self.since else None


class ErasureOrder(Signed):
    """The pairs and conversations whose text is to be erased."""

    ids: list[Identifier] = Field(default=[], max_length=10_000)
    groups: list[Identifier] = Field(default=[], max_length=10_000, description="Conversations, by their `group`.")
    whole_conversations: bool = Field(default=False, description="Also the other pairs in the conversations of `ids`.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.ids or self.groups):
            raise ValueError("must name `ids` or `groups`")
        return self


class Erasure(BaseModel):
    """What an erasure did."""

    pairs: int = Field(description="Pairs whose text is gone for good.")
    had_text: int = Field(description="How many of them still had text in the store.")
    unknown_ids: list[str]
    unknown_groups: list[str]


class Reloaded(BaseModel):
    """What a reload did."""

    changed: list[str] = Field(description="The settings that differ from before.")


# review.py has a Vote too, so OpenAPI names each after its module. Moving one renames it in generated clients.
class Vote(BaseModel):
    """One expert's part in a verdict."""

    expert: str
    score: float | None
    failure: str | None = Field(description="Why there is no score.")
    contribution: float | None = Field(description="Its part of the margin, under `pooled` and `weighted`.")
    threshold: float | None = Field(description="Null where no score could pass.")
    vote: Verdict | None = Field(description="Null where the strategy counts no votes.")


class Explanation(BaseModel):
    """Why a pair got its verdict."""

    decision: Decision
    calibration: Calibration | None
    panel_verdict: Verdict = Field(description="The panel's verdict, even if the stream was deferring every pair.")
    votes: list[Vote]
    label: Label | None
