"""The risk that a stream served in a period: for each promise and segment, on today's labels and on the first ones."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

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
from mc3d.daemon.store.sample_cache import SampleCache
from mc3d.monitor.period import Labelling, Weighted, weigh
from mc3d.monitor.sample import Sample


def labelling_of(transaction: Transaction, stream: str, now: float) -> Labelling:
    """Return what decides which of a stream's labels are settled, from the settings that the store last recorded."""
    settings = recorded_settings.newest(transaction, stream)
    window, expire_after = settings.calibration.window, settings.audit.expire_after
    recent = SampleCache(stream, samples.SampleFilter(), window, expire_after).read(transaction, now).sample
    return Labelling(now, expire_after, window, settings.alpha, recent)


class _Weights(NamedTuple):
    """The same audits, weighted by their settled labels and by all their labels."""

    settled: Weighted
    every: Weighted

    @classmethod
    def of(cls, audits: Sample, labelling: Labelling) -> "_Weights":
        return cls(weigh(audits, labelling), weigh(audits, labelling, settled_only=False))

    def take(self, rows: Flags) -> "_Weights":
        return _Weights(self.settled.take(rows), self.every.take(rows))

    def on_verdicts_of(self, audits: Sample) -> "_Weights":
        """Return the same weights, with the verdicts that the audits have in that sample."""
        verdict = audits.verdict[np.searchsorted(audits.position, self.every.audits.position)]
        return _Weights(*(replace(each, audits=replace(each.audits, verdict=verdict)) for each in self))

    def to_report(self, terms: Terms) -> Weighted:
        """Return the settled labels, unless all the labels show a risk above α: the others can only flatter it."""
        return self.every if conclusion_from(_risk(self.every, terms), terms.alpha) == "above" else self.settled


class PeriodAudits:
    """One stream's audits from `start` up to `end`."""

    def __init__(self, transaction: Transaction, stream: str, start: float, end: float, now: float) -> None:
        audits, self._segments = _with_segments(transaction, stream, start, end)
        # A period can span several heads, so each audit goes by the head that decided it.
        self.audits = replace(audits, taught=np.isin(audits.position, samples.taught_positions(transaction, stream)))
        self.replaced = first_labels.replaced_between(transaction, stream, start, end)
        self._labelling = labelling_of(transaction, stream, now)

    def promise_report(self, alike: Sequence[Calibration], tallies: Sequence[Tally]) -> PromiseReport:
        """Return the counts and risks of the pairs that were served under calibrations with one α and guarantee."""
        terms, ids = Terms.of(alike[0]), {calibration.id or 0 for calibration in alike}
        served = [tally for tally in tallies if tally.calibration in ids and tally.reason not in samples.WITHHOLDING]
        under_promise = np.isin(self.audits.calibration, list(ids))
        labelling = self._labelling._replace(alpha=terms.alpha)
        weights = _Weights.of(self.audits.take(under_promise), labelling)
        first = _Weights.of(_on_first_labels(self.audits, self.replaced).take(under_promise), labelling)
        panel, today = weights.on_verdicts_of(self.audits), weights.to_report(terms)
        replaced = np.isin(today.audits.position, [label.position for label in self.replaced])
        risk = _risk(today, terms)
        first_risk = _risk(first.to_report(terms), terms) if replaced.any() else risk
        with_taught = replace(today, represented=today.represented | today.audits.taught)
        return PromiseReport(
            alpha=terms.alpha,
            guarantee=terms.guarantee,
            pairs=sum(tally.pairs for tally in served),
            accepted=sum(tally.pairs for tally in served if tally.reason == "confident"),
            risk=risk,
            audits_left_out=int((~with_taught.represented).sum()),
            pairs_taught=_pairs_covered(with_taught, served) - _pairs_covered(today, served),
            pairs_beyond_audit=sum(tally.beyond_audit for tally in served),
            pairs_covered=_pairs_covered(today, served) if risk else 0,
            conclusion=conclusion_from(risk, terms.alpha),
            audits_unlabelled=today.unlabelled,
            labels_replaced=int(replaced.sum()),
            risk_on_first_labels=first_risk,
            conclusion_on_first_labels=conclusion_from(first_risk, terms.alpha),
            segments={
                name: _segment_report(weights.take(member), first.take(member), panel.take(member), terms)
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


def _segment_report(today: _Weights, first: _Weights, panel: _Weights, terms: Terms) -> SegmentReport:
    risk, first_risk, panel_risk = (_risk(weights.to_report(terms), terms) for weights in (today, first, panel))
    audits = today.every.audits
    return SegmentReport(
        risk=risk,
        conclusion=conclusion_from(risk, terms.alpha),
        risk_on_first_labels=first_risk,
        conclusion_on_first_labels=conclusion_from(first_risk, terms.alpha),
        panel_risk=panel_risk,
        audits=len(audits),
        audits_deferred=int(audits.segment_deferred.sum()),
    )


def _risk(weighted: Weighted, terms: Terms) -> RiskStatus | None:
    risk = weighted.risk(accepted_only=terms.among_accepted)
    return RiskStatus(**asdict(risk)) if risk else None
