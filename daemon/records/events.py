"""The log of who changed what, when and why."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

EventKind = Literal[
    "start",
    "stop",
    "reload",
    "reload_failed",
    "server",
    "state",
    "warning",
    "alarm",
    "segment",
    "calibration",
    "head",
    "import",
    "withdrawal",
    "mark_change",
    "pause",
    "resume",
    "erasure",
    "clock",
]


class Event(BaseModel):
    """One entry in the log of changes."""

    id: int
    at: datetime
    by: str = Field(description="The token's name. Without tokens, the name that was given.")
    on_behalf_of: str | None = Field(description="The name that was given beside a token. It is not checked.")
    kind: EventKind
    stream: str | None
    reason: str | None
    detail: dict[str, Any]
