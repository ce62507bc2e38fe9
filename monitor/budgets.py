"""Dividing a daily budget of audits among the streams that share it.

Every stream needs the same number of labels, whatever its traffic. So the streams get equal shares, and what one
cannot use goes to the others. The shares come from past days' traffic, so they hold steady through the day.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

BASE_SHARE = 0.85
"""The part of a stream's share that its base rate aims to spend.

The rest pays for boosts, and leaves room for chance, so that the budget does not run out before the day ends.
"""


class Claim(NamedTuple):
    """One stream's claim on today's budget."""

    wanted: float
    """The largest share that it could use."""
    spent: int = 0
    """Its audits today."""
    extras: int = 0
    """Those of them that only a boost drew."""
    cold: bool = False

    def share(self, largest_share: float) -> float:
        """Return its share of the budget."""
        return min(self.wanted, largest_share)

    def planned(self, largest_share: float) -> float:
        """Return the audits that it aims to draw without a boost. A cold start may spend its whole share."""
        return self.share(largest_share) * (1 if self.cold else BASE_SHARE)


class Allowance(NamedTuple):
    """What a budget allows one stream today."""

    largest_share: float = math.inf
    """The share of a stream that could use any number of audits."""
    left: float = math.inf
    """How many more audits it may draw."""
    for_boost: float = math.inf
    """How many more of them may be the extra audits of a boost."""


def allowance(per_day: int, own: Claim, others: Sequence[Claim]) -> Allowance:
    """Return what a stream may draw of a budget that it shares with `others`.

    Its planned audits are kept for it, as theirs are for them. Whichever stream needs it first gets the remainder.
    """
    largest = _largest_share(per_day, [claim.wanted for claim in (own, *others)])
    unspent = per_day - own.spent - sum(claim.spent for claim in others)
    kept_for_others = sum(max(0, claim.planned(largest) - claim.spent) for claim in others)
    left = min(unspent, max(own.planned(largest) - own.spent, unspent - kept_for_others))
    taken_by_others = sum(max(claim.share(largest), claim.planned(largest) + claim.extras) for claim in others)
    for_boost = per_day - taken_by_others - own.planned(largest) - own.extras
    # `round` keeps a floating-point error from gaining or losing an audit.
    return Allowance(largest, max(0, math.ceil(round(left, 6))), math.floor(round(for_boost, 6)))


def _largest_share(per_day: int, wanted: Sequence[float]) -> float:
    """Return the limit on a share at which the shares add up to the budget, or the budget if all wishes fit in it."""
    unshared: float = per_day
    for served, wish in enumerate(sorted(wanted)):
        equal_share = unshared / (len(wanted) - served)
        if wish >= equal_share:
            return equal_share
        unshared -= wish
    return per_day
