"""Each strategy against the paper's equations, taken literally, in exact fractions."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from mc3d.crc.calibration import fit_unguarded, sides_of
from mc3d.crc.terms import Terms

import panels

ALPHAS = st.sampled_from(["0.05", "0.1", "0.2", "0.25", "0.29", "0.5", "0.7"])
# Few values, so that scores tie often; eighths are exact in floats.
SCORES = st.one_of(st.integers(-3, 3), st.integers(-40, 40).map(lambda n: Fraction(n, 8)))


@st.composite
def labelled(draw, experts):
    row = st.tuples(st.tuples(*[SCORES] * draw(experts)), st.sampled_from("AB"))
    size = draw(st.integers(1, 40))
    return draw(st.lists(row, min_size=size, max_size=size))


def eq1(score, threshold):
    return "A" if score > threshold else "B" if score < -threshold else "defer"


def majority(votes):
    return next((side for side in "AB" if 2 * votes.count(side) > len(votes)), "defer")


def empirical_risk(rows, decide, threshold):
    return Fraction(sum(decide(scores, threshold) not in (label, "defer") for scores, label in rows), len(rows))


def eq3(rows, decide, candidates, alpha):
    n = len(rows)

    def bound(c):
        return Fraction(n, n + 1) * empirical_risk(rows, decide, c) + Fraction(1, n + 1)

    return next((c for c in sorted({0, *candidates}) if bound(c) <= alpha), math.inf)


def eq8(rows, expert, alpha):
    candidates = {0, *(abs(scores[expert]) for scores, _ in rows)}
    return next(c for c in sorted(candidates) if empirical_risk(rows, lambda s, c: eq1(s[expert], c), c) <= alpha)


def as_columns(rows):
    return {str(j): [float(scores[j]) for scores, _ in rows] for j in range(len(rows[0][0]))}


def fitted(rows, alpha, strategy):
    columns = as_columns(rows)
    pairs = panels.labelled(np.transpose(list(columns.values())), sides_of([label for _, label in rows]))
    return fit_unguarded(tuple(columns), pairs, Terms(alpha=float(alpha), strategy=strategy))


def assert_same(rule, rows, decide, threshold):
    assert math.isclose(rule.t, threshold, rel_tol=1e-12)
    assert rule.decide(as_columns(rows)) == [decide(scores, threshold) for scores, _ in rows]


def check_shared_threshold(rows, alpha, strategy, decide, breakpoints):
    candidates = [abs(value) for scores, _ in rows for value in breakpoints(scores)]
    assert_same(fitted(rows, alpha, strategy), rows, decide, eq3(rows, decide, candidates, Fraction(alpha)))


@given(labelled(st.just(1)), ALPHAS)
def test_single_is_eq_3(rows, alpha):
    check_shared_threshold(rows, alpha, "single", lambda scores, t: eq1(scores[0], t), list)


@given(labelled(st.integers(1, 6)), ALPHAS)
def test_average_is_eq_3_on_eq_6(rows, alpha):
    def mean(scores):
        return Fraction(sum(scores)) / len(scores)

    check_shared_threshold(rows, alpha, "average", lambda scores, t: eq1(mean(scores), t), lambda s: [mean(s)])


@given(labelled(st.integers(1, 6)), ALPHAS)
def test_voting_is_eq_3_on_eq_7(rows, alpha):
    check_shared_threshold(rows, alpha, "voting", lambda scores, t: majority([eq1(s, t) for s in scores]), list)


def check_algorithm_1(rule, rows, alpha, lambda0):
    def decide(scores, t):
        return majority([eq1(s, t * scale) if scale else "defer" for s, scale in zip(scores, lambda0, strict=True)])

    candidates = [abs(s) / scale for scores, _ in rows for s, scale in zip(scores, lambda0, strict=True) if scale]
    assert_same(rule, rows, decide, eq3(rows, decide, candidates, Fraction(alpha)))


@given(labelled(st.integers(1, 6)), ALPHAS.filter(lambda alpha: float(alpha) < 0.3))
def test_mc3_is_algorithm_1(rows, alpha):
    lambda0 = [Fraction(eq8(rows, j, Fraction(alpha))) for j in range(len(rows[0][0]))]
    assume(all(lambda0))
    rule = fitted(rows, alpha, "mc3")
    assert list(rule.lambda0.values()) == lambda0
    check_algorithm_1(rule, rows, alpha, lambda0)


@given(labelled(st.integers(1, 4)), ALPHAS)
def test_a_zero_lambda0_becomes_a_tenth_of_the_rms_and_is_recorded(rows, alpha):
    rule = fitted(rows, alpha, "mc3")
    for j, (name, scale) in enumerate(rule.lambda0.items()):
        literal = eq8(rows, j, Fraction(alpha))
        rms = math.sqrt(sum(scores[j] ** 2 for scores, _ in rows) / len(rows))
        assert math.isclose(scale, literal or 0.1 * rms, rel_tol=1e-12)
        assert (name in rule.floored) == (literal == 0)
    errors = sum(v not in (label, "defer") for v, (_, label) in zip(rule.decide(as_columns(rows)), rows, strict=True))
    assert math.isinf(rule.t) or Fraction(errors + 1, len(rows) + 1) <= Fraction(alpha)
