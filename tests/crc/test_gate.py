"""The release gate is valid at every look, whatever the panel says and whichever labels are missing."""

from dataclasses import replace

import numpy as np
import pytest

from mc3d.crc import betting, gate

from gates import duels, false_decisions, first_decision, labelled, orders_of_file


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "simulation",
    [{"pairs": 1000}, {"pairs": 5000, "agreement": 0.9, "flattery": 0.3}, {"pairs": 1000, "size": 5}],
    ids=["plain", "biased panel", "clusters"],
)
def test_equal_models_are_seldom_told_apart_although_the_gate_is_run_after_every_ten_labels(rng, simulation):
    assert max(false_decisions(rng, 40, **simulation)) <= 0.05


@pytest.mark.parametrize("mean", [0.05, 0.5, 0.9])
def test_a_bound_holds_for_every_first_part_of_a_sequence_at_once(rng, mean):
    sequences = (rng.random((150, 200)) < mean).astype(float)
    ever_wrong = [
        max(betting.lower_bound(each[:n], 0.2) for n in (5, 10, 20, 50, 100, 200)) > mean for each in sequences
    ]
    assert 0 < np.mean(ever_wrong) <= 0.2


def test_labelling_only_the_candidates_wins_decides_nothing_and_gives_no_estimate(rng):
    for whole in (duels(rng, 1000, 0.5, agreement=1) for _ in range(20)):
        reading = gate.read(labelled(whole, whole.wins == 1))
        assert (gate.decide(reading, 0), reading.estimate) == ("undecided", None)


def test_gaps_only_ever_widen_the_interval_of_the_pairs_that_are_read(rng):
    whole = duels(rng, 300, 0.3, size=3)
    reading = gate.read(labelled(whole, rng.random(300) < 0.95))
    complete = gate.read(whole.only(np.arange(300) < reading.pairs))
    assert reading.lower < complete.lower < complete.upper < reading.upper


def test_a_skipped_first_pair_does_not_block_the_rest(rng):
    numbers = np.arange(1000)
    reading = gate.read(labelled(duels(rng, 1000, 0.25), (numbers > 0) & (numbers < 150)))
    assert (reading.pairs, gate.decide(reading, 0)) == (150, "worse")


def test_labels_far_down_the_order_do_not_count(rng):
    whole, numbers = duels(rng, 1000, 0.5), np.arange(1000)
    picked = (numbers > 200) & (whole.wins == 1)
    assert gate.read(labelled(whole, (numbers < 100) | picked)) == gate.read(labelled(whole, 100))


def test_pairs_that_all_have_labels_are_all_read_and_neither_order_nor_panel_matters(rng):
    whole = duels(rng, 500, 0.6, agreement=1)
    reading = gate.read(whole)
    assert (reading.pairs, reading.estimate) == (500, pytest.approx(whole.wins.mean()))
    assert gate.read(gate.Duels(whole.conversation, np.sort(whole.wins), rng.random(500))) == pytest.approx(reading)


def test_a_long_conversation_counts_once():
    conversation = np.concatenate([np.zeros(1000, int), np.arange(1, 100)])
    reading = gate.read(gate.Duels(conversation, (conversation == 0).astype(float), np.zeros(1099)))
    assert (reading.estimate, gate.decide(reading, 0)) == (pytest.approx(0.01), "worse")


def test_a_good_panel_narrows_the_interval_and_its_bias_stays_out_of_the_estimate(rng):
    wholes = [duels(rng, 2000, 0.4, agreement=0.95, flattery=0.15) for _ in range(100)]
    helped = [gate.read(labelled(whole, 300)) for whole in wholes]
    alone = [gate.read(labelled(replace(whole, panel=np.zeros(2000)), 300)) for whole in wholes]
    ratios = [(one.upper - one.lower) / (other.upper - other.lower) for one, other in zip(helped, alone, strict=True)]
    assert max(ratios) <= 1
    assert np.mean(ratios) < 0.9
    assert np.mean([each.estimate for each in helped]) == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    ("wins", "tolerance", "decision"),
    [(600, 0, "better"), (500, 0, "undecided"), (500, 0.1, "no_worse"), (420, 0.1, "undecided"), (420, 0, "worse")],
)
def test_the_tolerance_moves_the_bar_for_both_decisions(wins, tolerance, decision):
    numbers = np.arange(1000)
    assert gate.decide(gate.read(gate.Duels(numbers, (numbers < wins) * 1.0, numbers * 0.0)), tolerance) == decision


def test_the_forecast_of_further_labels_is_about_what_the_same_results_would_need():
    numbers = np.arange(2000)
    whole = gate.Duels(numbers, np.resize([1.0, 0, 1, 0, 0], 2000), numbers * 0.0)
    so_far = labelled(whole, 100)
    assert 100 + gate.labels_wanted(so_far, gate.read(so_far), 0) == pytest.approx(first_decision(whole)[0], rel=0.15)


@pytest.mark.slow
def test_on_the_counselling_labels_a_worse_model_is_found_within_150_although_the_panel_prefers_it(rng, public_data):
    orders = list(orders_of_file(rng, public_data("counselling_scores.jsonl.gz"), "gpt4o", "gemini", 200))
    labels, decisions = zip(*map(first_decision, orders), strict=True)
    assert orders[0].panel.mean() > 0.5
    assert set(decisions) == {"worse"}
    assert np.median(labels) <= 150
