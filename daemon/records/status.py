"""A stream's status. The status route, the CLI, the overview and the gauges all show this one record."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from mc3d.config.settings import DEFAULT_STREAM
from mc3d.crc.obstacles import Obstacle
from mc3d.daemon.records.calibrations import Calibration, Promise
from mc3d.daemon.records.heads import HeadRecord
from mc3d.daemon.records.review import Backlog
from mc3d.monitor.forecast import Basis
from mc3d.monitor.state import Cause, StateName, WarningKind

ConcernKind = Literal[
    "above_alpha",
    "no_promise",
    "defers_all",
    "warning",
    "picked",
    "segment_deferred",
    "segment_above_alpha",
    "flagged_models",
    "labels_held_up",
    "audits_expired",
    "no_audits",
]
Severity = Literal["breach", "lapse", "caution"]


class TrafficStatus(BaseModel):
    """What became of the newest pairs."""

    pairs: int = Field(description="How many decisions are counted: the window's size, up to 5,000.")
    acceptance: float
    deferral: float
    withheld: int = Field(description="How many of them came while the stream deferred every pair.")
    calibration_accepts: float | None = Field(
        description="The share of the newest pairs that the active calibration accepts, whichever decided them. "
        "Null with no calibration, or fewer than 20 pairs."
    )
    abstentions: dict[str, int] = Field(description="On how many of them each expert gave no score, if on any.")


class RiskStatus(BaseModel):
    """The measured risk, with its 95% confidence interval."""

    estimate: float = Field(
        description="Wrong verdicts as a share of the labelled non-tie audits (`accepted_error`: the accepted ones)."
    )
    lower: float
    upper: float
    errors: int
    labels: int
    accepted_error: float | None = Field(description="The same errors as a share of the accepted pairs alone.")
    accepted_error_lower: float | None
    accepted_error_upper: float | None
    oldest_at: datetime = Field(description="When the oldest of those pairs arrived.")
    newest_at: datetime


class LabelStatus(BaseModel):
    """The labels in a stream's window, and the audits that wait for one."""

    usable: int
    minimum: int
    window: int
    recent: int = Field(description="A and B labels of pairs that arrived within `calibration.stale_after`.")
    of_verdicts: int = Field(description="A and B labels that could measure the risk, whether or not they count yet.")
    ties: int
    held_back: int = Field(description="Labels that are thinned out, to keep the sample fair.")
    taught: int = Field(description="A and B labels that are left out, as their conversations went to teach the head.")
    unscored: int = Field(description="Labels whose pair lacks a score from the current panel.")
    rescoring: int = Field(description="Those of them that are being rescored. The rest cannot be.")
    pending: int = Field(description="Audits that wait for a label.")
    unsettled: int = Field(description="Labels that do not count yet, because audits among them are being put off.")
    put_off: int = Field(description="The pending audits that those labels wait for.")
    expired: int = Field(description="Audits in the window's span that expired without a label, or are expected to.")
    oldest_pending_at: datetime | None
    coverage: float | None = Field(description="The share of the newest audits that have a label.")
    accepted_coverage: float | None
    deferred_coverage: float | None


class DebtStatus(BaseModel):
    """The error debt: the errors above α that later calibrations pay back."""

    errors: float = Field(description="Wrong verdicts on audits beyond those that α allows. Below 0, it is a credit.")
    level: float = Field(description="The level at which the next calibration would be fitted: α, or less in debt.")


class PartStatus(BaseModel):
    """The risk of a part of the traffic: a segment, a model, or a pairing of two models."""

    risk: RiskStatus | None = Field(description="The risk of the panel's verdicts. Null until an audit has a label.")
    above_alpha: bool = Field(description="Whether the audits show it above α, allowing for the number of parts.")


class SegmentStatus(PartStatus):
    """The risk of a segment, and whether its pairs are deferred because of it."""

    deferred_since: datetime | None = Field(description="Null unless every pair of the segment is being deferred.")


class FlaggedModels(BaseModel):
    """A model, or a pairing of two, on whose pairs the audits show a risk above α."""

    models: list[str]
    risk: RiskStatus


