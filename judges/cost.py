"""Measuring how long an expert takes to score a pair."""

import math

DECAY_PAIRS = 300
"""The number of pairs after which a measurement's weight has fallen to 1/e."""


class Cost:
    """A moving average of an expert's seconds per pair, over its last few hundred pairs."""

    def __init__(self) -> None:
        self._seconds = self._pairs = 0.0
        self.per_pair = 0.0
        """The average. It is zero until the first measurement, so an untried expert is asked first."""

    def record(self, seconds: float, pairs: int) -> None:
        """Add one call, which scored `pairs` pairs in `seconds`, to the average."""
        decay = math.exp(-pairs / DECAY_PAIRS)
        self._seconds = decay * self._seconds + seconds
        self._pairs = decay * self._pairs + pairs
        self.per_pair = self._seconds / self._pairs
