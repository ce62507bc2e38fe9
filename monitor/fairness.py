"""Rules that turn the labels that people chose to give back into a random sample of the traffic.

Audits are drawn at random, but their labels can still be biased. `late_labels` deals with the pairs that people put
off. Three more causes have a rule here:

- People label deferred audits before accepted ones: `share_to_keep`.
- The audit rate changes over time: `newest_at_one_rate`.
- Second reviews go mostly to pairs that the panel got wrong: `with_blind_reviews`.

Each rule thins, which means that it drops a random part of whatever is over-represented. It goes by the draw that was
stored before the pair was scored, so the choice cannot depend on scores or labels, and is the same at every check.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.monitor.sample import NO_CALIBRATION, Sample

SHORTEST_RUN = 50
"""The least length of a run. A calibration's audits are cut into runs of a quarter of a window, or this if more."""


class Coverage(NamedTuple):
    """For each audit, how much of its run is labelled. A run has two sides: its accepted and its deferred audits."""

    same_side: Floats
    """The labelled share of the side that the audit is on."""
    lower_side: Floats
    """The lower of the two sides' labelled shares."""


def coverage_by_side(sample: Sample, labelled: Flags, window: int) -> Coverage:
    """Return the labelled shares of accepted and deferred audits, in runs of one calibration's consecutive audits.

    Shares over a whole calibration would hide a backlog: the unlabelled audits are mostly its newest, and those are the
    ones that the window takes. Audits whose verdict was withheld form separate runs.
    """
    run = _run_numbers(sample, length=max(window // 4, SHORTEST_RUN))
    # Each run has two cells: an even one for its deferred audits, and an odd one for its accepted audits.
    cell = 2 * run + ((sample.verdict != 0) & ~sample.segment_deferred)
    share = _marked_shares(cell, labelled, cell_count=2 * (run.max(initial=0) + 1))
    deferred_share, accepted_share = share[::2], share[1::2]
    return Coverage(share[cell], np.minimum(deferred_share, accepted_share)[run])


def share_to_keep(sample: Sample, labelled: Flags, window: int) -> Floats:
    """Return each row's chance of being kept, which thins the better-labelled side of each run to the other's share.

    People label deferred pairs first. A deferred pair is never an error, so an excess of them would make the risk look
    too low, and the threshold would be set too low. If 90% of a run's deferred audits are labelled but only 30% of its
    accepted ones, a third of the deferred labels are kept. If one side has audits but no label, none are kept.

    Imports and cold-start audits had no verdict for people to choose by, so all of them are kept.
    """
    same_side, lower_side = coverage_by_side(sample, labelled, window)
    kept = np.divide(lower_side, same_side, out=np.zeros(len(same_side)), where=same_side > 0)
    return np.where(sample.calibration == NO_CALIBRATION, 1.0, kept)


def newest_at_one_rate(base_rate: Floats, draw: Floats, size: int) -> Integers:
    """Return up to `size` of the newest rows, thinned as if all had been audited at the lowest rate among them.

    Without this, a quiet night that is audited at a high rate would outweigh a busy day that is audited at a low one.

    Reaching further back adds rows, but may also meet a lower rate, which thins all the newer rows more. So this takes
    the shortest newest stretch in which `size` rows survive or, if there is none, the one in which most do.
    `draw` must be uniform on [0, 1). A row whose rate is infinite is never thinned.
    """
    count = len(draw)
    rows = np.arange(count)
    lowest_rate_from = np.minimum.accumulate(base_rate[::-1])[::-1]
    # A row would have been drawn at any audit rate above this one.
    rate_needed = np.multiply(draw, base_rate, out=np.zeros(count), where=np.isfinite(base_rate))
    # A row survives in every stretch that starts between its `earliest_start` and the row itself.
    earliest_start = np.minimum(np.searchsorted(lowest_rate_from, rate_needed, side="right"), rows + 1)
    survivors_from = np.cumsum(np.bincount(earliest_start, minlength=count))[:count] - rows
    wanted = min(size, survivors_from.max(initial=0))
    start = np.flatnonzero(survivors_from >= wanted)[-1] if count else 0
    return (start + np.flatnonzero(earliest_start[start:] <= start))[-size:]


def with_blind_reviews(sample: Sample) -> Sample:
    """Return the sample with second reviews thinned to an equal share of the wrong, deferred and right verdicts.

    If only the panel's errors got a second look, some errors would be overturned but none of its lucky hits, and the
    risk would look too low. So second reviews count only at the lowest share at which the three kinds got one. On the
    other audits, the first reviewer's label counts.
    """
    if not sample.reviewed.any():
        return sample
    decided_and_labelled = (sample.calibration != NO_CALIBRATION) & ~np.isnan(sample.labelled_at)
    # By the first label, cell 0 holds the wrong verdicts, 1 the deferrals and ties, and 2 the right verdicts.
    cell = (sample.verdict * sample.first_side + 1).astype(np.int64)
    share = _marked_shares(cell[decided_and_labelled], sample.reviewed[decided_and_labelled], cell_count=3)
    in_excess = _independent_draw(sample.draw) * share[cell] >= share.min()
    review_dropped = decided_and_labelled & sample.reviewed & in_excess
    return replace(
        sample,
        side=np.where(review_dropped, sample.first_side, sample.side),
        label_id=np.where(review_dropped, sample.first_label_id, sample.label_id),
    )


def _run_numbers(sample: Sample, length: int) -> Integers:
    """Number each row's run: up to `length` consecutive audits of one calibration, all withheld or all served."""
    block = 2 * sample.calibration + sample.withheld
    order = np.argsort(block, kind="stable")
    sorted_blocks = block[order]
    rank_in_block = np.arange(len(order)) - np.searchsorted(sorted_blocks, sorted_blocks)
    starts_run = rank_in_block % length == 0
    run = np.empty_like(order)
    run[order] = np.cumsum(starts_run) - 1
    return run


def _independent_draw(draw: Floats) -> Floats:
    """Make a second uniform draw from the low digits of the first. The other rules depend only on its high digits."""
    return draw * 2**20 % 1


def _marked_shares(cell: Integers, marked: Flags, cell_count: int) -> Floats:
    """Return the share of each cell's rows that is marked. An empty cell gets 1, so that it thins no other cell."""
    totals = np.bincount(cell, minlength=cell_count)
    marked_totals = np.bincount(cell, weights=marked, minlength=cell_count)
    return np.divide(marked_totals, totals, out=np.ones(cell_count), where=totals > 0)
