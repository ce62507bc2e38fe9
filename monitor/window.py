"""The window: which of a stream's labels count, and for what.

The promise holds only if the labels are a random sample of today's traffic. So the policy reads labels only through
`select_window` and the views of the `Window` that it returns:

- `usable` is for calibration and ratio drift.
- `served` is for the risk that mc3d shows, and `all_served` for the error debt.
- `evidence` is for the risk alarm and the risk of parts of the traffic, and `all_scored` for trying a rule on a part.

An extra audit is one that only a boost drew. Boosts come at unusual times, so counting their audits like the others
would give those times too much weight. They count only as evidence, and to refill the window after a change.

`late_labels` says which labels are settled. Unsettled labels flatter the panel, so they count only as evidence against
it, or when too few are settled. The rules that correct for uneven labelling and uneven audit rates are in `fairness`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.crc.terms import Terms
from mc3d.monitor import fairness, late_labels
from mc3d.monitor.sample import NO_CALIBRATION, Sample

HORIZON = 4
"""How far back a selection looks, in windows' worth of labels. Thinning drops labels, so it needs more than one."""


class Start(NamedTuple):
    """The point from which labels may calibrate: the last change of traffic, or else the start of the stream."""

    position: int = 0
    at: float = -math.inf
    """The time of the change. An imported pair that first arrived before it is old traffic, whatever its position."""
    extras_until: float = 0
    """The position before which extra audits calibrate too."""


