"""The reasons for which a window cannot be calibrated on."""

from typing import Literal

from mc3d.crc import Strategy
from mc3d.crc.calibration import constant_experts
from mc3d.monitor.window import Window

Obstacle = Literal["too_few_labels", "all_ties", "one_sided", "constant_scores"]


def obstacle(window: Window, minimum: int, strategy: Strategy) -> Obstacle | None:
    """Return the reason why the window's labels cannot give a trustworthy threshold, or None if they can."""
    labels = window.usable
    if len(labels) < minimum:
        return "all_ties" if not len(labels) and window.ties else "too_few_labels"
    if (labels.side == labels.side[0]).all():
        return "one_sided"  # An expert that always names that side would look perfect.
    varying = ~constant_experts(labels.scores)
    # Under mc3 a constant expert gets no vote, so the others must be enough for a majority.
    needed = len(varying) // 2 + 1 if strategy == "mc3" else 1
    return "constant_scores" if varying.sum() < needed else None
