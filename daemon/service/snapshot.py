"""The settings, the panel and each stream's state, as one immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mc3d.config.settings import DEFAULT_STREAM, Settings
from mc3d.daemon.policies import policy_for
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.records.status import StreamFacts
from mc3d.daemon.service.panel_history import PanelHistory
from mc3d.daemon.service.roster import Roster
from mc3d.judges.panel import Panel
from mc3d.monitor.actions import ServingMode
from mc3d.monitor.policy import Policy


class ActiveStream(NamedTuple):
    """A stream as the monitor last published it: how it decides pairs, and its status."""

    calibration: Calibration | None
    roster: Roster
    mode: ServingMode
    facts: StreamFacts
    checked_at: float | None
    """When the monitor last checked the stream without an error."""
    version: tuple[int, int]
    """The stored versions of the stream and of the imports. If the store has others, a replica has changed it."""


@dataclass(frozen=True)
class Snapshot:
    """All that is in force at one moment.

    It is replaced whole. A request keeps the snapshot that admitted it, so it never sees half of a change.
    """

    settings: Settings
    panel: Panel
    panel_history: PanelHistory = field(default_factory=PanelHistory)
    streams: Mapping[str, ActiveStream] = field(default_factory=dict)

    @property
    def heads_in_use(self) -> set[int | None]:
        """The ids of the streams' heads."""
        return {stream.roster.head.id for stream in self.streams.values() if stream.roster.head}

    def policy(self, stream: str) -> Policy:
        """Return the policy that the stream's settings describe, for the whole panel."""
        return policy_for(self.settings.by_stream[stream], self.panel.names)

    def stream_named(self, name: str | None) -> str:
        """Return `name`, or the default stream if there is none. Refuse a stream that the settings lack."""
        stream = name or DEFAULT_STREAM
        if stream not in self.settings.by_stream:
            raise Invalid(unknown_stream(self.settings))
        return stream

    def one_or_all_streams(self, name: str | None) -> list[str]:
        """Return the named stream alone, or every stream if none is named."""
        return [self.stream_named(name)] if name else list(self.settings.by_stream)


def unknown_stream(settings: Settings, row: int | None = None) -> Fault:
    """Return the fault for a request that names a stream which the settings lack."""
    message = f"is not a stream in the settings, which have {', '.join(settings.by_stream)}."
    return Fault(field="stream", row=row, message=message)
