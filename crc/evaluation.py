"""The paper's evaluation protocol (section 6.1): calibrate on half of the conversations, and test on the rest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mc3d.crc import margins, skill, thresholds
from mc3d.crc.calibration import fit
from mc3d.crc.margins import Floats
from mc3d.crc.rule import margins_of
from mc3d.crc.scored import Integers, Labelled
from mc3d.crc.terms import Terms


@dataclass(frozen=True)
class Method:
    """A way to choose a panel and calibrate it, whose results are to be measured."""

    terms: Terms
    candidates: tuple[int, ...]
    """The experts to choose from, by column."""
    top: int
    """The number of experts to choose."""
    guaranteed: bool = True
    """False for Test-time Voting, the paper's baseline: a majority of experts that were each calibrated alone."""

    def panel(self, pairs: Labelled) -> list[int]:
        """Return the columns of the `top` candidates that are most accurate on `pairs`, best first."""
        ranked = sorted(self.candidates, key=lambda column: -skill.accuracy(pairs.scores[:, column], pairs.side))
        return ranked[: self.top]


class Split(NamedTuple):
    """One random division of the conversations into a calibration half and a test half."""

    calibration: Labelled
    test: Labelled
    test_rows: Integers
    """Each test pair's row in the pairs that were divided."""

    def cut_to(self, labels: int, tests: int) -> "Split":
        """Return a smaller split, with at most `labels` calibration pairs and `tests` test pairs.

        Both halves are in random order, so their first rows are a random sample.
        """
        return Split(self.calibration.take(slice(labels)), self.test.take(slice(tests)), self.test_rows[:tests])


class Figures(NamedTuple):
    """The measures of a method on test pairs. A measure is NaN if the pairs do not define it."""

    acceptance: float
    accuracy: float
    auc: float
    risk: float
    accepted_error: float


class Trial(NamedTuple):
    """The margin, verdict and label of each test pair, for one method on one split."""

    margin: Floats
    verdict: Floats
    side: Floats

    def figures(self, rows: Integers | slice = slice(None), *, with_auc: bool = True) -> Figures:
        """Return the measures over the test pairs in `rows`, by default all of them."""
        margin, verdict, side = self.margin[rows], self.verdict[rows], self.side[rows]
        if not len(side):
            return Figures(*[math.nan] * len(Figures._fields))
        accepted, wrong = np.count_nonzero(verdict), np.count_nonzero(verdict == -side)
        return Figures(
            acceptance=accepted / len(side),
            accuracy=skill.accuracy(margin, side),
            auc=skill.auc(margin, side) if with_auc else math.nan,
            risk=wrong / len(side),
            accepted_error=wrong / accepted if accepted else math.nan,
        )


def splits_of(pairs: Labelled, count: int, seed: int) -> Iterator[Split]:
    """Yield `count` random splits. The same seed gives the same splits, in whatever order the pairs come."""
    conversations, conversation = np.unique(pairs.group, return_inverse=True)
    random = np.random.default_rng(seed)
    rows_by_key = np.argsort(pairs.key, kind="stable")
    for _ in range(count):
        calibrates = random.permutation(len(conversations))[conversation] < len(conversations) // 2
        order = random.permutation(rows_by_key)
        # A new salt changes calibration's random choices in each split, so that the figures average over them too.
        salt = random.integers(2**62)
        redrawn = replace(pairs, key=pairs.key ^ salt, group=pairs.group ^ salt)
        test_rows = order[~calibrates[order]]
        yield Split(redrawn.take(order[calibrates[order]]), redrawn.take(test_rows), test_rows)


def run(method: Method, split: Split) -> Trial:
    """Choose a panel and calibrate it on the split's calibration half, and then decide the test half."""
    panel = method.panel(split.calibration)
    names = tuple(map(str, panel))
    calibration, test = split.calibration.of_experts(panel), split.test.of_experts(panel)
    rule = fit(names, calibration, method.terms)
    margin = margins_of(rule, names, test)
    if method.guaranteed:
        draws = test.tie_draws if rule.tie_share else 0.0
        return Trial(margin, margins.sides_taken(margin, rule.t, rule.tie_share, draws), test.side)
    per_expert = thresholds.marginal_thresholds(calibration.scores, calibration.side, thresholds.exact(rule.alpha))
    votes = np.where(np.abs(test.scores) > per_expert, np.sign(test.scores), 0.0)
    return Trial(margin, margins.majority_margin(votes), test.side)


def mean_and_error(by_split: Sequence[float]) -> tuple[float | None, float | None]:
    """Return a figure's mean over the splits, and its standard error as an estimate for other data of this kind.

    Splits reuse the same pairs, so more splits cannot shrink the error below the spread between them. This is Nadeau
    and Bengio's correction (Machine Learning, 2003), for halves of equal size. NaNs are left out, and either value is
    None if too few splits remain.
    """
    known = [value for value in by_split if not math.isnan(value)]
    error = float(np.std(known, ddof=1)) * math.sqrt(1 + 1 / len(known)) if len(known) > 1 else None
    return float(np.mean(known)) if known else None, error
