"""Turning a stream's settings into the monitor's policy and audit terms."""

from collections.abc import Sequence

from mc3d.config.segments import segment_names
from mc3d.config.settings import StreamSettings
from mc3d.crc.terms import Terms
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.policy import Policy


def policy_for(settings: StreamSettings, experts: Sequence[str]) -> Policy:
    """Return the policy of a stream with these settings and voting experts."""
    window, refresh = settings.calibration.window, settings.calibration.refresh_every
    if refresh == "auto":
        refresh = max(1, window // 2)
    return Policy(
        experts=tuple(experts),
        terms=Terms.of(settings),
        window=window,
        minimum=settings.calibration.minimum,
        drift_threshold=settings.drift.threshold,
        watches_risk=settings.drift.risk,
        refresh_every=None if refresh == "off" else refresh,
        expire_after=settings.audit.expire_after,
        stale_after=settings.calibration.stale_after,
        boost_for=settings.audit.boost_for,
        segments=segment_names(settings.segments),
        in_doubt=settings.in_doubt,
        repays_debt=settings.calibration.debt,
    )


def audit_terms(settings: StreamSettings) -> AuditTerms:
    """Return the terms on which a stream draws audits."""
    return AuditTerms(rate=settings.audit.rate, per_day=settings.audit.per_day, boost=settings.audit.boost)
