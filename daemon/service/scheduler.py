"""The jobs for the monitor, the lead, the servers, the queue and the expiry of text; and the heartbeat."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC

from apscheduler.events import EVENT_SCHEDULER_STARTED
from apscheduler.schedulers.blocking import BlockingScheduler

from mc3d.daemon.records.errors import StoreDown
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.replicas import Replicas
from mc3d.daemon.service.retention import Retention
from mc3d.daemon.service.review_queue import ReviewQueue
from mc3d.daemon.service.runtime import Runtime

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0
RETRY_SECONDS = 10.0
SWEEP_SECONDS = 600.0
TENDING_SECONDS = 15.0
LONGEST_SILENCE = 120.0
REST_FACTOR = 10
"""Between checks, refreshing the gauges rests this many times as long as it took."""


class Scheduler:
    def __init__(
        self, runtime: Runtime, monitor: Monitor, membership: Replicas, retention: Retention, queue: ReviewQueue
    ) -> None:
        self._membership, self._retention, self._queue = membership, retention, queue
        self._next_sweep = self._next_tending = -math.inf
        self._runtime = runtime
        self._monitor = monitor
        self._next_check = defaultdict[str, float](lambda: -math.inf)
        self._next_refresh = defaultdict[str, float](lambda: -math.inf)
        self._failing: set[str] = set()
        self._heartbeat = time.monotonic()
        self._scheduler = BlockingScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
        self._thread = threading.Thread(target=self._scheduler.start, name="scheduler", daemon=True)

    def start(self, follow_servers: Callable[[], None]) -> None:
        jobs = {"tick": lambda: self.tick(time.monotonic()), "beat": self._membership.beat, "sweep": self._sweep}
        for name, job in (jobs | {"servers": follow_servers, "queue": self._tend}).items():
            self._scheduler.add_job(job, "interval", seconds=TICK_SECONDS, id=name, name=name)
        started = threading.Event()
        self._scheduler.add_listener(lambda _: started.set(), EVENT_SCHEDULER_STARTED)
        self._thread.start()
        started.wait()
        self.follow_settings()

    def follow_settings(self) -> None:
        """Call it when every stream has just been checked under new settings."""
        streams, now = self._runtime.snapshot.settings.by_stream, time.monotonic()
        self._next_check.update({name: now + own.drift.check_every for name, own in streams.items()})
        self._next_sweep = self._next_tending = -math.inf
        self._failing.intersection_update(streams)
        seconds = min(TICK_SECONDS, *(own.drift.check_every for own in streams.values()))
        self._scheduler.reschedule_job("tick", trigger="interval", seconds=seconds)

    def stop(self) -> None:
        self._retention.stopping = self._queue.stopping = True
        if self._scheduler.running:
            self._scheduler.shutdown()
            self._thread.join()

    @property
    def alive(self) -> bool:
        """APScheduler runs on when every job throws or one hangs, so only a recent good tick counts."""
        return self._thread.is_alive() and time.monotonic() - self._heartbeat < LONGEST_SILENCE

    def tick(self, now: float) -> None:
        """`now` is on the monotonic clock."""
        for stream, own in self._runtime.snapshot.settings.by_stream.items():
            try:
                self._attend(stream, now, own.drift.check_every)
            except StoreDown:
                self._runtime.due.add(stream)  # A restart would not mend it, so it does not count against health.
            except Exception:
                log.exception("Stream %s could not be checked. Its calibration stays as it is.", stream)
                self._runtime.metrics.monitor_failures.labels(stream).inc()
                self._failing.add(stream)
                self._next_check[stream] = self._next_refresh[stream] = now + RETRY_SECONDS
        if not self._failing:
            self._heartbeat = time.monotonic()

    def _sweep(self) -> None:
        runtime = self._runtime
        if time.monotonic() >= self._next_sweep and runtime.is_primary(runtime.snapshot.panel):
            self._next_sweep = time.monotonic() + SWEEP_SECONDS
            with suppress(StoreDown):
                self._retention.sweep()

    def _tend(self) -> None:
        runtime = self._runtime
        if time.monotonic() >= self._next_tending and runtime.leads(runtime.snapshot.panel):
            self._next_tending = time.monotonic() + TENDING_SECONDS
            with suppress(StoreDown):
                self._queue.expire_overdue()

    def _attend(self, stream: str, now: float, check_every: float) -> None:
        if now >= self._next_check[stream] or stream in self._runtime.due:
            self._runtime.due.discard(stream)
            self._monitor.check(stream)
            self._next_check[stream] = now + check_every
            self._failing.discard(stream)
        elif stream in self._runtime.changed and now >= self._next_refresh[stream]:
            began = time.monotonic()
            self._monitor.refresh(stream)
            self._next_refresh[stream] = now + REST_FACTOR * (time.monotonic() - began)
