"""How a stream stands. The status route, the CLI and the gauges all show this one record."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from mc3d.daemon.records.results import Calibration


class TrafficStatus(BaseModel):
    pairs: int = Field(description="The newest decisions, as many as the window is long.")
    acceptance: float
    deferral: float
    abstentions: dict[str, int] = Field(description="On how many of them each expert gave no score, if on any.")


class RiskStatus(BaseModel):
    estimate: float = Field(description="Wrong verdicts served, over all labelled non-tie audits.")
    lower: float
    upper: float
    errors: int
    labels: int
    accepted_error: float | None = Field(description="The same errors over the accepted pairs alone.")
    oldest_at: datetime = Field(description="When the oldest of those pairs arrived.")
    newest_at: datetime


class LabelStatus(BaseModel):
    usable: int
    minimum: int
    window: int
    ties: int
    held_back: int = Field(description="Labels that are thinned out, to keep the sample fair.")
    unscored: int = Field(description="Labels whose pair lacks a score from today's panel.")
    pending: int = Field(description="Audits that wait for a label.")


class DriftStatus(BaseModel):
    value: float
    threshold: float
    ratios: dict[str, float]


class Summary(BaseModel):
    promise: str
    standing: list[str]
    next_steps: list[str]


class StreamFacts(BaseModel):
    state: Literal["uncalibrated", "calibrated"]
    alpha: float
    audit_rate: float
    calibration: Calibration | None
    changed_experts: list[str] = Field(description="Why an earlier calibration cannot serve, where that is so.")
    traffic: TrafficStatus | None
    risk: RiskStatus | None = Field(description="Null until an audit of a served verdict has a label.")
    labels: LabelStatus
    drift: DriftStatus | None


class StreamStatus(StreamFacts):
    summary: Summary


class Limits(BaseModel):
    body_bytes: int
    batch_pairs: int
    queue_pairs: int


class Status(BaseModel):
    streams: dict[str, StreamStatus]
    experts: dict[str, str] = Field(description="Each expert's fingerprint.")
    runs_models: bool
    limits: Limits
    problems: list[str] = Field(description="Why the daemon is unhealthy; empty when it is well.")
