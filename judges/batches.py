"""Batches that fill a token budget."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PADDING = 0.2
"""The share of a sequence's place that padding may take before a new batch is cheaper."""
BATCHES_BEFORE_GROWING = 100


class Budget:
    """The most tokens in a batch. It halves when the device runs out of memory, and later grows back."""

    def __init__(self, most: int, out_of_memory: type[Exception]) -> None:
        self.tokens = self.most = most
        self._out_of_memory = out_of_memory
        self._untroubled = 0

    def in_batches(
        self,
        run: Callable[[list[Item]], Sequence[Result]],
        items: Sequence[Item],
        order: Callable[[Item], Any],
        fit: Callable[[list[Item], int], int],
    ) -> list[Result]:
        """`run` over batches of neighbours in that `order`; results in the items' own.

        `fit` says how many of the first items a number of tokens has room for: at least one.
        """
        places = sorted(range(len(items)), key=lambda place: order(items[place]))
        waiting, results = [items[place] for place in places], list[Result]()
        while waiting:
            batch = waiting[: fit(waiting, self.tokens)]
            try:
                results += run(batch)
            except self._out_of_memory:
                if len(batch) == 1:
                    raise
                self.tokens, self._untroubled = self.tokens // 2 or 1, 0
                log.warning("A device ran out of memory. Its batches now have at most %d tokens.", self.tokens)
                continue
            del waiting[: len(batch)]
            self._untroubled += 1
            if not self._untroubled % BATCHES_BEFORE_GROWING:
                self.tokens = min(2 * self.tokens, self.most)
        found = dict(zip(places, results, strict=True))
        return [found[place] for place in range(len(items))]

    def in_padded_batches(
        self, run: Callable[[list[Item]], Sequence[Result]], items: Sequence[Item], length: Callable[[Item], int]
    ) -> list[Result]:
        return self.in_batches(
            run, items, lambda item: -length(item), lambda rest, tokens: fit_padded(map(length, rest), tokens)
        )


def fit_padded(lengths: Iterator[int], tokens: int) -> int:
    """How many of these sequences, longest first, are of like length and stay within `tokens` once padded."""
    width = next(lengths)
    others = islice(lengths, max(tokens // width - 1, 0))
    return 1 + sum(length >= (1 - MOST_PADDING) * width for length in others)


def once_each(
    run: Callable[[list[Item]], Sequence[Result]], items: Sequence[Item], key: Callable[[Item], Hashable]
) -> list[Result]:
    """`run` over the distinct items, with a result for every item. Pairs of one conversation share replies."""
    keys = [key(item) for item in items]
    distinct = dict(zip(keys, items, strict=True))
    results = dict(zip(distinct, run(list(distinct.values())), strict=True))
    return [results[own] for own in keys]
