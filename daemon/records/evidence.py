"""Evidence for an auditor: counts, fingerprints and operators' reasons, and nothing that came with a pair."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.events import Event
from mc3d.daemon.records.outcomes import Lapse
from mc3d.daemon.records.status import RiskStatus

Conclusion = Literal["above", "consistent", "under", "unmeasured"]
"""Whether a risk's 95% interval lies above α, around it or under it."""
Replacement = Literal["same_reviewer", "undo", "majority", "ruling", "import", "withdrawal"]
"""How an audit's first label came to count no more."""


class Coverage(BaseModel):
    """How many audits there were, and how many have a label."""

    audits: int
    labelled: int


class SegmentReport(BaseModel):
    """The risk of the verdicts that were served in one segment."""

    risk: RiskStatus | None
    conclusion: Conclusion
    risk_on_first_labels: RiskStatus | None
    conclusion_on_first_labels: Conclusion
    panel_risk: RiskStatus | None = Field(description="The risk of the panel's verdicts, served or not.")
    audits: int
    audits_deferred: int = Field(description="Those that were deferred for being in a segment above α.")


class PromiseReport(BaseModel):
    """The pairs on which the panel's verdict was served under one α and guarantee."""

    alpha: float
    guarantee: Guarantee
    pairs: int
    accepted: int
    risk: RiskStatus | None = Field(description="Each label weighted by the pairs that it stands for.")
    audits_left_out: int = Field(description="Audits from stretches that are not labelled enough to count.")
    pairs_taught: int = Field(
        default=0,
        description="Pairs whose conversations had gone to teach the head that decided them, going by the audits. "
        "The risk does not cover them.",
    )
    pairs_beyond_audit: int = Field(description="Pairs with no chance of an audit, which the risk does not cover.")
    pairs_covered: int = Field(description="The pairs that the risk speaks for, going by the audits among them.")
    conclusion: Conclusion = Field(description="It holds for `pairs_covered` alone.")
    audits_unlabelled: int = Field(description="Audits among the covered pairs that have no label.")
    labels_replaced: int = Field(description="Audits whose first label no longer counts.")
    risk_on_first_labels: RiskStatus | None
    conclusion_on_first_labels: Conclusion
    segments: dict[str, SegmentReport]

    @property
    def depends_on_replaced_labels(self) -> bool:
        """Whether the labels that were given first lead to another conclusion."""
        return self.conclusion != self.conclusion_on_first_labels


class StreamReport(BaseModel):
    """What one stream did in the period."""

    pairs: int
    by_reason: dict[str, int]
    promises: list[PromiseReport]
    verdicts_without_promise: dict[Lapse, int] = Field(description="They count towards the risk like any others.")
    labels_replaced: dict[Replacement, int] = Field(description="Audits whose first label no longer counts.")
    accepted_coverage: Coverage
    deferred_coverage: Coverage
    deferred_segments: list[str] = Field(description="Those that were deferred at some time in the period.")
    seconds_in_state: dict[str, float] = Field(
        description="`stopped`: no daemon ran. `unconfigured`: one ran, but its settings did not have the stream."
    )
    calibrations: list[Calibration] = Field(description="Those that were made, or decided a pair, in the period.")


class PanelReport(BaseModel):
    """A panel that was in use in the period."""

    since: datetime
    fingerprints: dict[str, str]


class Finding(BaseModel):
    """What the audits show, and for how many of the period's pairs."""

    headline: str
    details: list[str]
    pairs: int
    pairs_covered: int
    share_covered: float | None = Field(description="Null if no pair was decided.")


class Report(BaseModel):
    """An account of a period."""

    finding: Finding
    start: datetime
    end: datetime
    written_at: datetime
    streams: dict[str, StreamReport]
    panels: list[PanelReport]
    alarms: list[Event] = Field(description="Alarms, warnings, and segments that began or ceased to be deferred.")
    head_changes: list[Event] = Field(default=[], description="The heads that the daemon took up or dropped.")
    operator_changes: list[Event]


class Verification(BaseModel):
    """A stored calibration, compared with one recomputed from its labels."""

    matches: bool
    differences: list[str]
    stored: Calibration
    recomputed: Calibration | None
    corrected_since: int = Field(description="Its labels that have changed since. Their old values are used.")
    withdrawn_since: int
