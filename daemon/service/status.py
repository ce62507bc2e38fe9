"""Working out a stream's status from a view of it. `status_summary.py` puts the result into words."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from mc3d.crc.obstacles import constant_experts
from mc3d.crc.rule import verdicts_of
from mc3d.daemon.records import status
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.concerns import FEWEST_PAIRS, condition_of
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store.samples import WITHHOLDING
from mc3d.monitor import experts, parts
from mc3d.monitor.actions import ServingMode
from mc3d.monitor.risk import Risk, measure_risk
from mc3d.monitor.sample import NO_CALIBRATION
from mc3d.monitor.state import Change
from mc3d.monitor.window import Window

MOST_SHADOW_LABELS = 2000
DEFERRING_ALL = frozenset({*WITHHOLDING, "uncalibrated", "too_few_labels"})
"""The reasons for which a stream defers every pair."""


def stream_facts(
    view: StreamView,
    mode: ServingMode,
    base_rate: float,
    audit: status.AuditStatus,
    shadows: dict[str, status.ShadowStatus],
) -> status.StreamFacts:
    """Return the figures that `/v1/status`, the overview and the gauges show for a stream."""
    policy, window, state, calibration = view.policy, view.window, view.stored.state, view.calibration
    risk = served_risk(view)
    drift = policy.measure_drift(window, state) if calibration else None
    risk_drift = policy.measure_risk_drift(window, calibration.rule, state) if calibration else None
    debt = policy.measure_debt(window, state) if calibration else None
    usable = window.usable
    records = {
        name: experts.agreement_with_labels(usable.scores[:, column], usable.side)
        for column, name in enumerate(policy.experts)
    }
    constant = constant_experts(usable.scores) & (len(usable) >= policy.minimum)
    measures = status.StreamMeasures(
        state=mode.state,
        unpaused_state=policy.unpaused_state(window, calibration.rule if calibration else None, state, view.at),
        in_doubt=view.settings.in_doubt,
        withholds=mode.withholds,
        obstacle=policy.obstacle(window),
        **asdict(policy.terms),
        audit_rate=base_rate,
        audit=audit,
        calibration=calibration,
        changed_experts=[] if calibration else view.changed_experts,
        other_promise=bool(view.stored.calibration and not calibration),
        traffic=_traffic_status(view),
        risk=status.RiskStatus(**asdict(risk)) if risk else None,
        labels=_label_status(view),
        drift=status.DriftStatus(**asdict(drift)) if drift else None,
        risk_drift=status.RiskDriftStatus(value=risk_drift.value, threshold=risk_drift.threshold)
        if risk_drift
        else None,
        change=_change_status(state.change, window) if state.change else None,
        warnings=[status.WarningStatus(**asdict(warning)) for warning in state.warnings],
        risk_by_model={name: status.RiskStatus(**asdict(figures)) for name, figures in view.risk_by_model.items()},
        flagged_models=[
            status.FlaggedModels(models=sorted(names), risk=status.RiskStatus(**asdict(figures)))
            for names, figures in view.models_above_alpha.items()
        ],
        segments=_segment_statuses(view),
        debt=status.DebtStatus(errors=debt.errors, level=debt.level) if debt else None,
        experts={name: status.ExpertStatus(**asdict(record)) for name, record in records.items() if record},
        constant_experts=[name for name, is_constant in zip(policy.experts, constant, strict=True) if is_constant],
        shadows=shadows,
        learning=_learning_status(view),
    )
    return status.StreamFacts(**dict(condition_of(measures)), **dict(measures))


def served_risk(view: StreamView) -> Risk | None:
    """Return the risk of the verdicts that the stream served, or None if no audit of one has a label."""
    return measure_risk(view.window.served, accepted_only=view.policy.terms.among_accepted)


class ShadowStatuses:
    """What each shadow would add to the panel. Resampling takes 0.2 s, so an answer is kept until its labels change."""

    def __init__(self) -> None:
        self._cache: dict[tuple[str, str], tuple[object, status.ShadowStatus]] = {}

    def of(self, view: StreamView) -> dict[str, status.ShadowStatus]:
        """Return the status of each shadow on the view's window."""
        return {name: self._of_one(view, name, column) for column, name in enumerate(view.snapshot.panel.shadows)}

    def _of_one(self, view: StreamView, name: str, column: int) -> status.ShadowStatus:
        policy, panel, usable = view.policy, view.snapshot.panel, view.window.usable
        rows = view.rows.at(usable.position)
        scored = np.flatnonzero(~view.rows.missing[rows, len(policy.experts) + column])
        newest = scored[-MOST_SHADOW_LABELS:]
        labels = usable.take(newest)
        key = (policy, panel.fingerprint, panel.shadows[name], len(scored), labels.label_id.tobytes())
        cached = self._cache.get((view.stream, name))
        if cached and cached[0] == key:
            return cached[1]

        scores, logits = view.rows.shadow_scores[rows[newest], column], view.rows.shadow_logits[rows[newest], column]
        record, gain = experts.agreement_with_labels(scores, labels.side), None
        if len(scored) >= policy.minimum:
            gain = experts.gain_from(scores, logits, policy.experts, labels, policy.terms)
        shadow = status.ShadowStatus(
            labels=len(scored),
            record=status.ExpertStatus(**asdict(record)) if record else None,
            gain=status.GainStatus(**asdict(gain)) if gain else None,
        )
        self._cache[view.stream, name] = key, shadow
        return shadow


