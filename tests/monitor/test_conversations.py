from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest

from mc3d.crc.terms import Terms
from mc3d.monitor import conversations as module
from mc3d.monitor.audits import DAY, AuditTerms, Demand, Ledger
from mc3d.monitor.conversations import Conversations
from mc3d.monitor.policy import Policy
from mc3d.monitor.replay import Replay, Reviewers
from mc3d.monitor.sample import rank_among_equals

import panels

COLD = Demand(10**6, cold=True, one_per_conversation=True)
BATCHES = pytest.mark.parametrize("batch", [1, 50, 10_000])


def draw(groups, batch, seed=0, terms=AuditTerms(rate=0.05), demand=COLD):  # noqa: B008
    """Return each pair's draw and audit probability, for pairs that come at once in requests of this size."""
    conversations, ledger, draws = Conversations(0), Ledger(), np.random.default_rng(seed).random(len(groups))
    probability = np.empty(len(groups))
    for start in range(0, len(groups), batch):
        rows = slice(start, start + batch)
        draws[rows] = conversations.spread(groups[rows].tolist(), draws[rows], 0, 100_000)
        probability[rows] = ledger.draw(terms, demand, draws[rows], 0, stride=conversations.stride).probability
    return draws, probability


def audited(groups, batch, seed=0):
    return np.less(*draw(groups, batch, seed))


def pairs_to_calibrate(groups, pairs_per_day):
    policy = Policy(experts=panels.EXPERTS, terms=Terms(), window=500, minimum=100, drift_threshold="auto")
    scores, sides = panels.simulate(np.random.default_rng(0), len(groups))
    log = replace(panels.log(np.arange(len(groups)) * DAY / pairs_per_day, scores, sides), group=groups)
    return Replay(log, policy, AuditTerms(rate=0.05), Reviewers(), 0, warns=False).run(30).states[1][0]


@BATCHES
def test_conversations_of_one_length_get_one_audit_each(batch):
    groups = np.repeat(np.arange(200), 6)
    counts = np.bincount(groups, audited(groups, batch))
    assert counts[10:].tolist() == [1] * 190
    assert counts.sum() < 208


def test_the_order_within_a_batch_does_not_matter():
    groups = np.tile(np.arange(200), 6)
    assert np.bincount(groups, audited(groups, 10_000)).tolist() == [1] * 200


@BATCHES
def test_first_turns_and_long_conversations_keep_their_share_of_the_audits(batch):
    lengths = np.random.default_rng(0).choice([1, 3, 26], 800)
    groups = np.repeat(np.arange(800), lengths)
    audits = sum(audited(groups, batch, seed).astype(int) for seed in range(2 if batch == 1 else 6))
    for part in (rank_among_equals(groups) == 0, lengths[groups] == 26, rank_among_equals(groups) >= 20):
        assert audits[part].sum() / audits.sum() == pytest.approx(part.mean(), abs=0.025)


def test_the_draws_of_audits_are_uniform_below_their_probability_whatever_the_turn():
    groups = np.repeat(np.arange(3000), 3)
    draws, probability = np.concatenate([draw(groups, 10_000, seed) for seed in range(10)], axis=1)
    for turn in range(3):
        assert kstest(draws[turn::3], "uniform").pvalue > 0.001
    assert kstest((draws / probability)[draws < probability], "uniform").pvalue > 0.001


@pytest.mark.parametrize("terms", [AuditTerms(rate=1, boost=4), AuditTerms(rate=1, per_day=1000, boost=4)])
def test_a_climbing_stream_audits_no_conversation_twice_at_any_rate(terms):
    groups = np.repeat(np.arange(300), 8)
    draws, probability = draw(groups, 10_000, terms=terms, demand=Demand(500, one_per_conversation=True))
    assert np.bincount(groups, draws < probability).tolist() == [1] * 300


@BATCHES
def test_pairs_of_different_conversations_keep_their_draws(batch):
    draws, probability = draw(np.arange(300), batch)
    assert (draws.tolist(), set(probability)) == (np.random.default_rng(0).random(300).tolist(), {1})


@BATCHES
@pytest.mark.parametrize("prompts", [1, 20])
def test_a_fixed_suite_fills_the_window_promptly(batch, prompts):
    assert audited(np.arange(620) % prompts, batch).sum() >= 500


def test_one_very_long_conversation_among_many_is_not_audited_whole():
    groups = np.repeat(np.arange(102), [10] * 100 + [300, 10])
    assert audited(groups, 1)[groups == 100].sum() < 35


def test_a_stream_waits_for_conversations_only_where_the_traffic_allows():
    groups = np.repeat(np.arange(200), 6)
    assert pairs_to_calibrate(groups, 30) <= 105
    assert 550 < pairs_to_calibrate(groups, 20_000) <= 620


def test_a_forgotten_conversation_starts_again(monkeypatch):
    monkeypatch.setattr(module, "REMEMBERED", 2)
    draws = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8])
    spread = Conversations(0).spread(list("aaabbcca"), draws, 0, 100_000)
    assert spread[[0, 3, 5, 7]] == pytest.approx(draws[[0, 3, 5, 7]])
    assert spread[1] == pytest.approx(0.4 / 2 + 0.5)
