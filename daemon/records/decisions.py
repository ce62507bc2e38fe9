"""What the daemon answers."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from mc3d.config.review import Dimension
from mc3d.crc import Guarantee, Label, Rule, Strategy, Verdict
from mc3d.monitor.state import StateName

Reason = Literal[
    "confident",
    "uncertain",
    "uncalibrated",
    "too_few_labels",
    "too_long",
    "unparsable",
    "own_reply",
    "expert_failed",
    "paused",
    "recovering",
    "stale",
]

Source = Literal["panel", "person", "unresolved", "pending"]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Decision(BaseModel):
    id: str
    stream: str
    verdict: Verdict
    reason: Reason
    audit: bool = Field(description="Drawn at random for a human label, whatever the verdict.")
    needs_label: bool = Field(description="An audit, or deferred.")
    margin: float | None
    scores: dict[str, float | None] = Field(
        description="Positive prefers A; null where an expert abstained or was skipped."
    )
    skipped: list[str] = Field(
        default_factory=list, description="Experts not asked, since they could not change the verdict."
    )
    calibration_id: int | None
    state: StateName = Field(description="The stream's, when the pair was decided.")

    def as_not_audited(self) -> Self:
        return self.model_copy(update={"audit": False, "needs_label": self.verdict == "defer"})


class StoredLabel(BaseModel):
    label: Label
    reviewer: str | None
    by: str | None = Field(description="The name of the token that sent it.")
    created_at: datetime
    withdrawn: bool = Field(description="It came with an import that has been withdrawn.")
    undone: bool = Field(description="Its reviewer took it back.")
    ruling: bool = Field(description="It settles a disagreement, and overrules the others.")
    both_bad: bool
    dimensions: dict[Dimension, Label]


class FinalOutcome(BaseModel):
    id: str
    stream: str
    source: Source = Field(description="`pending` takes an earlier outcome back, and another will follow.")
    verdict: Label | None = Field(description="Null unless the panel or a person gave it.")
    both_bad: bool
    at: datetime
    cursor: int


class PairHistory(Decision):
    """A pair that was only imported has no verdict, reason or state."""

    verdict: Verdict | None  # type: ignore[assignment]
    reason: Reason | None  # type: ignore[assignment]
    state: StateName | None  # type: ignore[assignment]
    label: Label | None = Field(description="The label that counts.")
    labels: list[StoredLabel] = Field(description="Every label given, oldest first.")
    outcome: FinalOutcome | None = Field(description="The newest. Null until it has one.")


class LabelReceipt(BaseModel):
    stored: int = 0
    unchanged: int = Field(default=0, description="Repeats of a standing label, and rows that a later row replaces.")
    unknown: list[str] = Field(default=[], description="Ids that no pair has. Their labels are not stored.")
    replaced: list[str] = Field(default=[], description="Ids for which the same reviewer had given another label.")
    disputed: list[str] = Field(default=[], description="Ids whose reviewers now disagree, with no majority.")
    notes_dropped: int = Field(default=0, description="Notes that were not stored, since their pair's text is not.")


class Promise(BaseModel):
    """The defaults are the terms of a calibration that names no others."""

    strategy: Strategy
    alpha: float
    guarantee: Guarantee = "expected"
    delta: float | None = Field(default=None, description="The chance that one calibration misses α, where promised.")
    deferral_cost: float | None = None
    tie_break: bool = False


class Calibration(Promise):
    id: int | None = Field(default=None, description="Null for one that was made from a file.")
    stream: str
    trigger: str
    created_at: datetime
    n: int
    threshold_labels: int | None = Field(default=None, description="How many of the n labels set t, where not all did.")
    lambda0: dict[str, float]
    weights: dict[str, float] = Field(default={}, description="Of each expert's logit, under `pooled` and `weighted`.")
    t: float | None = Field(description="Null means that every pair is deferred.")
    tie_share: float = Field(default=0, description="The share of margins of exactly ±t that is accepted, by lot.")
    thresholds: dict[str, float | None]
    floored: list[str] = Field(description="Experts whose λ⁽⁰⁾ was zero, and was replaced.")
    fingerprints: dict[str, str] = Field(description="The experts that it may serve.")
    drift: float | None = Field(default=None, description="The drift that triggered it.")
    drift_threshold: float | None = None
    picked: bool = Field(
        default=False, description="An operator chose it or its labels, which the promise does not cover."
    )
    since: datetime | None = Field(default=None, description="Where the operator had its labels start.")
    restores: int | None = Field(default=None, description="The calibration that a rollback copied.")

    @classmethod
    def of(cls, rule: Rule, now: float, fingerprints: Mapping[str, str], **facts: Any) -> Self:
        return cls(**rule.to_dict(), created_at=moment(now), fingerprints=dict(fingerprints), **facts)

    @cached_property
    def rule(self) -> Rule:
        return Rule.from_dict(self.model_dump())


class ImportReceipt(BaseModel):
    added: int = 0
    known: int = Field(default=0, description="Pairs that were stored before.")
    overruled: int = Field(default=0, description="Labels that had been given before and replaced. They stay so.")


class ImportResult(BaseModel):
    id: int
    sampled: int = Field(description="Pairs that joined the calibration sample, ties included.")
    calibrations: list[Calibration]
