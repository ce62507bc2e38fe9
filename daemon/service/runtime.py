"""What the parts of the service share."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from mc3d.config.settings import DEFAULT_STREAM, Settings
from mc3d.daemon.policies import policy_for
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Fault, Invalid
from mc3d.daemon.service.audits import Auditor
from mc3d.daemon.service.panel_history import PanelHistory
from mc3d.daemon.store.database import Store
from mc3d.daemon.telemetry.metrics import Metrics
from mc3d.judges.panel import Panel
from mc3d.monitor.actions import ServingMode
from mc3d.monitor.policy import Policy


class ActiveStream(NamedTuple):
    calibration: Calibration | None
    mode: ServingMode
    version: tuple[int, int]
    """Of the stream and of the imports, as stored when these were worked out."""


@dataclass(frozen=True)
class Snapshot:
    """Swapped whole. A request keeps the one that admitted it, so it never sees half a change."""

    settings: Settings
    panel: Panel
    panel_history: PanelHistory = field(default_factory=PanelHistory)
    streams: Mapping[str, ActiveStream] = field(default_factory=dict)

    def policy(self, stream: str) -> Policy:
        return policy_for(self.settings.by_stream[stream], self.panel.names)

    def stream_named(self, name: str | None) -> str:
        if (stream := name or DEFAULT_STREAM) not in self.settings.by_stream:
            raise Invalid(unknown_stream(self.settings))
        return stream


def unknown_stream(settings: Settings, row: int | None = None) -> Fault:
    message = f"is not a stream in the settings, which have {', '.join(settings.by_stream)}."
    return Fault(field="stream", row=row, message=message)


class Runtime:
    def __init__(self, snapshot: Snapshot, store: Store, metrics: Metrics) -> None:
        self.snapshot, self.store, self.metrics = snapshot, store, metrics
        self.clock: Callable[[], float] = time.time
        self.auditor = Auditor()
        self.changed: set[str] = set()
        """Streams with pairs or labels that the monitor's facts do not show yet."""
        self.due: set[str] = set()
        """Streams that should be checked without waiting for their turn."""
        self.led_panel: str | None = None
        """The fingerprint whose monitor this replica runs."""
        self.newest_panel: str | None = None
        """The one that a live replica took up last, where the store is shared."""
        self._users = Counter[Panel]()
        self._released = threading.Condition()

    def leads(self, panel: Panel) -> bool:
        """Only the leader warns, raises alarms, recalibrates unasked and rescores. Every replica decides."""
        return self.led_panel == panel.fingerprint

    def is_primary(self, panel: Panel) -> bool:
        """What all panels share, such as warnings and the expiry of text, falls to the newest one's leader."""
        return self.leads(panel) and self.newest_panel in (None, panel.fingerprint)

    @contextmanager
    def holding(self) -> Iterator[Snapshot]:
        """The snapshot, whose panel stays open until the block ends."""
        with self._released:
            snapshot = self.snapshot
            self._users[snapshot.panel] += 1
        try:
            yield snapshot
        finally:
            with self._released:
                self._users[snapshot.panel] -= 1
                self._released.notify_all()

    def retire(self, panel: Panel) -> None:
        """Close a panel that has left the snapshot, once nobody holds it."""
        with self._released:
            self._released.wait_for(lambda: not self._users[panel])
            del self._users[panel]
        panel.close()
