"""Deciding what is wrong with a stream. Status, the overview, the gauges and the commands all go by this.

Each function in `FINDERS` looks for one sort of trouble, and says what it means and what to do about it.
"""

from collections.abc import Callable, Iterator
from itertools import groupby

from mc3d.daemon.records.status import Concern, Condition, RiskStatus, StreamMeasures
from mc3d.daemon.records.wording import counted
from mc3d.daemon.service.state_wording import WARNINGS, why_no_promise
from mc3d.monitor.late_labels import MISSING_SHARE_OF_ALPHA

FEWEST_PAIRS = 20
"""The fewest recent pairs from which to conclude that a stream accepts none."""

DEFERS_ALL = "defers every pair"
MARK_CHANGE = "If you know that the traffic has changed, `mc3d mark-change` starts the recovery now."
LABEL_OLDEST = (
    "Label the oldest pending audits first, hard ones too: `mc3d audits` lists them in order. "
    "If they were left out at random and will never be labelled, a shorter audit.expire_after ends the wait."
)


def condition_of(stream: StreamMeasures) -> Condition:
    """Return the stream's concerns, gravest first, and whether they leave its promise in force."""
    concerns = [concern for find in FINDERS for concern in find(stream)]
    return Condition(
        headline="; ".join(dict.fromkeys(concern.label for concern in concerns)) or stream.state,
        promise_in_force=all(concern.severity == "caution" for concern in concerns),
        concerns=concerns,
    )


def describe_risk(risk: RiskStatus) -> str:
    """Return a measured risk with its interval, such as "24.0% (95% interval 20.3% to 28.0%, on 500 audits)"."""
    audits = counted(risk.labels, "audit")
    return f"{risk.estimate:.1%} (95% interval {risk.lower:.1%} to {risk.upper:.1%}, on {audits})"


def _above_alpha(stream: StreamMeasures) -> Iterator[Concern]:
    risk = stream.risk
    if not risk or risk.lower <= stream.alpha:
        return
    if stream.change and stream.change.at > risk.oldest_at:
        advice = "The measured risk includes verdicts from before mc3d reacted to the last change. Keep labelling."
    else:
        advice = "The traffic has changed, or the calibration was unlucky. If it has changed, run `mc3d mark-change`."
    yield Concern(
        kind="above_alpha",
        severity="breach",
        label="risk above α",
        message=f"The measured risk is {describe_risk(risk)}, above the {100 * stream.alpha:g}% target.",
        advice=advice,
    )


def _no_promise(stream: StreamMeasures) -> Iterator[Concern]:
    """Yield a concern if the stream's state, or the lack of a threshold, leaves no verdict with a promise."""
    message = why_no_promise(stream)
    if message is None:
        return
    if stream.withholds or not stream.calibration or stream.calibration.t is None:
        label = DEFERS_ALL if stream.state == "calibrated" else f"{stream.state}, {DEFERS_ALL}"
        advice = "`mc3d resume` lets the panel decide again." if stream.state == "paused" else None
        yield Concern(kind="defers_all", severity="lapse", label=label, message=message, advice=advice)
    else:
        yield Concern(
            kind="no_promise",
            severity="breach",
            label=f"{stream.state}, decides with no promise",
            message=message,
            advice="To stop verdicts that have no promise, run `mc3d pause`, or set in_doubt: defer.",
        )


def _accepts_none(stream: StreamMeasures) -> Iterator[Concern]:
    """Yield a concern if a stream that is free to give verdicts gives none."""
    calibration, traffic = stream.calibration, stream.traffic
    if stream.withholds or not calibration or calibration.t is None:
        return
    if _segments_leave_nothing(stream):
        message, advice = "The deferred segments cover all the recent traffic, so no pair gets a verdict.", None
    elif traffic and traffic.calibration_accepts == 0:
        message = f"Calibration {calibration.id} accepts none of the recent pairs, so all of them go to people."
        advice = (
            "See why pairs are deferred with `mc3d explain PAIR_ID`. If the experts work, accepting pairs takes "
            "better experts or a higher α."
        )
    else:
        return
    yield Concern(kind="defers_all", severity="lapse", label=DEFERS_ALL, message=message, advice=advice)


def _segments_leave_nothing(stream: StreamMeasures) -> bool:
    """Return whether every segment of one field is deferred, or some are and no recent pair was accepted.

    The pairs that came while the stream deferred every pair say nothing about that.
    """
    deferred = {name for name, segment in stream.segments.items() if segment.deferred_since}
    traffic = stream.traffic
    if deferred and traffic and traffic.pairs - traffic.withheld >= FEWEST_PAIRS and traffic.acceptance == 0:
        return True
    by_field = groupby(sorted(stream.segments), lambda name: name.partition("=")[0])
    return any(deferred.issuperset(names) for _, names in by_field)


