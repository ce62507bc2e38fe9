"""What is kept of a stream's status from time to time, for the overview's charts and incidents."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from pydantic import BaseModel

from mc3d.daemon.records.status import DriftStatus, StreamMeasures, WarningStatus
from mc3d.monitor.state import Warned, WarningKind


class RiskReading(BaseModel):
    """The served risk with its 95% interval, and the α of that time."""

    estimate: float
    lower: float
    upper: float
    alpha: float


class WarningKey(NamedTuple):
    """A warning as its event names it. A new model's name came with a user's pair, so it is left out."""

    kind: WarningKind
    expert: str | None


def warning_keys(warnings: Iterable[Warned | WarningStatus]) -> frozenset[WarningKey]:
    """Return the keys of these warnings."""
    return frozenset(WarningKey(one.kind, None if one.kind == "new_model" else one.subject) for one in warnings)


class Reading(BaseModel):
    """A stream at one moment. A figure is None if it was not measured then."""

    drift: DriftStatus | None = None
    risk: RiskReading | None = None
    warnings: frozenset[WarningKey] = frozenset()

    @classmethod
    def of(cls, stream: StreamMeasures) -> Self:
        """Return the reading that a stream's status amounts to."""
        risk = RiskReading(**dict(stream.risk), alpha=stream.alpha) if stream.risk else None
        return cls(drift=stream.drift, risk=risk, warnings=warning_keys(stream.warnings))
