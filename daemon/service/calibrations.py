"""Listing calibrations, and making those that an operator asks for.

Automatic recalibration is in `recalibration_monitor.py`.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from mc3d.crc.rule import verdicts_of
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration, Preview, Trial
from mc3d.daemon.records.errors import Conflict
from mc3d.daemon.records.operations import DatedOrder, Signed
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.roster import Roster
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.status import served_risk
from mc3d.daemon.service.status_summary import describe_obstacle
from mc3d.daemon.service.stream_editor import StreamEditor, retry_if_outdated
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store import calibrations, heads
from mc3d.monitor import operations
from mc3d.monitor.actions import Recalibrate
from mc3d.monitor.sample import Sample
from mc3d.monitor.state import State

OTHER_PROMISE = "That calibration was made for another panel, α, strategy or guarantee. Restore them first."


class Calibrations:
    """An operator's commands on calibrations. Each change is recorded with who made it, when and why."""

    def __init__(self, runtime: Runtime, monitor: Monitor) -> None:
        self._runtime = runtime
        self._monitor = monitor

    def history(self, stream: str | None, limit: int, before: int | None) -> list[Calibration]:
        """Return calibrations, newest first. A stream is refused only if neither the store nor the settings know it."""
        history = self._runtime.store.read(partial(calibrations.history, stream=stream, limit=limit, before=before))
        if stream and not history and not before:
            self._runtime.snapshot.stream_named(stream)
        return history

    @retry_if_outdated
    def recalibrate(self, order: DatedOrder) -> Calibration:
        """Calibrate a stream now, on its window or on the labels of pairs that came after `order.since`."""
        with self._monitor.editing(order.stream) as editor:
            state, action = _manual_step(editor.view, order)
            editor.apply(state, [action], order, **_picked_fields(editor.view, order))
        return _new_calibration(editor)

    def preview(self, order: DatedOrder) -> Preview:
        """Return what `recalibrate` would make, beside the active calibration, and store nothing."""
        with self._monitor.editing(order.stream) as editor:
            view = editor.view
            _, action = _manual_step(view, order)
            old, new = view.calibration, editor.draft_calibration(action, **_picked_fields(view, order))
            return Preview(
                changes_verdicts=not (old and old.decides_as(new)),
                old=_active_trial(old, view, action.labels) if old else None,
                new=_new_trial(new, view, action.labels),
            )

    @retry_if_outdated
    def roll_back(self, calibration_id: int, signed: Signed) -> Calibration:
        """Make a copy of an earlier calibration the active one, and return the copy."""
        store = self._runtime.store
        old = store.read(partial(calibrations.get, calibration_id=calibration_id))
        with self._monitor.exclusive(), self._monitor.editing(old.stream, self._roster_of(old)) as editor:
            view = editor.view
            if not view.policy.can_serve(old.rule):
                raise Conflict(OTHER_PROMISE)
            labels = store.read(partial(calibrations.used_labels, calibration_id=calibration_id))
            if any(label.withdrawn for label in labels):
                raise Conflict("That calibration rests on an import that has been withdrawn.")
            fields = {"trigger": "rollback", "picked": True, "restores": old.id, "drift": None, "drift_threshold": None}
            copy = old.model_copy(update=fields | {"created_at": utc_datetime(view.at), "head": view.roster.head})
            add = partial(editor.add_calibration, draft=copy, label_ids=[label.id for label in labels], signed=signed)
            editor.commit(operations.roll_back(view.policy, view.window, view.stored.state, view.at), add)
        return _new_calibration(editor)

    def _roster_of(self, calibration: Calibration) -> Roster:
        """Return the roster that would put an earlier calibration's head back in force. Refuse if none could."""
        snapshot, store, head = self._runtime.snapshot, self._runtime.store, calibration.head
        if calibration.fingerprints != snapshot.panel.fingerprints:
            raise Conflict(OTHER_PROMISE)
        head_id = head.id if head else None
        if head_id and store.read(lambda db: heads.has_lost_labels(db, heads.get(db, head_id))):
            raise Conflict("That calibration's head was taught on a pair that has been erased, or lost its label.")
        head = head and head.model_copy(update={"since": utc_datetime(self._runtime.clock())})
        return store.read(lambda db: Roster.of(db, snapshot.settings, snapshot.panel, head))


def _new_calibration(editor: StreamEditor) -> Calibration:
    assert editor.view.stored.calibration
    return editor.view.stored.calibration


def _picked_fields(view: StreamView, order: DatedOrder) -> dict[str, Any]:
    """Return whether an operator chose where the labels start. That choice outlasts later manual recalibrations."""
    since, active = order.since, view.stored.calibration
    if since is None and active and not active.restores:
        since = active.since
    return {"picked": since is not None, "since": since}


def _manual_step(view: StreamView, order: DatedOrder) -> tuple[State, Recalibrate]:
    """Return the next state and the action for a manual recalibration. Refuse labels that will not do."""
    policy, window, state = view.policy, view.window, view.stored.state
    since = order.since_timestamp(view.at)
    if since is None:
        state, actions = policy.recalibrate(window, state, "manual", view.at)
        state = replace(state, picked=_picked_fields(view, order)["picked"])
    else:
        window, (state, actions) = operations.recalibrate_since(policy, window, state, since, view.at)
    if window.awaiting_rescoring and not view.stored.calibration:
        raise Conflict(
            f"{window.awaiting_rescoring} labels are still being rescored. The stream calibrates itself after that."
        )
    obstacle, rule = policy.obstacle(window), view.calibration.rule if view.calibration else None
    climbing = policy.unpaused_state(view.window, rule, view.stored.state, view.at) == "climbing"
    if obstacle == "too_few_labels" and climbing and since is None:
        raise Conflict(
            "The stream is climbing: it recalibrates by itself at each check, on the labels since the change. "
            f"`recalibrate` works again once there are {policy.minimum} of those, and there are "
            f"{len(window.usable)} so far."
        )
    if obstacle:
        raise Conflict(describe_obstacle(obstacle, len(window.usable), policy.minimum, after_change=window.since > 0))
    [action] = actions
    assert isinstance(action, Recalibrate)
    return state, action


def _active_trial(calibration: Calibration, view: StreamView, labels: Sample) -> Trial:
    """Return the active calibration's acceptance on these labels, and the risk that the stream served.

    Its risk on these labels would not do: it may have been fitted to them, and then looks good whatever it serves.
    """
    risk = served_risk(view)
    return Trial(
        calibration=calibration,
        acceptance=float((verdicts_of(calibration.rule, view.policy.experts, labels) != 0).mean()),
        risk=risk.estimate if risk else None,
        risk_lower=risk.lower if risk else None,
        risk_upper=risk.upper if risk else None,
    )


def _new_trial(calibration: Calibration, view: StreamView, labels: Sample) -> Trial:
    """Return the acceptance and the risk that a calibration has on its own labels."""
    verdicts = verdicts_of(calibration.rule, view.policy.experts, labels)
    accepted, wrong = verdicts != 0, verdicts == -labels.side
    counted = accepted.sum() if Terms.of(calibration).among_accepted else len(labels)
    risk = float(wrong.sum() / max(counted, 1))
    return Trial(calibration=calibration, acceptance=float(accepted.mean()), risk=risk)