class DriftStatus(BaseModel):
    """The ratio drift: how far the experts' scales have moved against each other."""

    value: float
    threshold: float
    ratios: dict[str, float]
    changes: dict[str, float] = Field(description="The log change of each ratio since the baseline.")


class RiskDriftStatus(BaseModel):
    """The risk drift: a CUSUM of the panel's errors on audits."""

    value: float
    threshold: float


class ChangeStatus(BaseModel):
    """A change of traffic."""

    cause: Cause
    at: datetime = Field(description="When it was noticed or announced.")
    labels_after: int = Field(description="Usable labels that count towards the recovery.")


class WarningStatus(BaseModel):
    """A sign of change that was found in the scores, without labels."""

    kind: WarningKind
    subject: str | None = Field(description="The expert, or the model that is new.")
    at: datetime


class BudgetStatus(BaseModel):
    """Today's state of the budget that a stream draws on."""

    spent: int = Field(description="Audits since midnight, UTC, in all the streams that share it.")
    left: int = Field(description="How many more this stream may draw today. The rest is kept for the others.")
    share: float = Field(description="This stream's part of a day's budget, going by its traffic. 0 if it is idle.")
    shared_with: list[str]


class AuditStatus(BaseModel):
    """How audits are being drawn."""

    probability: float = Field(description="The next pair's chance of an audit.")
    today: int = Field(description="This stream's audits since midnight, UTC.")
    per_day: int | None = Field(description="The budget: the stream's own, or the total that it shares.")
    budget: BudgetStatus | None
    one_in: int = Field(description="Above 1, audits are spread over conversations: at most one pair in so many.")
    first_calibration_at: datetime | None = Field(description="In a cold start, an estimate of when it will end.")
    first_calibration_basis: Basis | None = Field(
        description="What that estimate rests on, or why there is none. Null outside a cold start."
    )


class ExpertStatus(BaseModel):
    """How one expert does against people's labels."""

    labels: int = Field(description="Usable labels on which it took a side.")
    agreement: float = Field(description="The share of them on which people took the same side.")
    position_bias: float = Field(description="The share on which it prefers A, less the share on which people do.")


class GainStatus(BaseModel):
    """What a shadow would add to the panel's acceptance."""

    labels: int
    acceptance: float = Field(
        description="The share of those labels that the current panel accepts, when it is calibrated on them. "
        "Weights that were taught with a head are fitted again for that."
    )
    added: float = Field(description="How that share would change with the shadow in the panel, at the same α.")
    added_lower: float
    added_upper: float
    in_place_of: dict[str, float] = Field(description="The same, if the shadow replaced each expert.")


class ShadowStatus(BaseModel):
    """How an expert that does not vote is doing."""

    labels: int = Field(description="Usable labels that it has scored.")
    record: ExpertStatus | None
    gain: GainStatus | None = Field(description="Null until it has scored `calibration.minimum` labels.")


class LearningStatus(BaseModel):
    """How far a panel's learned expert has come in a stream."""

    expert: str
    alone: bool = Field(description="Whether it is the only expert, and so has a say even without a head.")
    head: HeadRecord | None = Field(description="Null until a head does better than the panel without one.")


class Summary(BaseModel):
    """A stream's status in sentences."""

    promise: str
    standing: list[str]
    next_steps: list[str]


class Concern(BaseModel):
    """One thing that is wrong with a stream."""

    kind: ConcernKind
    severity: Severity = Field(
        description="`breach`: verdicts are above α or have no promise. `lapse`: the promise is otherwise not in "
        "force. `caution`: it still is."
    )
    label: str = Field(description="A few words, for a badge.")
    message: str
    advice: str | None = Field(default=None, description="What to do about it.")


class Condition(BaseModel):
    """Whether a stream keeps its promise, and what is wrong with it."""

    headline: str = Field(description="The labels of the concerns, or the state if there is no concern.")
    promise_in_force: bool = Field(description="Whether it gives verdicts under its promise, with no sign of a breach.")
    concerns: list[Concern] = Field(description="Gravest first.")

    @property
    def severity(self) -> Severity | None:
        """The severity of the gravest concern, or None if all is well."""
        return self.concerns[0].severity if self.concerns else None


