"""Splitting work into batches that fill a token budget."""

import logging
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_PADDING = 0.2
"""The largest share of a row that may be padding. Beyond it, a new batch is cheaper."""
BATCHES_BEFORE_GROWING = 100
"""How many batches must succeed before a reduced budget doubles."""


class Budget:
    """The limit on the tokens in a batch. It halves when the device runs out of memory, and later grows back."""

    def __init__(self, max_tokens: int, out_of_memory: type[Exception]) -> None:
        self.tokens = self.max_tokens = max_tokens
        self._out_of_memory = out_of_memory
        self._batches_since_shrinking = 0

    def in_batches(
        self,
        run: Callable[[list[Item]], Sequence[Result]],
        items: Sequence[Item],
        order: Callable[[Item], Any],
        fit: Callable[[list[Item], int], int],
    ) -> list[Result]:
        """Call `run` on batches of the items, and return the results in the items' original order.

        Items are batched with their neighbours when sorted by `order`. `fit(items, tokens)` says how many of the first
        items fit in that many tokens, and must say at least one.
        """
        indices = sorted(range(len(items)), key=lambda index: order(items[index]))
        waiting = [items[index] for index in indices]
        results: list[Result] = []
        while waiting:
            batch = waiting[: fit(waiting, self.tokens)]
            try:
                results += run(batch)
            except self._out_of_memory:
                if len(batch) == 1:
                    raise
                self.tokens = self.tokens // 2 or 1
                self._batches_since_shrinking = 0
                log.warning("A device ran out of memory. Its batches now have at most %d tokens.", self.tokens)
                continue
            del waiting[: len(batch)]
            self._batches_since_shrinking += 1
            if self._batches_since_shrinking % BATCHES_BEFORE_GROWING == 0:
                self.tokens = min(2 * self.tokens, self.max_tokens)
        by_index = dict(zip(indices, results, strict=True))
        return [by_index[index] for index in range(len(items))]

    def in_padded_batches(
        self, run: Callable[[list[Item]], Sequence[Result]], items: Sequence[Item], length: Callable[[Item], int]
    ) -> list[Result]:
        """Call `run` on batches of items of similar length, and return the results in the items' original order."""
        return self.in_batches(
            run, items, lambda item: -length(item), lambda rest, tokens: fit_padded(map(length, rest), tokens)
        )


def fit_padded(lengths: Iterator[int], tokens: int) -> int:
    """Return how many of the first sequences are of similar length and, once padded, stay within `tokens`.

    `lengths` must come longest first. The first sequence always counts.
    """
    width = next(lengths)
    others = islice(lengths, max(tokens // width - 1, 0))
    return 1 + sum(length >= (1 - MAX_PADDING) * width for length in others)


def once_each(
    run: Callable[[list[Item]], Sequence[Result]], items: Sequence[Item], key: Callable[[Item], Hashable]
) -> list[Result]:
    """Call `run` on the distinct items only, and return a result for every item.

    This saves work because the pairs of one conversation share replies.
    """
    keys = [key(item) for item in items]
    distinct = dict(zip(keys, items, strict=True))
    results = dict(zip(distinct, run(list(distinct.values())), strict=True))
    return [results[item_key] for item_key in keys]
