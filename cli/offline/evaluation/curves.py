"""Acceptance and risk as α or the number of labels varies."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mc3d.cli.offline.evaluation.study import Study
from mc3d.crc.evaluation import Method, Split, run
from mc3d.crc.margins import Floats

MOST_SPLITS = 100
MOST_TEST_PAIRS = 5000
ALPHAS = (0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2)
LABEL_COUNTS = (25, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)


class Curve(NamedTuple):
    """One method's acceptance and error at each value of x, which is α or a number of labels."""

    x: Sequence[float]
    acceptance: Floats
    """An array with a row for each split and a column for each x."""
    error: Floats
    """The error that α bounds, in the same shape."""


def against_alpha(study: Study, methods: Sequence[Method]) -> list[Curve]:
    """Return each method's curve over a range of α."""
    alphas = sorted({*ALPHAS, study.terms.alpha})
    points = [[(_with_alpha(method, alpha), len(study.pairs)) for alpha in alphas] for method in methods]
    return _curves(study, alphas, points)


def against_labels(study: Study, methods: Sequence[Method], fewest: int = 0) -> list[Curve]:
    """Return each method's curve over the number of labels, from `fewest` up.

    Labels are drawn at random from the calibration half, as audits would be. The last point uses that whole half.
    """
    half = len(study.pairs) // 2
    counts = [count for count in LABEL_COUNTS if fewest <= count < half]
    points = [[(method, count) for count in [*counts, len(study.pairs)]] for method in methods]
    return _curves(study, [*counts, half], points)


def _with_alpha(method: Method, alpha: float) -> Method:
    return replace(method, terms=replace(method.terms, alpha=alpha))


def _curves(study: Study, x: Sequence[float], points: Sequence[Sequence[tuple[Method, int]]]) -> list[Curve]:
    """Measure the curves on each split. Each curve's points are a method and the most labels to calibrate it on."""

    def measure(method: Method, split: Split) -> tuple[float, float]:
        figures = run(method, split).figures(with_auc=False)
        error = figures.accepted_error if study.terms.among_accepted else figures.risk
        return figures.acceptance, error

    measurements = np.array(
        [
            [[measure(method, split.cut_to(count, MOST_TEST_PAIRS)) for method, count in curve] for curve in points]
            for split in study.each_split(MOST_SPLITS)
        ]
    )
    acceptance, error = measurements[..., 0], measurements[..., 1]  # Each is indexed by split, curve and point.
    return [Curve(x, acceptance[:, curve], error[:, curve]) for curve in range(len(points))]
