"""A calibration's terms in plain words."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee, Rule, Strategy
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.times import utc_datetime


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
        return cls(**rule.to_dict(), created_at=utc_datetime(now), fingerprints=dict(fingerprints), **facts)

    @cached_property
    def rule(self) -> Rule:
        return Rule.from_dict(self.model_dump())


class Trial(BaseModel):
    calibration: Calibration
    acceptance: float
    risk: float = Field(description="On the new calibration's own labels, so it flatters that one.")


class Preview(BaseModel):
    old: Trial | None
    new: Trial


def promise_of(terms: Terms) -> str:
    """Without a full stop."""
    level = f"at most {100 * terms.alpha:g}%"
    among = "the accepted pairs" if terms.among_accepted else "all pairs"
    how = "On average" if terms.delta is None else f"With {100 * (1 - terms.delta):g}% confidence,"
    return f"{how} {level} of {among}, ties aside, get a wrong verdict"


def short_form(terms: Terms) -> str:
    parts = [f"{terms.strategy}{' with tie-breaking' * terms.tie_break} at α = {terms.alpha:g}"]
    if terms.guarantee != "expected":
        parts.append(terms.guarantee)
        parts.append(f"a deferral at {terms.deferral_cost:g}" if terms.delta is None else f"δ = {terms.delta:g}")
    return ", ".join(parts)


def labels_needed(terms: Terms) -> str:
    return f"{fewest_labels(terms)} labels{' from as many conversations' * (terms.delta is not None)}"


def why_all_deferred(made: Calibration) -> str:
    """For a calibration with no threshold."""
    terms, had = Terms.of(made), made.threshold_labels or made.n
    if terms.among_accepted and had >= fewest_labels(terms):
        return (
            f"Every pair is deferred: on {had} independent labels, no threshold can be shown to keep the error among "
            f"accepted pairs under {terms.alpha:g}. That takes better experts, more labels or a higher α."
        )
    counted = f", of which {had} could set the threshold" * (had < made.n)
    return (
        f"Every pair is deferred: α = {terms.alpha:g} takes {labels_needed(terms)}, and there were {made.n}{counted}."
    )
