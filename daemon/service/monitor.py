"""The monitor's dealings with the world: it reads the store, asks the policy, and publishes the answer."""

import logging
import threading
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Outdated
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.status import StreamFacts
from mc3d.daemon.service.drift_history import DriftHistory
from mc3d.daemon.service.monitor_actions import carry_out, retried
from mc3d.daemon.service.rescorer import Rescorer
from mc3d.daemon.service.runtime import ActiveStream, Runtime, Snapshot
from mc3d.daemon.service.status import ShadowFacts, serving_calibration, stream_facts
from mc3d.daemon.service.stream_view import StreamReader, StreamView
from mc3d.daemon.store import events
from mc3d.monitor.actions import Recalibrate, Trigger
from mc3d.monitor.state import StateName

log = logging.getLogger(__name__)


class Monitor:
    """Pairs and labels never wait for its lock: they read the snapshot that it publishes."""

    def __init__(self, runtime: Runtime, rescorer: Rescorer) -> None:
        self._runtime = runtime
        self._shadows, self._drift_log = ShadowFacts(), DriftHistory(runtime)
        self._recorded: dict[str, StateName] = {}
        self.observer = StreamReader(runtime, rescorer)
        self.lock = threading.RLock()

    def refresh(self, stream: str) -> None:
        """Bring the stream's facts up to date, and leave its calibration alone."""
        with self.lock:
            if stream in (snapshot := self._runtime.snapshot).settings.by_stream:
                self.publish(self.observer.look(snapshot, stream))

    @retried
    def check(self, stream: str, force: Trigger | None = None, signed: Signed | None = None) -> Calibration | None:
        """Do what the policy says or, if the labels allow it, recalibrate for `force`. Returns a new calibration."""
        with self.lock:
            if stream not in (snapshot := self._runtime.snapshot).settings.by_stream:
                return None
            before = self.observer.look(snapshot, stream)
            after = before
            try:
                after = self._step(before, force, signed)
            finally:
                self.publish(after)
            self._runtime.metrics.gauges.checked_at[stream] = after.at
            if self._runtime.is_primary(snapshot.panel):
                self._drift_log.note(before, after)
            made = after.standing.calibration
            return made if made is not before.standing.calibration else None

    def adopt(self, snapshot: Snapshot) -> None:
        """Put new settings in force. Each stream is checked under them first, so that none is without a calibration."""
        with self.lock:
            looks = []
            for stream in snapshot.settings.by_stream:
                seen = self.observer.look(snapshot, stream)
                try:
                    seen = self._step(seen, None, None)
                    self._runtime.metrics.gauges.checked_at[stream] = seen.at
                except Outdated:
                    self._runtime.due.add(stream)
                except Exception:
                    log.exception("Stream %s could not be checked. Its calibration stays as it is.", stream)
                    self._runtime.metrics.monitor_failures.labels(stream).inc()
                looks.append(seen)
            self._recorded = {name: own for name, own in self._recorded.items() if name in snapshot.settings.by_stream}
            self.publish(*looks)

    def publish(self, *looks: StreamView) -> None:
        runtime, snapshot = self._runtime, looks[0].snapshot
        before = runtime.snapshot.streams
        serving, facts = dict(before), dict(runtime.metrics.gauges.facts)
        for seen in looks:
            serving[seen.stream], facts[seen.stream] = self._conclude(seen)
        current = snapshot.settings.by_stream
        # In this order: a new panel's gauges are hidden until its snapshot serves, and must not be the old one's then.
        runtime.metrics.gauges.facts = {name: facts[name] for name in current}
        runtime.snapshot = replace(snapshot, streams={name: serving[name] for name in current})
        for seen in looks:
            state = serving[seen.stream].mode.state
            if seen.stream not in before or before[seen.stream].mode.state != state:
                level = logging.WARNING if state in ("recovering", "stale") else logging.INFO
                log.log(level, "Stream %s is %s.", seen.stream, state)
            if runtime.is_primary(snapshot.panel):
                self._record_state(seen.stream, state, seen.at)
            else:
                self._recorded.pop(seen.stream, None)
            if runtime.leads(snapshot.panel):
                self.observer.ask_for_scores(seen)

    def _step(self, seen: StreamView, force: Trigger | None, signed: Signed | None) -> StreamView:
        policy, calibration, state = seen.policy, seen.standing.calibration, seen.standing.state
        rule = calibration.rule if calibration else None
        if policy.obstacle(seen.window) or (rule is None and seen.window.awaiting):
            force = None
        if not (force or self._runtime.leads(seen.snapshot.panel)):
            return seen
        traffic = seen.traffic if self._runtime.is_primary(seen.snapshot.panel) else None
        try:
            if force:
                state, actions = policy.recalibrate(seen.window, state, force, seen.at)
            else:
                state, actions = policy.step(seen.window, rule, state, seen.at, traffic)
        except Exception:
            self._runtime.metrics.recalibration_failures.labels(seen.stream).inc()
            raise
        if seen.changed_experts and not force:
            actions = [replace(new, trigger="panel") if isinstance(new, Recalibrate) else new for new in actions]
        return carry_out(self._runtime, seen, (state, actions), signed if force else None)

    def _conclude(self, seen: StreamView) -> tuple[ActiveStream, StreamFacts]:
        auditor, active = self._runtime.auditor, serving_calibration(seen)
        mode = seen.policy.serving_mode(seen.window, active.rule if active else None, seen.standing.state, seen.at)
        auditor.allow(seen.stream, seen.audit_mark, mode.demand)
        base_rate, audit = auditor.standing(seen.stream, seen.snapshot.settings.by_stream[seen.stream], seen.at)
        serving = ActiveStream(active, mode, (seen.standing.version, seen.standing.epoch))
        return serving, stream_facts(seen, mode, base_rate, audit, self._shadows.of(seen))

    def _record_state(self, stream: str, state: StateName, now: float) -> None:
        """Nobody waits for it. If it fails, the next look records it again."""
        if self._recorded.get(stream) == state:
            return
        self._recorded[stream] = state

        def forget_if_failed(write: Future[None]) -> None:
            if write.exception():
                self._recorded.pop(stream, None)

        record = partial(events.record, now=now, kind="state", detail={"state": state}, stream=stream)
        self._runtime.store.write(record).add_done_callback(forget_if_failed)
