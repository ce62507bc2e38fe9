import math
from dataclasses import replace

import numpy as np
import pytest

from mc3d.crc import weights
from mc3d.crc.chance import compare_with_chance
from mc3d.crc.choice import choosing_rows, safe_method
from mc3d.crc.evaluation import Method
from mc3d.crc.terms import Terms

from recommending import Judges, after_import

EQUALS = Judges((0.7,) * 12)


def chosen(pairs, top=3, *, named=True, **terms):
    method = safe_method(pairs, Terms(**terms), top, groups_are_named=named)
    return method.terms, set(method.panel(pairs))


def test_the_chosen_panel_keeps_the_promise_on_the_labels_that_break_it_for_the_most_accurate():
    rng, safe, most_accurate = np.random.default_rng(0), [], []
    fresh = EQUALS(rng, 20_000)
    for _ in range(300):
        pairs = EQUALS(rng, 100)
        terms, panel = chosen(pairs)
        safe.append(after_import(panel, terms, pairs, fresh))
        most_accurate.append(after_import(Method(Terms(), tuple(range(12)), 3).panel(pairs), Terms(), pairs, fresh))
    risk, acceptance = np.mean(safe, axis=0)
    assert risk < 0.1 < 0.11 < np.mean(most_accurate, axis=0)[0]
    assert acceptance > 0.65


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("judges", [EQUALS, Judges((0.7, 0, -0.7)), Judges((0.7,) * 4, whole_numbers=True)])
def test_no_label_that_could_set_the_threshold_sways_the_choice(judges, named):
    rng = np.random.default_rng(0)
    for _ in range(10):
        pairs = judges(rng, 120)
        pairs = replace(pairs, group=pairs.group[np.arange(120) // 3])
        held_out = weights.fitting_rows(pairs.group) & named
        relabelled = replace(pairs, side=np.where(held_out, pairs.side, rng.choice([-1.0, 1.0], 120)))
        (terms, panel), (other_terms, other_panel) = chosen(pairs, named=named), chosen(relabelled, named=named)
        # The other labels may lower α, which only removes verdicts.
        assert (replace(other_terms, alpha=terms.alpha), other_panel) == (terms, panel)


def test_weak_experts_keep_the_promise_on_the_labels_on_which_they_beat_chance():
    rng, weak, lowered, as_asked = np.random.default_rng(0), Judges((0.12,) * 3), [], []
    fresh = weak(rng, 20_000)
    for _ in range(400):
        pairs = weak(rng, 300)
        if compare_with_chance(pairs).beats_chance:
            terms, panel = chosen(pairs)
            lowered.append(after_import(panel, terms, pairs, fresh)[0])
            as_asked.append(after_import(panel, replace(terms, alpha=0.1), pairs, fresh)[0])
    assert np.mean(lowered) < 0.1 < np.mean(as_asked)


def test_the_pairs_that_chose_set_no_threshold_in_a_window_that_is_drawn_from_a_larger_file():
    rng = np.random.default_rng(0)
    group = rng.integers(2**62, size=1000).repeat(5)
    choosing = choosing_rows(group)
    for _ in range(200):
        window = rng.permutation(len(group))[:500]
        assert weights.fitting_rows(group[window])[choosing[window]].all()


def test_the_choice_finds_the_good_experts_and_drops_one_that_is_backwards():
    rng = np.random.default_rng(0)
    assert chosen(Judges((0, 0, 0, 0.7) * 3)(rng, 600)) == (Terms(strategy="weighted"), {3, 7, 11})
    assert chosen(Judges((0.7, -0.7, 0.7), correlation=0)(rng, 600))[1] == {0, 2}


def test_experts_that_often_abstain_vote_unless_some_are_to_be_left_out():
    pairs = Judges((0.7,) * 3)(np.random.default_rng(0), 300)
    for expert in range(3):
        pairs.scores[expert::10, expert] = math.nan
    assert chosen(pairs) == (Terms(strategy="mc3"), {0, 1, 2})
    assert chosen(pairs, top=2)[0].strategy == "weighted"


def test_no_labels_are_held_out_from_one_expert_or_from_too_few():
    rng = np.random.default_rng(0)
    assert chosen(Judges((0.7,))(rng, 100))[0].strategy == "single"
    terms, panel = chosen(EQUALS(rng, 70), guarantee="high_probability", delta=0.05)
    assert (terms.strategy, len(panel)) == ("pooled", 12)


def test_ties_are_broken_only_where_margins_are_often_equal():
    pairs = Judges((0.7,) * 3)(np.random.default_rng(0), 300)
    signs = replace(pairs, scores=np.sign(pairs.scores), logits=np.sign(pairs.logits))
    assert (chosen(pairs)[0].tie_break, chosen(signs)[0].tie_break) == (False, True)
