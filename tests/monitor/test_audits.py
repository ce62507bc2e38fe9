import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc3d.monitor.audits import DAY, AuditTerms, Demand, Ledger

BUDGET = AuditTerms(rate=1, per_day=150, boost=4)
DEMANDS = [Demand(), Demand(500), Demand(500, cold=True)]
BY_HOUR = np.array([50] * 8 + [2000] * 8 + [400] * 8)


def day(ledger, rng, number, by_hour, terms=BUDGET, demand=DEMANDS[0]):
    """Draw one day's audits, and return how many fell in each hour."""
    audits = []
    for hour, pairs in enumerate(by_hour):
        draws = rng.random(pairs)
        audits.append((draws < ledger.draw(terms, demand, draws, number * DAY + 3600 * hour).probability).sum())
    return np.array(audits)


@given(st.lists(st.tuples(st.integers(1, 3000), st.sampled_from(DEMANDS), st.integers(0, 1)), max_size=20))
def test_no_day_overspends_its_budget(batches):
    ledger, rng, today, spent = Ledger(), np.random.default_rng(0), 0, [0] * 21
    for pairs, demand, next_day in batches:
        today += next_day
        spent[today] += day(ledger, rng, today, [pairs], demand=demand).sum()
    assert max(spent) <= 150


@pytest.mark.parametrize("demand", DEMANDS[::2], ids=["calibrated", "cold"])
def test_a_budget_samples_nights_days_and_weekends_at_one_rate(demand):
    ledger, rng, audits, pairs = Ledger(), np.random.default_rng(0), np.zeros((2, 3)), np.zeros((2, 3))
    for number in range(140):
        weekend = int(number % 7 >= 5)
        by_hour = BY_HOUR // (1 + 3 * weekend)
        hourly = day(ledger, rng, number, by_hour, demand=demand)
        if number:
            audits[weekend] += hourly.reshape(3, 8).sum(axis=1)
            pairs[weekend] += by_hour.reshape(3, 8).sum(axis=1)
    expected = pairs * audits.sum() / pairs.sum()
    assert audits[0].sum() / 99 > 120
    assert audits[:, 1:] == pytest.approx(expected[:, 1:], rel=0.2)
    assert audits[:, 0].sum() == pytest.approx(expected[:, 0].sum(), rel=0.2)


def test_one_surge_is_forgotten_the_next_day_and_a_second_is_planned_for():
    ledger, rng, rates = Ledger(), np.random.default_rng(0), []
    for number, pairs in enumerate([1000, 1000, 1000, 10_000, 1000, 10_000]):
        day(ledger, rng, number, [pairs])
        rates.append(ledger.rates(BUDGET, Demand(), (number + 1) * DAY).base)
    assert rates == pytest.approx([0.1275] * 5 + [0.01275])


def test_a_boost_leaves_the_base_rate_its_share_of_the_budget():
    ledger, rng = Ledger(), np.random.default_rng(0)
    day(ledger, rng, 0, BY_HOUR)
    day(ledger, rng, 1, BY_HOUR, demand=Demand(500))
    assert ledger.extras[1] == 22


def test_a_boost_ends_with_its_last_extra_audit():
    draws = np.random.default_rng(0).random(1000)
    drawn = Ledger().draw(AuditTerms(rate=0.05, boost=4), Demand(30), draws, 0)
    extra = (draws >= 0.05) & (draws < drawn.probability)
    last = np.flatnonzero(extra)[-1]
    assert (extra.sum(), drawn.on_demand) == (30, 30)
    assert drawn.probability.tolist() == [0.2] * (last + 1) + [0.05] * (999 - last)
