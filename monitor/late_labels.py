"""Late labels: how far a stream's audits are *settled*, so that their labels may count.

People put off the hard pairs, so the newest labels are of the easy ones. Calibrating on those gives too low a
threshold, and measuring on them hides it. The scores cannot show which pairs are hard for people. So a label counts
only once nearly all the audits before it have the label that they will ever get.

An audit that nobody has looked at has not been put off. So however long the backlog is, labels are settled at once
if people take the audits in order, or answer all that the review desk shows them.
"""

import math

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.monitor.sample import Sample, visits

MISSING_SHARE_OF_ALPHA = 0.2
"""The labels that a settled stretch may lack, as a share of α. If all were errors, the risk would be a fifth higher."""
UNTOUCHED_CONVERSATIONS = 15
"""The conversations in a row without a label that show that nobody has looked at them, so that none was put off."""
GAP_WEIGHT = 0.2
"""The awaited labels that such a gap counts as. With none, a few labels that someone picked would be settled."""
LONGEST_CONVERSATION = 100
"""The audits after which a group counts as a new conversation, so that a few recurring prompts can make a gap too."""
OVERTAKEN_BY = 3600
"""The seconds by which a later audit's label must come first for an audit to count as passed over."""


def is_pending(sample: Sample, now: float, expire_after: float) -> Flags:
    """Mark the audits that have no label at `now`, and have not expired."""
    labelled = sample.labelled_at <= now  # False for NaN too.
    return ~labelled & (sample.arrived_at > now - expire_after)


def awaited_labels(sample: Sample, now: float, expire_after: float) -> Floats:
    """Return each row's chance of being an audit that people have put off, and will still label.

    It is 1 for every pending audit until some have expired, since only that tells a skipped audit from a late one.
    From then on it follows how people have labelled, so a team that always skips some audits does not wait for them.
    """
    pending = is_pending(sample, now, expire_after) & ~sample.lost
    if not pending.any():
        return np.zeros(len(sample))
    labelled = sample.labelled_at <= now
    seen, gap_starts = looked_at(sample, labelled)
    waited = np.where(labelled, sample.labelled_at, now)[seen] - sample.arrived_at[seen]
    past_expiry = sample.arrived_at[seen] <= now - expire_after
    chance = np.zeros(len(sample))
    chance[seen] = _chance_of_a_later_label(waited, labelled[seen], past_expiry)
    chance[gap_starts] = GAP_WEIGHT
    return chance * pending


def looked_at(sample: Sample, labelled: Flags) -> tuple[Integers, Integers]:
    """Return the rows of the audits that people may have looked at, and the first row of each gap that nobody has."""
    audits = np.flatnonzero(~sample.imported)
    audits = audits[~_never_dealt(labelled[audits], sample.at_desk[audits])]
    groups, labelled_at = sample.group[audits], np.where(labelled, sample.labelled_at, math.inf)[audits]
    in_gap = untouched(labelled[audits], groups)
    if in_gap.any() and _gaps_get_filled(labelled_at, groups):
        in_gap[:] = False
    return audits[~in_gap], audits[in_gap & ~np.append(False, in_gap[:-1])]


def settled_rows(awaited: Floats, labelled_audits: Flags, *, size: int, alpha: float) -> int:
    """Return how many of the leading rows are settled.

    They end at the newest label before which few labels are awaited: over any stretch of up to `size` labels that ends
    there, at most MISSING_SHARE_OF_ALPHA × α of them, and one more if there are labels enough to outweigh it.
    """
    if not awaited.any():
        return len(awaited)
    from scipy.ndimage import minimum_filter1d

    rows = np.flatnonzero(labelled_audits)
    allowed = MISSING_SHARE_OF_ALPHA * alpha * np.arange(len(rows) + 1)
    excess = np.append(0.0, np.cumsum(awaited)[rows]) - allowed
    # This `origin` makes the filter look backwards only.
    worst_stretch = excess - minimum_filter1d(excess, size + 1, mode="nearest", origin=size // 2)
    passing = rows[(worst_stretch <= np.minimum(allowed, 1))[1:]]
    return int(passing[-1]) + 1 if len(passing) else 0


def without_easy_end(count: int, labelled_at: Floats, size: int) -> int:
    """Return the count of settled rows, less half of the stretch at their end in which no label came late.

    While labels are held up, the settled rows end just before a hard pair, so they end in a whole stretch of easy
    ones. On average, half of that stretch is younger than the hard pairs' delay. No label is an infinite time.
    """
    has_label = np.isfinite(labelled_at)
    if not has_label[count:].any():
        return count
    newest = np.flatnonzero(has_label[:count])[-size:]
    came_late = newest[_overtaken(labelled_at)[newest]]
    return (int(came_late[-1]) + 1 + count) // 2 if len(came_late) else count


def untouched(labelled: Flags, groups: Integers) -> Flags:
    """Mark the audits in long gaps between labels, which nobody has looked at."""
    gap, conversation = np.cumsum(labelled), visits(groups, LONGEST_CONVERSATION)
    # One number for each combination of a gap and a conversation is much faster to sort than two columns.
    combinations = np.unique((gap * len(groups) + conversation)[~labelled])
    conversations_in_gap = np.bincount(combinations // len(groups), minlength=len(groups) + 1)
    return np.asarray(~labelled & (conversations_in_gap[gap] >= UNTOUCHED_CONVERSATIONS))


def _gaps_get_filled(labelled_at: Floats, groups: Integers) -> bool:
    """Return whether people have gone back and labelled the whole of a long gap. Today's gaps are then put off too."""
    in_order = ~_overtaken(labelled_at)
    gap = np.cumsum(in_order)
    still_open = np.isin(gap, gap[np.isinf(labelled_at) & ~in_order])
    return bool((untouched(in_order, groups) & ~still_open).any())


def _overtaken(labelled_at: Floats) -> Flags:
    """Mark the audits that were still unlabelled well after a later one had its label. No label is an infinite time."""
    first_label_from_here = np.minimum.accumulate(labelled_at[::-1])[::-1]
    return labelled_at > first_label_from_here + OVERTAKEN_BY


def _never_dealt(labelled: Flags, at_desk: Flags) -> Flags:
    """Mark the unlabelled audits that the desk has not shown, where the next label came from the desk.

    The desk takes the newest audit, so a team that cannot keep up leaves a scattering that nobody chose.
    """
    next_label_is_from_desk = np.append(at_desk[labelled], False)[np.cumsum(labelled)]
    return np.asarray(~labelled & ~at_desk & next_label_is_from_desk)


def _chance_of_a_later_label(waited: Floats, labelled: Flags, past_expiry: Flags) -> Floats:
    """Return, for each audit, the chance that one which is still unlabelled after so long a wait gets a label.

    This is a Kaplan–Meier estimate, in which an unlabelled audit is known to take at least as long as it has waited.
    """
    if labelled[past_expiry].all():
        return np.ones(len(waited))
    order = np.lexsort((~labelled, waited))
    share_left = np.empty(len(waited))
    share_left[order] = np.cumprod(1 - labelled[order] / np.arange(len(order), 0, -1))
    # If people begin to put off more audits, no label has yet shown that those are late. But more are then waiting
    # than ever expired, so the share that never gets a label is capped at two standard errors above that.
    expired_share = float(np.mean(~labelled[past_expiry]))
    standard_error = math.sqrt(expired_share * (1 - expired_share) / past_expiry.sum())
    never = min(share_left.min(), expired_share + 2 * standard_error)
    return 1 - np.divide(never, share_left, out=np.zeros(len(waited)), where=share_left > 0)
