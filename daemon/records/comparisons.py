"""What a client and the daemon exchange to have people label a comparison's pairs in order."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from mc3d.crc import Label
from mc3d.daemon.records.pairs import Identifier, Pair

Standing = Literal["labelled", "waiting", "partly_labelled", "disputed", "without_text", "not_queued"]


class PairInTurn(BaseModel):
    """A decided pair, with its place in a comparison's order. Its text comes along, as it may not have been kept."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    pair: Pair
    turn: int = Field(ge=0, lt=2**31, description="Reviewers get the pairs with the lowest turns first.")


class NamedPair(BaseModel):
    """A pair's id."""

    id: Identifier


class PairStanding(BaseModel):
    """How far the review of a pair has got."""

    id: str
    standing: Standing = Field(description="`without_text` waits too, but the desk cannot show it.")
    label: Label | None = Field(description="People's final label. Null unless it is `labelled`.")
