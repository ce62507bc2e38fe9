"""The facts that follow from a look at a stream."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from mc3d.crc.calibration import constant_experts
from mc3d.daemon.records import status
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.stream_view import StreamView
from mc3d.daemon.store.decisions import RecentDecision
from mc3d.monitor import experts
from mc3d.monitor.actions import ServingMode
from mc3d.monitor.risk import measure_risk
from mc3d.monitor.window import Window

MOST_SHADOW_LABELS = 2000


def serving_calibration(seen: StreamView) -> Calibration | None:
    stored = seen.standing.calibration
    return stored if stored and seen.policy.can_serve(stored.rule) else None


def stream_facts(
    seen: StreamView,
    mode: ServingMode,
    base_rate: float,
    audit: status.AuditStatus,
    shadows: dict[str, status.ShadowStatus],
) -> status.StreamFacts:
    policy, window, state, active = seen.policy, seen.window, seen.standing.state, serving_calibration(seen)
    risk = measure_risk(window.served, accepted_only=policy.terms.among_accepted)
    drift = policy.measure_drift(window, state) if active else None
    errors = policy.measure_risk_drift(window, active.rule, state) if active else None
    usable, change = window.usable, state.change
    records = {name: experts.record_of(usable.scores[:, j], usable.side) for j, name in enumerate(policy.experts)}
    constant = constant_experts(usable.scores) & (len(usable) >= policy.minimum)
    return status.StreamFacts(
        state=mode.state,
        unpaused_state=policy.condition(window, active.rule if active else None, state, seen.at),
        withholds=mode.withholds,
        obstacle=policy.obstacle(window),
        **asdict(policy.terms),
        audit_rate=base_rate,
        audit=audit,
        calibration=active,
        changed_experts=[] if active else seen.changed_experts,
        other_promise=bool(seen.standing.calibration and not active),
        traffic=_traffic(seen.decided),
        risk=status.RiskStatus(**asdict(risk)) if risk else None,
        labels=_labels(window, policy.minimum),
        drift=status.DriftStatus(**asdict(drift)) if drift else None,
        risk_drift=status.RiskDriftStatus(value=errors.value, threshold=errors.threshold) if errors else None,
        change=status.ChangeStatus(
            cause=change.cause, at=utc_datetime(change.at), labels_after=window.labels_from(change.noticed)
        )
        if change
        else None,
        warnings=[status.WarningStatus(**asdict(warning)) for warning in state.warnings],
        risk_by_model={name: status.RiskStatus(**asdict(own)) for name, own in seen.by_model.items()},
        experts={name: status.ExpertStatus(**asdict(record)) for name, record in records.items() if record},
        constant_experts=[name for name, is_so in zip(policy.experts, constant, strict=True) if is_so],
        shadows=shadows,
    )


class ShadowFacts:
    """Remembers each answer until its labels change, since resampling takes a fifth of a second."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str], tuple[object, status.ShadowStatus]] = {}

    def of(self, seen: StreamView) -> dict[str, status.ShadowStatus]:
        return {name: self._one(seen, name, column) for column, name in enumerate(seen.snapshot.panel.shadows)}

    def _one(self, seen: StreamView, name: str, column: int) -> status.ShadowStatus:
        policy, panel, usable = seen.policy, seen.snapshot.panel, seen.window.usable
        rows = seen.rows.at(usable.position)
        scored = np.flatnonzero(~seen.rows.missing[rows, len(policy.experts) + column])
        labels = usable.take(scored[-MOST_SHADOW_LABELS:])
        cells = (rows[scored[-MOST_SHADOW_LABELS:]], column)
        scores, logits = seen.rows.shadow_scores[cells], seen.rows.shadow_logits[cells]
        key = (policy, panel.fingerprint, panel.shadows[name], len(scored), labels.label_id.tobytes())
        if (last := self._last.get((seen.stream, name))) and last[0] == key:
            return last[1]
        record, gain = experts.record_of(scores, labels.side), None
        if len(scored) >= policy.minimum:
            gain = experts.gain_from(scores, logits, policy.experts, labels, policy.terms)
        found = status.ShadowStatus(
            labels=len(scored),
            record=status.ExpertStatus(**asdict(record)) if record else None,
            gain=status.GainStatus(**asdict(gain)) if gain else None,
        )
        self._last[seen.stream, name] = key, found
        return found


def _labels(window: Window, minimum: int) -> status.LabelStatus:
    return status.LabelStatus(
        usable=len(window.usable),
        minimum=minimum,
        window=window.size,
        ties=window.ties,
        held_back=window.held_back,
        unscored=window.unscored,
        rescoring=window.awaiting,
        pending=len(window.pending),
        oldest_pending_at=utc_datetime(window.pending.arrived_at.min()) if len(window.pending) else None,
        coverage=window.coverage(),
        accepted_coverage=window.coverage(accepted=True),
        deferred_coverage=window.coverage(accepted=False),
    )


def _traffic(newest: list[RecentDecision]) -> status.TrafficStatus | None:
    if not newest:
        return None
    deferred = sum(served.verdict == "defer" for served in newest)
    return status.TrafficStatus(
        pairs=len(newest),
        acceptance=(len(newest) - deferred) / len(newest),
        deferral=deferred / len(newest),
        abstentions=Counter(
            name
            for served in newest
            for name, score in served.scores.items()
            if score is None and name not in served.skipped
        ),
    )
