"""An operator's changes to a stream's state: marking a change of traffic, pausing and resuming."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mc3d.daemon.records.errors import Outdated
from mc3d.daemon.records.events import EventKind
from mc3d.daemon.records.operations import DatedOrder, Signed, StreamOrder
from mc3d.daemon.service.recalibration_monitor import Monitor
from mc3d.daemon.service.stream_editor import StreamEditor, retry_if_outdated
from mc3d.daemon.store import events
from mc3d.monitor import operations
from mc3d.monitor.state import State


class Operations:
    """An operator's commands on a stream. Each is recorded with who gave it, when and why."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    @retry_if_outdated
    def mark_change(self, order: DatedOrder) -> None:
        """Record that the traffic changed, now or at `order.since`, so that older labels stop calibrating."""
        with self._monitor.editing(order.stream) as editor:
            view = editor.view
            state = operations.mark_change(view.window, view.stored.state, order.since_timestamp(view.at), view.at)
            detail = order.model_dump(mode="json", include={"since"}, exclude_none=True)
            _commit_with_event(editor, state, "mark_change", order, detail)
        with suppress(Outdated):  # A retry would mark the change a second time.
            self._monitor.check(view.stream)

    @retry_if_outdated
    def set_paused(self, order: StreamOrder, *, paused: bool) -> None:
        """Pause or resume a stream. If it is already so, nothing is recorded."""
        with self._monitor.editing(order.stream) as editor:
            state = editor.view.stored.state
            if state.paused != paused:
                _commit_with_event(editor, replace(state, paused=paused), "pause" if paused else "resume", order, {})


def _commit_with_event(
    editor: StreamEditor, state: State, kind: EventKind, signed: Signed, detail: dict[str, Any]
) -> None:
    view = editor.view
    editor.commit(
        state, partial(events.record, now=view.at, kind=kind, detail=detail, stream=view.stream, signed=signed)
    )
