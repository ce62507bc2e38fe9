"""The monitor's dealings with the world: it reads the store, asks the policy, and carries out the answer."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mc3d.daemon.assembly import policy_for
from mc3d.daemon.records.errors import Conflict, Invalid
from mc3d.daemon.records.results import Calibration
from mc3d.daemon.service.admission import unknown_stream
from mc3d.daemon.service.facts import Observation, observe, stream_facts
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import calibrations, events
from mc3d.daemon.store.calibrations import Active
from mc3d.daemon.store.database import Transaction
from mc3d.monitor.policy import Recalibrate, State, Trigger

log = logging.getLogger(__name__)


class Monitor:
    """Requests never take its lock: they read the snapshot that it publishes."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.lock = threading.RLock()
        self.clock: Callable[[], float] = time.time

    def refresh(self, stream: str) -> None:
        """Bring the stream's facts up to date, and change nothing."""
        with self.lock:
            self._publish(stream, self._observe(stream))

    def check(self, stream: str, force: Trigger | None = None) -> Calibration | None:
        """Recalibrate if the policy says so or, given enough labels, for `force`."""
        with self.lock:
            seen = self._observe(stream)
            policy = policy_for(self._runtime.snapshot.settings, stream)
            if force and policy.has_enough(seen.window):
                state, actions = policy.recalibrate(seen.window, force, seen.at)
            else:
                rule, before = (seen.active.calibration.rule, seen.active.state) if seen.active else (None, State())
                state, actions = policy.step(seen.window, rule, before, seen.at)
            made = None
            for action in actions:
                active = self._switch(stream, seen, action, state)
                seen, made = replace(seen, active=active), active.calibration
            self._publish(stream, seen)
            self._runtime.metrics.monitor_success.labels(stream).set(seen.at)
            return made

    def recalibrate(self, stream: str) -> Calibration:
        if stream not in (settings := self._runtime.snapshot.settings).by_stream:
            raise Invalid(unknown_stream(settings))
        if made := self.check(stream, "manual"):
            return made
        labels = self._runtime.metrics.gauges.facts[stream].labels
        raise Conflict(
            f"Cannot calibrate on {labels.usable} usable labels: it takes {labels.minimum}. "
            "Label the pending audits, or add labelled pairs with `mc3d import`."
        )

    def history(self, stream: str | None, limit: int, before: int | None) -> list[Calibration]:
        found = self._runtime.store.read(partial(calibrations.history, stream=stream, limit=limit, before=before))
        settings = self._runtime.snapshot.settings
        if stream and not found and not before and stream not in settings.by_stream:
            raise Invalid(unknown_stream(settings))
        return found

    def _observe(self, stream: str) -> Observation:
        runtime = self._runtime
        runtime.changed.discard(stream)
        mark = runtime.auditor.mark(stream)
        # The clock is read last: whatever was stored before `changed` was cleared must not lie in its future.
        seen = runtime.store.read(partial(observe, runtime.snapshot, stream, self.clock()))
        runtime.auditor.allow(stream, mark, seen.window.vacancies)
        return seen

    def _publish(self, stream: str, seen: Observation) -> None:
        runtime, snapshot = self._runtime, self._runtime.snapshot
        facts = stream_facts(snapshot.settings, stream, seen)
        runtime.snapshot = replace(snapshot, calibrations={**snapshot.calibrations, stream: facts.calibration})
        runtime.metrics.gauges.facts = {**runtime.metrics.gauges.facts, stream: facts}

    def _switch(self, stream: str, seen: Observation, action: Recalibrate, state: State) -> Active:
        """The calibration, its labels, the policy's state and the event are one commit."""
        panel, trigger, drift = self._runtime.snapshot.panel, action.trigger, action.drift
        calibration = Calibration.of(
            action.rule,
            seen.at,
            panel.fingerprints,
            stream=stream,
            trigger=trigger,
            drift=drift.value if drift else None,
            drift_threshold=drift.threshold if drift else None,
        )

        def commit(transaction: Transaction) -> Active:
            label_ids = seen.window.usable.label_id.tolist()
            active = calibrations.switch(transaction, panel.fingerprint, calibration, label_ids, state, seen.active)
            actor: events.Actor = "operator" if trigger in ("manual", "import") else "daemon"
            detail = {"id": active.calibration.id}
            events.record(transaction, seen.at, actor, "calibration", detail, stream=stream, reason=trigger)
            return active

        active = self._runtime.store.write(commit).result()
        self._runtime.metrics.recalibrations.labels(stream, trigger).inc()
        log.info(
            "Stream %s: calibration %s (%s) on %d labels.",
            stream,
            active.calibration.id,
            trigger,
            action.rule.n,
        )
        return active
