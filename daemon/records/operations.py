"""What operators ask for, and what they are told."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from mc3d.crc import Label, Verdict
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.pairs import Identifier
from mc3d.daemon.records.times import Moment

DAEMON = "daemon"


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


class Reloaded(BaseModel):
    changed: list[str] = Field(description="The settings that differ from before.")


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
