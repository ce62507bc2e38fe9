"""The effects of an operator's commands on the policy's state."""

from dataclasses import replace

from mc3d.monitor.policy import Policy, Step
from mc3d.monitor.state import Change, State
from mc3d.monitor.window import Window


def mark_change(window: Window, state: State, since: float | None, now: float) -> State:
    """Return the state after an operator reports that the traffic changed at `since`, or now if that is None.

    If a more recent change is already recorded, its start is kept. If the stream is still recovering, marking an
    earlier change does not shorten its wait for new labels.
    """
    position = max(window.next_position if since is None else window.position_at(since), window.since)
    noticed = position
    if state.change and state.recovering:
        noticed = max(position, state.change.noticed)
    since_at = max(now if since is None else since, window.start.at)
    change = Change(cause="operator", since=position, since_at=since_at, noticed=noticed, at=now)
    watch_from = max(state.watch_from, position)
    return replace(state, change=change, boosted_at=now, watch_from=watch_from, climbing_from=None, lapsed=False)


def recalibrate_since(policy: Policy, window: Window, state: State, since: float, now: float) -> tuple[Window, Step]:
    """Recalibrate on the pairs that arrived from `since` on, and return their window with the policy's step.

    The labels of earlier pairs stay out of later calibrations too.
    """
    position = window.position_at(since)
    change = Change(cause="since", since=position, since_at=since, noticed=position, at=now, extras_until=0)
    state = replace(state, change=change)
    picked_window = policy.since_last_change(window, state)
    state, actions = policy.recalibrate(picked_window, state, "manual", now)
    state = replace(state, picked=True, watch_from=window.next_position)
    return picked_window, (state, actions)


def roll_back(policy: Policy, window: Window, state: State, now: float) -> State:
    """Return the state after an operator restores an earlier calibration.

    The drift baseline and the CUSUM start again and any recovery ends, so that only labels that are still to come can
    replace the restored calibration.
    """
    return replace(
        policy.with_baseline(window, state),
        calibrated_at=now,
        calibrated_until=window.next_position,
        watch_from=window.next_position,
        recovered_from=state.change.at if state.change else None,
        picked=True,
    )
