"""Evidence for an auditor. Counts, fingerprints and operators' own words, and nothing that came with a pair."""

from datetime import datetime

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.status import RiskStatus


class Coverage(BaseModel):
    audits: int
    labelled: int


class PromiseReport(BaseModel):
    """The pairs on which the panel's verdict was served under one α and guarantee."""

    alpha: float
    guarantee: Guarantee
    pairs: int
    accepted: int
    risk: RiskStatus | None = Field(description="Each label weighted by the pairs that it stands for.")
    audits_left_out: int = Field(description="They lie in stretches where accepted or deferred audits have no label.")
    pairs_beyond_audit: int = Field(description="They had no chance of an audit, so the risk does not speak for them.")


class StreamReport(BaseModel):
    pairs: int
    by_reason: dict[str, int]
    promises: list[PromiseReport]
    accepted_coverage: Coverage
    deferred_coverage: Coverage
    seconds_in_state: dict[str, float] = Field(description="`stopped` is the time in which no daemon served it.")
    calibrations: list[Calibration] = Field(description="Those that were made, or decided a pair, in the period.")


class PanelReport(BaseModel):
    since: datetime
    fingerprints: dict[str, str]


class Report(BaseModel):
    start: datetime
    end: datetime
    written_at: datetime
    streams: dict[str, StreamReport]
    panels: list[PanelReport]
    alarms: list[Event] = Field(description="And warnings.")
    operator_changes: list[Event]


class Verification(BaseModel):
    matches: bool
    differences: list[str]
    stored: Calibration
    recomputed: Calibration | None
    corrected_since: int = Field(description="Its labels that have changed since. They are recomputed as they stood.")
    withdrawn_since: int
