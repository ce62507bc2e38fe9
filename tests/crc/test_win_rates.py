"""The leaderboard's intervals, against the truth of a simulation and of public labels."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from tournaments import audited, intervals, ratings, records, shares, trial_on_file

ALL_PAIRS = np.array(list(itertools.combinations(range(4), 2)))


def winners(quality, least_lead):
    """Return the side that wins each pair, or 0 where its lead is too small."""
    lead = quality[:, ALL_PAIRS[:, 0]].ravel() - quality[:, ALL_PAIRS[:, 1]].ravel()
    return np.where(abs(lead) > least_lead, np.sign(lead), 0.0)


def tournament(rng, conversations, skill=(0.6, 0.2, 0, -0.4)):
    """Simulate four models. A conversation's pairs share their replies, and the panel favours the worst model."""
    quality = np.array(skill) + rng.normal(size=(conversations, 4))
    perceived = quality + np.array([0, 0, 0, 1.5]) + 0.5 * rng.normal(size=quality.shape)
    verdict, truth = winners(perceived, least_lead=0.5), winners(quality, least_lead=0.1)
    return np.tile(ALL_PAIRS, (conversations, 1)), np.repeat(np.arange(conversations), 6), verdict, truth


def coverage(draw, runs=300, **skill):
    """Return the share of the intervals that hold the true win rate, as measured on a very large tournament."""
    rng = np.random.default_rng(0)
    models, _, _, truth = tournament(rng, 200_000, **skill)
    true = [shares(models, truth, model)[0].mean() for model in range(4)]
    rates = [(true[model], rate) for _ in range(runs) for model, rate in intervals(draw(rng)).items()]
    return np.mean([rate.lower <= truth <= rate.upper for truth, rate in rates if rate])


@pytest.mark.parametrize(("conversations", "chance"), [(1000, 0.05), (150, 0.05), (60, 1.0)])
def test_intervals_cover_although_the_panel_is_biased_and_pairs_are_clustered(conversations, chance):
    assert 0.93 <= coverage(lambda rng: audited(rng, *tournament(rng, conversations), chance)) < 0.98


def test_a_model_that_nearly_always_wins_is_covered_by_few_labels():
    skill = (3.5, 0, 0, -2.5)
    assert coverage(lambda rng: audited(rng, *tournament(rng, 200, skill), 0.05), skill=skill) >= 0.93


def test_people_who_label_deferred_audits_first_do_not_bias_it():
    def draw(rng):
        models, group, verdict, truth = tournament(rng, 2000)
        return audited(rng, models, group, verdict, truth, 0.1, (verdict == 0) | (rng.random(len(truth)) < 0.25))

    assert coverage(draw) >= 0.93


def test_an_odd_spell_that_is_audited_heavily_counts_only_for_its_pairs():
    rng = np.random.default_rng(0)
    odd, usual = tournament(rng, 500, (-3, 0, 0, 0)), tournament(rng, 9500)
    models, _, verdict, truth = (np.concatenate(both) for both in zip(odd, usual, strict=True))
    chance = np.where(np.arange(len(truth)) < 3000, 1, 0.05)
    record = records(audited(rng, models, np.arange(len(truth)) // 6, verdict, truth, chance))[0]
    for rate in (record.corrected.interval(), record.labels_alone.interval()):
        assert rate.lower < shares(models, truth, 0)[0].mean() < rate.upper < rate.lower + 0.07


def test_times_without_labels_are_left_out_and_a_few_conversations_give_no_figure():
    rng = np.random.default_rng(0)
    by_model = records(audited(rng, *tournament(rng, 100), 1.0, np.arange(600) >= 400))
    assert sum(record.pairs for record in by_model.values()) == 2 * 200
    assert set(intervals(audited(rng, *tournament(rng, 9), 1.0)).values()) == {None}


def meetings(rng, strengths, pairs_by_pairing, chance):
    """Simulate uneven pairings under Bradley–Terry. The panel sees the winner half the time, and else says A."""
    models = np.repeat(list(pairs_by_pairing), list(pairs_by_pairing.values()), axis=0)
    models = rng.permutation(models)
    first, second = np.array(strengths)[models.T]
    truth = np.where(rng.random(len(models)) < special.expit(first - second), 1.0, -1.0)
    verdict = np.where(rng.random(len(models)) < 0.5, truth, 1)
    return audited(rng, models, np.arange(len(models)), verdict, truth, chance)


def test_models_that_no_labelled_pair_connects_are_in_separate_leagues():
    matches = meetings(np.random.default_rng(0), [2, 1.5, 0, -3], {(0, 1): 500, (2, 3): 500}, 1.0)
    assert sorted(list(league) for league in ratings(matches)) == [[0, 1], [2, 3]]


def test_a_model_that_met_only_weak_opponents_does_not_come_first():
    matches = meetings(np.random.default_rng(0), [2, 1.5, 0, -3], {(0, 1): 900, (2, 3): 900, (1, 2): 90}, 1.0)
    rates, [league] = intervals(matches), ratings(matches)
    assert max(rates, key=lambda model: rates[model].estimate) == 2
    assert list(league) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("strengths", "pairs_by_pairing"),
    [
        ([1, 0.5, 0, -1.5], {(0, 1): 2000, (2, 3): 2000, (1, 2): 300}),
        (np.linspace(-1, 1, 12), dict.fromkeys(itertools.combinations(range(12), 2), 60)),
    ],
    ids=["a chain", "three labels a pairing"],
)
def test_ratings_cover_the_win_rate_against_the_whole_league(strengths, pairs_by_pairing):
    rng = np.random.default_rng(0)
    true = (special.expit(np.subtract.outer(strengths, strengths)).sum(axis=1) - 0.5) / (len(strengths) - 1)
    leagues = [ratings(meetings(rng, strengths, pairs_by_pairing, 0.05))[0] for _ in range(100)]
    covered = [rating.lower <= true[model] <= rating.upper for league in leagues for model, rating in league.items()]
    assert 0.92 <= np.mean(covered) < 0.995


def test_an_unbeaten_model_has_a_rating_that_leaves_room_for_a_loss():
    [league] = ratings(meetings(np.random.default_rng(0), [30, 0], {(0, 1): 20}, 1.0))
    assert league[0].lower < 0.9 < league[0].estimate < 1


@pytest.mark.parametrize(("labelled_share", "uses_all"), [(1, True), (0.98, True), (0.8, False)])
def test_labels_beyond_the_audits_count_only_where_nearly_every_pair_has_one(labelled_share, uses_all):
    rng = np.random.default_rng(0)
    models, group, verdict, truth = tournament(rng, 300)
    matches = audited(rng, models, group, verdict, truth, 0.05)
    labelled = matches.audit | (rng.random(len(truth)) < labelled_share)
    by_model = records(replace(matches, label=np.where(labelled, truth, np.nan)))
    assert sum(record.labels for record in by_model.values()) == 2 * (labelled if uses_all else matches.audit).sum()


@pytest.mark.slow
def test_on_the_counselling_labels_it_covers_and_is_narrower_than_the_audits_alone(public_data):
    figures = trial_on_file(public_data("counselling_scores.jsonl.gz"))
    assert figures["coverage"] >= 0.93
    assert figures["width"] <= 0.95 * figures["width of audits alone"]
