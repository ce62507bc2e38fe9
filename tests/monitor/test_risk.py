import numpy as np
import pytest
from scipy import stats

from mc3d.monitor.risk import clustered_interval, measure_risk

import panels


def test_no_labels_is_no_risk_rather_than_zero():
    assert measure_risk(panels.sample(np.ones((0, 3)), [])) is None


def test_risk_is_over_all_pairs_and_accepted_error_over_the_accepted():
    risk = measure_risk(panels.sample(np.ones((4, 3)), [1, 1, -1, -1], verdict=[1, -1, 0, 0], arrived_at=[3, 4, 5, 6]))
    assert (risk.estimate, risk.accepted_error, risk.labels, risk.oldest_at, risk.newest_at) == (0.25, 0.5, 4, 3, 6)


def test_with_nothing_accepted_there_is_no_accepted_error():
    assert measure_risk(panels.sample(np.ones((2, 3)), [1, -1])).accepted_error is None


@pytest.mark.parametrize(("errors", "n"), [(0, 1), (0, 30), (7, 80), (5, 5)])
def test_independent_pairs_get_the_exact_binomial_interval(errors, n):
    interval = clustered_interval(np.arange(n) < errors, np.arange(n))
    assert interval == pytest.approx(tuple(stats.binomtest(errors, n).proportion_ci()))


def test_one_conversation_proves_next_to_nothing():
    lower, upper = clustered_interval(np.arange(100) < 10, np.zeros(100, dtype=int))
    assert lower < 0.001 < 0.9 < upper


def test_the_interval_covers_the_truth_when_conversations_differ():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(50), 10)
    clustered, naive = [], []
    for _ in range(2000):
        wrong = rng.random(500) < rng.beta(0.5, 4.5, 50)[group]
        for covered, groups in ((clustered, group), (naive, np.arange(500))):
            lower, upper = clustered_interval(wrong, groups)
            covered.append(lower <= 0.1 <= upper)
    assert np.mean(naive) < 0.85 < 0.94 < np.mean(clustered)
