"""A stream's random sample of pairs, as columns, and helpers for pairs that share a conversation."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers, Labelled

NO_CALIBRATION = 0
NO_MODEL = -1
FEWEST_CONVERSATIONS = 10
"""The fewest conversations that can be resampled as wholes."""


@dataclass(frozen=True, kw_only=True)
class Sample(Labelled):
    """A stream's audits and imported pairs, labelled or not, in order of arrival.

    A pair that was labelled for any other reason was not chosen at random, and is never included.
    """

    position: Integers
    """A number that rises in order of arrival, even among the pairs of one batch."""
    arrived_at: Floats
    imported: Flags
    models: Integers
    """The models that wrote reply A and reply B: two numbers per pair, with NO_MODEL for an unknown one."""
    base_rate: Floats
    """The audit rate before any boost. Infinite for imports and cold-start audits, which are never thinned."""
    draw: Floats
    """The audit draw, made before scoring, divided by the base rate. At 1 or more, only a boost drew the audit."""
    boost: Floats
    """The audit probability divided by the base rate. It is 1 outside a boost."""
    calibration: Integers
    """The id of the calibration that decided the pair, or NO_CALIBRATION for imports and cold-start audits."""
    same_promise: Flags
    """Whether that calibration had today's panel, α and guarantee, and no head that the pair's conversation taught."""
    verdict: Floats
    """The panel's verdict: +1 for A, −1 for B, 0 for defer."""
    withheld: Flags
    """Whether the stream was deferring every pair, so that the panel's verdict was not served."""
    segments: Flags
    """Whether the pair is in each of the stream's segments: a column for each, in the policy's order."""
    segment_deferred: Flags
    """Whether the pair was deferred for being in a segment above α, whatever the panel's verdict."""
    scored: Flags
    """Whether every expert of today's panel scored the pair, or abstained for a reason that would repeat."""
    taught: Flags
    """Whether the pair's conversation taught today's head, so that its label must not set the threshold."""
    lost: Flags
    """Whether the pair lacks a score that rescoring cannot supply."""
    at_desk: Flags
    """Whether the review desk has shown the pair to someone."""
    label_id: Integers
    labelled_at: Floats
    """The time of the label, or NaN if there is none."""
    reviewed: Flags
    """Whether a second reviewer has labelled the pair."""
    first_side: Floats
    """The first reviewer's label."""
    first_label_id: Integers

    @property
    def wrong(self) -> Flags:
        """Whether the panel's verdict is A or B and the label is the other. A deferral or a tie is never wrong."""
        return self.verdict * self.side < 0

    @property
    def as_served(self) -> Self:
        """The same rows, with a deferral in place of each verdict that was withheld because of the pair's segment."""
        return replace(self, verdict=np.where(self.segment_deferred, 0.0, self.verdict))


def rank_among_equals(keys: Integers) -> Integers:
    """Return, for each row, how many earlier rows have the same key."""
    order = np.argsort(keys, kind="stable")
    ranked, rank = keys[order], np.empty_like(order)
    rank[order] = np.arange(len(keys)) - np.searchsorted(ranked, ranked)
    return rank


def visits(groups: Integers, length: int) -> Integers:
    """Number each row's visit: its group's rows among the `length` rows from the group's first, the next so many, etc.

    The pairs of a conversation come close together, and make one visit. A prompt that is sent again and again has the
    same group each time, but makes many visits.
    """
    _, first_row, group = np.unique(groups, return_index=True, return_inverse=True)
    nth_visit = (np.arange(len(groups)) - first_row[group]) // length
    return np.unique(nth_visit * len(first_row) + group, return_inverse=True)[1]


def independent_size(groups: Integers) -> float:
    """Return how many independent pairs these are worth, if the pairs of one conversation are all alike."""
    _, sizes = np.unique(groups, return_counts=True)
    return len(groups) ** 2 / max(float((sizes**2).sum()), 1.0)


def resampling_units(groups: Integers) -> Integers:
    """Return the unit that each pair belongs to in a bootstrap, which is normally its conversation.

    Units are numbered in order of first appearance, so that no result depends on the conversations' names. With very
    few conversations, resampling them would show almost no noise, so each pair is then a unit.
    """
    _, first_row, conversation = np.unique(groups, return_index=True, return_inverse=True)
    if len(first_row) < FEWEST_CONVERSATIONS:
        return np.arange(len(groups))
    return np.unique(first_row[conversation], return_inverse=True)[1]
