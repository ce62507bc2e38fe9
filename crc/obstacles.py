"""The reasons for which labels cannot give a trustworthy threshold."""

from typing import Literal

import numpy as np

from mc3d.crc.margins import Floats, Strategy
from mc3d.crc.scored import Flags, Labelled

Obstacle = Literal["too_few_labels", "all_ties", "one_sided", "constant_scores"]


def obstacle_in(
    pairs: Labelled, strategy: Strategy, *, minimum: int = 1, ties: int = 0, allow_one_side: bool = False
) -> Obstacle | None:
    """Return the reason why these A and B labels cannot be calibrated on, or None if they can.

    `ties` is the number of labels that were left out of `pairs` for being ties.
    """
    if len(pairs) < minimum:
        return "all_ties" if ties and not len(pairs) else "too_few_labels"
    if (pairs.side == pairs.side[0]).all() and not allow_one_side:
        return "one_sided"  # An expert that always names that side would look perfect.
    return "constant_scores" if too_few_experts_vary(pairs.scores, strategy) else None


def too_few_experts_vary(scores: Floats, strategy: Strategy) -> bool:
    """Return whether the experts whose scores vary are too few to decide a pair."""
    varying = ~constant_experts(scores)
    # Under mc3 a constant expert gets no vote, so the others must be enough for a majority.
    needed = len(varying) // 2 + 1 if strategy == "mc3" else 1
    return bool(varying.sum() < needed)


def constant_experts(scores: Floats) -> Flags:
    """Return, for each expert, whether it never gave two different scores. Abstentions are ignored."""
    highest = np.fmax.reduce(scores, axis=0, initial=np.nan)
    lowest = np.fmin.reduce(scores, axis=0, initial=np.nan)
    return ~np.asarray(highest > lowest)
