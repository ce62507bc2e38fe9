"""Which pairs become audits. The draw is made before scoring, so nothing that the panel says can sway it."""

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
"""Of a budget. The rest absorbs the luck of the draw, which must not empty it before the day ends, and the boosts."""


@dataclass(frozen=True, kw_only=True)
class AuditTerms:
    rate: float
    per_day: int | None = None
    boost: float = 1.0


class Demand(NamedTuple):
    """How many audits the monitor wants beyond the base rate: to fill the window in a cold start, else in a boost."""

    audits: int = 0
    cold: bool = False


class Drawn(NamedTuple):
    base_rate: float
    probability: Floats
    """A pair is an audit if its draw is below this."""
    cold: Flags
    """Drawn at the cold start's rate."""
    on_demand: int


def day_of(now: float) -> int:
    return int(now // DAY)


@dataclass
class Ledger:
    """One stream's counts by UTC day, from which a budget sets its rates."""

    pairs: Counter[int] = field(default_factory=Counter)
    audits: Counter[int] = field(default_factory=Counter)
    extras: Counter[int] = field(default_factory=Counter)

    def expected_pairs(self, now: float) -> int:
        """A busy day, so that one rate holds through the week. The second busiest, so that one surge is forgotten."""
        today = day_of(now)
        past = sorted(count for day in range(today - DAYS_REMEMBERED, today) if (count := self.pairs.get(day)))
        return max(1, self.pairs[today], *(past[:-1] if len(past) > 2 else past))

    def base_rate(self, terms: AuditTerms, now: float) -> float:
        if terms.per_day is None:
            return terms.rate
        return min(terms.rate, BASE_SHARE * terms.per_day / self.expected_pairs(now))

    def budget_left(self, terms: AuditTerms, now: float) -> float:
        return math.inf if terms.per_day is None else max(0, terms.per_day - self.audits[day_of(now)])

    def next_probability(self, terms: AuditTerms, demand: Demand, now: float) -> float:
        """The next pair's chance of an audit."""
        rate, wanted = self._raised(terms, demand, now)
        return 0.0 if not self.budget_left(terms, now) else rate if wanted > 0 else self.base_rate(terms, now)

    def draw(self, terms: AuditTerms, demand: Demand, draws: Floats, now: float) -> Drawn:
        """Enter pairs that arrive together, given a uniform draw for each."""
        today = day_of(now)
        self.pairs[today] += len(draws)
        base, (rate, wanted) = self.base_rate(terms, now), self._raised(terms, demand, now)
        if wanted <= 0 and terms.per_day is None:  # The usual case, in fewer steps.
            self.audits[today] += int(np.count_nonzero(draws < base))
            return Drawn(base, np.full(len(draws), base), np.zeros(len(draws), bool), 0)
        on_demand = (draws < rate) & (demand.cold | (draws >= base))
        raised = _before_reaching(wanted, on_demand)
        probability = np.where(raised, rate, base)
        probability *= _before_reaching(self.budget_left(terms, now), draws < probability)

        audited = draws < probability
        granted = int((audited & raised & on_demand).sum())
        self.audits[today] += int(audited.sum())
        self.extras[today] += 0 if demand.cold else granted
        return Drawn(base, probability, raised & demand.cold, granted)

    def _raised(self, terms: AuditTerms, demand: Demand, now: float) -> tuple[float, float]:
        """The rate while the monitor wants more audits, and how many more it may have."""
        base = self.base_rate(terms, now)
        if terms.per_day is None:
            return 1.0 if demand.cold else min(1.0, terms.boost * base), demand.audits
        expected = self.expected_pairs(now)
        if demand.cold:
            return min(1.0, terms.per_day / expected), demand.audits
        spare = terms.per_day - base * expected - self.extras[day_of(now)]
        return min(1.0, terms.boost * base), min(demand.audits, math.floor(spare))


def _before_reaching(limit: float, hits: Flags) -> Flags:
    """The rows that come while there have been fewer than `limit` hits."""
    return np.asarray(np.cumsum(hits) - hits < limit)
