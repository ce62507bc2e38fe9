import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc3d.monitor.audits import DAY, AuditTerms, Demand, Ledger

TOTAL = AuditTerms(rate=1, per_day=150, boost=4)
STEADY, BOOSTED, COLD = Demand(), Demand(500), Demand(500, cold=True)


class Team:
    """Streams that share one budget."""

    def __init__(self, *demands):
        self.ledgers, self.demands, self.rng = [Ledger() for _ in demands], list(demands), np.random.default_rng(0)

    def send(self, stream, pairs, now):
        """Return the pairs' audit probabilities, and how many of them are audits."""
        claims = [ledger.claim(TOTAL, demand, now) for ledger, demand in zip(self.ledgers, self.demands, strict=True)]
        draws, others = self.rng.random(pairs), claims[:stream] + claims[stream + 1 :]
        probability = self.ledgers[stream].draw(TOTAL, self.demands[stream], draws, now, others).probability
        return probability, int((draws < probability).sum())

    def day(self, number, *pairs):
        """Send each stream's pairs of the day, one stream after the other, and return their audits."""
        return [self.send(stream, count, number * DAY)[1] if count else 0 for stream, count in enumerate(pairs)]


@given(
    st.lists(st.sampled_from([STEADY, BOOSTED, COLD]), min_size=3, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3000), st.integers(0, 1)), max_size=20),
)
def test_no_day_overspends_the_total(demands, batches):
    team, today, spent = Team(*demands), 0, [0] * 21
    for stream, pairs, next_day in batches:
        today += next_day
        spent[today] += team.send(stream, pairs, today * DAY)[1]
    assert max(spent) <= 150


def test_small_streams_get_what_they_can_use_and_idle_ones_nothing():
    team = Team(STEADY, STEADY, STEADY, COLD)
    days = [team.day(number, 50_000, 500, 17, 0) for number in range(60)][1:]
    assert np.mean(days, axis=0) == pytest.approx([0.85 * 65, 0.85 * 65, 17, 0], rel=0.06)


@pytest.mark.parametrize("demand", [STEADY, BOOSTED, COLD], ids=["steady", "boosted", "cold"])
def test_a_surge_in_a_large_stream_leaves_a_small_one_its_audits(demand):
    team = Team(demand, COLD)
    team.day(0, 1000, 200)
    for _ in range(100):
        team.send(0, 1000, DAY)
    assert team.send(1, 400, DAY + 1)[0][0] == 75 / 400
    assert team.ledgers[0].audits[1] <= 75


def test_each_streams_rate_holds_through_the_day_and_through_anothers_boost():
    team = Team(STEADY, STEADY)
    team.day(0, 24_000, 2400)
    team.demands[0] = BOOSTED
    chances = []
    for hour in range(18):
        team.send(0, 1000, DAY + 3600 * hour)
        chances += team.send(1, 100, DAY + 3600 * hour)[0].tolist()
    assert set(chances) == {0.85 * 75 / 2400}
    assert team.ledgers[0].extras[1] == 11


def test_a_stream_that_falls_idle_gives_up_its_share_after_a_week():
    team = Team(STEADY, STEADY)
    team.day(0, 1000, 1000)
    rates = [team.send(0, 1000, number * DAY)[0][0] for number in range(1, 10)]
    assert rates == pytest.approx([0.85 * 75 / 1000] * 7 + [0.85 * 150 / 1000] * 2)


def test_streams_that_wake_late_in_the_day_get_what_is_left():
    team = Team(STEADY, COLD, COLD)
    first = team.day(0, 1000, 0, 0)[0]
    team.ledgers[2].pairs[0] = 1000
    assert team.send(1, 1000, 0)[1] == 150 - first > 0