@dataclass(frozen=True)
class Window:
    """A stream's recent sample at one moment, with a view of the labels that count for each purpose.

    Each view is computed when it is first read.
    """

    sample: Sample
    """The rows back to the horizon, labelled or not."""
    size: int
    minimum: float
    """The number of settled labels below which `usable` takes the others too."""
    terms: Terms
    labelled: Flags
    """Whether each row has a label. An import that newer labels have pushed out counts as having none."""
    decisive: Flags
    """Whether each row is labelled A or B, rather than tie."""
    awaited: Floats
    """Each row's chance of being an audit that people have put off, and will still label."""
    pending: Sample
    """The audits that are waiting for a label, and have neither expired nor lost a score for good."""
    next_position: int
    """The position just after the newest row."""
    start: Start = Start()  # noqa: RUF009

    def starting(self, start: Start) -> Self:
        """Return this window with another start. If the start is the same, the views already computed are kept."""
        return self if start == self.start else replace(self, start=start)

    def newest(self, count: int) -> Self:
        """Return the window of the newest `count` labels, settled or not, and from before the last change or after."""
        return replace(self, size=count, minimum=math.inf, start=Start(extras_until=math.inf))

    @property
    def since(self) -> int:
        """The first position whose label may calibrate."""
        return self.start.position

    @cached_property
    def settled(self) -> Flags:
        """Whether each row is settled. The audits from before the last change do not hold up those after it."""
        settled, later = self.sample.imported.copy(), self.sample.position >= self.since
        for part in (~later, later):
            count = _settled_count(self.sample, self.awaited, self.labelled, part, self.size, self.terms.alpha)
            settled[:count] |= part[:count]
        return settled

    @cached_property
    def kept(self) -> Floats:
        """Each row's chance of surviving the thinning that balances accepted and deferred audits."""
        if self.settled.all():
            return fairness.share_to_keep(self.sample, self.labelled, self.size)
        kept = np.empty(len(self.sample))
        for rows in (self.settled, ~self.settled):
            kept[rows] = fairness.share_to_keep(self.sample.take(rows), self.labelled[rows], self.size)
        return kept

    @cached_property
    def usable(self) -> Sample:
        """The labels for calibration and ratio drift: the newest fair sample of A and B labels since the last change.

        A pair that lacks a score from today's panel is left out, since calibration must see the panel that will decide.
        """
        return self.sample.take(self._usable_rows)

    @cached_property
    def missing(self) -> Sample:
        """The audits among the usable labels that people have put off. A calibration must allow for them."""
        return self.sample.take(self._scored_stretch[~self.decisive[self._scored_stretch]])

    @property
    def provisional(self) -> bool:
        """Whether too few labels are settled, so that some of the usable ones are not."""
        return not self.settled[self._usable_rows].all()

    @cached_property
    def served(self) -> Sample:
        """The labels that measure the risk: the newest fair sample of the verdicts served under today's promise.

        Labels that are not settled flatter the risk. They are taken only if they put it above α even so, and above
        what `minimum` or more settled labels show.
        """
        settled = self._newest_served(self._was_served & self.settled)
        if not self.unsettled:
            return settled
        newest = self._newest_served(self._was_served)
        to_pass = max(self.terms.alpha, self._error_rate(settled) if len(settled) >= self.minimum else 0)
        return newest if len(newest) >= len(settled) and self._error_rate(newest) > to_pass else settled

    @cached_property
    def all_served(self) -> Sample:
        """The labels of served verdicts back to the horizon, settled or not."""
        return self.sample.take(self._was_served & self._survives_thinning(extras_until=0)).as_served

    @cached_property
    def evidence(self) -> Sample:
        """The labels that may raise a risk alarm.

        Unlike `all_served`, they include extra audits and verdicts that were withheld.
        The labels that come first are of the easy pairs, so they can only delay an alarm.
        """
        return self.sample.take(np.flatnonzero(self._under_promise & self._survives_thinning(extras_until=math.inf)))

    @property
    def all_scored(self) -> Sample:
        """Every label since the last change on which today's panel can be tried, settled or not."""
        return self.sample.take(self._decisive_since_change & self.sample.scored & self._survives_thinning(math.inf))

    def settled_until(self, part: Flags) -> int:
        """Return the position before which the labels of a part of the traffic are settled, since the last change.

        A small part can lack many of its labels while the stream as a whole lacks few.
        """
        part = part & (self.sample.position >= self.since)
        count = _settled_count(self.sample, self.awaited, self.labelled, part, self.size, self.terms.alpha)
        return int(self.sample.position[count]) if count < len(self.sample) else self.next_position

    @cached_property
    def with_ties(self) -> Sample:
        """The usable labels and the ties among them. Traffic includes ties, so warnings compare it with this view."""
        included = self._in_usable_span & self.labelled & ~self.decisive & self.sample.scored & self.settled
        included &= self._survives_thinning(self.start.extras_until)
        included[self._usable_rows] = True
        return self.sample.take(np.flatnonzero(included))

    @cached_property
    def once_rescored(self) -> Sample:
        """The labels that would be usable if today's panel had scored every pair, and the `missing` among them."""
        if self.sample.scored.all():
            return self.sample.take(self._scored_stretch)
        return self.sample.take(self._stretch_to_calibrate_on(np.ones(len(self.sample), bool)))

    @property
    def within_reach(self) -> Sample:
        """The labels that a change of panel may have to rescore: `once_rescored`, and those held back in its span."""
        labels = self.once_rescored
        start = labels.position[0] if len(labels) >= self.size else self.since
        return self.sample.take(np.flatnonzero(self._decisive_since_change & (self.sample.position >= start)))

    def for_a_new_head(self, taught_by: Integers | Sequence[int] = ()) -> Self:
        """Return the window as it would be under a head that these conversations taught, and that scored every pair."""
        taught, scored = np.isin(self.sample.group, taught_by), np.ones(len(self.sample), bool)
        return replace(self, sample=replace(self.sample, taught=taught, scored=scored))

    @property
    def in_span(self) -> Sample:
        """The rows from the oldest usable label on, labelled or not."""
        return self.sample.take(self._in_usable_span)

    @cached_property
    def awaiting_rescoring(self) -> int:
        """The number of pairs in `once_rescored` that rescoring is about to give their scores."""
        return int((~self.once_rescored.scored & ~self.once_rescored.lost).sum())

    @property
    def ties(self) -> int:
        """The number of tie labels in the span of the usable labels."""
        return int((self._in_usable_span & self.labelled & ~self.decisive).sum())

    @property
    def held_back(self) -> int:
        """The number of labels in the span of the usable ones that are left out as thinned or as extra audits."""
        left_out = self._in_usable_span & self._decisive_since_change & self.sample.scored & self.settled
        left_out[self._usable_rows] = False
        return int(left_out.sum())

    @property
    def taught(self) -> int:
        """The number of A and B labels in the span of the usable ones whose conversations went to teach the head."""
        return int((self._in_usable_span & self.decisive & self.sample.taught).sum())

    @property
    def unsettled(self) -> int:
        """The number of A and B labels since the last change that wait for audits which people have put off."""
        return int((self._decisive_since_change & ~self.settled).sum())

    @property
    def put_off(self) -> int:
        """The number of pending audits that the unsettled labels wait for."""
        return int(self._put_off.sum())

    @property
    def in_flight(self) -> int:
        """The number of audits since the last change that are not settled, whether or not they have a label."""
        return int((~self.settled & (self.sample.position >= self.since)).sum())

    @property
    def expired(self) -> int:
        """The number of audits in the span of the usable labels that have expired unlabelled, or are expected to."""
        unlabelled = self._in_usable_span & ~self.labelled & ~self.sample.imported & ~self.sample.lost
        pending = np.isin(self.sample.position, self.pending.position)
        given_up = np.zeros(len(self.sample), bool)
        given_up[late_labels.looked_at(self.sample, self.labelled)[0]] = True
        given_up &= (self.awaited < 0.5) & (self.sample.position < self.usable.position.max(initial=-1))
        return int((unlabelled & (~pending | given_up)).sum())

    @property
    def unscored(self) -> int:
        """The number of pairs in `once_rescored` that lack a score from today's panel."""
        return int((~self.once_rescored.scored).sum())

    @property
    def vacancies(self) -> int:
        """The number of places in the window that no label, rescoring or pending audit will fill."""
        pending = int((self.pending.position >= self.since).sum())
        return max(0, self.size - len(self.usable) - self.awaiting_rescoring - pending)

    def position_at(self, moment: float) -> int:
        """Return the position of the first pair that arrived at or after `moment`, or else of the next pair to come."""
        later = np.flatnonzero(self.sample.arrived_at >= moment)
        return int(self.sample.position[later[0]]) if len(later) else self.next_position

    def labels_before(self, position: int) -> Sample:
        """Return the A and B labels from the last change up to `position`."""
        return self.sample.take(self._decisive_since_change & (self.sample.position < position))

    def labels_from(self, position: int) -> int:
        """Return the number of usable labels at or after `position`."""
        return int((self.usable.position >= position).sum())

    def unsettled_since(self, moment: float) -> int:
        """Return the number of unsettled labels that were given after `moment`."""
        return int((self._decisive_since_change & ~self.settled & (self.sample.labelled_at > moment)).sum())

    def labels_newer_than(self, moment: float) -> int:
        """Return the number of A and B labels, usable or not, of pairs that arrived after `moment`."""
        return int((self.decisive & (self.kept > 0) & (self.sample.arrived_at > moment)).sum())

    def coverage(self, *, accepted: bool | None = None) -> float | None:
        """Return the share of the newest `size` audits that is labelled, or None if there are no such audits.

        With `accepted`, count only those of them that were served as accepted (True) or as deferred (False).
        """
        rows = np.flatnonzero(~self.sample.imported)[-self.size :]
        if accepted is not None:
            served_as_accepted = (self.sample.as_served.verdict != 0) & ~self.sample.withheld
            rows = rows[served_as_accepted[rows] == accepted]
        return float(self.labelled[rows].mean()) if len(rows) else None

    @cached_property
    def _usable_rows(self) -> Integers:
        return self._scored_stretch[self.decisive[self._scored_stretch]]

    @cached_property
    def _scored_stretch(self) -> Integers:
        return self._stretch_to_calibrate_on(self.sample.scored)

    def _stretch_to_calibrate_on(self, eligible: Flags) -> Integers:
        """Return the rows of the newest settled labels or, if those are too few, of any labels and put-off audits."""
        labels, extras_until = self._decisive_since_change & eligible, self.start.extras_until
        rows = self._newest_fair_rows(labels & self.settled, self.kept, extras_until, self.size)
        if len(rows) >= self.minimum or not self.unsettled:
            return rows
        # With the audits that are put off, the unsettled rows are a whole sample, and need no thinning by side.
        kept = np.where(self.settled, self.kept, 1.0)
        put_off = self._put_off
        rows = self._newest_fair_rows(labels | put_off, kept, extras_until, self.size + int(put_off.sum()))
        labels_from_row = np.cumsum(labels[rows][::-1])[::-1]
        return rows[labels_from_row <= self.size]

    @property
    def _put_off(self) -> Flags:
        newest_label = self.sample.position[self._decisive_since_change & ~self.settled].max(initial=-1)
        before_it = (self.sample.position >= self.since) & (self.sample.position < newest_label)
        return np.asarray(before_it & ~self.settled & (self.awaited > 0) & ~self.sample.taught)

    @property
    def _decisive_since_change(self) -> Flags:
        # An import gives an old pair a new position. It must not pass for traffic from after the change.
        old_import = self.sample.imported & (self.sample.arrived_at < self.start.at)
        return self.decisive & (self.sample.position >= self.since) & ~old_import & ~self.sample.taught

    @property
    def _under_promise(self) -> Flags:
        """Whether each row is labelled A or B, and was decided by a calibration that made today's promise."""
        decided: Flags = self.sample.calibration != NO_CALIBRATION
        return self.decisive & decided & self.sample.same_promise

    @property
    def _was_served(self) -> Flags:
        return self._under_promise & ~self.sample.withheld

    @property
    def _in_usable_span(self) -> Flags:
        """Whether each row is no older than the oldest usable label or, until the window is full, the last change."""
        full = len(self.usable) == self.size
        return np.asarray(self.sample.position >= (self.usable.position[0] if full else self.since))

    def _thinning_draws(self, extras_until: float) -> Floats:
        """Return each row's stored draw, scaled so that the audits that may count are uniform on [0, 1).

        An extra audit has a draw of 1 or more, which survives no thinning. Before `extras_until`, dividing by the boost
        brings it below 1, so that it counts like any other audit.
        """
        return np.where(self.sample.position < extras_until, self.sample.draw / self.sample.boost, self.sample.draw)

    def _survives_thinning(self, extras_until: float) -> Flags:
        return np.less(self._thinning_draws(extras_until), self.kept)

    def _error_rate(self, labels: Sample) -> float:
        counted = np.count_nonzero(labels.verdict) if self.terms.among_accepted else len(labels)
        return float(labels.wrong.sum() / max(counted, 1))

    def _newest_served(self, eligible: Flags) -> Sample:
        return self.sample.take(self._newest_fair_rows(eligible, self.kept, extras_until=0, size=self.size)).as_served

    def _newest_fair_rows(self, eligible: Flags, kept: Floats, extras_until: float, size: int) -> Integers:
        """Return up to `size` of the newest eligible rows, thinned to the shares `kept` and then to one audit rate."""
        draws = self._thinning_draws(extras_until)
        rows = np.flatnonzero(eligible & (draws < kept))
        # The survivors' draws are uniform below `kept`. The second thinning needs them uniform below 1.
        draw = draws[rows] / kept[rows]
        return rows[fairness.newest_at_one_rate(self.sample.base_rate[rows], draw, size)]


