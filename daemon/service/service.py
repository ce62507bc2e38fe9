"""The parts, put together."""

import logging
import time
from functools import partial

from mc3d.config.settings import Settings
from mc3d.daemon.records.status import Limits, Status, StreamStatus
from mc3d.daemon.service.admission import Admission
from mc3d.daemon.service.calibrating import Monitor
from mc3d.daemon.service.deciding import Deciding
from mc3d.daemon.service.importing import Importing
from mc3d.daemon.service.labelling import Labelling
from mc3d.daemon.service.runtime import Runtime, Snapshot
from mc3d.daemon.service.scheduling import Schedule
from mc3d.daemon.service.summary import summarise
from mc3d.daemon.store import events
from mc3d.daemon.store.database import Store
from mc3d.daemon.telemetry.metrics import Metrics
from mc3d.judges.panel import Panel

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, panel: Panel, store: Store, metrics: Metrics) -> None:
        self.runtime = Runtime(Snapshot(settings, panel, {}), store, metrics)
        admission = Admission(self.runtime)
        self.monitor = Monitor(self.runtime)
        self.deciding = Deciding(self.runtime, admission)
        self.labelling = Labelling(self.runtime)
        self.importing = Importing(self.runtime, admission, self.monitor)
        self.schedule = Schedule(self.runtime, self.monitor)

    def start(self) -> None:
        snapshot = self.runtime.snapshot
        detail = {
            "settings": snapshot.settings.model_dump(mode="json"),
            "experts": snapshot.panel.fingerprints,
        }
        record = partial(events.record, now=time.time(), actor="operator", kind="start", detail=detail)
        self.runtime.store.write(record).result()
        self.schedule.start()
        for name, stream in self.status().streams.items():
            if stream.changed_experts:
                log.warning("Stream %s: %s %s", name, stream.summary.standing[0], stream.summary.promise)

    def stop(self) -> None:
        self.schedule.stop()

    def problems(self) -> list[str]:
        parts = {
            "A model worker has died, or fails on every pair. Restart the daemon.": self.runtime.snapshot.panel.alive,
            "The monitor has stopped, so the figures are stale. See the daemon's log.": self.schedule.alive,
        }
        return [problem for problem, alive in parts.items() if not alive]

    def status(self) -> Status:
        """Unlike a scrape, this reflects every request that was answered before it."""
        settings, panel = self.runtime.snapshot.settings, self.runtime.snapshot.panel
        with self.monitor.lock:
            for stream in settings.by_stream:
                if stream in self.runtime.changed:
                    self.monitor.refresh(stream)
        return Status(
            streams={
                stream: StreamStatus(**dict(facts), summary=summarise(facts))
                for stream, facts in self.runtime.metrics.gauges.facts.items()
            },
            experts=panel.fingerprints,
            runs_models=settings.runs_models,
            limits=Limits(
                body_bytes=settings.limits.body_bytes,
                batch_pairs=settings.limits.batch_pairs,
                queue_pairs=settings.queue_pairs,
            ),
            problems=self.problems(),
        )
