"""Spreading audits over conversations, for a calibration that will rest on few labels.

The pairs of one conversation are alike, so a hundred labels from three conversations give a risk above α. Auditing the
first pair of each conversation would be no better: first turns differ from later ones, and a long conversation is more
of the traffic than a short one.

So the draw is systematic. If a conversation has m pairs on average, [0, 1) is cut into m slots. A conversation's first
pair keeps its random draw, and each later one moves to the next slot. Every draw is still uniform, so every pair has
the same chance of an audit. But at a probability of 1/m, any m pairs in a row of one conversation give one audit.
"""

from collections import OrderedDict
from collections.abc import Hashable, Sequence

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags

HOUR = 3600
FEWEST_DAILY_AUDITS = 50
"""Spreading never cuts a day's audits below this, so that a stream with little traffic does not wait for weeks."""
PATIENCE = 100
"""The fewest pairs in a row without a new conversation that show a fixed suite of prompts."""
AVERAGED = 200
"""The most conversations over which their length is averaged."""
REMEMBERED = 50_000
"""The most conversations whose slot is kept. One that is forgotten starts again, with a new random slot."""


class Conversations:
    """The conversations that a stream has seen since it began to spread its audits."""

    def __init__(self, now: float) -> None:
        self.stride = 1
        """The number of pairs to one audit. The audit probability must not be above 1 / stride."""
        self._began_at = now
        self._pairs = 0
        self._first_draw_and_pairs = OrderedDict[Hashable, tuple[float, int]]()
        self._recent_pairs = self._recent_conversations = 0.0
        self._pairs_since_new = 0
        self._recurring = False

    def spread(
        self, groups: Sequence[Hashable], draws: Floats, now: float, daily_pairs: float, audits_each: int = 1
    ) -> Floats:
        """Return the draws to use for pairs that arrive together, and set `stride` for them.

        `groups` names each pair's conversation. `daily_pairs` is the traffic of a day, as far as it is known.
        """
        if self._recurring:
            return draws
        first_draw, turn = np.array([self._count(*pair) for pair in zip(groups, draws.tolist(), strict=True)]).T
        self._measure_length(is_new=turn == 0)
        pace = self._pairs * 24 * HOUR / max(now - self._began_at, HOUR)
        affordable = int(max(daily_pairs, pace) / FEWEST_DAILY_AUDITS)
        length = round(self._recent_pairs / self._recent_conversations / audits_each)
        self.stride = stride = 1 if self._recurring else max(1, min(length, affordable))
        slot = (np.floor(first_draw * stride) + turn) % stride
        place_in_slot = draws * stride % 1
        return np.asarray((slot + place_in_slot) / stride)

    def _count(self, group: Hashable, draw: float) -> tuple[float, int]:
        """Count a pair, and return the draw of its conversation's first pair and how many pairs came before it."""
        known = self._first_draw_and_pairs
        first_draw, earlier = known.pop(group, (draw, 0))
        known[group] = first_draw, earlier + 1
        if len(known) > REMEMBERED:
            known.popitem(last=False)
        return first_draw, earlier

    def _measure_length(self, is_new: Flags) -> None:
        """Add a batch to the recent pairs per conversation, and notice if new conversations have stopped coming."""
        kept = AVERAGED / max(self._recent_conversations, AVERAGED)
        new_rows = np.flatnonzero(is_new)
        self._pairs += len(is_new)
        self._recent_pairs = kept * self._recent_pairs + len(is_new)
        self._recent_conversations = kept * self._recent_conversations + len(new_rows)
        if len(new_rows) >= PATIENCE:  # The batch has conversations enough, in whatever order it lists their pairs.
            self._pairs_since_new = 0
        elif len(new_rows):
            self._pairs_since_new = len(is_new) - 1 - int(new_rows[-1])
        else:
            self._pairs_since_new += len(is_new)
        # This is never undone. Otherwise the end of every very long conversation would be audited whole.
        self._recurring = self._pairs_since_new > max(PATIENCE, self._recent_pairs / 2)
