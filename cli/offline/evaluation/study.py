"""Which methods to compare on a set of labelled pairs, and how each does."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, get_args

import numpy as np

from mc3d.cli.offline.evaluation.results import Measured, Result, Tables
from mc3d.crc import Strategy
from mc3d.crc.evaluation import Figures, Method, Split, run, splits_of
from mc3d.crc.scored import Flags, Labelled
from mc3d.crc.terms import UNGUARANTEED, Terms

FEWEST_CONVERSATIONS = 4
COARSE = 0.5
"""An expert is coarse if it has fewer distinct scores than this share of the pairs."""

Methods = dict[str, Method]


@dataclass(frozen=True)
class Study:
    pairs: Labelled
    experts: tuple[str, ...]
    terms: Terms
    top: int
    splits: int
    seed: int

    @cached_property
    def conversations(self) -> int:
        return len(np.unique(self.pairs.group))

    @cached_property
    def methods(self) -> dict[str, Methods]:
        """By table, and then by the name of its row."""
        strategies = self._strategies()
        return {
            "results": strategies,
            "experts": {name: self._method("single", (column,)) for column, name in enumerate(self.experts)},
            "tie_breaking": {
                f"{name} + tie_break": replace(own, terms=replace(own.terms, tie_break=True))
                for name, own in strategies.items()
                if own.guaranteed and not own.terms.tie_break and self._is_coarse
            },
            "ensembles": {
                f"{family}-* {strategy}": replace(self._method(strategy, columns), top=len(columns))
                for family, columns in _copies(self.experts).items()
                for strategy in ("average", "voting")
            },
        }

    def part(self, rows: Flags) -> Self:
        return replace(self, pairs=self.pairs.take(rows))

    def each_split(self, most: int | None = None) -> Iterator[Split]:
        return splits_of(self.pairs, min(self.splits, most or self.splits), self.seed)

    def tables(self, advance: Callable[[int], None]) -> Tables:
        """`advance` is told of each split. Every method sees the same ones."""
        if self.conversations < FEWEST_CONVERSATIONS:
            advance(self.splits)
            empty: dict[str, list[Result]] = {table: [] for table in self.methods}
            return Tables(pairs=len(self.pairs), conversations=self.conversations, **empty)
        found: dict[Method, list[Figures]] = {own: [] for table in self.methods.values() for own in table.values()}
        for split in self.each_split():
            for method, figures in found.items():
                figures.append(run(method, split).figures())
            advance(1)
        rows = {
            table: [self._result(name, method, found[method]) for name, method in methods.items()]
            for table, methods in self.methods.items()
        }
        return Tables(pairs=len(self.pairs), conversations=self.conversations, **rows)

    def under_one_calibration(self, method: Method, parts: Mapping[str, Flags]) -> dict[str, Measured]:
        found = defaultdict(list)
        for split in self.each_split():
            trial = run(method, split)
            for name, rows in parts.items():
                found[name].append(trial.figures(np.flatnonzero(rows[split.test_rows])))
        return {name: Measured.of(figures) for name, figures in found.items()}

    def _strategies(self) -> Methods:
        everyone = tuple(range(len(self.experts)))
        if min(self.top, len(everyone)) == 1:
            return {"single": self._method("single", everyone)}
        guaranteed: Methods = {strategy: self._method(strategy, everyone) for strategy in get_args(Strategy)}
        return guaranteed | {UNGUARANTEED: Method(Terms(alpha=self.terms.alpha), everyone, self.top, guaranteed=False)}

    def _method(self, strategy: Strategy, columns: tuple[int, ...]) -> Method:
        return Method(replace(self.terms, strategy=strategy), columns, 1 if strategy == "single" else self.top)

    @cached_property
    def _is_coarse(self) -> bool:
        return any(len(np.unique(column)) < COARSE * len(column) for column in self.pairs.scores.T)

    def _result(self, name: str, method: Method, by_split: Sequence[Figures]) -> Result:
        return Result.of(
            by_split,
            name=name,
            strategy=method.terms.strategy if method.guaranteed else UNGUARANTEED,
            guaranteed=method.guaranteed,
            tie_break=method.terms.tie_break,
            experts=[self.experts[column] for column in method.panel(self.pairs)],
        )


def _copies(experts: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """Experts named NAME-1 to NAME-n, as the setting `copies` names them."""
    numbered = defaultdict[str, dict[str, int]](dict)
    for column, name in enumerate(experts):
        if match := re.fullmatch(r"(.+)-(\d+)", name):
            numbered[match[1]][match[2]] = column
    return {
        family: tuple(own.values())
        for family, own in numbered.items()
        if len(own) > 1 and own.keys() == {str(number + 1) for number in range(len(own))}
    }
