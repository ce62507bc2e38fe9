"""What the parts of the service share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mc3d.config.settings import Settings
from mc3d.daemon.records.results import Calibration
from mc3d.daemon.service.auditing import Auditor
from mc3d.daemon.store.database import Store
from mc3d.daemon.telemetry.metrics import Metrics
from mc3d.judges.panel import Panel


@dataclass(frozen=True)
class Snapshot:
    """Swapped whole. A request keeps the one that admitted it, so it never sees half a change."""

    settings: Settings
    panel: Panel
    calibrations: Mapping[str, Calibration | None]


@dataclass
class Runtime:
    snapshot: Snapshot
    store: Store
    metrics: Metrics
    auditor: Auditor = field(default_factory=Auditor)
    changed: set[str] = field(default_factory=set)
    """Streams with pairs or labels that the monitor's facts do not show yet."""
