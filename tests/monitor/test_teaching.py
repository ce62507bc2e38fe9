"""The whole loop of a stream that learns, replayed many times."""

from dataclasses import replace

import numpy as np
import pytest

from mc3d.monitor import teaching

from pupils import replayed, served, world


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_cold_start_leaves_conversations_free_to_teach_and_the_risk_stays_at_alpha(rng):
    acceptance, risk = np.mean([served(replayed(world(rng, 170), seed), slice(680, None)) for seed in range(20)], 0)
    assert acceptance > 0.75
    assert risk < 0.115


@pytest.mark.slow
def test_when_peoples_taste_changes_the_head_recovers(rng):
    replays = [replayed(world(rng, 300).followed_by(world(rng, 1500, taste=10)), seed) for seed in range(3)]
    acceptance, risk = np.mean([served(replay, slice(-2000, None)) for replay in replays], axis=0)
    assert acceptance > 0.7
    assert risk < 0.11


def test_conversations_that_come_back_after_teaching_get_their_place_in_the_window_again(rng):
    pairs = world(rng, 1500)
    replay = replayed(replace(pairs, group=rng.integers(700, size=len(pairs))), 0)
    proposal = replay.heads[-1].proposal
    assert not np.isin(replay.window.usable.group, proposal.conversations).any()
    assert len(replay.window.usable) > 0.3 * len(replay.window.for_a_new_head().usable)
    assert not teaching.has_lost_window(replay.window, proposal.given_up)
