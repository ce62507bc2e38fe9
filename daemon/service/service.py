"""The parts of the service, put together."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from mc3d.config.settings import LimitSettings, Settings
from mc3d.daemon.records.errors import StoreDown
from mc3d.daemon.records.review import Backlog
from mc3d.daemon.records.status import Limits, Status, StreamStatus
from mc3d.daemon.service.admission import Admission
from mc3d.daemon.service.calibrations import Calibrations
from mc3d.daemon.service.comparisons import Comparisons
from mc3d.daemon.service.credentials import Credentials
from mc3d.daemon.service.decisions import Decisions
from mc3d.daemon.service.drift_history import DriftHistory
from mc3d.daemon.service.evidence import Evidence
from mc3d.daemon.service.imports import Imports
from mc3d.daemon.service.incidents import Incidents
from mc3d.daemon.service.labels import Labels
from mc3d.daemon.service.leaderboard import Leaderboards
from mc3d.daemon.service.operations import Operations
from mc3d.daemon.service.outcomes import Outcomes
from mc3d.daemon.service.pair_history import PairHistories
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.reload import Reloader
from mc3d.daemon.service.replicas import Replicas
from mc3d.daemon.service.rescorer import Rescorer
from mc3d.daemon.service.retention import Retention
from mc3d.daemon.service.review_dealer import ReviewDealer
from mc3d.daemon.service.review_desk import ReviewDesk
from mc3d.daemon.service.review_queue import ReviewQueue
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.scheduler import Scheduler
from mc3d.daemon.service.status_summary import summarise
from mc3d.daemon.service.teacher import Teacher
from mc3d.daemon.service.timekeeper import Timekeeper
from mc3d.daemon.store import events, review_queue
from mc3d.daemon.telemetry.gauges import StreamFigures
from mc3d.daemon.telemetry.replica import ReplicaFacts
from mc3d.judges.panel import Panel

log = logging.getLogger(__name__)

STATUS_WAIT_SECONDS = 2.0
"""How long `status` waits for a check or a recalibration to end. After that it answers with the earlier figures."""


class Service:
    """All that the daemon does, behind HTTP. A route calls a method of one of its parts."""

    def __init__(
        self,
        runtime: Runtime,
        credentials: Credentials,
        read_settings: Callable[[], Settings],
        load_panel: Callable[[Settings], Panel],
    ) -> None:
        self._runtime = runtime
        self._rescorer = Rescorer(runtime)
        self._replicas = Replicas(runtime)
        admission = Admission(runtime)
        self.drift_history = DriftHistory(runtime)
        self.incidents = Incidents(runtime)
        self.monitor = Monitor(runtime, self._rescorer, self.drift_history)
        self.teacher = Teacher(runtime, self.monitor)
        self.monitor.after_check = self.teacher.offer
        self.decisions = Decisions(runtime, admission)
        self.pair_histories = PairHistories(runtime)
        self.labels = Labels(runtime)
        self.imports = Imports(runtime, admission, self.monitor)
        self.review_dealer = ReviewDealer(runtime)
        self.review_desk = ReviewDesk(runtime, self.labels, self.review_dealer)
        self.review_queue = ReviewQueue(runtime)
        self.outcomes = Outcomes(runtime)
        self.comparisons = Comparisons(runtime, admission)
        self.leaderboards = Leaderboards(runtime)
        self.calibrations = Calibrations(runtime, self.monitor)
        self.operations = Operations(self.monitor)
        self.evidence = Evidence(runtime)
        self.retention = Retention(runtime, self.monitor)
        self.timekeeper = Timekeeper(runtime, self.monitor)
        self.scheduler = Scheduler(runtime, self.monitor, self._replicas, self.retention, self.review_queue)
        self.reloader = Reloader(
            runtime, self.monitor, self._replicas, credentials, read_settings, load_panel, self.scheduler.reschedule
        )

    def start(self) -> None:
        """Check every stream, so that a restart decides as before, and then start the background work."""
        self.timekeeper.start()
        self.reloader.start()
        self._runtime.metrics.replica.facts = self._replica_facts
        self._runtime.metrics.gauges.figures = self._stream_figures
        self._rescorer.start()
        self.teacher.start()
        self.scheduler.start(servers=self.reloader.follow_servers, clock=self.timekeeper.keep_time)
        for name, stream in self.status().streams.items():
            if stream.changed_experts:
                log.warning("Stream %s: %s %s", name, stream.summary.standing[0], stream.summary.promise)

    def stop(self) -> None:
        """Stop the background work, record the stop, and close the panel."""
        self.scheduler.stop()
        self.teacher.stop()
        self._rescorer.stop()
        self._runtime.store.write(
            partial(events.record, now=self.now(), kind="stop", detail=self._replicas.event_detail)
        )
        self._replicas.leave()
        self._runtime.snapshot.panel.close()

    @property
    def limits(self) -> LimitSettings:
        """The limits that are in force."""
        return self._runtime.snapshot.settings.limits

    def now(self) -> float:
        """Return the time on the daemon's clock, in seconds since the epoch."""
        return self._runtime.clock()

    def stream_named(self, name: str | None) -> str:
        """Return `name`, or the default stream if there is none. Refuse a stream that the settings lack."""
        return self._runtime.snapshot.stream_named(name)

    def problems(self) -> list[str]:
        """Return why the daemon needs a restart. The list is empty while it is healthy."""
        problems = []
        if not self._runtime.snapshot.panel.alive:
            problems.append("A model has hung, or fails on every pair. Restart the daemon.")
        if not self.scheduler.alive:
            problems.append("The monitor has stopped, so the figures are stale. See the daemon's log.")
        return problems

    @property
    def store_takes_writes(self) -> bool:
        """False once the store's file is known to be damaged. It then takes no pair or label until it is restored."""
        return not self._runtime.store.outages.file_damage

    def status(self) -> Status:
        """Return the status of every stream and of the daemon.

        Unlike a scrape, it reflects every request that was answered before it, unless the monitor is busy.
        """
        self._replicas.notice_changes()
        self.monitor.catch_up(STATUS_WAIT_SECONDS)
        snapshot = self._runtime.snapshot
        settings, backlogs = snapshot.settings, self._backlogs()
        problems = self.problems()
        if damage := self._runtime.store.outages.damage:
            problems.append(damage)
        return Status(
            streams={
                name: StreamStatus(
                    **dict(stream.facts), backlog=backlogs[name], summary=summarise(stream.facts, backlogs[name])
                )
                for name, stream in snapshot.streams.items()
            },
            experts=snapshot.panel.fingerprints,
            runs_models=settings.runs_models,
            replicas=self._replicas.status(),
            reload_error=self.reloader.reload_error,
            limits=Limits(
                body_bytes=settings.limits.body_bytes,
                batch_pairs=settings.limits.batch_pairs,
                queue_pairs=settings.queue_pairs,
            ),
            problems=problems,
        )

    def _backlogs(self) -> Mapping[str, Backlog]:
        """Count each stream's backlog. While the store is down, return the last count, so that status still answers."""
        try:
            return self._runtime.store.read(review_queue.backlogs)
        except StoreDown:
            return defaultdict(Backlog, self.review_queue.backlogs)

    def _stream_figures(self) -> dict[str, StreamFigures]:
        snapshot, backlogs = self._runtime.snapshot, self.review_queue.backlogs
        # Only the leader shows them, so that a sum over replicas is as right as a maximum.
        if not self._runtime.leads(snapshot.panel):
            return {}
        return {
            name: StreamFigures(stream.facts, stream.checked_at, backlogs.get(name))
            for name, stream in snapshot.streams.items()
        }

    def _replica_facts(self) -> ReplicaFacts:
        runtime, snapshot = self._runtime, self._runtime.snapshot
        return ReplicaFacts(
            streams=list(snapshot.streams),
            panel=snapshot.panel.fingerprint,
            leads=runtime.leads(snapshot.panel),
            experts_up=snapshot.panel.working,
            queue_capacity=snapshot.settings.queue_pairs,
            store_failures=runtime.store.outages.failures,
            store_damaged=bool(runtime.store.outages.damage),
        )