def select_window(sample: Sample, now: float, *, size: int, minimum: int, terms: Terms, expire_after: float) -> Window:
    """Return the window of the newest `size` labels that are a fair sample of the traffic, as things stood at `now`.

    "Newest" goes by when the pair arrived, and not by when its label did. Otherwise a batch of late labels on old pairs
    would look like a change of traffic.
    """
    future = sample.arrived_at > now
    if future.any():
        sample = sample.take(~future)
    next_position = int(sample.position[-1]) + 1 if len(sample) else 0
    sample = sample.take(slice(first_needed(sample, now, size=size, expire_after=expire_after), None))
    pending = sample.take(np.flatnonzero(late_labels.is_pending(sample, now, expire_after) & ~sample.lost))
    awaited = late_labels.awaited_labels(sample, now, expire_after)
    labelled, audit, rows = sample.labelled_at <= now, ~sample.imported, np.arange(len(sample))
    # The horizon must not depend on the last change, which a caller may move. It reaches back from as far as
    # the stream and each of its segments are settled.
    parts = (audit, *sample.segments.T)
    settled = rows < min(_settled_count(sample, awaited, labelled, part, size, terms.alpha) for part in parts)

    # Only audits set the horizon. The risk is measured on audits alone, so a large import must not push them out.
    within_reach = slice(_horizon(sample, now, size, counted=audit & settled), None)
    # An import, on the other hand, is pushed out by newer labels of any kind.
    labelled &= audit | (rows >= _horizon(sample, now, size, counted=settled | sample.imported))
    sample, labelled = fairness.with_blind_reviews(sample.take(within_reach)), labelled[within_reach]
    return Window(
        sample=sample,
        size=size,
        minimum=minimum,
        terms=terms,
        labelled=labelled,
        decisive=labelled & (sample.side != 0),
        awaited=awaited[within_reach],
        pending=pending,
        next_position=next_position,
    )


def first_needed(sample: Sample, now: float, *, size: int, expire_after: float) -> int:
    """Return the first row that `select_window` can need at `now` or later. The caller may drop the rows before it.

    Every row before the oldest pending audit is settled, so the horizon is at most that far back from there.
    """
    before_pending = ~np.logical_or.accumulate(late_labels.is_pending(sample, now, expire_after))
    return _horizon(sample, now, size, counted=~sample.imported & before_pending)


def _settled_count(sample: Sample, awaited: Floats, labelled: Flags, part: Flags, size: int, alpha: float) -> int:
    """Return how many of the leading rows are settled, going by the audits in `part` alone."""
    labels = labelled & part & ~sample.imported
    count = late_labels.settled_rows(awaited * part, labels, size=HORIZON * size, alpha=alpha)
    return late_labels.without_easy_end(count, np.where(labels, sample.labelled_at, math.inf), size)


def _horizon(sample: Sample, now: float, size: int, counted: Flags) -> int:
    """Return the row from which the `counted` rows hold HORIZON windows of A and B labels, or 0 if they hold fewer."""
    rows = np.flatnonzero(counted & (sample.labelled_at <= now) & (sample.side != 0))
    return int(rows[-HORIZON * size]) if len(rows) >= HORIZON * size else 0
