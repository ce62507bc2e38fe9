"""A stream's status in plain words: what is promised, how things are now, and what to do next."""

from collections.abc import Iterator

from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.obstacles import Obstacle
from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import promise_of, why_below_alpha
from mc3d.daemon.records.review import Backlog
from mc3d.daemon.records.status import RiskStatus, ShadowStatus, StreamFacts, Summary, TrafficStatus
from mc3d.daemon.records.wording import counted
from mc3d.daemon.service.audit_wording import describe_budget, describe_forecast, describe_spent_budget
from mc3d.daemon.service.concerns import LABEL_OLDEST
from mc3d.daemon.service.learning_wording import describe_learning
from mc3d.daemon.service.state_wording import CAUSES, why_no_promise


def summarise(facts: StreamFacts, backlog: Backlog) -> Summary:
    """Return the sentences that `mc3d status` and the overview show for a stream, after its concerns."""
    advice = [concern.advice for concern in facts.concerns if concern.advice]
    next_steps = dict.fromkeys([*advice, *_repairs(facts), *_labelling(facts, backlog)])
    return Summary(
        promise=why_no_promise(facts) or _promise(facts),
        standing=[
            *describe_forecast(facts.audit),
            *_traffic_and_risk(facts),
            *describe_learning(facts),
            *_signs_of_change(facts),
            *_debt(facts),
            *_labels_and_audits(facts),
        ],
        next_steps=list(next_steps) or ["Nothing now. Keep labelling every audit, accepted or not."],
    )


