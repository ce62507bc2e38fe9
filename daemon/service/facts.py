"""One consistent look at a stream, and the facts that follow from it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from mc3d.config.settings import Settings
from mc3d.daemon.assembly import policy_for
from mc3d.daemon.records.status import DriftStatus, LabelStatus, RiskStatus, StreamFacts, TrafficStatus
from mc3d.daemon.service.runtime import Snapshot
from mc3d.daemon.store import calibrations, decisions, samples
from mc3d.daemon.store.calibrations import Active
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.decisions import Served
from mc3d.monitor.risk import measure_risk
from mc3d.monitor.window import HORIZON, Window, select_window


@dataclass(frozen=True)
class Observation:
    at: float
    window: Window
    active: Active | None
    changed_experts: list[str]
    pending: int
    traffic: TrafficStatus | None


def observe(snapshot: Snapshot, stream: str, now: float, transaction: Transaction) -> Observation:
    own, panel = snapshot.settings.by_stream[stream], snapshot.panel
    size, experts = own.calibration.window, list(panel.fingerprints.values())
    active = calibrations.active(transaction, stream, panel.fingerprint)
    sample = samples.load(
        transaction,
        stream,
        labels=HORIZON * size,
        panel=panel.fingerprint,
        experts=experts,
        alpha=own.alpha,
    )
    return Observation(
        now,
        select_window(sample, now, size=size, expire_after=own.audit.expire_after),
        active,
        [] if active else _changed_experts(transaction, stream, panel.fingerprints),
        samples.count_pending(transaction, stream, now - own.audit.expire_after, experts),
        _traffic(decisions.newest(transaction, stream, size)),
    )


def stream_facts(settings: Settings, stream: str, seen: Observation) -> StreamFacts:
    policy, window = policy_for(settings, stream), seen.window
    active = seen.active if seen.active and policy.can_serve(seen.active.calibration.rule) else None
    risk = measure_risk(window.served)
    drift = policy.measure_drift(window, active.state) if active else None
    return StreamFacts(
        state="calibrated" if active else "uncalibrated",
        alpha=policy.alpha,
        audit_rate=settings.by_stream[stream].audit.rate,
        calibration=active.calibration if active else None,
        changed_experts=[] if active else seen.changed_experts,
        traffic=seen.traffic,
        risk=RiskStatus(**asdict(risk)) if risk else None,
        labels=LabelStatus(
            usable=len(window.usable),
            minimum=policy.minimum,
            window=policy.window,
            ties=window.ties,
            held_back=window.held_back,
            unscored=window.unscored,
            pending=seen.pending,
        ),
        drift=DriftStatus(**asdict(drift)) if drift else None,
    )


def _changed_experts(transaction: Transaction, stream: str, fingerprints: Mapping[str, str]) -> list[str]:
    last = calibrations.history(transaction, stream, 1, None)
    return sorted({name for name, _ in last[0].fingerprints.items() ^ fingerprints.items()}) if last else []


def _traffic(newest: list[Served]) -> TrafficStatus | None:
    if not newest:
        return None
    deferred = sum(served.verdict == "defer" for served in newest)
    return TrafficStatus(
        pairs=len(newest),
        acceptance=(len(newest) - deferred) / len(newest),
        deferral=deferred / len(newest),
        abstentions=Counter(name for served in newest for name, score in served.scores.items() if score is None),
    )
