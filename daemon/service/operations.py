"""Operators' changes to a stream. Each is recorded with who made it, when and why."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mc3d.crc.rule import verdicts_of
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration, Preview, Trial
from mc3d.daemon.records.errors import Conflict, Fault, Invalid, Outdated
from mc3d.daemon.records.events import EventKind
from mc3d.daemon.records.operations import DatedOrder, Signed, StreamOrder
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service import monitor_actions
from mc3d.daemon.service.monitor import Monitor
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.status import serving_calibration
from mc3d.daemon.service.status_summary import describe_obstacle
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import calibrations, events
from mc3d.monitor import operations
from mc3d.monitor.actions import Recalibrate
from mc3d.monitor.sample import Sample
from mc3d.monitor.state import State


class Operations:
    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime = runtime
        self._monitor = monitor

    @monitor_actions.retried
    def recalibrate(self, order: DatedOrder) -> Calibration:
        with self._looking(order.stream) as seen:
            state, action = _manual(seen, order)
            after = monitor_actions.carry_out(self._runtime, seen, (state, [action]), order, **_picked(seen, order))
            return self._publish_calibrated(after)

    def preview(self, order: DatedOrder) -> Preview:
        with self._looking(order.stream) as seen:
            _, action = _manual(seen, order)
            old, new = serving_calibration(seen), monitor_actions.calibration_of(seen, action, **_picked(seen, order))
            experts = seen.policy.experts
            return Preview(
                old=_trial(old, experts, action.labels) if old else None, new=_trial(new, experts, action.labels)
            )

    @monitor_actions.retried
    def roll_back(self, calibration_id: int, signed: Signed) -> Calibration:
        store = self._runtime.store
        old = store.read(partial(calibrations.get, calibration_id=calibration_id))
        with self._looking(old.stream) as seen:
            if old.fingerprints != seen.snapshot.panel.fingerprints or not seen.policy.can_serve(old.rule):
                raise Conflict(
                    "That calibration was made for another panel, α, strategy or guarantee. Restore them first."
                )
            used = store.read(partial(calibrations.used_labels, calibration_id=calibration_id))
            if any(label.withdrawn for label in used):
                raise Conflict("That calibration rests on an import that has been withdrawn.")
            facts = {"trigger": "rollback", "picked": True, "restores": old.id, "drift": None, "drift_threshold": None}
            new = old.model_copy(update=facts | {"created_at": utc_datetime(seen.at)})
            add = partial(
                monitor_actions.add_calibration,
                seen=seen,
                new=new,
                label_ids=[label.id for label in used],
                signed=signed,
            )
            state = operations.roll_back(seen.policy, seen.window, seen.standing.state, seen.at)
            return self._publish_calibrated(monitor_actions.commit(self._runtime, seen, state, add))

    @monitor_actions.retried
    def mark_change(self, order: DatedOrder) -> None:
        with self._looking(order.stream) as seen:
            state = operations.mark_change(seen.window, seen.standing.state, _since(seen, order), seen.at)
            self._change(
                seen, state, "mark_change", order, order.model_dump(mode="json", include={"since"}, exclude_none=True)
            )
            with suppress(Outdated):  # The change is marked, and must not be marked again.
                self._monitor.check(seen.stream)

    @monitor_actions.retried
    def set_paused(self, order: StreamOrder, *, paused: bool) -> None:
        """Pausing a paused stream changes nothing."""
        with self._looking(order.stream) as seen:
            if seen.standing.state.paused != paused:
                self._change(
                    seen, replace(seen.standing.state, paused=paused), "pause" if paused else "resume", order, {}
                )

    @contextmanager
    def _looking(self, name: str | None) -> Iterator[StreamView]:
        with self._monitor.lock:
            snapshot = self._runtime.snapshot
            seen = self._monitor.observer.look(snapshot, snapshot.stream_named(name))
            self._runtime.changed.add(seen.stream)  # This look may end unpublished.
            yield seen

    def _change(self, seen: StreamView, state: State, kind: EventKind, signed: Signed, detail: dict[str, Any]) -> None:
        record = partial(events.record, now=seen.at, kind=kind, detail=detail, stream=seen.stream, signed=signed)
        self._monitor.publish(monitor_actions.commit(self._runtime, seen, state, record))

    def _publish_calibrated(self, after: StreamView) -> Calibration:
        self._monitor.publish(after)
        assert after.standing.calibration
        return after.standing.calibration


def _since(seen: StreamView, order: DatedOrder) -> float | None:
    if order.since and order.since.timestamp() > seen.at:
        raise Invalid(Fault(field="since", message="lies in the future. A time with no zone is UTC."))
    return order.since.timestamp() if order.since else None


def _picked(seen: StreamView, order: DatedOrder) -> dict[str, Any]:
    """Labels that were picked stay so, however often they are calibrated on by hand."""
    active = seen.standing.calibration
    since = order.since or (active.since if active and not active.restores else None)
    return {"picked": since is not None, "since": since}


def _manual(seen: StreamView, order: DatedOrder) -> tuple[State, Recalibrate]:
    policy, window, state = seen.policy, seen.window, seen.standing.state
    if (since := _since(seen, order)) is None:
        state, actions = policy.recalibrate(window, state, "manual", seen.at)
        state = replace(state, picked=_picked(seen, order)["picked"])
    else:
        window, (state, actions) = operations.recalibrate_since(policy, window, state, since, seen.at)
    if window.awaiting and not seen.standing.calibration:
        raise Conflict(f"{window.awaiting} labels are still being rescored. The stream calibrates itself after that.")
    if obstacle := policy.obstacle(window):
        raise Conflict(describe_obstacle(obstacle, len(window.usable), policy.minimum, after_change=window.since > 0))
    [action] = actions
    assert isinstance(action, Recalibrate)
    return state, action


def _trial(calibration: Calibration, experts: tuple[str, ...], labels: Sample) -> Trial:
    verdicts = verdicts_of(calibration.rule, experts, labels)
    accepted, wrong = verdicts != 0, verdicts == -labels.side
    over = accepted.sum() if Terms.of(calibration).among_accepted else len(labels)
    return Trial(calibration=calibration, acceptance=float(accepted.mean()), risk=float(wrong.sum() / max(over, 1)))
