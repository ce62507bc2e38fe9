"""This daemon among those that share its store: whether it runs the monitor, and what the others have written."""

import logging
import socket
import threading
import uuid
from contextlib import suppress
from functools import partial

from mc3d.daemon.records.errors import StoreDown
from mc3d.daemon.records.status import ReplicaStatus
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import replicas
from mc3d.daemon.store.replicas import Replica
from mc3d.judges.text_caches import forget_text

log = logging.getLogger(__name__)

REPORT_EVERY = 5.0


class Replicas:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        now = runtime.clock()
        self._own = Replica(uuid.uuid4().hex[:8], socket.gethostname(), now, "", now, leads=False, seen_at=now)
        self._rows: object = None
        self._erasure: int | None = None

    @property
    def in_events(self) -> dict[str, str]:
        """What tells its start and stop from those of other replicas."""
        return {"replica": self._own.id} if self._runtime.store.shared else {}

    def serve(self, panel: str) -> None:
        """From now on, contend for this panel's monitor."""
        with self._lock:
            if panel != self._own.panel:
                self._own = self._own._replace(panel=panel, panel_since=self._runtime.clock())
            self._contend()
            self._report()
        self.listen()

    def beat(self) -> None:
        """Call it every second."""
        with suppress(StoreDown):
            with self._lock:
                if self._contend() or self._runtime.clock() > self._own.seen_at + REPORT_EVERY:
                    self._report()
            self.listen()

    def listen(self) -> None:
        """Mark the streams that other replicas have changed."""
        runtime = self._runtime
        if not runtime.store.shared:
            return
        known = runtime.snapshot.streams
        pulse, live = runtime.store.read(lambda db: (replicas.pulse(db), replicas.live(db, runtime.clock())))
        if pulse.erasure != self._erasure:
            self._erasure = pulse.erasure
            forget_text()
        newest = max([*live, self._own], key=lambda replica: (replica.panel_since, replica.id)).panel
        if (pulse.rows, newest) != (self._rows, runtime.newest_panel):
            self._rows, runtime.newest_panel = pulse.rows, newest
            runtime.changed.update(known)
        behind = [name for name, own in known.items() if own.version != (pulse.versions.get(name, 0), pulse.epoch)]
        runtime.changed.update(behind)
        runtime.due.update(behind)

    def leave(self) -> None:
        with self._lock, suppress(StoreDown):
            self._runtime.led_panel = None
            self._runtime.store.lead.release()
            self._own = self._own._replace(leads=False, stopped=True)
            self._report()

    def replicas(self) -> list[ReplicaStatus]:
        store, own = self._runtime.store, self._own
        live = store.read(partial(replicas.live, now=self._runtime.clock())) if store.shared else []
        return [
            ReplicaStatus(
                id=replica.id,
                host=replica.host,
                panel=replica.panel,
                # One that was killed could not say that it no longer leads.
                leads=replica.leads and not any(_succeeds(other, replica) for other in live),
                started_at=utc_datetime(replica.started_at),
                seen_at=utc_datetime(replica.seen_at),
            )
            for replica in [
                own._replace(seen_at=self._runtime.clock()),
                *(other for other in live if other.id != own.id),
            ]
        ]

    def _contend(self) -> bool:
        """Returns whether its part has changed."""
        runtime, panel = self._runtime, self._own.panel
        led = panel if runtime.store.lead.hold(panel) else None
        before, runtime.led_panel = runtime.led_panel, led
        self._own = self._own._replace(leads=bool(led))
        if led != before and runtime.store.shared:
            part = "runs" if led else "no longer runs"
            log.info("This replica, %s, %s the monitor of panel %s.", self._own.id, part, led or before)
            runtime.due.update(runtime.snapshot.streams)
        return led != before

    def _report(self) -> None:
        """Nobody waits for it: the lead would lapse behind a long write."""
        self._own = self._own._replace(seen_at=self._runtime.clock())
        if self._runtime.store.shared:
            self._runtime.store.write(partial(replicas.report, replica=self._own))


def _succeeds(other: Replica, replica: Replica) -> bool:
    return other.leads and other.panel == replica.panel and other.seen_at > replica.seen_at
