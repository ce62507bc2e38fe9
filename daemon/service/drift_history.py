"""The history of each stream's ratio drift, for the overview's chart."""

import math
from dataclasses import asdict
from functools import partial

from mc3d.daemon.records.status import DriftStatus
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import drift_history
from mc3d.monitor.actions import Drift

CHECKS_PER_READING = 10
LONGEST_GAP_SECONDS = 300.0


class DriftHistory:
    """The stored readings of ratio drift."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._last_drift: dict[str, Drift] = {}
        self._last_at: dict[str, float] = {}

    def readings(self, stream: str) -> list[tuple[float, DriftStatus]]:
        """Return a stream's readings with their times, oldest first."""
        return self._runtime.store.read(partial(drift_history.in_order, stream=stream))

    def record_check(self, before: StreamView, after: StreamView) -> None:
        """Store a reading on each side of a recalibration, and otherwise one every few checks. It does not wait."""
        gap = min(CHECKS_PER_READING * after.settings.drift.check_every, LONGEST_GAP_SECONDS)
        if after.stored.calibration is not before.stored.calibration:
            self._record(before)
            self._record(after)
        elif after.at >= self._last_at.get(after.stream, -math.inf) + gap:
            self._record(after)

    def _record(self, view: StreamView) -> None:
        drift = view.policy.measure_drift(view.window, view.stored.state) if view.calibration else None
        if drift and drift != self._last_drift.get(view.stream):
            self._last_drift[view.stream], self._last_at[view.stream] = drift, view.at
            reading = DriftStatus(**asdict(drift))
            self._runtime.store.write(partial(drift_history.add, stream=view.stream, at=view.at, drift=reading))
