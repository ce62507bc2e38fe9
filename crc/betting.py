"""A confidence sequence for a mean: an interval that holds at every look, however often it is computed anew.

A gambler bets that the values lie above some mean. If that mean is the true one, the bet is fair, and the chance that
the gambler ever multiplies their money by 1/δ is at most δ (Ville's inequality). So any mean against which they have
won that much is ruled out (Waudby-Smith and Ramdas, arXiv 2010.09686).

Here the money is divided among constant stakes, so the winnings do not depend on the order of the values, and fall when
any value falls. Putting the worst case in place of a missing value is therefore safe, whoever chose to leave it out.
"""

import math

import numpy as np

from mc3d.crc.margins import Floats

STAKES = 0.9 * 0.65 ** np.arange(10)
"""The share of its money that each bet risks. Large stakes find a large difference soon, and small ones a small one."""
LOG_SHARES = np.log(np.sqrt(STAKES * (1 - STAKES)) / np.sqrt(STAKES * (1 - STAKES)).sum())
"""The log of each bet's share of the money. Middling stakes, which suit the usual differences, get the most."""
HALVINGS = 20


def lower_bound(values: Floats, delta: float) -> float:
    """Return a lower bound on the mean of independent values in [0, 1].

    The chance that it is too high for any first part of a sequence, the whole included, is at most `delta`.
    """
    distinct, counts = np.unique(values, return_counts=True)
    ruled_out, plausible = 0.0, 1.0
    for _ in range(HALVINGS):
        mean = (ruled_out + plausible) / 2
        log_winnings = np.log1p(STAKES[:, None] * (distinct / mean - 1)) @ counts
        if np.logaddexp.reduce(LOG_SHARES + log_winnings) >= -math.log(delta):
            ruled_out = mean
        else:
            plausible = mean
    return ruled_out


def upper_bound(values: Floats, delta: float) -> float:
    """Return an upper bound on the mean, as `lower_bound` returns a lower one."""
    return 1 - lower_bound(1 - values, delta)


def usual_reach(variance: Floats | float, count: Floats, delta: float) -> Floats:
    """Return roughly how far a bound lies from the mean of `count` values. This is for planning, and proves nothing."""
    evidence = 1.2 - math.log(delta)  # Dividing the money among stakes costs about this much more.
    reach: Floats = np.sqrt(2 * evidence * variance / count + (evidence / 2 / count) ** 2)
    return reach
