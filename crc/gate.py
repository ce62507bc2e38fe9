"""Whether a candidate model is better than a baseline, from people's labels on conversations in a fixed random order.

The win rate is the candidate's share of a conversation's pairs, with a tie as half, averaged over conversations.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mc3d.crc.betting import lower_bound, upper_bound, usual_reach
from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.crc.win_rates import FEWEST_CONVERSATIONS, estimate_rate

Finding = Literal["better", "no_worse", "worse", "undecided"]

DELTA = 0.025
"""The chance that a bound is ever wrong, which makes the two bounds a 95% interval."""
PANELS_SHARE = 0.2
"""The part of that chance which goes to the interval that the panel helps with. The labels alone have the rest."""
RESERVE = 4
"""For each labelled conversation, how many from the end of the order show what the panel usually says."""
TRUST = 0.75
"""The weight of the panel's correction (λ in PPI++). It must not depend on the labels."""
USUAL_DIFFERENCE = 0.1
"""How far from its bar a win rate is taken to be, while the labels are too few to tell."""


@dataclass(frozen=True)
class Duels:
    """Pairs between the candidate and the baseline, in the order in which people are to label them."""

    conversation: Integers
    """Each pair's conversation. The pairs of a conversation are adjacent, and the numbers rise."""
    wins: Floats
    """By people's label: 1 if the candidate won, 0.5 for a tie, 0 if it lost, and NaN if there is no label."""
    panel: Floats
    """The panel's guess at `wins`, from 0 to 1."""

    def only(self, pairs: Flags) -> "Duels":
        """Return some of the pairs. Any choice that ignores the labels leaves them in a random order."""
        return Duels(self.conversation[pairs], self.wins[pairs], self.panel[pairs])


class Reading(NamedTuple):
    """What the labels show so far."""

    estimate: float | None
    """None with too few labels, and if gaps make up most of the interval, as then the labels may have been picked."""
    lower: float
    upper: float
    pairs: int
    """How many pairs, from the first on, the interval rests on. Those without a label are the gaps."""
    conversations: int
    variance: float
    """The variance of a conversation's result, less what the panel explains if it helped."""
    with_panel: bool


class _Conversations(NamedTuple):
    """Each conversation's result if the candidate lost every unlabelled pair, and if it won them."""

    least: Floats
    most: Floats
    panel: Floats
    sizes: Integers


def read(duels: Duels, delta: float = DELTA) -> Reading:
    """Return the candidate's win rate, with bounds that are each wrong at any look with a chance of at most `delta`."""
    each = _by_conversation(duels)
    alone = _read(each, np.zeros(len(each.sizes)), delta * (1 - PANELS_SHARE), trust=0)
    helped_count = len(each.sizes) // (RESERVE + 1)
    if not helped_count or not np.isnan(duels.wins).any() or np.ptp(each.panel) == 0:
        return alone
    # Each correction has a mean of zero whatever the panel's bias, and no conversation is in two of them.
    usual = each.panel[::-1][: helped_count * RESERVE].reshape(-1, RESERVE).mean(axis=1)
    helped = _read(each, TRUST * (usual - each.panel[:helped_count]), delta * PANELS_SHARE, trust=TRUST)
    return min(alone, helped, key=lambda reading: reading.upper - reading.lower)


def decide(reading: Reading, tolerance: float) -> Finding:
    """Return what a reading shows. The candidate may fall short of an even win rate by `tolerance`."""
    if reading.lower > 0.5:
        return "better"
    if reading.lower > 0.5 - tolerance:
        return "no_worse"
    return "worse" if reading.upper < 0.5 - tolerance else "undecided"


def labels_wanted(duels: Duels, reading: Reading, tolerance: float) -> int:
    """Return roughly how many more labels a decision needs. It may be more than there are pairs to label."""
    variance, distance, fewest = 0.25, USUAL_DIFFERENCE, max(reading.conversations, 1.0)
    if reading.estimate is not None:
        variance, fewest = reading.variance, 1.1 * reading.conversations
        # A win rate that seems to be right at the bar is probably about a standard error from it.
        noise = min(math.sqrt(max(variance, 1 / reading.conversations) / reading.conversations), USUAL_DIFFERENCE)
        distance = max(abs(reading.estimate - (0.5 - tolerance)), noise)
    counts = np.ceil(np.geomspace(fewest, 1e9, 1000))
    wanted = counts[np.argmax(usual_reach(variance, counts, DELTA * (1 - PANELS_SHARE)) < distance)]
    sizes = _by_conversation(duels).sizes
    unlabelled = np.isnan(duels.wins[: sizes[: int(wanted)].sum()]).sum()
    return max(math.ceil(unlabelled + max(wanted - len(sizes), 0) * sizes.mean()), 1)


def _by_conversation(duels: Duels) -> _Conversations:
    _, numbers, sizes = np.unique(duels.conversation, return_inverse=True, return_counts=True)
    columns = (np.nan_to_num(duels.wins, nan=0), np.nan_to_num(duels.wins, nan=1), duels.panel)
    least, most, panel = (np.bincount(numbers, column) / sizes for column in columns)
    return _Conversations(least, most, panel, sizes)


def _read(each: _Conversations, corrections: Floats, delta: float, trust: float) -> Reading:
    """Read as many conversations as there are corrections, or fewer. No correction is larger than `trust`."""
    least, most = (results[: len(corrections)] + corrections for results in (each.least, each.most))
    count = _count_worth_reading(least, most, delta)
    least, most, span = least[:count], most[:count], 1 + 2 * trust
    lower = max(lower_bound((least + trust) / span, delta) * span - trust, 0)
    upper = min(upper_bound((most + trust) / span, delta) * span - trust, 1)
    estimate, variance, gaps = None, 0.25, (most - least).sum()
    if count - gaps >= FEWEST_CONVERSATIONS and gaps / count < (upper - lower) / 2:
        estimate = min(max(_estimate(each, count, with_panel=trust > 0), lower), upper)
        variance = float(np.var((least + most) / 2))
    return Reading(estimate, lower, upper, int(each.sizes[:count].sum()), count, variance, trust > 0)


def _estimate(each: _Conversations, count: int, *, with_panel: bool) -> float:
    """Return the win rate in the labelled pairs of the first conversations."""
    numbers = np.arange(len(each.sizes))
    labelled_share = np.where(numbers < count, 1 - (each.most - each.least), 0)
    wins = np.divide(each.least, labelled_share, out=np.zeros(len(numbers)), where=labelled_share > 0)
    return estimate_rate(wins, labelled_share, numbers, each.panel if with_panel else None).rate


def _count_worth_reading(least: Floats, most: Floats, delta: float) -> int:
    """Return where further gaps would widen the interval more than further labels narrow it.

    The bounds hold for every first part of the order at once, so the labels may choose the part. It never ends within
    a run of labelled conversations, so an order that is labelled throughout is read to its end.
    """
    counts = np.arange(1.0, len(least) + 1)
    middle, gaps = (least + most) / 2, most - least
    variance = np.cumsum(middle**2 + gaps**2 / 4) / counts - (np.cumsum(middle) / counts) ** 2
    widths = np.cumsum(gaps) / counts + 2 * usual_reach(np.maximum(variance, 0), counts, delta)
    may_end = (gaps < 1 - 1e-9) & np.append(gaps[1:] > 0, True)
    return int(np.argmin(np.where(may_end, widths, np.inf))) + 1 if may_end.any() else 0
