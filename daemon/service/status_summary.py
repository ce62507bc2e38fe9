"""A stream's status in plain words: what is promised, how things are now, and what to do next."""

from collections.abc import Iterator

from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import promise_of, why_all_deferred
from mc3d.daemon.records.status import RiskStatus, ShadowStatus, StreamFacts, Summary, WarningStatus
from mc3d.monitor.obstacles import Obstacle

CAUSES = {
    "risk": "the audits showed too many errors",
    "drift": "the experts' ratios drifted",
    "operator": "an operator marked a change",
    "since": "an operator chose where the labels start",
    "stale": "the stream went stale",
}
WARNINGS = {
    "score_shift": "the scores of expert {} differ from its scores on the labelled pairs",
    "acceptance_shift": "the share of pairs accepted differs from that on the labelled pairs",
    "silent": "expert {} has stopped giving scores",
    "constant": "expert {} gives every pair the same score",
    "new_model": "model {} has not been seen before",
}


def summarise(facts: StreamFacts) -> Summary:
    """Return the sentences that `mc3d status` and the overview show for a stream."""
    return Summary(
        promise=_promise(facts),
        standing=[*_traffic_and_risk(facts), *_signs_of_change(facts), *_labels_and_audits(facts)],
        next_steps=list(_next_steps(facts)) or ["Nothing now. Keep labelling every audit, accepted or not."],
    )


def describe_obstacle(obstacle: Obstacle, usable: int, minimum: int, *, after_change: bool = False) -> str:
    """Return why the labels cannot be calibrated on, and what to do about it."""
    match obstacle:
        case "too_few_labels":
            since = " since the change" if after_change else ""
            return (
                f"Cannot calibrate on {usable} usable labels{since}: it takes {minimum}. "
                "Label the pending audits, or add labelled pairs with `mc3d import`."
            )
        case "all_ties":
            return "Cannot calibrate: every label is a tie, and a calibration uses only A and B."
        case "one_sided":
            return (
                f"Cannot calibrate: all {usable} labels name the same side, so a bias would look like skill. "
                "Put the replies in random order."
            )
        case "constant_scores":
            return "Cannot calibrate: too many experts give every pair the same score, or none. Check their scores."


def _promise(facts: StreamFacts) -> str:
    calibration, labels = facts.calibration, facts.labels
    if facts.state == "paused":
        after = "" if facts.unpaused_state == "calibrated" else f" Once resumed it is {facts.unpaused_state}."
        return f"Paused by an operator: every pair is deferred. Audits and recalibration go on.{after}"
    if calibration is None:
        return _why_uncalibrated(facts)
    if calibration.t is None:
        return why_all_deferred(calibration)
    meanwhile = (
        "Every pair is deferred" if facts.withholds else f"Calibration {calibration.id} decides, with no promise,"
    )
    if facts.state == "recovering" and facts.change:
        return (
            f"Recovering: {CAUSES[facts.change.cause]}. {meanwhile} until the stream can recalibrate on "
            f"{labels.minimum} labels of newer pairs. There are {facts.change.labels_after} so far."
        )
    if facts.state == "stale":
        return f"Stale: fewer than {labels.minimum} labels are of recent pairs. {meanwhile} until more come."
    promise = (
        f"{promise_of(Terms.of(facts))}, while the traffic "
        f"is like the {calibration.n} labelled pairs behind calibration {calibration.id} "
        f"({calibration.strategy}, {calibration.created_at:%Y-%m-%d %H:%M} UTC)."
    )
    if calibration.picked:
        promise += " An operator picked that calibration, so this holds only if they chose without seeing the results."
    return promise


def _why_uncalibrated(facts: StreamFacts) -> str:
    labels = facts.labels
    if labels.rescoring:
        return f"Rescoring stored labels for this panel: {labels.rescoring} to go. Every pair is deferred until then."
    if facts.obstacle is None and facts.other_promise:
        return (
            "Not calibrated for this α, guarantee and strategy, so every pair is deferred. "
            "If the next check does not end that, the replica that runs the monitor has other settings: reload it too."
        )
    if facts.obstacle is None:
        return f"Not calibrated yet: the next check will do it, on {labels.usable} usable labels."
    if facts.obstacle == "too_few_labels":
        return f"Not calibrated: {labels.usable} of {labels.minimum} usable labels. Every pair is deferred until then."
    return "Not calibrated: no threshold can be set on these labels. Every pair is deferred until one can."


def _traffic_and_risk(facts: StreamFacts) -> Iterator[str]:
    if facts.changed_experts:
        yield f"The panel has changed ({', '.join(facts.changed_experts)}), so its last calibration cannot serve."
    if traffic := facts.traffic:
        shares = f"{traffic.acceptance:.1%} were accepted and {traffic.deferral:.1%} deferred"
        yield f"Of the last {traffic.pairs} pairs, {shares}."
    accepted_only = Terms.of(facts).among_accepted
    risk = facts.risk
    if not risk:
        decided = "accepted" if accepted_only else "decided"
        yield f"The risk is not measured yet: that takes labelled audits of pairs {decided} under a calibration."
        return
    audits = "accepted audits" if accepted_only else "audits"
    yield (
        f"Measured risk {risk.estimate:.1%} (95% interval {risk.lower:.1%} to {risk.upper:.1%}): "
        f"{risk.errors} wrong in {risk.labels} {audits}, "
        f"the newest from {risk.newest_at:%Y-%m-%d}. {_against_target(risk, facts.alpha)}"
    )
    if risk.accepted_error is not None and not accepted_only:
        yield (
            f"Among accepted pairs alone, {risk.accepted_error:.1%} were wrong ({risk.accepted_error_lower:.1%} to "
            f"{risk.accepted_error_upper:.1%}). That share is not promised."
        )


