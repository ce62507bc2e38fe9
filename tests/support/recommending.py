"""A simulated user, who evaluates a labelled file, takes the recommended settings, and imports that same file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mc3d.cli.offline.evaluation.advice import recommend
from mc3d.cli.offline.evaluation.study import Study
from mc3d.crc.calibration import fit
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Labelled
from mc3d.crc.terms import Terms


@dataclass(frozen=True)
class Judges:
    """Experts whose score is their skill times the label, plus standard normal noise that they partly share."""

    skills: tuple[float, ...]
    correlation: float = 0.5
    whole_numbers: bool = False

    def __call__(self, rng, n):
        """Return n labelled pairs, each from a conversation of its own."""
        sides = rng.choice([-1.0, 1.0], n)
        shared, own = rng.normal(size=(n, 1)), rng.normal(size=(n, len(self.skills)))
        scores = np.outer(sides, self.skills) + self.correlation**0.5 * shared + (1 - self.correlation) ** 0.5 * own
        if self.whole_numbers:
            scores = scores.round()
        keys = rng.integers(2**62, size=n)
        return Labelled(scores=scores, logits=scores, key=keys, group=keys, side=sides)


class StudyOfStrategies(Study):
    """A study without the table of single experts, which is slow and plays no part in a recommendation."""

    @cached_property
    def methods(self):
        return super().methods | {"experts": {}}


def recommendation_for(pairs, splits):
    """Return what `mc3d evaluate` recommends for these pairs. Each expert is named for its column."""
    experts = tuple(map(str, range(pairs.scores.shape[1])))
    study = StudyOfStrategies(pairs, experts, Terms(), top=3, splits=splits, seed=0)
    return recommend(study, study.tables(lambda _: None), None, ["default"])


def after_import(experts, terms, pairs, fresh, window=500):
    """Return the risk and acceptance on `fresh` pairs of a daemon that has imported `pairs`."""
    names, columns = tuple(map(str, experts)), list(map(int, experts))
    rule = fit(names, pairs.take(slice(window)).of_experts(columns), terms)
    verdicts = verdicts_of(rule, names, fresh.of_experts(columns))
    return np.mean(verdicts == -fresh.side), np.mean(verdicts != 0)


def terms_of(result, alpha=0.1):
    """Return the terms of a row of an evaluation."""
    return Terms(strategy=result.strategy, tie_break=result.tie_break, alpha=alpha)
