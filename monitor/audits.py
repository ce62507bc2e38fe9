"""The audit draw, which picks the pairs that people are asked to label.

A pair becomes an audit if its random draw is below the audit probability. The draw is made before the pair is scored,
so nothing that the panel says can bias which pairs are audited.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags
from mc3d.monitor.budgets import BASE_SHARE, Allowance, Claim, allowance

DAY = 86_400
DAYS_REMEMBERED = 14
IDLE_AFTER_DAYS = 7
"""The days without a pair after which a stream gives up its share of a budget. Its traffic may well be weekly."""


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
    audits_each: int = 1
    """How many audits a conversation gets meanwhile, if not one."""


class Drawn(NamedTuple):
    """The result of the audit draw for a batch of pairs."""

    base_rate: float
    probability: Floats
    """Each pair's audit probability. The pair is an audit if its draw is below this."""
    cold: Flags
    """Whether each pair was drawn at the cold start's rate."""
    on_demand: int
    """The number of audits that count towards the monitor's demand."""


class Rates(NamedTuple):
    """The audit rates of a stream at one moment."""

    base: float
    """The rate outside a cold start or a boost: the rate that is set, lowered to fit any budget."""
    raised: float
    """The rate while the monitor wants more audits."""
    wanted: float
    """How many more audits the stream may draw on demand."""
    allowance: Allowance

    @property
    def next_probability(self) -> float:
        """The next pair's chance of becoming an audit."""
        if not self.allowance.left:
            return 0.0
        return self.raised if self.wanted > 0 else self.base


def day_of(now: float) -> int:
    """Return the number of the UTC day that a Unix time falls in."""
    return int(now // DAY)


@dataclass
class Ledger:
    """One stream's counts of pairs, audits and extra audits by UTC day, from which a budget sets the audit rate."""

    pairs: Counter[int] = field(default_factory=Counter)
    audits: Counter[int] = field(default_factory=Counter)
    extras: Counter[int] = field(default_factory=Counter)

    def raise_to(self, other: Self) -> None:
        """Raise each count to the other ledger's, where that is higher."""
        self.pairs |= other.pairs
        self.audits |= other.audits
        self.extras |= other.extras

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

    def claim(self, terms: AuditTerms, demand: Demand, now: float, arriving: int = 0) -> Claim:
        """Return the stream's claim on today's budget. `arriving` pairs are about to be drawn, and not yet counted."""
        today = day_of(now)
        idle = not arriving and not any(self.pairs[day] for day in range(today - IDLE_AFTER_DAYS, today + 1))
        pairs = 0 if idle else max(self.expected_pairs(now), self.pairs[today] + arriving)
        wanted = pairs if demand.cold else pairs * terms.rate / BASE_SHARE
        return Claim(wanted, self.audits[today], self.extras[today], demand.cold)

    def rates(
        self, terms: AuditTerms, demand: Demand, now: float, others: Sequence[Claim] = (), stride: int = 1
    ) -> Rates:
        """Return the stream's audit rates.

        `others` are the claims of the streams that share its budget. No rate is above one pair in `stride`.
        """
        base, cold_rate, allowed = min(terms.rate, 1 / stride), 1 / stride, Allowance()
        if terms.per_day is not None:
            allowed = allowance(terms.per_day, self.claim(terms, demand, now), others)
            expected = self.expected_pairs(now)
            base = min(base, BASE_SHARE * allowed.largest_share / expected)
            cold_rate = min(cold_rate, allowed.largest_share / expected)
        if demand.cold:
            return Rates(base, cold_rate, demand.audits, allowed)
        return Rates(base, min(terms.boost * base, 1 / stride), min(demand.audits, allowed.for_boost), allowed)

    def draw(
        self,
        terms: AuditTerms,
        demand: Demand,
        draws: Floats,
        now: float,
        others: Sequence[Claim] = (),
        stride: int = 1,
    ) -> Drawn:
        """Pick the audits among pairs that arrive together, given a uniform draw for each, and count them.

        The raised rate applies until the demand is met, and the base rate after that. Once the day's budget is spent,
        the probability is zero.
        """
        today = day_of(now)
        self.pairs[today] += len(draws)
        base, raised_rate, wanted, allowed = self.rates(terms, demand, now, others, stride)
        if wanted <= 0 and terms.per_day is None:  # The usual case, in fewer steps.
            self.audits[today] += int(np.count_nonzero(draws < base))
            return Drawn(base, np.full(len(draws), base), np.zeros(len(draws), bool), 0)

        # In a cold start every audit counts towards the demand. In a boost, only those that the base rate would miss.
        on_demand = (draws < raised_rate) & (demand.cold | (draws >= base))
        raised = _before_reaching(wanted, on_demand)
        probability = np.where(raised, raised_rate, base)
        within_budget = _before_reaching(allowed.left, draws < probability)
        probability[~within_budget] = 0

        audited = draws < probability
        granted = int((audited & raised & on_demand).sum())
        self.audits[today] += int(audited.sum())
        self.extras[today] += 0 if demand.cold else granted
        return Drawn(base, probability, raised & demand.cold, granted)


def _before_reaching(limit: float, hits: Flags) -> Flags:
    """Mark the rows that have fewer than `limit` hits before them."""
    return np.asarray(np.cumsum(hits) - hits < limit)