def _against_target(risk: RiskStatus, alpha: float) -> str:
    if risk.lower > alpha:
        return "That is ABOVE THE TARGET, by more than chance."
    if risk.upper <= alpha:
        return "That is under the target."
    return f"The audits are consistent with the {100 * alpha:g}% target."


def _signs_of_change(facts: StreamFacts) -> Iterator[str]:
    yield from map(_warning, facts.warnings)
    drifts = {"Ratio drift": facts.drift, "Risk drift": facts.risk_drift}
    levels = [
        f"{name} is {drift.value:.2f}, and alarms at {drift.threshold:.2f}." for name, drift in drifts.items() if drift
    ]
    if levels:
        yield " ".join(levels)
    if change := facts.change:
        yield f"Older labels are left out, since at {change.at:%Y-%m-%d %H:%M} UTC {CAUSES[change.cause]}."


def _warning(warning: WarningStatus) -> str:
    return f"WARNING since {warning.at:%Y-%m-%d %H:%M} UTC: {WARNINGS[warning.kind].format(warning.subject)}."


def _labels_and_audits(facts: StreamFacts) -> Iterator[str]:
    labels, audit = facts.labels, facts.audit
    yield (
        f"The window holds {labels.usable} of {labels.window} labels. Ties left out: {labels.ties}. "
        f"Held back to keep the sample fair: {labels.held_back}."
    )
    budget = f" Today's budget: {audit.today} of {audit.per_day} spent." if audit.per_day else ""
    raised = f", raised from {100 * facts.audit_rate:.3g}%" if audit.probability > facts.audit_rate else ""
    labelled = "" if labels.coverage is None else f" Of the newest audits, {labels.coverage:.0%} have a label."
    yield f"The audit rate is {100 * audit.probability:.3g}%{raised}.{budget}{labelled}"
    for name, shadow in facts.shadows.items():
        yield _shadow(name, shadow, labels.minimum)


def _shadow(name: str, shadow: ShadowStatus, minimum: int) -> str:
    if not (gain := shadow.gain):
        return f"Shadow {name} has scored {shadow.labels} of the {minimum} labels that are needed to judge it."
    best = max(gain.in_place_of, key=gain.in_place_of.__getitem__)
    return (
        f"Adding shadow {name} would change acceptance by {100 * gain.added:+.1f} points (95% interval "
        f"{100 * gain.added_lower:+.1f} to {100 * gain.added_upper:+.1f}), on {gain.labels} labels. "
        f"In place of {best}: {100 * gain.in_place_of[best]:+.1f}."
    )


def _next_steps(facts: StreamFacts) -> Iterator[str]:
    labels, needed = facts.labels, fewest_labels(Terms.of(facts))
    if facts.state == "paused":
        yield "`mc3d resume` lets the panel decide again."
    if facts.obstacle and facts.obstacle != "too_few_labels":
        yield describe_obstacle(facts.obstacle, labels.usable, labels.minimum)
    if facts.change and not facts.calibration and not labels.rescoring:
        yield "If the traffic did not change after all, `mc3d recalibrate --since TIME` brings older labels back."
    if facts.audit.per_day and facts.audit.today >= facts.audit.per_day:
        yield "Today's budget is spent, so no pair is audited until midnight, UTC. If that recurs, raise audit.per_day."
    if facts.risk and facts.risk.lower > facts.alpha:
        if facts.change and facts.change.at > facts.risk.oldest_at:
            yield "The measured risk includes verdicts from before mc3d reacted to the last change. Keep labelling."
        else:
            yield "The traffic has changed, or the calibration was unlucky. If it has changed, run `mc3d mark-change`."
    if traffic := facts.traffic:
        for expert, count in traffic.abstentions.items():
            yield (
                f"Expert {expert} gave no score on {count} of the last {traffic.pairs} pairs. "
                "The metric mc3d_expert_failures_total says why."
            )
    for expert in facts.constant_experts:
        yield f"Expert {expert} has a constant score on the whole window, so it adds nothing. Mend or remove it."
    if any(warning.kind not in ("silent", "constant") for warning in facts.warnings) and facts.state == "calibrated":
        yield "If you know that the traffic has changed, `mc3d mark-change` starts the recovery now."
    has_no_threshold = facts.calibration is not None and facts.calibration.t is None
    if labels.window < needed:
        yield f"Raise calibration.window to {needed} or more, or raise alpha: no pair can be accepted as it is."
    elif facts.delta is not None and has_no_threshold and labels.usable == labels.window:
        yield "Raise calibration.window: this guarantee counts one label of each conversation."
    if lost := labels.unscored - labels.rescoring:
        yield (
            f"{lost} stored labels cannot be rescored for this panel, so they do not count: too much of their text is "
            "gone, an expert fails on them, or a supplied score is missing or from another version."
        )
    if labels.pending:
        yield f"Label the audits that wait ({labels.pending}), accepted ones too: at /review, or by `mc3d export`."
    if labels.usable + labels.rescoring < max(labels.minimum, needed) or facts.state == "stale":
        yield "`mc3d import` adds labelled pairs. Or send pairs, and label those that come back as audits."
    if facts.audit_rate == 0:
        yield "Set audit.rate above 0: without audits, neither risk nor drift can be seen."
