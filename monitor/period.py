"""What the audits of a period stand for: the weight of each label, and the traffic that no label represents.

A plain mean would give too much weight to times with a high audit rate, and to the deferred audits that people label
first. So each label is weighted by the number of pairs that it stands for: with an audit rate of 5%, and half of such
audits labelled, that is 40.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mc3d.crc.margins import Floats
from mc3d.crc.scored import Flags
from mc3d.monitor import fairness, late_labels
from mc3d.monitor.risk import Risk, measure_risk
from mc3d.monitor.sample import NO_CALIBRATION, Sample
from mc3d.monitor.window import HORIZON


class Labelling(NamedTuple):
    """The time and the settings that decide which labels are settled."""

    now: float
    expire_after: float
    window: int
    alpha: float
    recent: Sample | None = None
    """The stream's sample back to before its oldest pending audit, which shows how people label. The audits of a
    short period cannot show that, because none of them has expired."""


@dataclass(frozen=True)
class Weighted:
    """The audits of served verdicts, without the extra ones of a boost, and what each stands for."""

    audits: Sample
    represented: Flags
    """Whether labels that count speak for the traffic around the audit."""
    weights: Floats
    """The number of pairs that the audit's label stands for. It is 0 if there is no label, or it does not count."""

    def take(self, rows: Flags) -> "Weighted":
        """Return the marked audits, with the weights that they have among all."""
        return Weighted(self.audits.take(rows), self.represented[rows], self.weights[rows])

    def risk(self, *, accepted_only: bool = False) -> Risk | None:
        """Return the risk of the verdicts on the represented traffic, or None if no label counts."""
        counted = (self.weights > 0) & (self.audits.side != 0)
        return measure_risk(self.audits.take(counted), self.weights[counted], accepted_only=accepted_only)

    def shares_represented(self) -> dict[int | None, float]:
        """Return the represented share of each calibration's traffic, going by the pairs that each audit stands for."""
        calibrations, of_audit = np.unique(self.audits.calibration, return_inverse=True)
        pairs = 1 / self.audits.base_rate
        shares = np.bincount(of_audit, weights=pairs * self.represented) / np.bincount(of_audit, weights=pairs)
        return dict(zip(calibrations.tolist(), shares.tolist(), strict=True))

    @property
    def unlabelled(self) -> int:
        """The number of audits that have no label of their own, and are represented by those of others."""
        return int((self.represented & np.isnan(self.audits.labelled_at)).sum())


def weigh(audits: Sample, labelling: Labelling, *, settled_only: bool = True) -> Weighted:
    """Weight each label by the pairs that it stands for.

    Traffic is not represented where its labels are not settled, where nobody has looked at its audits, or in a run
    whose accepted or deferred audits have no label. Nor is that of audits which are marked as `taught`.
    Without `settled_only`, the weights can only show that a risk is too high, because labels that are not settled
    flatter it.
    """
    verdict_served = (audits.calibration != NO_CALIBRATION) & ~audits.withheld
    audits = fairness.with_blind_reviews(audits.take(verdict_served & (audits.draw < 1)).as_served)
    labelled = ~np.isnan(audits.labelled_at)
    counts = ~late_labels.untouched(labelled, audits.group)
    if settled_only:
        counts &= _settled(audits, labelled, labelling)
    rows = np.flatnonzero(counts)
    coverage = fairness.coverage_by_side(audits.take(rows), labelled[rows], labelling.window)

    represented, labelled_share = np.zeros(len(audits), bool), np.zeros(len(audits))
    represented[rows], labelled_share[rows] = coverage.lower_side > 0, coverage.same_side
    represented &= ~audits.taught
    weights = np.divide(1, audits.base_rate * labelled_share, out=np.zeros(len(audits)), where=labelled & represented)
    return Weighted(audits, represented, weights)


def _settled(audits: Sample, labelled: Flags, labelling: Labelling) -> Flags:
    recent = audits if labelling.recent is None else labelling.recent
    # A replica's clock may be ahead, and every stored label has been given.
    now = float(np.nanmax(recent.labelled_at, initial=labelling.now))
    _, in_audits, in_recent = np.intersect1d(audits.position, recent.position, return_indices=True)
    awaited = np.zeros(len(audits))
    awaited[in_audits] = late_labels.awaited_labels(recent, now, labelling.expire_after)[in_recent]
    awaited[labelled] = 0  # Its first label may count here, though it has been taken back.
    count = late_labels.settled_rows(awaited, labelled, size=HORIZON * labelling.window, alpha=labelling.alpha)
    return np.arange(len(audits)) < count
