"""A stream's settings into the monitor's terms."""

from collections.abc import Sequence

from mc3d.config.settings import StreamSettings
from mc3d.crc.terms import Terms
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.policy import Policy


def policy_for(own: StreamSettings, experts: Sequence[str]) -> Policy:
    window, refresh = own.calibration.window, own.calibration.refresh_every
    return Policy(
        experts=tuple(experts),
        terms=Terms.of(own),
        window=window,
        minimum=own.calibration.minimum,
        drift_threshold=own.drift.threshold,
        watches_risk=own.drift.risk,
        refresh_every=None if refresh == "off" else max(1, window // 2) if refresh == "auto" else refresh,
        expire_after=own.audit.expire_after,
        stale_after=own.calibration.stale_after,
        boost_for=own.audit.boost_for,
        defers_in_doubt=own.in_doubt == "defer",
    )


def audit_terms(own: StreamSettings) -> AuditTerms:
    return AuditTerms(rate=own.audit.rate, per_day=own.audit.per_day, boost=own.audit.boost)
