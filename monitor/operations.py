"""What an operator's commands do to the policy's state."""

from dataclasses import replace

import numpy as np

from mc3d.monitor.policy import Policy, Step
from mc3d.monitor.state import Change, State
from mc3d.monitor.window import Window


def position_at(window: Window, moment: float | None) -> int:
    """The position of the first pair that arrived from `moment` on; with none given, of the next to arrive."""
    later = np.flatnonzero(window.sample.arrived_at >= (np.inf if moment is None else moment))
    return int(window.sample.position[later[0]]) if len(later) else window.next_position


def mark_change(window: Window, state: State, since: float | None, now: float) -> State:
    """A change that is known to be later stands, and so does the wait for labels that follows an alarm."""
    position = max(position_at(window, since), window.since)
    noticed = max(position, state.change.noticed if state.change and state.recovering else 0)
    change = Change("operator", position, max(now if since is None else since, window.start.at), noticed, now)
    return replace(state, change=change, boosted_at=now, watch_from=max(state.watch_from, position))


def recalibrate_since(policy: Policy, window: Window, state: State, since: float, now: float) -> tuple[Window, Step]:
    """The labels before `since` stay out of later calibrations too. Also returns the window that it picked."""
    position = position_at(window, since)
    state = replace(state, change=Change("since", position, since, position, now, extras_until=0))
    picked = policy.within(window, state)
    state, actions = policy.recalibrate(picked, state, "manual", now)
    return picked, (replace(state, picked=True, watch_from=window.next_position), actions)


def roll_back(policy: Policy, window: Window, state: State, now: float) -> State:
    """Only labels that are still to come can replace the restored calibration."""
    return replace(
        policy.with_baseline(window, state),
        calibrated_at=now,
        watch_from=window.next_position,
        recovered_from=state.change.at if state.change else None,
        picked=True,
    )
