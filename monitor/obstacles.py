"""The reason for which a window cannot be calibrated on."""

from mc3d.crc import Strategy
from mc3d.crc.obstacles import Obstacle, obstacle_in
from mc3d.monitor.window import Window

__all__ = ["Obstacle", "obstacle"]


def obstacle(window: Window, minimum: int, strategy: Strategy) -> Obstacle | None:
    """Return the reason why the window's labels cannot give a trustworthy threshold, or None if they can."""
    return obstacle_in(window.usable, strategy, minimum=minimum, ties=window.ties)
