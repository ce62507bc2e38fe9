"""Whether a window's labels can earn a threshold."""

from typing import Literal

from mc3d.crc import Strategy
from mc3d.crc.calibration import constant_experts
from mc3d.monitor.window import Window

Obstacle = Literal["too_few_labels", "all_ties", "one_sided", "constant_scores"]


def obstacle(window: Window, minimum: int, strategy: Strategy) -> Obstacle | None:
    labels = window.usable
    if len(labels) < minimum:
        return "all_ties" if not len(labels) and window.ties else "too_few_labels"
    if (labels.side == labels.side[0]).all():
        return "one_sided"  # An expert that always names that side would look perfect.
    varying = ~constant_experts(labels.scores)
    return "constant_scores" if varying.sum() <= (len(varying) // 2 if strategy == "mc3" else 0) else None
