"""Evidence for an auditor: counts, fingerprints and operators' reasons, and nothing that came with a pair."""

from datetime import datetime

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.status import RiskStatus


class Coverage(BaseModel):
    """How many audits there were, and how many have a label."""

    audits: int
    labelled: int


class PromiseReport(BaseModel):
    """The pairs on which the panel's verdict was served under one α and guarantee."""

    alpha: float
    guarantee: Guarantee
    pairs: int
    accepted: int
    risk: RiskStatus | None = Field(description="Each label weighted by the pairs that it stands for.")
    audits_left_out: int = Field(description="Audits from stretches where the accepted or the deferred have no label.")
    pairs_beyond_audit: int = Field(description="Pairs with no chance of an audit, which the risk does not cover.")


class StreamReport(BaseModel):
    """What one stream did in the period."""

    pairs: int
    by_reason: dict[str, int]
    promises: list[PromiseReport]
    accepted_coverage: Coverage
    deferred_coverage: Coverage
    seconds_in_state: dict[str, float] = Field(description="`stopped` is the time in which no daemon served it.")
    calibrations: list[Calibration] = Field(description="Those that were made, or decided a pair, in the period.")


class PanelReport(BaseModel):
    """A panel that was in use in the period."""

    since: datetime
    fingerprints: dict[str, str]


class Report(BaseModel):
    """An account of a period."""

    start: datetime
    end: datetime
    written_at: datetime
    streams: dict[str, StreamReport]
    panels: list[PanelReport]
    alarms: list[Event] = Field(description="Alarms and warnings.")
    operator_changes: list[Event]


class Verification(BaseModel):
    """A stored calibration, compared with one recomputed from its labels."""

    matches: bool
    differences: list[str]
    stored: Calibration
    recomputed: Calibration | None
    corrected_since: int = Field(description="Its labels that have changed since. Their old values are used.")
    withdrawn_since: int
