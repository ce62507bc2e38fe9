"""An incident: a stretch of time in which something was wrong with a stream."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


class Entry(NamedTuple):
    """Something that was noticed or done."""

    at: datetime
    text: str


@dataclass(frozen=True)
class Incident:
    """Signs of trouble that overlapped in time, what was done about them, and how it ended."""

    noticed: list[Entry]
    experts: list[str]
    done: list[Entry]
    ongoing: bool
    recovered_at: datetime | None
    """None while it goes on, and if nothing recorded its end."""

    @property
    def began_at(self) -> datetime:
        """When the first sign was noticed."""
        return self.noticed[0].at
