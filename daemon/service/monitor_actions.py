"""Carrying out the policy's actions. A calibration, its labels, the state and the events are one commit."""

import logging
from collections.abc import Callable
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
from mc3d.monitor.actions import Action, Alarm, Recalibrate, Warn
from mc3d.monitor.policy import Step
from mc3d.monitor.state import State

log = logging.getLogger(__name__)

Given = ParamSpec("Given")
Result = TypeVar("Result")

RETRIES = 5

Work = Callable[[Transaction], Calibration | None]
"""Writes that go with a change of state. A calibration that they return becomes the active one."""


def retried(attempt: Callable[Given, Result]) -> Callable[Given, Result]:
    """For work that looks at a stream and then changes it: when another replica comes between, it looks again."""

    @wraps(attempt)
    def retrying(*arguments: Given.args, **options: Given.kwargs) -> Result:
        for _ in range(RETRIES):
            with suppress(Outdated):
                return attempt(*arguments, **options)
        return attempt(*arguments, **options)

    return retrying


def carry_out(runtime: Runtime, seen: StreamView, step: Step, signed: Signed | None = None, **facts: Any) -> StreamView:
    """`facts` go into the record of a new calibration."""
    state, actions = step
    if not actions and state == seen.standing.state:
        return seen

    def work(transaction: Transaction) -> Calibration | None:
        made = None
        for action in actions:
            if isinstance(action, Recalibrate):
                new, label_ids = calibration_of(seen, action, **facts), action.labels.label_id.tolist()
                made = add_calibration(transaction, seen, new, label_ids, signed)
            elif isinstance(action, Alarm):
                events.record(transaction, seen.at, "alarm", asdict(action), stream=seen.stream)
            else:
                events.record(transaction, seen.at, "warning", _public(action), stream=seen.stream)
        return made

    try:
        after = commit(runtime, seen, state, work)
    except Exception as error:
        if not isinstance(error, Outdated) and any(isinstance(action, Recalibrate) for action in actions):
            runtime.metrics.recalibration_failures.labels(seen.stream).inc()
        raise
    for action in actions:
        _announce(runtime, seen.stream, action)
    return after


def commit(runtime: Runtime, seen: StreamView, state: State, work: Work) -> StreamView:
    """The stream as it stands afterwards."""

    def save(transaction: Transaction) -> StoredStream:
        active = work(transaction) or seen.standing.calibration
        standing = seen.standing._replace(calibration=active, state=state)
        return streams.save(transaction, seen.stream, seen.snapshot.panel.fingerprint, standing)

    standing = runtime.store.write(save).result()
    if (made := standing.calibration) and made is not seen.standing.calibration:
        runtime.metrics.recalibrations.labels(seen.stream, made.trigger).inc()
        log.info("Stream %s: calibration %s (%s) on %d labels.", seen.stream, made.id, made.trigger, made.n)
    return replace(seen, standing=standing, window=seen.policy.within(seen.window, state))


def calibration_of(seen: StreamView, action: Recalibrate, **facts: Any) -> Calibration:
    if drift := action.drift:
        facts |= {"drift": drift.value, "drift_threshold": drift.threshold}
    fingerprints = seen.snapshot.panel.fingerprints
    return Calibration.of(action.rule, seen.at, fingerprints, stream=seen.stream, trigger=action.trigger, **facts)


def add_calibration(
    transaction: Transaction, seen: StreamView, new: Calibration, label_ids: list[int], signed: Signed | None
) -> Calibration:
    made = calibrations.add(transaction, seen.snapshot.panel.fingerprint, new, label_ids)
    detail = made.model_dump(mode="json", include={"id", "trigger", "since", "restores"}, exclude_none=True)
    events.record(transaction, seen.at, "calibration", detail, stream=seen.stream, signed=signed)
    return made


def _public(action: Warn) -> dict[str, str]:
    """A model's name came with a pair, so it stays out of logs and events."""
    kind, subject = action.warning.kind, action.warning.subject
    return {"warning": kind} | ({"expert": subject} if subject and kind != "new_model" else {})


def _announce(runtime: Runtime, stream: str, action: Action) -> None:
    if isinstance(action, Alarm):
        runtime.metrics.alarms.labels(stream, action.cause).inc()
        log.warning("Stream %s: %s alarm, %.2f against %.2f.", stream, action.cause, action.value, action.threshold)
    elif isinstance(action, Warn):
        runtime.metrics.warnings.labels(stream, action.warning.kind).inc()
        log.warning("Stream %s: warning %s.", stream, " of ".join(_public(action).values()))
