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
    x: Sequence[float]
    acceptance: Floats
    """Splits by points."""
    error: Floats
    """The one that α bounds."""


def against_alpha(study: Study, methods: Sequence[Method]) -> list[Curve]:
    alphas = sorted({*ALPHAS, study.terms.alpha})
    varied = [[replace(own, terms=replace(own.terms, alpha=alpha)) for alpha in alphas] for own in methods]
    return _curves(study, alphas, [[(method, len(study.pairs)) for method in row] for row in varied])


def against_labels(study: Study, methods: Sequence[Method], fewest: int = 0) -> list[Curve]:
    """Labels are drawn at random from the calibration half, as audits would be. The last point has all of it."""
    half = len(study.pairs) // 2
    counts = [count for count in LABEL_COUNTS if fewest <= count < half]
    points = [[(method, count) for count in [*counts, len(study.pairs)]] for method in methods]
    return _curves(study, [*counts, half], points)


def _curves(study: Study, x: Sequence[float], points: Sequence[Sequence[tuple[Method, int]]]) -> list[Curve]:
    def measure(method: Method, split: Split) -> tuple[float, float]:
        found = run(method, split).figures(with_auc=False)
        return found.acceptance, found.accepted_error if study.terms.among_accepted else found.risk

    found = np.array(
        [
            [[measure(method, split.cut_to(count, MOST_TEST_PAIRS)) for method, count in curve] for curve in points]
            for split in study.each_split(MOST_SPLITS)
        ]
    )
    return [Curve(x, found[:, curve, :, 0], found[:, curve, :, 1]) for curve in range(len(points))]
