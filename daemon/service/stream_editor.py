"""Committing a change to a stream. A calibration, its labels, the policy's state and the events are one commit."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Outdated
from mc3d.daemon.records.operations import Signed
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import calibrations, events, streams
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.streams import StoredStream
from mc3d.monitor.actions import Action, Alarm, Recalibrate, SegmentSwitch, Warn
from mc3d.monitor.state import State

log = logging.getLogger(__name__)

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

RETRIES = 5

Writes = Callable[[Transaction], Calibration | None]
"""The writes that go with a change of state. A calibration that they return becomes the active one."""


def retry_if_outdated(change: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a function that reads a stream and then changes it start again when another replica came in between."""

    @wraps(change)
    def with_retries(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        for _ in range(RETRIES):
            with suppress(Outdated):
                return change(*arguments, **options)
        return change(*arguments, **options)

    return with_retries


class StreamEditor:
    """The means to change one stream. A commit raises `Outdated` if the stream has changed since it was read."""

    def __init__(self, runtime: Runtime, view: StreamView) -> None:
        self._runtime = runtime
        self.view = view
        """The stream as it was read or, after a commit, as that left it."""

    def apply(
        self,
        state: State,
        actions: Sequence[Action],
        signed: Signed | None = None,
        along_with: Callable[[Transaction], None] | None = None,
        **fields: Any,
    ) -> None:
        """Commit the policy's actions and its next state, `along_with` any other writes.

        `fields` go into the record of a new calibration.
        """
        if not actions and state == self.view.stored.state:
            return
        stream, now = self.view.stream, self.view.at

        def write_actions(transaction: Transaction) -> Calibration | None:
            calibration = None
            if along_with:
                along_with(transaction)
            for action in actions:
                if isinstance(action, Recalibrate):
                    draft, label_ids = self.draft_calibration(action, **fields), action.labels.label_id.tolist()
                    calibration = self.add_calibration(transaction, draft, label_ids, signed)
                elif isinstance(action, Alarm):
                    events.record(transaction, now, "alarm", asdict(action), stream=stream)
                elif isinstance(action, SegmentSwitch):
                    events.record(transaction, now, "segment", asdict(action), stream=stream)
                else:
                    events.record(transaction, now, "warning", _warning_detail(action), stream=stream)
            return calibration

        try:
            self.commit(state, write_actions)
        except Exception as error:
            if not isinstance(error, Outdated) and any(isinstance(action, Recalibrate) for action in actions):
                self._runtime.metrics.recalibration_failures.labels(stream).inc()
            raise
        for action in actions:
            self._count_and_log(action)

    def commit(self, state: State, writes: Writes) -> None:
        """Store the policy's next state, in one transaction with `writes`."""
        view = self.view

        def save(transaction: Transaction) -> StoredStream:
            active = writes(transaction) or view.stored.calibration
            changed = view.stored._replace(calibration=active, state=state)
            return streams.save(transaction, view.stream, view.snapshot.panel.fingerprint, changed)

        stored = self._runtime.store.write(save).result()
        active = stored.calibration
        if active and active is not view.stored.calibration:
            self._runtime.metrics.recalibrations.labels(view.stream, active.trigger).inc()
            log.info("Stream %s: calibration %s (%s) on %d labels.", view.stream, active.id, active.trigger, active.n)
        self.view = replace(view, stored=stored, window=view.policy.since_last_change(view.window, state))

    def draft_calibration(self, action: Recalibrate, **fields: Any) -> Calibration:
        """Return the calibration that an action would make, without storing it."""
        view = self.view
        if action.drift:
            fields |= {"drift": action.drift.value, "drift_threshold": action.drift.threshold}
        fields |= {"level": action.level, "missing_labels": action.missing_labels, "head": view.roster.head}
        fingerprints = view.snapshot.panel.fingerprints
        return Calibration.of(action.rule, view.at, fingerprints, stream=view.stream, trigger=action.trigger, **fields)

    def add_calibration(
        self, transaction: Transaction, draft: Calibration, label_ids: list[int], signed: Signed | None
    ) -> Calibration:
        """Store a calibration and its event, as one of a commit's `writes`, and return it with its id."""
        view = self.view
        calibration = calibrations.add(transaction, view.snapshot.panel.fingerprint, draft, label_ids)
        detail = calibration.model_dump(mode="json", include={"id", "trigger", "since", "restores"}, exclude_none=True)
        if calibration.head:
            detail["head"] = calibration.head.id
        events.record(transaction, view.at, "calibration", detail, stream=view.stream, signed=signed)
        return calibration

    def _count_and_log(self, action: Action) -> None:
        metrics, stream = self._runtime.metrics, self.view.stream
        if isinstance(action, Alarm):
            metrics.alarms.labels(stream, action.cause).inc()
            log.warning("Stream %s: %s alarm, %.2f against %.2f.", stream, action.cause, action.value, action.threshold)
        elif isinstance(action, SegmentSwitch):
            change = "is above alpha, so its pairs are deferred" if action.deferred else "is no longer deferred"
            log.warning("Stream %s: segment %s %s.", stream, action.segment, change)
        elif isinstance(action, Warn):
            metrics.warnings.labels(stream, action.warning.kind).inc()
            log.warning("Stream %s: warning %s.", stream, " of ".join(_warning_detail(action).values()))


def _warning_detail(action: Warn) -> dict[str, str]:
    """Return what logs and events may say of a warning. A model's name came with a user's pair, so it is left out."""
    kind, subject = action.warning.kind, action.warning.subject
    if subject and kind != "new_model":
        return {"warning": kind, "expert": subject}
    return {"warning": kind}
