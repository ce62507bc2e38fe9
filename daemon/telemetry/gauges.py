"""The gauges of each stream. They show the status in the snapshot, so a scrape never reads the store."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mc3d.crc import Guarantee
from mc3d.daemon.records.review import Backlog
from mc3d.daemon.records.status import ConcernKind, RiskStatus, StreamFacts
from mc3d.monitor.state import StateName, WarningKind


class Reading(NamedTuple):
    """One gauge, and how to read it from a stream's status.

    A value of None is left out of the scrape: what has not been measured must not show as 0.
    """

    name: str
    help: str
    read: Callable[[StreamFacts], float | Mapping[str, float] | None]
    by: str | None = None
    """The label whose values are the keys of a mapping."""


def _thresholds(facts: StreamFacts) -> dict[str, float] | None:
    if facts.calibration is None:
        return None
    return {name: math.inf if value is None else value for name, value in facts.calibration.thresholds.items()}


def _coverage_by_side(facts: StreamFacts) -> dict[str, float]:
    shares = {"accepted": facts.labels.accepted_coverage, "deferred": facts.labels.deferred_coverage}
    return {side: share for side, share in shares.items() if share is not None}


def _concerns_by_kind(facts: StreamFacts) -> dict[str, float]:
    found = {concern.kind for concern in facts.concerns}
    return {kind: kind in found for kind in get_args(ConcernKind)}


def _segment_risks(facts: StreamFacts) -> dict[str, RiskStatus]:
    return {name: segment.risk for name, segment in facts.segments.items() if segment.risk}


READINGS = (
    Reading(
        "mc3d_promise_in_force",
        "1 while the stream gives verdicts under its promise, with no warning and no sign of a breach.",
        lambda facts: facts.promise_in_force,
    ),
    Reading(
        "mc3d_concern",
        "1 for each kind of trouble that the stream's status reports, 0 for the others.",
        _concerns_by_kind,
        by="kind",
    ),
    Reading(
        "mc3d_state",
        "1 for the state that the stream is in, 0 for the others.",
        lambda facts: {state: state == facts.state for state in get_args(StateName)},
        by="state",
    ),
    Reading(
        "mc3d_warning",
        "Active warnings of this kind.",
        lambda facts: {kind: sum(warning.kind == kind for warning in facts.warnings) for kind in get_args(WarningKind)},
        by="kind",
    ),
    Reading(
        "mc3d_acceptance_ratio",
        "Share of the newest decisions, a window's worth, that were A or B.",
        lambda facts: facts.traffic.acceptance if facts.traffic else None,
    ),
    Reading(
        "mc3d_deferral_ratio",
        "Share of the newest decisions that were deferred.",
        lambda facts: facts.traffic.deferral if facts.traffic else None,
    ),
    Reading(
        "mc3d_risk",
        "Share of the newest labelled audits, ties aside, that got a wrong verdict. "
        "Under the accepted_error guarantee, only accepted audits count.",
        lambda facts: facts.risk.estimate if facts.risk else None,
    ),
    Reading(
        "mc3d_risk_lower",
        "Lower end of the risk's 95% interval. Alert when this passes the target.",
        lambda facts: facts.risk.lower if facts.risk else None,
    ),
    Reading(
        "mc3d_risk_upper",
        "Upper end of the risk's 95% interval.",
        lambda facts: facts.risk.upper if facts.risk else None,
    ),
    Reading("mc3d_risk_target", "The level alpha.", lambda facts: facts.alpha),
    Reading(
        "mc3d_guarantee",
        "1 for the guarantee that the stream makes, 0 for the others.",
        lambda facts: {name: name == facts.guarantee for name in get_args(Guarantee)},
        by="guarantee",
    ),
    Reading(
        "mc3d_risk_labels",
        "Labels on which the risk is measured.",
        lambda facts: facts.risk.labels if facts.risk else 0,
    ),
    Reading(
        "mc3d_risk_oldest_timestamp_seconds",
        "When the oldest pair in the measured risk arrived.",
        lambda facts: facts.risk.oldest_at.timestamp() if facts.risk else None,
    ),
    Reading(
        "mc3d_risk_newest_timestamp_seconds",
        "When the newest pair in the measured risk arrived.",
        lambda facts: facts.risk.newest_at.timestamp() if facts.risk else None,
    ),
    Reading(
        "mc3d_accepted_error_ratio",
        "Share of the accepted audits that got a wrong verdict. Promised only by accepted_error.",
        lambda facts: facts.risk.accepted_error if facts.risk else None,
    ),
    Reading(
        "mc3d_accepted_error_lower_ratio",
        "Lower end of the accepted error's 95% interval.",
        lambda facts: facts.risk.accepted_error_lower if facts.risk else None,
    ),
    Reading(
        "mc3d_accepted_error_upper_ratio",
        "Upper end of the accepted error's 95% interval.",
        lambda facts: facts.risk.accepted_error_upper if facts.risk else None,
    ),
    Reading(
        "mc3d_segment_risk",
        "The risk of the panel's verdicts on the segment's audits, also while they are deferred.",
        lambda facts: {name: risk.estimate for name, risk in _segment_risks(facts).items()},
        by="segment",
    ),
    Reading(
        "mc3d_segment_risk_lower",
        "Lower end of the 95% interval of the segment's risk.",
        lambda facts: {name: risk.lower for name, risk in _segment_risks(facts).items()},
        by="segment",
    ),
    Reading(
        "mc3d_segment_risk_upper",
        "Upper end of the 95% interval of the segment's risk.",
        lambda facts: {name: risk.upper for name, risk in _segment_risks(facts).items()},
        by="segment",
    ),
    Reading(
        "mc3d_segment_risk_labels",
        "Labels on which the segment's risk is measured.",
        lambda facts: {name: segment.risk.labels if segment.risk else 0 for name, segment in facts.segments.items()},
        by="segment",
    ),
    Reading(
        "mc3d_segment_above_alpha",
        "1 if the audits show the segment's risk above alpha, allowing for the number of segments.",
        lambda facts: {name: segment.above_alpha for name, segment in facts.segments.items()},
        by="segment",
    ),
    Reading(
        "mc3d_segment_deferred",
        "1 while every pair of the segment is deferred.",
        lambda facts: {name: segment.deferred_since is not None for name, segment in facts.segments.items()},
        by="segment",
    ),
    Reading(
        "mc3d_flagged_models",
        "Models, and pairings of two, whose risk is above alpha. The stream's status names them.",
        lambda facts: len(facts.flagged_models),
    ),
    Reading(
        "mc3d_debt_errors",
        "The error debt: wrong verdicts on audits beyond those that alpha allows. Below 0, it is a credit.",
        lambda facts: facts.debt.errors if facts.debt else None,
    ),
    Reading(
        "mc3d_debt_level",
        "The level that the debt sets for the next calibration: alpha, or less in debt.",
        lambda facts: facts.debt.level if facts.debt else None,
    ),
    Reading(
        "mc3d_calibration_level",
        "The level at which the active calibration was fitted: alpha, or less.",
        lambda facts: (facts.calibration.level or facts.calibration.alpha) if facts.calibration else None,
    ),
    Reading(
        "mc3d_expert_agreement_ratio",
        "How often the expert agrees with the window's labels, when it takes a side.",
        lambda facts: {name: expert.agreement for name, expert in facts.experts.items()},
        by="expert",
    ),
    Reading(
        "mc3d_expert_position_bias",
        "Share of the window on which the expert prefers A, less the share on which people do.",
        lambda facts: {name: expert.position_bias for name, expert in facts.experts.items()},
        by="expert",
    ),
    Reading(
        "mc3d_shadow_gain",
        "How acceptance on the window would change with this shadow in the panel.",
        lambda facts: {name: shadow.gain.added for name, shadow in facts.shadows.items() if shadow.gain},
        by="expert",
    ),
    Reading(
        "mc3d_head_gain",
        "Acceptance with the active head less that without a head, on the labels of the head's first calibration.",
        lambda facts: facts.head.gain if facts.head else None,
    ),
    Reading(
        "mc3d_head_labels",
        "Labels that taught the active head.",
        lambda facts: facts.head.labels if facts.head else None,
    ),
    Reading(
        "mc3d_head_timestamp_seconds",
        "When the active head was taught.",
        lambda facts: facts.head.taught_at.timestamp() if facts.head else None,
    ),
    Reading(
        "mc3d_expert_lambda0",
        "The expert's own threshold in the active calibration.",
        lambda facts: facts.calibration.lambda0 if facts.calibration else None,
        by="expert",
    ),
    Reading(
        "mc3d_expert_ratio",
        "The expert's own threshold on the rolling window, divided by the panel's geometric mean.",
        lambda facts: facts.drift.ratios if facts.drift else None,
        by="expert",
    ),
    Reading(
        "mc3d_expert_threshold",
        "The score that the expert must pass. With weights, the logit that would decide alone.",
        _thresholds,
        by="expert",
    ),
    Reading(
        "mc3d_drift",
        "Largest absolute log change of an expert's ratio since the baseline.",
        lambda facts: facts.drift.value if facts.drift else None,
    ),
    Reading(
        "mc3d_drift_threshold",
        "The ratio drift that raises an alarm.",
        lambda facts: facts.drift.threshold if facts.drift else None,
    ),
    Reading(
        "mc3d_risk_drift",
        "The CUSUM of the panel's errors on audits.",
        lambda facts: facts.risk_drift.value if facts.risk_drift else None,
    ),
    Reading(
        "mc3d_risk_drift_threshold",
        "The risk drift that raises an alarm.",
        lambda facts: facts.risk_drift.threshold if facts.risk_drift else None,
    ),
    Reading(
        "mc3d_calibration_timestamp_seconds",
        "When the active calibration was made.",
        lambda facts: facts.calibration.created_at.timestamp() if facts.calibration else None,
    ),
    Reading("mc3d_labels_usable", "Labels in the calibration window.", lambda facts: facts.labels.usable),
    Reading(
        "mc3d_labels_pending", "Audits that wait for a label, and have not expired.", lambda facts: facts.labels.pending
    ),
    Reading(
        "mc3d_labels_unsettled",
        "Labels that do not count yet, because audits among them are being put off.",
        lambda facts: facts.labels.unsettled,
    ),
    Reading(
        "mc3d_labels_put_off", "Pending audits that the unsettled labels wait for.", lambda facts: facts.labels.put_off
    ),
    Reading(
        "mc3d_labels_taught",
        "Labels in the window's span that cannot calibrate, because their conversations went to teach the head.",
        lambda facts: facts.labels.taught if facts.head else None,
    ),
    Reading(
        "mc3d_labels_expired",
        "Audits in the window's span that expired without a label.",
        lambda facts: facts.labels.expired,
    ),
    Reading(
        "mc3d_labels_oldest_pending_timestamp_seconds",
        "When the oldest pending audit arrived.",
        lambda facts: facts.labels.oldest_pending_at.timestamp() if facts.labels.oldest_pending_at else None,
    ),
    Reading(
        "mc3d_label_coverage_ratio",
        "Share of the newest audits, a window's worth, that have a label.",
        lambda facts: facts.labels.coverage,
    ),
    Reading(
        "mc3d_label_side_coverage_ratio",
        "Label coverage of accepted and of deferred audits.",
        _coverage_by_side,
        by="side",
    ),
    Reading(
        "mc3d_labels_rescoring", "Labels in the window that wait to be rescored.", lambda facts: facts.labels.rescoring
    ),
    Reading(
        "mc3d_audit_probability",
        "The next pair's chance of an audit: raised in a cold start or a boost, 0 once a budget is spent.",
        lambda facts: facts.audit.probability,
    ),
)


class StreamFigures(NamedTuple):
    """All that the gauges show of one stream."""

    facts: StreamFacts
    checked_at: float | None
    backlog: Backlog | None


class StreamGauges(Collector):
    """The collector of the streams' gauges. It keeps no figures, and asks the service for them at each scrape."""

    def __init__(self) -> None:
        self.figures: Callable[[], Mapping[str, StreamFigures]] = dict
        """The source of the figures, by stream. The service sets it once the models have loaded."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        streams = self.figures()
        for reading in READINGS:
            labels = ["stream", reading.by] if reading.by else ["stream"]
            family = GaugeMetricFamily(reading.name, reading.help, labels=labels)
            for stream, figures in streams.items():
                value = reading.read(figures.facts)
                if isinstance(value, Mapping):
                    for key, number in value.items():
                        family.add_metric([stream, key], number)
                elif value is not None:
                    family.add_metric([stream], value)
            yield family
        checked = GaugeMetricFamily(
            "mc3d_monitor_success_timestamp_seconds", "When the monitor last checked the stream.", labels=["stream"]
        )
        waiting = GaugeMetricFamily(
            "mc3d_review_backlog",
            "Pairs that wait for review: audits, deferred, compared, disputes.",
            labels=["stream", "kind"],
        )
        for stream, figures in streams.items():
            if figures.checked_at is not None:
                checked.add_metric([stream], figures.checked_at)
            if figures.backlog is not None:
                for kind in ("audits", "deferred", "compared", "disputes"):
                    waiting.add_metric([stream, kind], getattr(figures.backlog, kind))
        yield from (checked, waiting)
