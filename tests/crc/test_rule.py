import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc3d.crc import Rule, calibrate


def rule(strategy="mc3", t=1.0, scales=(1.0, 2.0, 0.5)):
    weights = (0.3, 0.0, 1.7) if strategy == "weighted" else ()
    return Rule(strategy=strategy, alpha=0.1, n=100, experts=("x", "y", "z"), scales=scales, t=t, coefficients=weights)


def test_alpha_is_counted_as_written_not_as_its_float():
    # 0.29 × 100 is 29, which allows 28 errors. In floats it is 28.999…, which would allow 27.
    assert calibrate({"x": [-1, *range(2, 100)]}, ["A"] + ["B"] * 98, alpha=0.29, strategy="single").t == 71


def test_too_few_labels_defer_everything():
    few, enough = (calibrate({"x": [-1.0] + [1.0] * (n - 1)}, ["B"] + ["A"] * (n - 1)) for n in (8, 9))
    assert (few.to_dict()["t"], few.decide({"x": 1e300})) == (None, "defer")
    assert enough.decide({"x": 1.0}) == "A"


def test_ties_take_no_part():
    scores, labels = np.linspace(-1, 1, 30).tolist(), ["A", "B", "A"] * 10
    assert calibrate({"x": [*scores, 9, -9]}, [*labels, "tie", "tie"]) == calibrate({"x": scores}, labels)


def test_an_abstention_is_calibrated_as_a_score_of_zero():
    labels = ["A"] * 19 + ["B"]
    assert calibrate({"x": [None, math.nan, *range(-9, 9)]}, labels) == calibrate({"x": [0, 0, *range(-9, 9)]}, labels)


def test_an_abstention_loses_a_vote_but_defers_an_average():
    assert rule().decide({"x": None, "y": 5, "z": 5}) == "A"
    assert rule().decide({"x": None, "y": math.nan, "z": 5}) == "defer"
    assert rule("average").decide({"x": None, "y": 5, "z": 5}) == "defer"
    assert math.isnan(rule("average").margin({"x": None, "y": 5, "z": 5}))


@pytest.mark.parametrize("score", [0, None, 0.5])
def test_an_expert_that_was_silent_or_constant_in_calibration_never_votes(score):
    tested = calibrate({"x": [score] * 20, "y": [1, -1] * 10, "z": [1, -1] * 10}, ["A", "B"] * 10)
    assert tested.decide({"x": [9, 0], "y": [9, 9], "z": [0, 9]}) == ["defer", "A"]
    assert tested.thresholds["x"] == math.inf


@pytest.mark.parametrize("strategy", ["single", "average", "voting", "mc3", "pooled", "weighted"])
def test_constant_experts_alone_give_a_warning_and_a_rule_that_defers_everything(strategy):
    with pytest.warns(UserWarning, match="the same score"):
        tested = calibrate({"x": [1] * 20}, ["A", "B"] * 10, strategy=strategy, tie_break=True)
    assert (tested.t, tested.decide({"x": 9})) == (math.inf, "defer")


def test_labels_that_all_name_one_side_give_a_warning_and_a_rule():
    with pytest.warns(UserWarning, match="the same side"):
        tested = calibrate({"x": range(1, 21)}, ["A"] * 20)
    assert tested.decide({"x": 9}) == "A"


@pytest.mark.parametrize("t", [0.0, 1 / 3, math.inf])
def test_a_rule_survives_json(t):
    assert Rule.from_dict(json.loads(json.dumps(rule(t=t).to_dict(), allow_nan=False))) == rule(t=t)


def test_a_rule_saved_with_only_its_first_keys_is_an_expected_risk_without_tie_breaking():
    saved = {"strategy": "mc3", "alpha": 0.1, "n": 100, "lambda0": {"x": 1, "y": 2, "z": 0.5}, "t": 1}
    assert Rule.from_dict(saved) == rule()


def test_a_tie_at_the_threshold_goes_by_its_draw():
    tested = replace(rule("voting"), tie_break=True, tie_share=0.25)
    ties = {"x": [1] * 4000, "y": [1] * 4000, "z": [0] * 4000}
    assert 800 < tested.decide(ties).count("A") < 1200
    assert tested.decide({name: [-1, -1, -2] for name in "xyz"}, draws=[0.2, 0.25, 0.9]) == ["B", "defer", "B"]
    tied = {"x": 1, "y": 1}
    assert (tested.settled(tied), tested.settled(tied, draw=0.1), tested.settled(tied, draw=0.3)) == (
        None,
        "A",
        "defer",
    )


@given(
    st.lists(st.tuples(*[st.floats(-1e30, 1e30)] * 3), min_size=1),
    st.sampled_from(["average", "voting", "mc3", "weighted"]),
)
def test_a_pair_has_the_same_margin_alone_as_in_a_batch(rows, strategy):
    tested = rule(strategy, scales=(1e-300, 0.3, 7.0))
    batch = tested.margin(dict(zip("xyz", zip(*rows, strict=True), strict=True)))
    assert batch.tolist() == [tested.margin(dict(zip("xyz", row, strict=True))) for row in rows]
    assert np.isfinite(batch).all()


@given(
    st.dictionaries(st.sampled_from("xyz"), st.none() | st.integers(-3, 3)),
    st.sampled_from(["average", "voting", "mc3", "weighted"]),
    st.sampled_from([0.0, 1.0, math.inf]),
)
def test_a_pair_is_settled_exactly_when_no_missing_score_could_change_it(known, strategy, t):
    tested, missing = rule(strategy, t), [name for name in "xyz" if name not in known]
    possible = {
        tested.decide(known | dict(zip(missing, rest, strict=True)))
        for rest in itertools.product([-99, 0, 99], repeat=len(missing))
    }
    assert tested.settled(known) == (possible.pop() if len(possible) == 1 else None)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "message"),
    [
        ({"x": [1, 2]}, ["A"], {}, "one label for each"),
        ({"x": [1], "y": [1, 2]}, ["A"], {}, "as many as the others"),
        ({"x": [1, 2]}, ["A", "left"], {}, r"labels\[1\]"),
        ({"x": [1]}, ["tie"], {}, "no A or B label"),
        ({"x": []}, [], {}, "no A or B label"),
        ({"x": [math.inf]}, ["A"], {}, "infinite"),
        ({}, [], {}, "at least one expert"),
        ({"x": [1]}, ["A"], {"alpha": 1}, "between 0 and 1"),
        ({"x": [1]}, ["A"], {"strategy": "best"}, "one of single"),
        ({"x": [1], "y": [1]}, ["A"], {"strategy": "single"}, "takes one expert"),
        ({"x": [1]}, ["A"], {"strategy": "test_time_voting"}, "one of single"),
        ({"x": [1]}, ["A"], {"delta": 0.1}, "delta has no meaning"),
        ({"x": [1]}, ["A"], {"guarantee": "accepted_error", "delta": 1}, "between 0 and 1"),
        ({"x": [1]}, ["A"], {"guarantee": "cost_sensitive"}, "needs deferral_cost"),
        ({"x": [1]}, ["A"], {"groups": ["a", "b"]}, "one group for each"),
    ],
)
def test_bad_input_is_named(scores, labels, options, message):
    with pytest.raises(ValueError, match=message):
        calibrate(scores, labels, **options)


@pytest.mark.parametrize("change", [{"t": -1}, {"t": math.nan}, {"lambda0": {"x": -1}}, {"lambda0": None}])
def test_a_damaged_rule_is_refused(change):
    with pytest.raises(ValueError, match=r"zero or more|needs strategy"):
        Rule.from_dict(rule().to_dict() | change)
