"""Scored pairs as columns, and the random choices that are made among them.

Each choice is a hash of a pair's id or a conversation's name. It therefore cannot depend on scores or labels, is the
same in any order of the pairs, and can be repeated when a calibration is verified.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mc3d.crc.margins import POOLING, Floats, Strategy

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]


class Lottery(IntEnum):
    """The purpose of a random draw. Each purpose hashes differently, so that its draws are independent of the rest."""

    TIES = 1
    ONE_PER_GROUP = 2
    WEIGHTS = 3
    TEACHING = 4
    FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Scored:
    """Scored pairs, as columns with one row per pair. A subclass may add columns."""

    scores: Floats
    """The scores f, with one column per expert. NaN is an abstention."""
    logits: Floats
    """The logits z: the same scores before any softmax."""
    key: Integers
    """A number that stands for the pair's id."""
    group: Integers
    """A number that stands for the pair's conversation."""

    def __len__(self) -> int:
        return len(self.key)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Return the pairs in `rows`, which may be indices, a mask or a slice."""
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def followed_by(self, later: Self) -> Self:
        """Return these pairs with `later` appended."""
        return type(self)(**{name: np.concatenate([column, vars(later)[name]]) for name, column in vars(self).items()})

    def read_by(self, strategy: Strategy) -> Floats:
        """Return what the strategy combines: the logits for `pooled` and `weighted`, and otherwise the scores."""
        return self.logits if strategy in POOLING else self.scores

    @property
    def tie_draws(self) -> Floats:
        """Each pair's draw for tie-breaking."""
        return draws(self.key, Lottery.TIES)

    def one_of_each_group(self) -> Integers:
        """Return one random row from each conversation, so that the rows are independent."""
        order = np.argsort(draws(self.key, Lottery.ONE_PER_GROUP))
        return order[np.unique(self.group[order], return_index=True)[1]]


@dataclass(frozen=True, kw_only=True)
class Labelled(Scored):
    """Scored pairs with their labels."""

    side: Floats
    """The label: +1 for A, −1 for B, 0 for a tie or no label."""

    def of_experts(self, columns: Sequence[int]) -> "Labelled":
        """Return the same pairs with the scores of only the experts in `columns`."""
        chosen = list(columns)
        scores, logits = self.scores[:, chosen], self.logits[:, chosen]
        return Labelled(scores=scores, logits=logits, key=self.key, group=self.group, side=self.side)


def numbers_for(names: Iterable[str]) -> Integers:
    """Hash each name to a 64-bit integer, which is the same in every process."""
    digests = b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, dtype="<i8").astype(np.int64)


def draws(numbers: Integers, lottery: Lottery) -> Floats:
    """Hash each number to a draw that is uniform on [0, 1), even if the numbers are consecutive.

    The hash is SplitMix64's output function.
    """
    bits = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(lottery * 0xD1B54A32D192ED03 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return (bits >> np.uint64(11)) / 2.0**53
