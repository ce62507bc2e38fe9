"""A taught head keeps the promise, and costs nothing where there is nothing to learn."""

from dataclasses import replace

import numpy as np
import pytest

from mc3d.crc import heads
from mc3d.crc.lessons import Division, Incumbent, Voters, learn, propose
from mc3d.crc.rule import verdicts_of
from mc3d.crc.terms import Terms

from pupils import world

PANEL = Voters(("pupil", "first", "second", "third"), "pupil")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def figures(voters, rule, pairs):
    verdicts = verdicts_of(rule, voters.names, voters.scored(pairs))
    return np.mean(verdicts != 0), np.mean(verdicts == -pairs.side)


def trials(rng, runs, **simulation):
    """Return the mean acceptance and risk on new pairs, with learning and without, from 60 conversations' labels."""
    results = []
    for _ in range(runs):
        labelled, new = (world(rng, count, others=3, **simulation) for count in (60, 200))
        voters, rule, _ = learn(labelled, PANEL, Terms())
        results.append([figures(voters, rule, new), figures(PANEL, PANEL.fit(labelled, Terms()), new)])
    return np.mean(results, axis=0)


def test_beside_judges_at_chance_a_head_accepts_far_more_and_the_risk_stays_at_alpha(rng):
    (acceptance, risk), (without, _) = trials(rng, 60)
    assert acceptance > without + 0.5
    assert risk == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("skill", [0.5, 2])
def test_beside_judges_with_skill_a_head_with_nothing_to_learn_costs_no_acceptance(rng, skill):
    (acceptance, risk), (without, _) = trials(rng, 40, signal=0, skill=skill)
    assert acceptance > without - 0.01
    assert risk < 0.11


def test_calibrating_on_the_lessons_would_break_the_promise(rng):
    lessons, new = world(rng, 15, others=3, signal=0.3), world(rng, 500, others=3, signal=0.3)
    taught = replace(PANEL, head=heads.teach(lessons, 0).head)
    assert figures(taught, taught.fit(lessons, Terms()), new)[1] > 0.2


def test_no_lesson_is_of_a_conversation_that_calibration_keeps(rng):
    pairs = world(rng, 80, others=3)
    claimed = np.unique(pairs.group[:300])
    rule = PANEL.fit(pairs, Terms())
    proposal = propose(pairs, Division(claimed, 0.2), Incumbent(PANEL, rule, 0.2))
    lessons = pairs.take(np.isin(pairs.key, proposal.keys))
    assert np.isin(lessons.group, proposal.conversations).all()
    assert 0.05 < np.isin(claimed, proposal.conversations).mean() < 0.4
    assert np.isin(pairs.key[300:], proposal.keys).all()


@pytest.mark.parametrize(
    ("claimed", "older", "kept"),
    [(100, 0, (100, 100)), (140, 0, (100, 108)), (400, 0, (180, 220)), (500, 200, (325, 360)), (500, 600, (500, 500))],
)
def test_calibration_gives_up_labels_until_as_many_teach_but_keeps_its_minimum(claimed, older, kept):
    division = Division.of(np.arange(claimed), np.arange(claimed + older), window=500, minimum=100)
    assert kept[0] <= (~division.free(np.arange(claimed))).sum() <= kept[1]


def test_a_head_learns_the_same_from_labels_that_all_name_one_side(rng):
    pairs = world(rng, 30)
    turned = replace(pairs, features=pairs.features * pairs.side[:, None], side=np.ones(len(pairs)))
    assert heads.teach(turned, 0).head.coefficients == pytest.approx(heads.teach(pairs, 0).head.coefficients)


def test_a_head_that_was_taught_on_spoiled_labels_does_not_replace_a_good_one(rng):
    voters, rule, _ = learn(world(rng, 100, others=3), PANEL, Terms())
    spoiled, fresh = world(rng, 60, others=3, taste=10), world(rng, 30, others=3)
    incumbent = Incumbent(voters, rule, 0.85, taught_on=spoiled.key)
    assert not propose(spoiled.followed_by(fresh), Division(np.empty(0, np.int64), 0), incumbent).is_better


def test_too_few_lessons_teach_nothing(rng):
    assert learn(world(rng, 12, others=3), PANEL, Terms()).proposal is None


def test_a_fair_judge_that_often_abstains_does_not_hold_a_good_head_back(rng):
    def with_abstentions(pairs):
        scores = pairs.scores.copy()
        scores[::3, 1] = np.nan
        return replace(pairs, scores=scores, logits=scores)

    labelled, new = (with_abstentions(world(rng, count, others=3, skill=0.3)) for count in (100, 200))
    voters, rule, _ = learn(labelled, PANEL, Terms())
    assert figures(voters, rule, new)[0] > 0.8
