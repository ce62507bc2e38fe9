import math

import numpy as np
import pytest
from scipy import stats

from mc3d.crc import calibrate, skill
from mc3d.crc.evaluation import Method, mean_and_error, run, splits_of
from mc3d.crc.terms import Terms

import panels


def conversations(seed=0, n=600):
    return panels.labelled(*panels.simulate(np.random.default_rng(seed), n), np.arange(n) // 6)


def test_a_split_parts_whole_conversations_in_half_whatever_the_order_of_the_file():
    pairs = conversations()
    for split, same in zip(splits_of(pairs, 5, 0), splits_of(pairs.take(slice(None, None, -1)), 5, 0), strict=True):
        assert not set(split.calibration.group) & set(split.test.group)
        assert (len(split.calibration), len(split.test)) == (300, 300)
        assert (split.test.scores == pairs.scores[split.test_rows]).all()
        assert (split.calibration.scores == same.calibration.scores).all()


def test_the_panel_is_chosen_on_the_calibration_half_alone():
    split = next(splits_of(conversations(), 1, 0))
    split.calibration.scores[:, 1] = split.calibration.side
    split.test.scores[:, 1], split.test.scores[:, 2] = -split.test.side, split.test.side
    assert run(Method(Terms(strategy="single"), (0, 1, 2), 1), split).figures().accuracy == 0


def test_test_time_voting_is_a_majority_of_experts_that_were_calibrated_alone():
    split = next(splits_of(conversations(), 1, 0))
    scales = calibrate(panels.columns(split.calibration.scores), panels.letters(split.calibration.side)).scales
    expected = [
        (sum(score > limit for score, limit in zip(row, scales, strict=True)) >= 2)
        - (sum(score < -limit for score, limit in zip(row, scales, strict=True)) >= 2)
        for row in split.test.scores.tolist()
    ]
    assert run(Method(Terms(), (0, 1, 2), 3, guaranteed=False), split).verdict.tolist() == expected


def test_auc_is_mann_and_whitneys_and_an_abstention_is_a_margin_of_zero():
    margins, sides = np.array([2, 1, math.nan, 0, -1, 1, -3.0]), np.array([1, 1, 1, -1, -1, -1, -1.0])
    assert skill.auc(margins, sides) == pytest.approx(stats.mannwhitneyu([2, 1, 0], [0, -1, 1, -3]).statistic / 12)
    assert skill.accuracy(margins, sides) == 4 / 7
    assert math.isnan(skill.auc(margins[:3], sides[:3]))


@pytest.mark.parametrize("repeats", [1, 10])
def test_experts_that_know_nothing_seldom_pass_for_skilled_even_if_conversations_repeat_themselves(repeats):
    rng, group = np.random.default_rng(0), np.arange(40 * repeats) // repeats
    chances = [
        skill.chance_of_auc(rng.normal(size=40)[group], rng.permutation([-1.0, 1.0] * 20)[group], group)
        for _ in range(2000)
    ]
    assert 0.02 < np.mean(np.array(chances) < 0.05) < 0.065


def test_the_standard_error_is_near_the_spread_between_data_sets():
    method, summaries = Method(Terms(), (0, 1, 2), 3), []
    for seed in range(60):
        figures = [run(method, split).figures() for split in splits_of(conversations(seed), 12, 0)]
        accuracy = mean_and_error([of_split.accuracy for of_split in figures])
        acceptance = mean_and_error([of_split.acceptance for of_split in figures])
        summaries.append([accuracy, acceptance])
    means, errors = np.transpose(summaries)
    assert errors[0].mean() == pytest.approx(means[0].std(), rel=0.25)
    assert 1 < errors[1].mean() / means[1].std() < 2
