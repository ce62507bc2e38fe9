"""The risk that a stream served in a period: for each promise and segment, on today's labels and on the first ones."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from mc3d.crc.calibration import sides_of
from mc3d.crc.scored import Flags
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.evidence import PromiseReport, SegmentReport
from mc3d.daemon.records.findings import conclusion_from
from mc3d.daemon.records.status import RiskStatus
from mc3d.daemon.store import first_labels, recorded_settings, samples
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.decisions import Tally
from mc3d.daemon.store.first_labels import Replaced
from mc3d.monitor.period import Labelling, Weighted, weigh
from mc3d.monitor.sample import Sample


def labelling_of(transaction: Transaction, stream: str, now: float) -> Labelling:
    """Return what decides which of a stream's labels are settled, from the settings that the store last recorded."""
    settings = recorded_settings.newest(transaction, stream)
    return Labelling(now, settings.review.expire_after, settings.calibration.window, settings.alpha)


class PeriodAudits:
    """One stream's audits from `start` up to `end`."""

    def __init__(self, transaction: Transaction, stream: str, start: float, end: float, now: float) -> None:
        self.audits, self._segments = _with_segments(transaction, stream, start, end)
        self.replaced = first_labels.replaced_between(transaction, stream, start, end)
        self._labelling = labelling_of(transaction, stream, now)

    def promise_report(self, alike: Sequence[Calibration], tallies: Sequence[Tally]) -> PromiseReport:
        """Return the counts and risks of the pairs that were served under calibrations with one α and guarantee."""
        terms, ids = Terms.of(alike[0]), {calibration.id or 0 for calibration in alike}
        served = [tally for tally in tallies if tally.calibration in ids and tally.reason not in samples.WITHHOLDING]
        under_promise = np.isin(self.audits.calibration, list(ids))
        labelling = self._labelling._replace(alpha=terms.alpha)
        today = weigh(self.audits.take(under_promise), labelling)
        first = weigh(_on_first_labels(self.audits, self.replaced).take(under_promise), labelling)
        replaced = np.isin(today.audits.position, [label.position for label in self.replaced])
        risk = _risk(today, terms)
        first_risk = _risk(first, terms) if replaced.any() else risk
        return PromiseReport(
            alpha=terms.alpha,
            guarantee=terms.guarantee,
            pairs=sum(tally.pairs for tally in served),
            accepted=sum(tally.pairs for tally in served if tally.reason == "confident"),
            risk=risk,
            audits_left_out=int((~today.represented).sum()),
            pairs_beyond_audit=sum(tally.beyond_audit for tally in served),
            pairs_covered=_pairs_covered(today, served) if risk else 0,
            conclusion=conclusion_from(risk, terms.alpha),
            audits_unlabelled=today.unlabelled,
            labels_replaced=int(replaced.sum()),
            risk_on_first_labels=first_risk,
            conclusion_on_first_labels=conclusion_from(first_risk, terms.alpha),
            segments={
                name: _segment_report(today.take(member), first.take(member), terms)
                for name, member in zip(self._segments, today.audits.segments.T, strict=True)
            },
        )


def _with_segments(transaction: Transaction, stream: str, start: float, end: float) -> tuple[Sample, list[str]]:
    """Return the period's audits, and the names of their segments: all that the settings named at any time in it."""
    audits = samples.audits_between(transaction, stream, start, end)
    members: dict[str, Flags] = {}
    for names in recorded_settings.segments_between(transaction, stream, start, end):
        # `other` depends on the values that are listed, so each list of values is read on its own.
        columns = samples.audits_between(transaction, stream, start, end, names).segments.T
        members |= dict(zip(names, columns, strict=True))
    segments = np.column_stack(list(members.values())) if members else audits.segments
    return replace(audits, segments=segments), list(members)


def _on_first_labels(audits: Sample, replaced: Sequence[Replaced]) -> Sample:
    """Return the audits as they would be if the first label that each was given still counted."""
    rows = np.searchsorted(audits.position, [label.position for label in replaced])
    side, labelled_at = audits.side.copy(), audits.labelled_at.copy()
    side[rows] = sides_of([label.label for label in replaced])
    labelled_at[rows] = [label.given_at for label in replaced]
    return replace(audits, side=side, first_side=side, labelled_at=labelled_at, reviewed=np.zeros(len(audits), bool))


def _pairs_covered(weighted: Weighted, served: Sequence[Tally]) -> int:
    """Return how many of the served pairs the labels speak for. A calibration without audits has none of them."""
    share = weighted.shares_represented()
    return round(sum((tally.pairs - tally.beyond_audit) * share.get(tally.calibration, 0) for tally in served))


def _segment_report(today: Weighted, first: Weighted, terms: Terms) -> SegmentReport:
    risk, first_risk = _risk(today, terms), _risk(first, terms)
    return SegmentReport(
        risk=risk,
        conclusion=conclusion_from(risk, terms.alpha),
        risk_on_first_labels=first_risk,
        conclusion_on_first_labels=conclusion_from(first_risk, terms.alpha),
        audits=len(today.audits),
        audits_deferred=int(today.audits.segment_deferred.sum()),
    )


def _risk(weighted: Weighted, terms: Terms) -> RiskStatus | None:
    risk = weighted.risk(accepted_only=terms.among_accepted)
    return RiskStatus(**asdict(risk)) if risk else None
