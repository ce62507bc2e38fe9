"""The window: which of a stream's labels count, and for what.

The promise holds only if the labels are a random sample of today's traffic. So the policy reads labels only through
`select_window` and the views of the `Window` that it returns:

- `usable` is for calibration and ratio drift.
- `served` is for the risk that mc3d shows.
- `evidence` is for the risk alarm.

An extra audit is one that only a boost drew. Boosts come at unusual times, so counting their audits like the others
would give those times too much weight. They count only as evidence, and to refill the window after a change.
The rules that correct for uneven labelling and uneven audit rates are in `fairness`.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags, Integers
from mc3d.monitor import fairness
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
    labelled: Flags
    """Whether each row has a label. An import that newer labels have pushed out counts as having none."""
    decisive: Flags
    """Whether each row is labelled A or B, rather than tie."""
    kept: Floats
    """Each row's chance of surviving the thinning that balances accepted and deferred audits."""
    pending: Sample
    """The audits that are waiting for a label, and have neither expired nor lost a score for good."""
    next_position: int
    """The position just after the newest row."""
    start: Start = Start()  # noqa: RUF009

    def starting(self, start: Start) -> Self:
        """Return this window with another start. If the start is the same, the views already computed are kept."""
        return self if start == self.start else replace(self, start=start)

    @property
    def since(self) -> int:
        """The first position whose label may calibrate."""
        return self.start.position

    @cached_property
    def usable(self) -> Sample:
        """The labels for calibration and ratio drift: the newest fair sample of A and B labels since the last change.

        A pair that lacks a score from today's panel is left out, since calibration must see the panel that will decide.
        """
        return self.sample.take(self._usable_rows)

    @cached_property
    def served(self) -> Sample:
        """The labels that measure the risk: the newest fair sample of the verdicts served under today's promise."""
        rows = self._newest_fair_rows(self._under_promise & ~self.sample.withheld, extras_until=0)
        return self.sample.take(rows)

    @cached_property
    def evidence(self) -> Sample:
        """The labels that may raise a risk alarm.

        Unlike `served`, they go back to the horizon, and include extra audits and verdicts that were withheld.
        """
        return self.sample.take(np.flatnonzero(self._under_promise & self._survives_thinning(extras_until=math.inf)))

    @cached_property
    def with_ties(self) -> Sample:
        """The usable labels and the ties among them. Traffic includes ties, so warnings compare it with this view."""
        included = self._in_usable_span & self.labelled & ~self.decisive & self.sample.scored
        included &= self._survives_thinning(self.start.extras_until)
        included[self._usable_rows] = True
        return self.sample.take(np.flatnonzero(included))

    @cached_property
    def once_rescored(self) -> Sample:
        """The labels that would be usable if today's panel had scored every pair."""
        if self.sample.scored.all():
            return self.usable
        return self.sample.take(self._newest_fair_rows(self._decisive_since_change, self.start.extras_until))

    @property
    def within_reach(self) -> Sample:
        """The labels that a change of panel may have to rescore: `once_rescored`, and those held back in its span."""
        labels = self.once_rescored
        start = labels.position[0] if len(labels) == self.size else self.since
        return self.sample.take(np.flatnonzero(self._decisive_since_change & (self.sample.position >= start)))

    @cached_property
    def awaiting_rescoring(self) -> int:
        """The number of labels that rescoring is about to make usable."""
        return int((~self.once_rescored.scored & ~self.once_rescored.lost).sum())

    @property
    def ties(self) -> int:
        """The number of tie labels in the span of the usable labels."""
        return int((self._in_usable_span & self.labelled & ~self.decisive).sum())

    @property
    def held_back(self) -> int:
        """The number of labels in the span of the usable ones that are left out as thinned or as extra audits."""
        return int((self._in_usable_span & self._decisive_since_change & self.sample.scored).sum()) - len(self.usable)

    @property
    def unscored(self) -> int:
        """The number of labels that would be usable, but whose pair lacks a score from today's panel."""
        return int((~self.once_rescored.scored).sum())

    @property
    def vacancies(self) -> int:
        """The number of places in the window that no usable label, rescoring or pending audit will fill."""
        pending = int((self.pending.position >= self.since).sum())
        return max(0, self.size - len(self.usable) - self.awaiting_rescoring - pending)

    def labels_from(self, position: int) -> int:
        """Return the number of usable labels at or after `position`."""
        return int((self.usable.position >= position).sum())

    def coverage(self, *, accepted: bool | None = None) -> float | None:
        """Return the share of the newest `size` audits that is labelled, or None if there are no such audits.

        With `accepted`, count only those of them that were served as accepted (True) or as deferred (False).
        """
        rows = np.flatnonzero(~self.sample.imported)[-self.size :]
        if accepted is not None:
            served_as_accepted = (self.sample.verdict != 0) & ~self.sample.withheld
            rows = rows[served_as_accepted[rows] == accepted]
        return float(self.labelled[rows].mean()) if len(rows) else None

    @cached_property
    def _usable_rows(self) -> Integers:
        return self._newest_fair_rows(self._decisive_since_change & self.sample.scored, self.start.extras_until)

    @property
    def _decisive_since_change(self) -> Flags:
        # An import gives an old pair a new position. It must not pass for traffic from after the change.
        old_import = self.sample.imported & (self.sample.arrived_at < self.start.at)
        return self.decisive & (self.sample.position >= self.since) & ~old_import

    @property
    def _under_promise(self) -> Flags:
        """Whether each row is labelled A or B, and was decided by a calibration that made today's promise."""
        decided: Flags = self.sample.calibration != NO_CALIBRATION
        return self.decisive & decided & self.sample.same_promise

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

    def _newest_fair_rows(self, eligible: Flags, extras_until: float) -> Integers:
        """Return up to `size` of the newest eligible rows, thinned for uneven labelling and then to one audit rate."""
        rows = np.flatnonzero(eligible & self._survives_thinning(extras_until))
        # The survivors' draws are uniform below `kept`. The second thinning needs them uniform below 1.
        draw = self._thinning_draws(extras_until)[rows] / self.kept[rows]
        return rows[fairness.newest_at_one_rate(self.sample.base_rate[rows], draw, self.size)]


