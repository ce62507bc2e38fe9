"""The owner of every stream's state. This is where labels lead to alarms and recalibrations.

A label is only stored when it arrives. The scheduler later calls `Monitor.check`, which reads the stream's window, asks
the policy (`mc3d.monitor.policy`) what is due, commits that, and publishes the result in a new snapshot.
"""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Outdated, StoreDown
from mc3d.daemon.records.labels import PendingAudit
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.drift_history import DriftHistory
from mc3d.daemon.service.rescorer import Rescorer
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.snapshot import ActiveStream, Snapshot
from mc3d.daemon.service.status import ShadowStatuses, stream_facts
from mc3d.daemon.service.stream_editor import StreamEditor, retry_if_outdated
from mc3d.daemon.service.stream_view import StreamReader, StreamView
from mc3d.daemon.store import events, pairs
from mc3d.monitor.actions import Recalibrate, Trigger
from mc3d.monitor.state import StateName

log = logging.getLogger(__name__)


class Monitor:
    """The one part that reads, changes and publishes streams, for one caller at a time.

    Pairs and labels never wait for it: they use the snapshot that it last published.
    """

    def __init__(self, runtime: Runtime, rescorer: Rescorer, drift_history: DriftHistory) -> None:
        self._runtime, self._rescorer, self._drift_history = runtime, rescorer, drift_history
        self._reader = StreamReader(runtime)
        self._shadows = ShadowStatuses()
        self._recorded_states: dict[str, StateName] = {}
        self._lock = threading.RLock()
        self.after_check: Callable[[StreamView], None] = lambda _: None
        """What is told of each stream that has been checked. It must not wait."""

    @retry_if_outdated
    def check(self, stream: str, force: Trigger | None = None, signed: Signed | None = None) -> Calibration | None:
        """Do what the policy finds due in a stream, and return the new calibration if there is one.

        With `force`, recalibrate under that trigger instead, if the labels allow it.
        """
        with self._lock:
            snapshot = self._runtime.snapshot
            if stream not in snapshot.settings.by_stream:
                return None
            before = self._read_changes(snapshot, stream)
            try:
                after = self._run_policy(before, force, signed)
            except Exception:
                self._publish_and_follow_up(before)
                raise
            self._publish_and_follow_up(after, checked=[stream])
            if self._runtime.is_primary(snapshot.panel):
                self._drift_history.record_check(before, after)
            calibration = after.stored.calibration
            return None if calibration is before.stored.calibration else calibration

    def check_all(self, forced: Collection[str], trigger: Trigger, signed: Signed) -> list[Calibration]:
        """Check every stream, force those in `forced` to recalibrate, and return the new calibrations."""
        queue, streams = self._runtime.check_queue, list(self._runtime.snapshot.settings.by_stream)
        queue.request_check(*streams)  # If one check fails, the scheduler makes up for the rest.
        calibrations = [self.check(stream, trigger if stream in forced else None, signed) for stream in streams]
        for stream in streams:
            queue.take_request(stream)  # None failed, so the requests are not needed.
        return [calibration for calibration in calibrations if calibration]

    def refresh(self, stream: str) -> None:
        """Bring a stream's status up to date without running the policy, and record any change of state."""
        with self._lock:
            snapshot = self._runtime.snapshot
            if stream in snapshot.settings.by_stream:
                self._publish_and_follow_up(self._read_changes(snapshot, stream))

    def catch_up(self, timeout: float) -> None:
        """Bring the status of the changed streams up to date, unless the monitor stays busy for `timeout` seconds.

        It serves GET requests, so it writes nothing to the store. The streams stay marked as changed, and the
        scheduler's next `refresh` records any change of state and starts any rescoring.
        """
        if not self._lock.acquire(timeout=timeout):
            return
        try:
            for stream in self._runtime.snapshot.settings.by_stream:
                if self._runtime.check_queue.has_changed(stream):
                    self._publish(self._reader.read(self._runtime.snapshot, stream))
        finally:
            self._lock.release()

    def adopt(self, snapshot: Snapshot) -> None:
        """Put new settings in force. Each stream is checked under them first, so that none lacks a calibration."""
        with self._lock:
            views, checked = [], []
            for stream in snapshot.settings.by_stream:
                view = self._read_changes(snapshot, stream)
                try:
                    view = self._run_policy(view)
                    checked.append(stream)
                except (Outdated, StoreDown):
                    self._runtime.check_queue.request_check(stream)
                except Exception:
                    log.exception("Stream %s could not be checked. Its calibration stays as it is.", stream)
                    self._runtime.metrics.monitor_failures.labels(stream).inc()
                views.append(view)
            for stream in set(self._recorded_states).difference(snapshot.settings.by_stream):
                self._recorded_states.pop(stream, None)
            self._publish_and_follow_up(*views, checked=checked)

    @contextmanager
    def editing(self, stream: str | None, roster: Roster | None = None) -> Iterator[StreamEditor]:
        """Yield an editor for a change to a stream, and afterwards publish what it committed.

        With a `roster`, the editor sees the stream under that, and may commit only a calibration that has its head.
        """
        with self._lock:
            snapshot = self._runtime.snapshot
            before = self._reader.read(snapshot, snapshot.stream_named(stream), roster)
            editor = StreamEditor(self._runtime, before)
            try:
                yield editor
            finally:
                if editor.view is not before:
                    # The editor only patches its view, so the stream is read again in full later.
                    self._runtime.check_queue.mark_changed(before.stream)
                    self._publish_and_follow_up(editor.view)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep other threads from checking or changing any stream until the block ends."""
        with self._lock:
            yield

    def pending_audits(self, stream: str | None, limit: int) -> list[PendingAudit]:
        """Return the audits that wait for a label, oldest first. Skipping one at the desk does not remove it."""
        pending: list[tuple[float, int, str]] = []
        with self._lock:
            snapshot = self._runtime.snapshot
            for name in snapshot.one_or_all_streams(stream):
                view = self._reader.read(snapshot, name)
                audits = view.window.pending.take(slice(limit))
                arrivals = zip(audits.arrived_at.tolist(), view.pair_seqs(audits), strict=True)
                pending += [(arrived_at, seq, name) for arrived_at, seq in arrivals]
        oldest = sorted(pending)[:limit]
        ids = self._runtime.store.read(partial(pairs.ids_of, seqs=[seq for _, seq, _ in oldest]))
        return [
            PendingAudit(id=ids[seq], stream=name, arrived_at=utc_datetime(arrived_at))
            for arrived_at, seq, name in oldest
        ]

    def pairs_needing_text(self) -> set[int]:
        """Return the pairs whose text must be kept: pending audits, and labelled pairs that may need rescoring."""
        needed: set[int] = set()
        with self._lock:
            snapshot = self._runtime.snapshot
            for stream in snapshot.settings.by_stream:
                view = self._reader.read(snapshot, stream)
                needed.update(view.pair_seqs(view.window.pending), view.pair_seqs(view.window.within_reach))
        return needed

    def _read_changes(self, snapshot: Snapshot, stream: str) -> StreamView:
        """Read a stream, and clear its mark in the check queue."""
        self._runtime.check_queue.clear_changed(stream)
        try:
            return self._reader.read(snapshot, stream)
        except StoreDown:
            self._runtime.check_queue.mark_changed(stream)
            raise

    def _run_policy(self, view: StreamView, force: Trigger | None = None, signed: Signed | None = None) -> StreamView:
        """Ask the policy what is due, commit that, and return the stream as it then is."""
        runtime, policy, panel = self._runtime, view.policy, view.snapshot.panel
        rule = view.stored.calibration.rule if view.stored.calibration else None
        awaits_rescoring = rule is None and view.window.awaiting_rescoring
        if policy.obstacle(view.window) or awaits_rescoring:
            force = None
        if not (force or runtime.leads(panel)):
            return view
        traffic = view.traffic if runtime.is_primary(panel) else None  # Without it, the policy raises no warning.
        try:
            if force:
                state, actions = policy.recalibrate(view.window, view.stored.state, force, view.at)
            else:
                state, actions = policy.step(view.window, rule, view.stored.state, view.at, traffic)
        except Exception:
            runtime.metrics.recalibration_failures.labels(view.stream).inc()
            raise
        if view.changed_experts and not force:
            # The policy takes a new panel's first calibration for the stream's first.
            actions = [
                replace(action, trigger="panel") if isinstance(action, Recalibrate) else action for action in actions
            ]
        editor = StreamEditor(runtime, view)
        editor.apply(state, actions, signed if force else None)
        return editor.view

    def _publish(self, *views: StreamView, checked: Collection[str] = ()) -> None:
        """Replace the snapshot by one that shows these views. Nothing is written to the store.

        `checked` names the streams that have just been checked without an error.
        """
        snapshot, previous = views[0].snapshot, self._runtime.snapshot.streams
        streams = dict(previous)
        for view in views:
            last_checked_at = previous[view.stream].checked_at if view.stream in previous else None
            streams[view.stream] = self._activate(view, view.at if view.stream in checked else last_checked_at)
        self._runtime.snapshot = replace(
            snapshot, streams={name: streams[name] for name in snapshot.settings.by_stream}
        )
        for view in views:
            state = streams[view.stream].mode.state
            if view.stream not in previous or previous[view.stream].mode.state != state:
                level = logging.WARNING if state in ("recovering", "stale") else logging.INFO
                log.log(level, "Stream %s is %s.", view.stream, state)

    def _publish_and_follow_up(self, *views: StreamView, checked: Collection[str] = ()) -> None:
        """Publish the views, record each change of state, and have missing scores filled in."""
        self._publish(*views, checked=checked)
        runtime = self._runtime
        for view in views:
            if runtime.is_primary(view.snapshot.panel):
                self._record_state(view.stream, runtime.snapshot.streams[view.stream].mode.state, view.at)
            else:
                self._recorded_states.pop(view.stream, None)
            if runtime.leads(view.snapshot.panel):
                self._rescorer.offer(view)
                if view.stream in checked:
                    self.after_check(view)

    def _activate(self, view: StreamView, checked_at: float | None) -> ActiveStream:
        """Work out how the stream treats pairs from now on, and tell the auditor how many audits it needs."""
        auditor, calibration = self._runtime.auditor, view.calibration
        rule = calibration.rule if calibration else None
        mode = view.policy.serving_mode(view.window, rule, view.stored.state, view.at)
        auditor.set_demand(view.stream, view.extra_audits_seen, mode.demand)
        base_rate, audit = auditor.status(view.stream, view.snapshot.settings, view.window, view.policy, view.at)
        facts = stream_facts(view, mode, base_rate, audit, self._shadows.of(view))
        return ActiveStream(calibration, view.roster, mode, facts, checked_at, (view.stored.version, view.stored.epoch))

    def _record_state(self, stream: str, state: StateName, now: float) -> None:
        """Store an event if the state has changed, without waiting. If the write fails, the next call tries again."""
        if self._recorded_states.get(stream) == state:
            return
        self._recorded_states[stream] = state

        def forget_if_failed(write: Future[None]) -> None:
            if write.exception():
                self._recorded_states.pop(stream, None)

        record = partial(events.record, now=now, kind="state", detail={"state": state}, stream=stream)
        self._runtime.store.write(record).add_done_callback(forget_if_failed)