def _learning_status(view: StreamView) -> status.LearningStatus | None:
    voters = view.roster.voters
    if not voters.learner:
        return None
    return status.LearningStatus(expert=voters.learner, alone=len(voters.panel) == 1, head=view.roster.head)


def _segment_statuses(view: StreamView) -> dict[str, status.SegmentStatus]:
    deferred = view.stored.state.deferred_segments
    return {
        name: status.SegmentStatus(
            risk=status.RiskStatus(**asdict(part.risk)) if part.risk else None,
            above_alpha=part.above_alpha,
            deferred_since=utc_datetime(deferred[name].at) if name in deferred else None,
        )
        for name, part in parts.segment_risks(view.window, view.stored.state, view.policy.segments).items()
    }


def _change_status(change: Change, window: Window) -> status.ChangeStatus:
    return status.ChangeStatus(
        cause=change.cause, at=utc_datetime(change.at), labels_after=window.labels_from(change.noticed)
    )


def _labels_of_verdicts(window: Window) -> int:
    """Return the number of A and B labels of the pairs that the risk is about, whether or not they count yet."""
    sample = window.sample.as_served
    served = (sample.calibration != NO_CALIBRATION) & sample.same_promise & ~sample.withheld
    if window.terms.among_accepted:
        served &= sample.verdict != 0
    return int((served & window.decisive).sum())


def _label_status(view: StreamView) -> status.LabelStatus:
    window, policy = view.window, view.policy
    return status.LabelStatus(
        usable=len(window.usable),
        minimum=policy.minimum,
        window=window.size,
        recent=window.labels_newer_than(view.at - policy.stale_after),
        of_verdicts=_labels_of_verdicts(window),
        ties=window.ties,
        held_back=window.held_back,
        taught=window.taught,
        unscored=window.unscored,
        rescoring=window.awaiting_rescoring,
        pending=len(window.pending),
        unsettled=window.unsettled,
        put_off=window.put_off,
        expired=window.expired,
        oldest_pending_at=utc_datetime(window.pending.arrived_at.min()) if len(window.pending) else None,
        coverage=window.coverage(),
        accepted_coverage=window.coverage(accepted=True),
        deferred_coverage=window.coverage(accepted=False),
    )


def _calibration_accepts(view: StreamView) -> float | None:
    """Return the share of the newest pairs that the active calibration accepts, or None if they are too few.

    The verdicts that were served would not do: just after a cold start or a pause, they are all `defer`.
    """
    pairs = view.traffic.pairs.take(slice(-len(view.decisions), None))
    if not view.calibration or len(pairs) < FEWEST_PAIRS:
        return None
    return float((verdicts_of(view.calibration.rule, view.policy.experts, pairs) != 0).mean())


def _traffic_status(view: StreamView) -> status.TrafficStatus | None:
    decisions = view.decisions
    if not decisions:
        return None
    deferred = sum(decision.verdict == "defer" for decision in decisions)
    return status.TrafficStatus(
        pairs=len(decisions),
        acceptance=(len(decisions) - deferred) / len(decisions),
        deferral=deferred / len(decisions),
        withheld=sum(decision.reason in DEFERRING_ALL for decision in decisions),
        calibration_accepts=_calibration_accepts(view),
        abstentions=Counter(
            name
            for decision in decisions
            for name, score in decision.scores.items()
            if score is None and name not in decision.skipped
        ),
    )