def select_window(sample: Sample, now: float, *, size: int, expire_after: float) -> Window:
    """Return the window of the newest `size` labels that are a fair sample of the traffic, as things stood at `now`.

    "Newest" goes by when the pair arrived, and not by when its label did. Otherwise a batch of late labels on old pairs
    would look like a change of traffic.
    """
    future = sample.arrived_at > now
    if future.any():
        sample = sample.take(~future)
    next_position = int(sample.position[-1]) + 1 if len(sample) else 0
    pending = sample.take(np.flatnonzero(_waits_for_label(sample, now, expire_after) & ~sample.lost))

    # Only audits set the horizon. The risk is measured on audits alone, so a large import must not push them out.
    horizon = _horizon(sample, now, size, counted=~sample.imported)
    sample = fairness.with_blind_reviews(sample.take(slice(horizon, None)))
    labelled = sample.labelled_at <= now
    kept = fairness.share_to_keep(sample, labelled, size)

    # An import, on the other hand, is pushed out by newer labels of any kind.
    import_horizon = _horizon(sample, now, size, counted=labelled)
    labelled &= ~sample.imported | (np.arange(len(sample)) >= import_horizon)
    return Window(
        sample=sample,
        size=size,
        labelled=labelled,
        decisive=labelled & (sample.side != 0),
        kept=kept,
        pending=pending,
        next_position=next_position,
    )


def first_needed(sample: Sample, now: float, *, size: int, expire_after: float) -> int:
    """Return the first row that `select_window` can need at `now` or later. The caller may drop the rows before it."""
    horizon = _horizon(sample, now, size, counted=~sample.imported)
    return int(np.flatnonzero(_waits_for_label(sample, now, expire_after)).min(initial=horizon))


def _waits_for_label(sample: Sample, now: float, expire_after: float) -> Flags:
    labelled = sample.labelled_at <= now  # False for NaN too.
    return ~labelled & (sample.arrived_at > now - expire_after)


def _horizon(sample: Sample, now: float, size: int, counted: Flags) -> int:
    """Return the row from which the `counted` rows hold HORIZON windows of A and B labels, or 0 if they hold fewer."""
    rows = np.flatnonzero(counted & (sample.labelled_at <= now) & (sample.side != 0))
    return int(rows[-HORIZON * size]) if len(rows) >= HORIZON * size else 0