def describe_obstacle(obstacle: Obstacle, usable: int, minimum: int, *, after_change: bool = False) -> str:
    """Return why the labels cannot be calibrated on, and what to do about it."""
    match obstacle:
        case "too_few_labels":
            since = " since the change" if after_change else ""
            return (
                f"Cannot calibrate on {counted(usable, 'usable label')}{since}: it takes {minimum}. "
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
    """Return the promise of a stream that has a calibration to give verdicts by."""
    calibration = facts.calibration
    assert calibration
    promise = promise_of(Terms.of(facts))
    source = f"calibration {calibration.id} ({calibration.strategy}, {calibration.created_at:%Y-%m-%d %H:%M} UTC)"
    sentences = [f"{promise}, while the traffic is like the {calibration.n} labelled pairs behind {source}."]
    if not facts.promise_in_force:
        reasons = dict.fromkeys(concern.label for concern in facts.concerns if concern.severity != "caution")
        sentences = [
            f"NOT IN FORCE ({'; '.join(reasons)}).",
            f"For now, do not rely on what {source} promises: that {promise[0].lower()}{promise[1:]}.",
        ]
    if facts.state == "climbing":
        sentences.append(
            "The stream is climbing: it calibrates on the labels since the change alone, again at each check, so it "
            f"accepts fewer pairs than usual until it has {facts.labels.minimum}."
        )
    if calibration.picked:
        sentences.append(
            "An operator picked that calibration, so this holds only if they chose without seeing the results."
        )
    return " ".join(sentences)


def _traffic_and_risk(facts: StreamFacts) -> Iterator[str]:
    if facts.changed_experts:
        yield f"The panel has changed ({', '.join(facts.changed_experts)}), so its last calibration cannot serve."
    if traffic := facts.traffic:
        shares = f"{traffic.acceptance:.1%} were accepted and {traffic.deferral:.1%} deferred"
        yield f"Of the last {counted(traffic.pairs, 'pair')}, {shares}.{_why_few_were_accepted(facts, traffic)}"
    accepted_only = Terms.of(facts).among_accepted
    risk = facts.risk
    if not risk:
        yield f"The risk is not measured yet: {_why_no_risk(facts)}."
        return
    audits = counted(risk.labels, "accepted audit" if accepted_only else "audit")
    yield (
        f"Measured risk {risk.estimate:.1%} (95% interval {risk.lower:.1%} to {risk.upper:.1%}): "
        f"{risk.errors} wrong in {audits}, "
        f"the newest from {risk.newest_at:%Y-%m-%d}. {_against_target(risk, facts.alpha)}"
    )
    if risk.accepted_error is not None and not accepted_only:
        yield (
            f"Among accepted pairs alone, {risk.accepted_error:.1%} were wrong ({risk.accepted_error_lower:.1%} to "
            f"{risk.accepted_error_upper:.1%}). That share is not promised."
        )


def _why_few_were_accepted(facts: StreamFacts, traffic: TrafficStatus) -> str:
    """Return sentences on the recent pairs from a spell of deferring every pair, if that spell is over."""
    if not traffic.withheld or facts.withholds or not facts.calibration or facts.calibration.t is None:
        return ""
    text = f" That includes {traffic.withheld:,} from a time when the stream deferred every pair."
    if traffic.calibration_accepts is not None:
        text += f" Calibration {facts.calibration.id} would accept {traffic.calibration_accepts:.1%} of the newest."
    return text


def _why_no_risk(facts: StreamFacts) -> str:
    labels = facts.labels
    if not labels.of_verdicts:
        decided = "accepted" if Terms.of(facts).among_accepted else "decided"
        untaught = ", from conversations that did not teach its head" if facts.head else ""
        return f"that takes labelled audits of pairs {decided} under a calibration{untaught}"
    if labels.unsettled:
        return (
            f"its labels wait for {counted(labels.put_off, 'earlier audit')} that people have put off, and would "
            "make it look too low until then"
        )
    return "its labels are held back to keep the sample fair. Label accepted and deferred audits alike"


def _against_target(risk: RiskStatus, alpha: float) -> str:
    if risk.lower > alpha:
        return "That is ABOVE THE TARGET, by more than chance."
    if risk.upper <= alpha:
        return "That is under the target."
    return f"The audits are consistent with the {100 * alpha:g}% target."


def _signs_of_change(facts: StreamFacts) -> Iterator[str]:
    drifts = {"Expert drift": facts.drift, "The error trend": facts.risk_drift}
    levels = [
        f"{name} is at {drift.value / drift.threshold:.0%} of the limit that raises an alarm."
        for name, drift in drifts.items()
        if drift and drift.threshold > 0
    ]
    if levels:
        yield " ".join(levels)
    if change := facts.change:
        yield (
            f"On {change.at:%Y-%m-%d at %H:%M} UTC, {CAUSES[change.cause]}. Calibrations now leave out older labels, "
            "but the measured risk may still include them."
        )


def _debt(facts: StreamFacts) -> Iterator[str]:
    debt, calibration = facts.debt, facts.calibration
    if debt and debt.errors >= 1:
        yield (
            f"The audits show an error debt of {debt.errors:.0f}: that many more wrong verdicts than α allows. "
            f"To pay it back, the next calibration aims at {100 * debt.level:.3g}%."
        )
    if calibration and calibration.t is not None and (lowered := why_below_alpha(calibration)):
        yield f"More pairs are deferred than usual: {lowered}."


def _labels_and_audits(facts: StreamFacts) -> Iterator[str]:
    labels, audit = facts.labels, facts.audit
    holds = f"{labels.usable} of {labels.window} labels"
    if facts.unpaused_state == "stale" and labels.recent < labels.minimum:
        holds = f"too few labels of recent pairs: {labels.recent} of the {labels.minimum} that it needs"
    yield (
        f"The window holds {holds}. Ties left out: {labels.ties}. "
        f"Held back to keep the sample fair: {labels.held_back}."
    )
    if labels.taught:
        yield f"Labels that cannot calibrate, because their conversations went to teach the head: {labels.taught}."
    kinds = {concern.kind for concern in facts.concerns}
    if labels.unsettled and "labels_held_up" not in kinds:
        yield f"Labels that wait for earlier audits to be labelled: {labels.unsettled}. Those audits: {labels.put_off}."
    if labels.expired and "audits_expired" not in kinds:
        yield f"Audits that expired unlabelled: {labels.expired}. The promise assumes that they were skipped at random."
    budget = describe_budget(audit)
    raised = f", raised from {100 * facts.audit_rate:.3g}%" if audit.probability > facts.audit_rate else ""
    labelled = "" if labels.coverage is None else f" Of the newest audits, {labels.coverage:.0%} have a label."
    yield f"The audit rate is {100 * audit.probability:.3g}%{raised}.{budget}{labelled}"
    if audit.one_in > 1:
        yield f"To spread the first labels over conversations, at most one pair in {audit.one_in} is audited for now."
    for name, shadow in facts.shadows.items():
        yield _shadow(name, shadow, labels.minimum)
    if facts.head and any(shadow.gain for shadow in facts.shadows.values()):
        yield (
            "A shadow's figures are under `weighted`, with today's head and weights that are fitted again. "
            "A changed panel starts without a head, and teaches its own."
        )


def _shadow(name: str, shadow: ShadowStatus, minimum: int) -> str:
    if not (gain := shadow.gain):
        return f"Shadow {name} has scored {shadow.labels} of the {minimum} labels that are needed to judge it."
    best = max(gain.in_place_of, key=gain.in_place_of.__getitem__)
    return (
        f"Adding shadow {name} would change acceptance by {100 * gain.added:+.1f} points (95% interval "
        f"{100 * gain.added_lower:+.1f} to {100 * gain.added_upper:+.1f}), on {gain.labels} labels. "
        f"In place of {best}: {100 * gain.in_place_of[best]:+.1f}."
    )


def _repairs(facts: StreamFacts) -> Iterator[str]:
    """Yield what to change in the settings, the panel or the labels."""
    labels, needed = facts.labels, fewest_labels(Terms.of(facts))
    if facts.obstacle and facts.obstacle != "too_few_labels":
        yield describe_obstacle(facts.obstacle, labels.usable, labels.minimum)
    if facts.change and not facts.calibration and not labels.rescoring:
        yield "If the traffic did not change after all, `mc3d recalibrate --since TIME` brings older labels back."
    yield from describe_spent_budget(facts.audit)
    if traffic := facts.traffic:
        for expert, count in traffic.abstentions.items():
            yield (
                f"Expert {expert} gave no score on {count} of the last {traffic.pairs} pairs. "
                "The metric mc3d_expert_failures_total says why."
            )
    for expert in facts.constant_experts:
        yield f"Expert {expert} has a constant score on the whole window, so it adds nothing. Mend or remove it."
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


def _labelling(facts: StreamFacts, backlog: Backlog) -> Iterator[str]:
    """Yield the work that waits for people, the most urgent first."""
    labels, needed = facts.labels, fewest_labels(Terms.of(facts))
    if labels.unsettled:
        yield LABEL_OLDEST
    # The queue also holds audits that want a second review, and the window those that the queue has let go.
    if audits := max(labels.pending, backlog.audits):
        yield f"Label the audits that wait ({audits:,}), accepted ones too: at /review, or by `mc3d export`."
    if labels.usable + labels.rescoring < max(labels.minimum, needed) or facts.state == "stale":
        yield "`mc3d import` adds labelled pairs. Or send pairs, and label those that come back as audits."
    if backlog.disputes:
        yield f"Settle the disputes between reviewers ({backlog.disputes:,}), at /review/disputes."
    if backlog.compared:
        yield f"Label the pairs that comparisons wait for ({backlog.compared:,}): at /review, or by `mc3d export`."
    if backlog.deferred:
        remark = "If they need no answer, lower review.deferred."
        if facts.learning:
            remark = f"Their labels can teach expert {facts.learning.expert}."
        yield f"Answer the deferred pairs that wait ({backlog.deferred:,}): at /review, or by `mc3d export`. {remark}"
