import numpy as np
import pytest

from mc3d.monitor import risk_drift

import panels


def alarms(wrong, group):
    evidence = panels.sample(np.ones((len(wrong), 3)), np.where(wrong, -1, 1), verdict=1.0, group=group)
    return risk_drift.measure(evidence, 0.1, risk_drift.alarm_level(500), np.ones(len(wrong), bool)).change is not None


@pytest.mark.parametrize(
    "prompts",
    [
        lambda rng: rng.integers(80, size=2000),
        lambda rng: np.arange(2000) % 20,
        lambda rng: np.arange(2000) // 30 % 20,
        lambda rng: np.zeros(2000, int),
    ],
    ids=["80 at random", "20 in turn", "20 with 30 pairs each", "one"],
)
def test_recurring_prompts_neither_silence_the_alarm_nor_set_it_off(prompts):
    rng = np.random.default_rng(0)
    flipped, steady = (
        np.mean([alarms(rng.random(2000) < np.repeat([0.1, risk], [1500, 500]), prompts(rng)) for _ in range(200)])
        for risk in (0.22, 0.1)
    )
    assert flipped >= 0.95
    assert steady < 0.15


@pytest.mark.parametrize("others", [0, 30, 2000])
@pytest.mark.parametrize("length", [10, 45, 100])
def test_one_conversation_in_which_every_verdict_is_wrong_raises_no_alarm(others, length):
    wrong = np.append(np.arange(others) % 12 == 0, np.ones(length, bool))
    assert not alarms(wrong, np.append(np.arange(others), np.full(length, -1)))


def test_conversations_that_differ_raise_no_more_false_alarms_than_single_pairs():
    rng, group = np.random.default_rng(0), np.arange(1800) // 45
    false_alarms = [alarms(rng.random(1800) < rng.beta(0.5, 4.5, 40)[group], group) for _ in range(300)]
    assert np.mean(false_alarms) < 0.1
