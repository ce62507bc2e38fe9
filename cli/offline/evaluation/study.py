"""Choosing the methods to compare on a set of labelled pairs, and measuring each one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, get_args

import numpy as np

from mc3d.cli.offline.evaluation.learning import LearningStudy
from mc3d.cli.offline.evaluation.results import MeanFigures, MethodResult, Tables
from mc3d.crc import Strategy
from mc3d.crc.choice import safe_method
from mc3d.crc.evaluation import Figures, Method, Split, run, splits_of
from mc3d.crc.scored import Flags, Labelled
from mc3d.crc.terms import UNGUARANTEED, Terms

FEWEST_CONVERSATIONS = 4
COARSE_SHARE = 0.5
"""The ratio of distinct scores to pairs below which an expert is coarse, so that tie-breaking is worth trying."""

Methods = dict[str, Method]


@dataclass(frozen=True)
class Study:
    """A comparison of methods on the same random splits of labelled pairs.

    A method is a strategy with the experts that it may choose from. `top` is how many of them make a panel.
    """

    pairs: Labelled
    experts: tuple[str, ...]
    terms: Terms
    top: int
    splits: int
    seed: int
    groups_are_named: bool = True
    """False if a conversation is known only by its context, which a daemon hashes with a secret key."""
    learning: LearningStudy | None = None
    """The whole panel, if it has a learned expert. `pairs` and `experts` are then those that decide without a head."""

    @property
    def steps(self) -> int:
        """How far `tables` advances."""
        return self.splits * (2 if self.learning else 1)

    @cached_property
    def conversations(self) -> int:
        """The number of distinct conversations among the pairs."""
        return len(np.unique(self.pairs.group))

    @cached_property
    def methods(self) -> dict[str, Methods]:
        """The methods to compare, by their field of `Tables` and then by name."""
        mark = " (untaught)" if self.learning and self.learning.is_alone else ""
        strategies = {name + mark: method for name, method in self._strategies().items()}
        return {
            "results": strategies,
            "experts": {name + mark: self._method("single", (column,)) for column, name in enumerate(self.experts)},
            "tie_breaking": {
                f"{name} + tie_break": replace(method, terms=replace(method.terms, tie_break=True))
                for name, method in strategies.items()
                if method.guaranteed and not method.terms.tie_break and self._has_coarse_expert
            },
            "ensembles": {
                f"{family}-* {strategy}": replace(self._method(strategy, columns), top=len(columns))
                for family, columns in _families_of_copies(self.experts).items()
                for strategy in ("average", "voting")
            },
        }

    @cached_property
    def recommended(self) -> Method:
        """The method that keeps the promise even if a daemon calibrates it on these same pairs."""
        return safe_method(self.pairs, self.terms, self.top, groups_are_named=self.groups_are_named)

    def recommended_result(self) -> MethodResult:
        """Measure the recommended method. Each split chooses its own panel, so the figures pay for the choice."""
        method = self.recommended
        name: str = method.terms.strategy
        if method.terms.tie_break and not self.terms.tie_break:
            name += " + tie_break"
        return self._result(name, method, [run(method, split).figures() for split in self.each_split()])

    def subset(self, mask: Flags) -> Self:
        """Return the same study on only the pairs that the mask selects."""
        return replace(self, pairs=self.pairs.take(mask), learning=self.learning and self.learning.subset(mask))

    def each_split(self, most: int | None = None) -> Iterator[Split]:
        """Return the study's splits, or only the first `most`. Every call gives the same ones."""
        return splits_of(self.pairs, min(self.splits, most or self.splits), self.seed)

    def tables(self, advance: Callable[[int], None]) -> Tables:
        """Measure every method on the same splits, reporting each finished split to `advance`."""
        if self.conversations < FEWEST_CONVERSATIONS:
            advance(self.steps)
            empty: dict[str, list[MethodResult]] = {table: [] for table in self.methods}
            return Tables(pairs=len(self.pairs), conversations=self.conversations, **empty)
        by_method: dict[Method, list[Figures]] = {
            method: [] for table in self.methods.values() for method in table.values()
        }
        for split in self.each_split():
            for method, figures in by_method.items():
                figures.append(run(method, split).figures())
            advance(1)
        rows = {
            table: [self._result(name, method, by_method[method]) for name, method in methods.items()]
            for table, methods in self.methods.items()
        }
        if self.learning:
            self.learning.trials(advance)
            rows["results"] = [*self.learning.results(), *rows["results"]]
        return Tables(pairs=len(self.pairs), conversations=self.conversations, **rows)

    def under_one_calibration(self, method: Method, masks: Mapping[str, Flags]) -> dict[str, MeanFigures]:
        """Measure the method on each mask's pairs, when it is calibrated on the pairs of all the masks together."""
        by_mask = defaultdict(list)
        for split in self.each_split():
            trial = run(method, split)
            for name, mask in masks.items():
                by_mask[name].append(trial.figures(np.flatnonzero(mask[split.test_rows])))
        return {name: MeanFigures.of(figures) for name, figures in by_mask.items()}

    def _strategies(self) -> Methods:
        all_columns = tuple(range(len(self.experts)))
        if min(self.top, len(all_columns)) == 1:
            return {"single": self._method("single", all_columns)}
        guaranteed: Methods = {strategy: self._method(strategy, all_columns) for strategy in get_args(Strategy)}
        baseline = Method(Terms(alpha=self.terms.alpha), all_columns, self.top, guaranteed=False)
        return guaranteed | {UNGUARANTEED: baseline}

    def _method(self, strategy: Strategy, columns: tuple[int, ...]) -> Method:
        return Method(replace(self.terms, strategy=strategy), columns, 1 if strategy == "single" else self.top)

    @cached_property
    def _has_coarse_expert(self) -> bool:
        return any(len(np.unique(column)) < COARSE_SHARE * len(column) for column in self.pairs.scores.T)

    def _result(self, name: str, method: Method, by_split: Sequence[Figures]) -> MethodResult:
        return MethodResult.of(
            by_split,
            name=name,
            strategy=method.terms.strategy if method.guaranteed else UNGUARANTEED,
            guaranteed=method.guaranteed,
            tie_break=method.terms.tie_break,
            experts=[self.experts[column] for column in method.panel(self.pairs)],
        )


def _families_of_copies(experts: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Return the columns of each family of experts named NAME-1 to NAME-n, as the setting `copies` names them."""
    numbered = defaultdict[str, dict[str, int]](dict)
    for column, name in enumerate(experts):
        if match := re.fullmatch(r"(.+)-(\d+)", name):
            numbered[match[1]][match[2]] = column
    return {
        family: tuple(columns.values())
        for family, columns in numbered.items()
        if len(columns) > 1 and columns.keys() == {str(number + 1) for number in range(len(columns))}
    }
