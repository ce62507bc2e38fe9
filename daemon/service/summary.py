"""A stream's facts in plain words: what is promised, how it stands, and what to do next."""

from collections.abc import Iterator

from mc3d.crc.thresholds import fewest_labels
from mc3d.daemon.records.status import RiskStatus, StreamFacts, Summary


def summarise(facts: StreamFacts) -> Summary:
    return Summary(
        promise=_promise(facts),
        standing=list(_standing(facts)),
        next_steps=list(_next_steps(facts)) or ["Nothing now. Keep labelling every audit, accepted or not."],
    )


def _promise(facts: StreamFacts) -> str:
    calibration, labels = facts.calibration, facts.labels
    if calibration is None:
        if labels.usable >= labels.minimum:
            return f"Not calibrated yet: the next check will do it, on {labels.usable} usable labels."
        return f"Not calibrated: {labels.usable} of {labels.minimum} usable labels. Every pair is deferred until then."
    if calibration.t is None:
        needed = fewest_labels(facts.alpha)
        return f"Every pair is deferred: α = {facts.alpha:g} takes {needed} labels, and there were {calibration.n}."
    return (
        f"On average at most {100 * facts.alpha:g}% of all pairs, ties aside, get a wrong verdict, while the traffic "
        f"is like the {calibration.n} labelled pairs behind calibration {calibration.id} "
        f"({calibration.strategy}, {calibration.created_at:%Y-%m-%d %H:%M} UTC)."
    )


def _standing(facts: StreamFacts) -> Iterator[str]:
    if facts.changed_experts:
        yield f"The panel has changed ({', '.join(facts.changed_experts)}), so its last calibration cannot serve."
    if traffic := facts.traffic:
        shares = f"{traffic.acceptance:.1%} were accepted and {traffic.deferral:.1%} deferred"
        yield f"Of the last {traffic.pairs} pairs, {shares}."
    if risk := facts.risk:
        yield (
            f"Measured risk {risk.estimate:.1%} (95% interval {risk.lower:.1%} to {risk.upper:.1%}): "
            f"{risk.errors} wrong in {risk.labels} audits, the newest of {risk.newest_at:%Y-%m-%d}. "
            f"{_reading(risk, facts.alpha)}"
        )
        if risk.accepted_error is not None:
            yield f"Among accepted pairs alone, {risk.accepted_error:.1%} were wrong. That share is not promised."
    else:
        yield "The risk is not measured yet: that takes labelled audits of pairs decided under a calibration."
    if drift := facts.drift:
        yield f"Drift is {drift.value:.2f}; past {drift.threshold:.2f} the stream recalibrates."
    labels = facts.labels
    yield (
        f"The window holds {labels.usable} of {labels.window} labels. Ties left out: {labels.ties}. "
        f"Held back to keep the sample fair: {labels.held_back}."
    )


def _reading(risk: RiskStatus, alpha: float) -> str:
    if risk.lower > alpha:
        return "That is ABOVE THE TARGET, by more than chance."
    return "That is under the target." if risk.upper <= alpha else "The target lies within that interval."


def _next_steps(facts: StreamFacts) -> Iterator[str]:
    labels, needed = facts.labels, fewest_labels(facts.alpha)
    if facts.risk and facts.risk.lower > facts.alpha:
        if facts.calibration and facts.calibration.created_at > facts.risk.newest_at:
            yield "The calibration is newer than all of those audits. Label new audits to see whether it holds."
        else:
            yield "The traffic has changed, or the calibration was unlucky. Label new audits; run `mc3d recalibrate`."
    if traffic := facts.traffic:
        for expert, count in traffic.abstentions.items():
            yield (
                f"Expert {expert} gave no score on {count} of the last {traffic.pairs} pairs. "
                "The metric mc3d_expert_failures_total says why."
            )
    if labels.window < needed:
        yield f"Raise calibration.window to {needed} or more, or raise alpha: no pair can be accepted as it is."
    if labels.unscored:
        yield f"Labels that lack a score from this panel: {labels.unscored}. Importing their pairs scores them."
    if labels.pending:
        yield f"Label the audits that wait ({labels.pending}), accepted ones too, and send them with `mc3d label`."
    if labels.usable < max(labels.minimum, needed):
        yield "`mc3d import` adds labelled pairs. Or send pairs, and label those that come back as audits."
    if facts.audit_rate == 0:
        yield "Set audit.rate above 0: without audits, neither risk nor drift can be seen."
