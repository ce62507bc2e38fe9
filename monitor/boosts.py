"""Boosts: the spells of a higher audit rate that follow a warning, an alarm or a marked change."""

from mc3d.monitor.state import State
from mc3d.monitor.window import HORIZON, Window


def running_since(state: State, boost_for: float, now: float) -> float | None:
    """Return when the running boost began, or None if none is running."""
    if state.boosted_at is not None and now < state.boosted_at + boost_for:
        return state.boosted_at
    return None


def audits_left(window: Window, state: State, boost_for: float, now: float) -> int:
    """Return how many more extra audits the running boost may draw. It has a window's worth in all."""
    began_at = running_since(state, boost_for, now)
    if began_at is None:
        return 0
    during_boost = (window.sample.arrived_at >= began_at) & ~window.sample.imported
    if (during_boost & window.decisive).sum() >= HORIZON * window.size:
        return 0  # Its first audits are leaving the window's reach. Uncounted, they would be drawn again.
    return max(0, window.size - int((during_boost & (window.sample.draw >= 1)).sum()))
