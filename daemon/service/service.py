"""The parts, put together."""

import logging
from collections.abc import Callable
from functools import partial

from mc3d.config.settings import Settings
from mc3d.daemon.records.status import Limits, Status, StreamStatus
from mc3d.daemon.service.admission import Admission
from mc3d.daemon.service.credentials import Credentials
from mc3d.daemon.service.decisions import Decisions
from mc3d.daemon.service.history import History
from mc3d.daemon.service.imports import Imports
from mc3d.daemon.service.labels import Labels
from mc3d.daemon.service.model_servers import PatientRescorer
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.operations import Operations
from mc3d.daemon.service.outcomes import Outcomes
from mc3d.daemon.service.reload import Reloader
from mc3d.daemon.service.replicas import Replicas
from mc3d.daemon.service.retention import Retention
from mc3d.daemon.service.review_desk import ReviewDesk
from mc3d.daemon.service.review_queue import ReviewQueue
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.scheduler import Scheduler
from mc3d.daemon.service.status_summary import summarise
from mc3d.daemon.store import events
from mc3d.daemon.telemetry.replica import ReplicaFacts
from mc3d.judges.panel import Panel

log = logging.getLogger(__name__)

STATUS_PATIENCE = 2.0
"""How long `status` waits for a check or a recalibration, before it answers with the facts from before it."""


class Service:
    def __init__(
        self,
        runtime: Runtime,
        credentials: Credentials,
        read_settings: Callable[[], Settings],
        load_panel: Callable[[Settings], Panel],
    ) -> None:
        self.runtime = runtime
        admission = Admission(runtime)
        self._rescorer = PatientRescorer(runtime)
        self.monitor = Monitor(runtime, self._rescorer)
        self.decisions = Decisions(runtime, admission)
        self.labels = Labels(runtime)
        self.review_desk = ReviewDesk(runtime, self.labels)
        self.review_queue = ReviewQueue(runtime)
        self.outcomes = Outcomes(runtime)
        self.imports = Imports(runtime, admission, self.monitor)
        self.operations = Operations(runtime, self.monitor)
        self.history = History(runtime, self.monitor)
        self.retention = Retention(runtime, self.monitor)
        self._membership = Replicas(runtime)
        self.scheduler = Scheduler(runtime, self.monitor, self._membership, self.retention, self.review_queue)
        self.reloader = Reloader(
            runtime,
            self.monitor,
            self._membership,
            credentials,
            read_settings,
            load_panel,
            self.scheduler.follow_settings,
        )

    def start(self) -> None:
        """Every stream is checked before any request, so that a restart decides as it did before."""
        self.reloader.start()
        self.runtime.metrics.replica.facts = self._own_facts
        self._rescorer.start()
        self.scheduler.start(self.reloader.follow_servers)
        for name, stream in self.status().streams.items():
            if stream.changed_experts:
                log.warning("Stream %s: %s %s", name, stream.summary.standing[0], stream.summary.promise)

    def stop(self) -> None:
        self.scheduler.stop()
        self._rescorer.stop()
        self.runtime.store.write(
            partial(events.record, now=self.runtime.clock(), kind="stop", detail=self._membership.in_events)
        )
        self._membership.leave()
        self.runtime.snapshot.panel.close()

    def problems(self) -> list[str]:
        parts = {
            "A model has hung, or fails on every pair. Restart the daemon.": self.runtime.snapshot.panel.alive,
            "The monitor has stopped, so the figures are stale. See the daemon's log.": self.scheduler.alive,
        }
        return [problem for problem, alive in parts.items() if not alive]

    def status(self) -> Status:
        """Unlike a scrape, this reflects every request that was answered before it, unless the monitor is busy."""
        self._membership.listen()
        if self.monitor.lock.acquire(timeout=STATUS_PATIENCE):
            try:
                for stream in list(self.runtime.changed):
                    self.monitor.refresh(stream)
            finally:
                self.monitor.lock.release()
        settings, panel = self.runtime.snapshot.settings, self.runtime.snapshot.panel
        return Status(
            streams={
                stream: StreamStatus(**dict(facts), summary=summarise(facts))
                for stream, facts in self.runtime.metrics.gauges.facts.items()
            },
            experts=panel.fingerprints,
            runs_models=settings.runs_models,
            replicas=self._membership.replicas(),
            reload_error=self.reloader.reload_error,
            limits=Limits(
                body_bytes=settings.limits.body_bytes,
                batch_pairs=settings.limits.batch_pairs,
                queue_pairs=settings.queue_pairs,
            ),
            problems=self.problems(),
        )

    def _own_facts(self) -> ReplicaFacts:
        runtime, snapshot = self.runtime, self.runtime.snapshot
        return ReplicaFacts(
            streams=list(snapshot.streams),
            panel=snapshot.panel.fingerprint,
            leads=runtime.leads(snapshot.panel),
            experts_up=snapshot.panel.working,
            queue_capacity=snapshot.settings.queue_pairs,
            store_failures=runtime.store.outages.failures,
        )