def _warnings(stream: StreamMeasures) -> Iterator[Concern]:
    """Yield each warning. The promise is for traffic like the labelled pairs, and a warning says that this is not."""
    for warning in stream.warnings:
        advice = MARK_CHANGE if stream.state in ("calibrated", "climbing") else None
        if warning.kind in ("silent", "constant"):
            advice = f"Check expert {warning.subject}, and mend or remove it."
        yield Concern(
            kind="warning",
            severity="lapse",
            label="warning",
            message=f"Warning since {warning.at:%Y-%m-%d %H:%M} UTC: {WARNINGS[warning.kind].format(warning.subject)}.",
            advice=advice,
        )


def _picked(stream: StreamMeasures) -> Iterator[Concern]:
    if stream.calibration and stream.calibration.picked:
        yield Concern(
            kind="picked",
            severity="lapse",
            label="picked calibration",
            message=(
                f"An operator picked calibration {stream.calibration.id} or its labels. "
                "The promise does not cover a choice that was made after seeing the results."
            ),
            advice="Keep labelling audits. The promise returns when the monitor replaces the picked calibration.",
        )


def _segments(stream: StreamMeasures) -> Iterator[Concern]:
    """Yield the segments that are deferred or above α. The promise is for all pairs together, so it stays in force."""
    for name, segment in stream.segments.items():
        if segment.deferred_since:
            risk = f" The panel's risk there is {describe_risk(segment.risk)}." if segment.risk else ""
            yield Concern(
                kind="segment_deferred",
                severity="caution",
                label="segment deferred",
                message=(
                    f"Every pair of segment {name} has been deferred since {segment.deferred_since:%Y-%m-%d %H:%M} "
                    f"UTC, because its audits showed a risk above α.{risk}"
                ),
                advice=f"Keep labelling the audits of segment {name}: it gets verdicts again once they clear it.",
            )
    if above := [name for name, part in stream.segments.items() if part.above_alpha and not part.deferred_since]:
        yield Concern(
            kind="segment_above_alpha",
            severity="caution",
            label="segment above α",
            message=(
                f"The risk is above α in {', '.join(above)}. The next check defers such a segment, unless the active "
                "calibration keeps to α on its labels."
            ),
        )


def _flagged_models(stream: StreamMeasures) -> Iterator[Concern]:
    if not stream.flagged_models:
        return
    worst, *others = stream.flagged_models
    pairs = f"of {' against '.join(worst.models)}" if len(worst.models) > 1 else f"with a reply by {worst.models[0]}"
    more = f" Other models and pairings above α: {len(others)}." if others else ""
    yield Concern(
        kind="flagged_models",
        severity="caution",
        label="models above α",
        message=f"On pairs {pairs}, the panel's risk is {describe_risk(worst.risk)}, which is above α.{more}",
        advice="Have people check the verdicts on the flagged models' pairs: the promise is for all pairs together.",
    )


def _labels_held_up(stream: StreamMeasures) -> Iterator[Concern]:
    """Yield a concern if enough labels wait to make a calibration.

    A few labels wait whenever people do not label strictly in order, and that is no trouble.
    """
    labels = stream.labels
    if labels.unsettled >= labels.minimum:
        yield Concern(
            kind="labels_held_up",
            severity="caution",
            label="labels held up",
            message=(
                f"{labels.unsettled:,} labels wait for {counted(labels.put_off, 'earlier audit')} that people have "
                "put off. Until those are labelled or expire, the measured risk leaves the waiting labels out, and a "
                "calibration uses them only if it has too few others."
            ),
            advice=LABEL_OLDEST,
        )


def _audits_expired(stream: StreamMeasures) -> Iterator[Concern]:
    """Yield a concern if the expired audits are more than a settled stretch of labels may lack."""
    labels = stream.labels
    share = labels.expired / max(labels.usable + labels.expired, 1)
    if labels.expired > 1 and share > MISSING_SHARE_OF_ALPHA * stream.alpha:
        yield Concern(
            kind="audits_expired",
            severity="caution",
            label="audits expired",
            message=(
                f"{labels.expired:,} audits have expired without a label or are expected to, beside {labels.usable:,} "
                "usable labels. The promise assumes that they were skipped at random. If they were the hard ones, the "
                f"true risk is up to {100 * share:.0f} points higher than the measured one."
            ),
            advice="Label every audit, hard ones too. If there are too many, lower audit.rate or set audit.per_day.",
        )


def _no_audits(stream: StreamMeasures) -> Iterator[Concern]:
    if stream.audit_rate == 0:
        yield Concern(
            kind="no_audits",
            severity="caution",
            label="no audits",
            message="The audit rate is 0, so nothing would show that the promise is broken.",
            advice="Set audit.rate above 0: without audits, neither risk nor drift can be seen.",
        )


FINDERS: tuple[Callable[[StreamMeasures], Iterator[Concern]], ...] = (
    _above_alpha,
    _no_promise,
    _accepts_none,
    _warnings,
    _picked,
    _segments,
    _flagged_models,
    _labels_held_up,
    _audits_expired,
    _no_audits,
)
"""In order of gravity, which is the order in which concerns are shown."""
