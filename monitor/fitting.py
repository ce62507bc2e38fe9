"""Whether a window's labels can earn a threshold, and the rule that they earn."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mc3d.crc import Rule, Strategy
from mc3d.crc.calibration import fit
from mc3d.crc.margins import Floats
from mc3d.monitor.sample import Flags
from mc3d.monitor.window import Window

Obstacle = Literal["too_few_labels", "all_ties", "one_sided", "constant_scores"]


def constant_experts(scores: Floats) -> Flags:
    """Those that never gave two different scores."""
    highest, lowest = (extreme.reduce(scores, axis=0, initial=np.nan) for extreme in (np.fmax, np.fmin))
    return ~np.asarray(highest > lowest)


def obstacle(window: Window, minimum: int, strategy: Strategy) -> Obstacle | None:
    labels = window.usable
    if len(labels) < minimum:
        return "all_ties" if not len(labels) and window.ties else "too_few_labels"
    if (labels.side == labels.side[0]).all():
        return "one_sided"  # An expert that always names that side would look perfect.
    varying = ~constant_experts(labels.scores)
    return "constant_scores" if varying.sum() <= (len(varying) // 2 if strategy == "mc3" else 0) else None


def earned_rule(experts: tuple[str, ...], scores: Floats, sides: Floats, alpha: float, strategy: Strategy) -> Rule:
    """Algorithm 1. Under mc3 a constant expert gets no vote: its threshold would rest on nothing, should it wake."""
    if strategy == "mc3":
        scores = np.where(constant_experts(scores), 0.0, scores)
    return fit(experts, scores, sides, alpha, strategy)


def verdicts_of(rule: Rule, experts: Sequence[str], scores: Floats) -> Floats:
    """+1 for A, −1 for B, 0 for defer. By name: the settings may list the experts in another order than the rule."""
    margins = rule.margin({name: scores[:, column] for column, name in enumerate(experts)})
    return np.where(np.abs(margins) > rule.t, np.sign(margins), 0.0)