class StreamMeasures(Promise):
    """A stream's state and figures, from which its condition follows."""

    state: StateName
    unpaused_state: StateName
    in_doubt: Literal["ramp", "carry_on", "defer"] = Field(description="The setting for a recovering or stale stream.")
    withholds: bool = Field(description="Whether it defers every pair, whatever the panel says.")
    obstacle: Obstacle | None = Field(description="Why the window cannot be calibrated on, if it cannot.")
    audit_rate: float = Field(description="The audit rate before any boost.")
    audit: AuditStatus
    calibration: Calibration | None
    changed_experts: list[str] = Field(description="The experts whose change keeps the last calibration from serving.")
    other_promise: bool = Field(
        description="Whether this panel's calibration was made for another promise or strategy."
    )
    traffic: TrafficStatus | None
    risk: RiskStatus | None = Field(description="Null until an audit of a served verdict has a label.")
    labels: LabelStatus
    drift: DriftStatus | None
    risk_drift: RiskDriftStatus | None
    change: ChangeStatus | None = Field(description="The last change of traffic.")
    warnings: list[WarningStatus]
    risk_by_model: dict[str, RiskStatus] = Field(description="The risk on the pairs in which a model wrote a reply.")
    flagged_models: list[FlaggedModels] = Field(description="The models and pairings that are above α, worst first.")
    segments: dict[str, SegmentStatus] = Field(description="Each segment, under a name such as `topic=crisis`.")
    debt: DebtStatus | None = Field(description="Null if the stream keeps none.")
    experts: dict[str, ExpertStatus]
    constant_experts: list[str] = Field(description="Experts whose score never varies in the window.")
    shadows: dict[str, ShadowStatus]
    learning: LearningStatus | None = Field(description="Null unless the panel has an expert with `score: learned`.")

    @property
    def head(self) -> HeadRecord | None:
        """The head of the panel's learned expert, if there is one."""
        return self.learning.head if self.learning else None


# Pydantic lists the last base's fields first, so the JSON opens with what is wrong.
class StreamFacts(StreamMeasures, Condition):
    """A stream's condition and figures, as the monitor publishes them."""


class StreamStatus(StreamFacts):
    """A stream's status, in figures and in sentences."""

    backlog: Backlog = Field(description="The pairs that wait for review.")
    summary: Summary


class Limits(BaseModel):
    """The largest requests that the daemon takes."""

    body_bytes: int
    batch_pairs: int
    queue_pairs: int


class ReplicaStatus(BaseModel):
    """One of the daemons that share the store."""

    id: str
    host: str
    panel: str = Field(description="The fingerprint of its panel.")
    leads: bool = Field(description="Whether it runs that panel's monitor.")
    started_at: datetime
    seen_at: datetime


class Status(BaseModel):
    """The status of a daemon and all its streams."""

    problems: list[str] = Field(description="Why the daemon is unhealthy, and any damage to its store.")
    streams: dict[str, StreamStatus]
    experts: dict[str, str] = Field(description="Each expert's fingerprint.")
    runs_models: bool
    replicas: list[ReplicaStatus] = Field(description="This daemon, and then the others that share its store.")
    reload_error: str | None = Field(description="Why the last reload failed, leaving the old settings in force.")
    limits: Limits

    @property
    def streams_in_use(self) -> dict[str, StreamStatus]:
        """The streams, gravest first, without a `default` that has had no pair while another stream has.

        Every daemon has that stream, whether or not its settings ask for one.
        """
        streams = dict(self.streams)
        used = {name for name, stream in streams.items() if _has_had_pairs(stream)}
        if used and DEFAULT_STREAM not in used:
            streams.pop(DEFAULT_STREAM, None)
        gravity = [*get_args(Severity), None]
        return dict(sorted(streams.items(), key=lambda entry: gravity.index(entry[1].severity)))


def _has_had_pairs(stream: StreamStatus) -> bool:
    labels = stream.labels
    return bool(stream.traffic or stream.calibration or labels.usable or labels.ties or labels.unscored)
