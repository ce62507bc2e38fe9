"""Keeping the history of each stream's ratio drift."""

import math
from dataclasses import asdict
from functools import partial

from mc3d.daemon.records.status import DriftStatus
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.status import serving_calibration
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import drift_history
from mc3d.monitor.actions import Drift

CHECKS_BETWEEN, LONGEST_REST = 10, 300.0


class DriftHistory:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._last: dict[str, tuple[float, Drift | None]] = {}

    def note(self, before: StreamView, after: StreamView) -> None:
        """Both sides of a recalibration, and otherwise a reading now and then. Nobody waits for it."""
        every = after.snapshot.settings.by_stream[after.stream].drift.check_every
        if after.standing.calibration is not before.standing.calibration:
            self._record(before)
            self._record(after)
        elif after.at >= self._last.get(after.stream, (-math.inf,))[0] + min(CHECKS_BETWEEN * every, LONGEST_REST):
            self._record(after)

    def _record(self, seen: StreamView) -> None:
        drift = seen.policy.measure_drift(seen.window, seen.standing.state) if serving_calibration(seen) else None
        if drift and drift != self._last.get(seen.stream, (0, None))[1]:
            self._last[seen.stream] = seen.at, drift
            reading = DriftStatus(**asdict(drift))
            self._runtime.store.write(partial(drift_history.add, stream=seen.stream, at=seen.at, drift=reading))
