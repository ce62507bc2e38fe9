"""Measuring a panel with a learned expert. Each split teaches a head of its own, on its calibration half."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np

from mc3d.cli.offline.evaluation.results import LearningCurve, LearningPoint, MeanFigures, MethodResult
from mc3d.cli.offline.heads import learn_from_file
from mc3d.crc.chance import Evidence, compare_with_chance
from mc3d.crc.choice import alpha_allowing_for_luck
from mc3d.crc.evaluation import Split, Trial, splits_of
from mc3d.crc.heads import Featured
from mc3d.crc.lessons import Voters, learn
from mc3d.crc.rule import Rule, margins_of, verdicts_of
from mc3d.crc.scored import Flags, Integers
from mc3d.crc.terms import Terms

LEARNED, NO_HEAD = "learned", "no_head"
"""The names of the two rows: the panel as it decides once it has learned, and the same panel with no head."""
CURVE_SPLITS = 25
CURVE_LABELS = (100, 200, 500, 1000, 2000, 5000, 10_000)


class LearningTrial(NamedTuple):
    """What a panel did on one test half, after learning and with no head."""

    learned: Trial
    no_head: Trial
    taken_up: bool
    test_rows: Integers


@dataclass(frozen=True)
class LearningStudy:
    """A panel with a learned expert, on the splits that a `Study` of the same pairs and seed has."""

    pairs: Featured
    untaught: Voters
    terms: Terms
    minimum: int
    splits: int
    seed: int
    _trials: list[LearningTrial] = field(default_factory=list, init=False, repr=False)

    @property
    def is_alone(self) -> bool:
        """Whether the learned expert is the whole panel, so that its untaught score decides until it has a head."""
        return len(self.untaught.panel) == 1

    @property
    def curve_splits(self) -> int:
        """The number of splits that the curve averages over."""
        return min(self.splits, CURVE_SPLITS)

    @cached_property
    def evidence(self) -> Evidence:
        """How one head compares with chance, on the conversations that did not teach it.

        The splits cannot be pooled for this, since each one's lessons are another's tests. A lone expert may pass by
        its untaught score too.
        """
        proposal = learn(self.pairs, self.untaught, self.terms).proposal
        p_values = [compare_with_chance(self.pairs).p_value] if self.is_alone else []
        if proposal and proposal.voters.head:
            rest = proposal.voters.scored(self.pairs.take(~np.isin(self.pairs.group, proposal.conversations)))
            if len(np.unique(rest.side)) > 1:
                p_values.append(compare_with_chance(rest.of_experts([proposal.voters.head.column])).p_value)
        return Evidence(min(p_values) * len(p_values) if p_values else 1.0, backwards=[])

    @cached_property
    def recommended(self) -> Self:
        """The study at the α to recommend, which is lower if these labels may flatter the head."""
        if self.evidence.is_clear:
            return self
        alpha = alpha_allowing_for_luck(self.terms.alpha, len(self.pairs) / 2)
        return replace(self, terms=replace(self.terms, alpha=alpha))

    def subset(self, mask: Flags) -> Self:
        """Return the same study on only the pairs that the mask selects."""
        return replace(self, pairs=self.pairs.take(mask))

    def trials(self, advance: Callable[[int], None] = lambda _: None) -> list[LearningTrial]:
        """Return each split's trial. The first call teaches the heads, and reports each split to `advance`."""
        if not self._trials:
            for split in splits_of(self.pairs, self.splits, self.seed):
                self._trials.append(self._try(split))
                advance(1)
        return self._trials

    def results(self) -> tuple[MethodResult, MethodResult]:
        """Return the rows `learned` and `no_head`."""
        trials = self.trials()
        shared = {"strategy": self.terms.strategy, "guaranteed": True, "tie_break": self.terms.tie_break}
        learned, no_head = [trial.learned.figures() for trial in trials], [trial.no_head.figures() for trial in trials]
        return (
            MethodResult.of(learned, name=LEARNED, experts=self.untaught.panel, taken_up=_taken_up(trials), **shared),
            MethodResult.of(no_head, name=NO_HEAD, experts=self.untaught.names, **shared),
        )

    def under_one_calibration(self, masks: Mapping[str, Flags]) -> dict[str, MeanFigures]:
        """Measure the panel on each mask's pairs, when it is taught and calibrated on those of all the masks."""
        return {
            name: MeanFigures.of(
                [trial.learned.figures(np.flatnonzero(mask[trial.test_rows])) for trial in self.trials()]
            )
            for name, mask in masks.items()
        }

    def curve(self, advance: Callable[[int], None]) -> LearningCurve:
        """Measure the panel on growing random samples of each calibration half. The last point uses all of it."""
        half = len(self.pairs) // 2
        by_count: dict[int, list[LearningTrial]] = {count: [] for count in CURVE_LABELS if count < half}
        for split in splits_of(self.pairs, self.curve_splits, self.seed):
            for count, trials in by_count.items():
                trials.append(self._try(split.cut_to(count, len(split.test))))
            advance(1)
        by_count[half] = self.trials()[: self.curve_splits]
        points = [
            LearningPoint(
                labels=count,
                taken_up=_taken_up(trials),
                learned=MeanFigures.of([trial.learned.figures() for trial in trials]),
                no_head=MeanFigures.of([trial.no_head.figures() for trial in trials]),
            )
            for count, trials in by_count.items()
        ]
        assert self.untaught.learner
        return LearningCurve(
            expert=self.untaught.learner, minimum=self.minimum, splits=self.curve_splits, points=points
        )

    def _try(self, split: Split) -> LearningTrial:
        calibration, test = cast(Featured, split.calibration), cast(Featured, split.test)
        voters, rule, _ = learn_from_file(calibration, self.untaught, self.terms, self.minimum)
        no_head = _decide(self.untaught, self.untaught.fit(calibration, self.terms), test)
        return LearningTrial(_decide(voters, rule, test), no_head, voters.head is not None, split.test_rows)


def _decide(voters: Voters, rule: Rule, pairs: Featured) -> Trial:
    scored = voters.scored(pairs)
    return Trial(margins_of(rule, voters.names, scored), verdicts_of(rule, voters.names, scored), pairs.side)


def _taken_up(trials: Sequence[LearningTrial]) -> float:
    return sum(trial.taken_up for trial in trials) / len(trials)
