"""The audit draw, which picks the pairs that people are asked to label.

A pair becomes an audit if its random draw is below the audit probability. The draw is made before the pair is scored,
so nothing that the panel says can bias which pairs are audited.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags

DAY = 86_400
DAYS_REMEMBERED = 14
BASE_SHARE = 0.85
"""The share of a daily budget that the base rate aims to spend.

The rest pays for boosts, and leaves room for chance, so that the budget does not run out before the day ends.
"""


@dataclass(frozen=True, kw_only=True)
class AuditTerms:
    """A stream's audit settings: the rate, the daily budget if there is one, and the factor of a boost."""

    rate: float
    per_day: int | None = None
    boost: float = 1.0


class Demand(NamedTuple):
    """The audits that the monitor wants beyond those that the base rate draws."""

    audits: int = 0
    cold: bool = False
    """Whether they are to fill the window in a cold start. Otherwise they are the extra audits of a boost."""
    one_per_conversation: bool = False
    """Whether every audit should be of another conversation, because a calibration will rest on few labels."""


class Drawn(NamedTuple):
    """The result of the audit draw for a batch of pairs."""

    base_rate: float
    probability: Floats
    """Each pair's audit probability. The pair is an audit if its draw is below this."""
    cold: Flags
    """Whether each pair was drawn at the cold start's rate."""
    on_demand: int
    """The number of audits that count towards the monitor's demand."""


def day_of(now: float) -> int:
    """Return the number of the UTC day that a Unix time falls in."""
    return int(now // DAY)


@dataclass
class Ledger:
    """One stream's counts of pairs, audits and extra audits by UTC day, from which a budget sets the audit rate."""

    pairs: Counter[int] = field(default_factory=Counter)
    audits: Counter[int] = field(default_factory=Counter)
    extras: Counter[int] = field(default_factory=Counter)

    def expected_pairs(self, now: float) -> int:
        """Return the number of pairs to plan today's budget for.

        Planning for a busy day lets one rate hold through the week, which keeps the sample fair. Of three or more past
        days the second busiest is taken, so that a single surge is forgotten. Today counts if it is busier already.
        """
        today = day_of(now)
        past = sorted(count for day in range(today - DAYS_REMEMBERED, today) if (count := self.pairs.get(day)))
        if len(past) > 2:
            past.pop()
        return max(1, self.pairs[today], *past)

    def base_rate(self, terms: AuditTerms, now: float) -> float:
        """Return the audit rate outside a cold start or a boost: the rate that is set, lowered to fit any budget."""
        if terms.per_day is None:
            return terms.rate
        return min(terms.rate, BASE_SHARE * terms.per_day / self.expected_pairs(now))

    def budget_left(self, terms: AuditTerms, now: float) -> float:
        """Return how many more audits today's budget allows, or infinity if there is no budget."""
        return math.inf if terms.per_day is None else max(0, terms.per_day - self.audits[day_of(now)])

    def next_probability(self, terms: AuditTerms, demand: Demand, now: float) -> float:
        """Return the next pair's chance of becoming an audit."""
        if not self.budget_left(terms, now):
            return 0.0
        raised_rate, wanted = self._raised_rate(terms, demand, now)
        return raised_rate if wanted > 0 else self.base_rate(terms, now)

    def draw(self, terms: AuditTerms, demand: Demand, draws: Floats, now: float) -> Drawn:
        """Pick the audits among pairs that arrive together, given a uniform draw for each, and count them.

        The raised rate applies until the demand is met, and the base rate after that. Once the day's budget is spent,
        the probability is zero.
        """
        today = day_of(now)
        self.pairs[today] += len(draws)
        base = self.base_rate(terms, now)
        raised_rate, wanted = self._raised_rate(terms, demand, now)
        if wanted <= 0 and terms.per_day is None:  # The usual case, in fewer steps.
            self.audits[today] += int(np.count_nonzero(draws < base))
            return Drawn(base, np.full(len(draws), base), np.zeros(len(draws), bool), 0)

        # In a cold start every audit counts towards the demand. In a boost, only those that the base rate would miss.
        on_demand = (draws < raised_rate) & (demand.cold | (draws >= base))
        raised = _before_reaching(wanted, on_demand)
        probability = np.where(raised, raised_rate, base)
        within_budget = _before_reaching(self.budget_left(terms, now), draws < probability)
        probability[~within_budget] = 0

        audited = draws < probability
        granted = int((audited & raised & on_demand).sum())
        self.audits[today] += int(audited.sum())
        self.extras[today] += 0 if demand.cold else granted
        return Drawn(base, probability, raised & demand.cold, granted)

    def _raised_rate(self, terms: AuditTerms, demand: Demand, now: float) -> tuple[float, float]:
        """Return the audit rate while the monitor wants more audits, and how many more it may have."""
        base = self.base_rate(terms, now)
        boosted_rate = min(1.0, terms.boost * base)
        if terms.per_day is None:
            return (1.0 if demand.cold else boosted_rate), demand.audits
        expected = self.expected_pairs(now)
        if demand.cold:
            return min(1.0, terms.per_day / expected), demand.audits
        # A boost may spend only what the base rate will not need today.
        spare = terms.per_day - base * expected - self.extras[day_of(now)]
        return boosted_rate, min(demand.audits, math.floor(spare))


def _before_reaching(limit: float, hits: Flags) -> Flags:
    """Mark the rows that have fewer than `limit` hits before them."""
    return np.asarray(np.cumsum(hits) - hits < limit)
