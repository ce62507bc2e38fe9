"""A calibration as it is stored and shown, and its promise in plain words."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, Field

from mc3d.crc import Guarantee, Rule, Strategy
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.heads import HeadRecord
from mc3d.daemon.records.times import utc_datetime


class Promise(BaseModel):
    """What a calibration promises, and by which strategy."""

    strategy: Strategy
    alpha: float
    # The defaults are the terms of a calibration that names no others, such as one in a file.
    guarantee: Guarantee = "expected"
    delta: float | None = Field(default=None, description="The chance that one calibration misses α, where promised.")
    deferral_cost: float | None = None
    tie_break: bool = False


class Calibration(Promise):
    """A threshold fitted to labels, with all that is needed to decide pairs by it."""

    id: int | None = Field(default=None, description="Null for one that was made from a file.")
    stream: str
    trigger: str
    created_at: datetime
    n: int
    threshold_labels: int | None = Field(default=None, description="How many of the n labels set t, where not all did.")
    level: float | None = Field(default=None, description="The level that it was fitted at, if below α.")
    missing_labels: int = Field(
        default=0, description="Audits among its labels that people had put off. It counts those it accepts as wrong."
    )
    lambda0: dict[str, float]
    weights: dict[str, float] = Field(default={}, description="Each logit's weight, under `pooled` and `weighted`.")
    t: float | None = Field(description="The threshold on the margin. Null means that every pair is deferred.")
    tie_share: float = Field(default=0, description="The share of margins of exactly ±t that is accepted, by lot.")
    thresholds: dict[str, float | None]
    floored: list[str] = Field(description="Experts whose λ⁽⁰⁾ was zero, and was replaced.")
    fingerprints: dict[str, str] = Field(description="The experts for which it is valid.")
    head: HeadRecord | None = Field(default=None, description="The head of the learned expert, if it has one.")
    drift: float | None = Field(default=None, description="The drift that triggered it.")
    drift_threshold: float | None = None
    picked: bool = Field(
        default=False, description="An operator chose it or its labels, which the promise does not cover."
    )
    since: datetime | None = Field(default=None, description="The operator's choice of where its labels start.")
    restores: int | None = Field(default=None, description="The calibration that a rollback copied.")

    @classmethod
    def of(cls, rule: Rule, now: float, fingerprints: Mapping[str, str], **fields: Any) -> Self:
        """Return the record of a rule that was fitted `now`, for the experts with these fingerprints."""
        return cls(**rule.to_dict(), created_at=utc_datetime(now), fingerprints=dict(fingerprints), **fields)

    @cached_property
    def rule(self) -> Rule:
        """The rule that turns scores into verdicts."""
        return Rule.from_dict(self.model_dump())

    @property
    def score_fingerprints(self) -> dict[str, str]:
        """The fingerprint under which each expert's scores are stored."""
        return self.fingerprints | ({self.head.expert: self.head.fingerprint} if self.head else {})

    def decides_as(self, other: Self) -> bool:
        """Return whether the two calibrations give every pair the same verdict."""
        if self.t is None or other.t is None:
            return self.t is other.t
        fields = {"strategy", "t", "tie_share", "thresholds", "weights"}
        same_head = (self.head and self.head.fingerprint) == (other.head and other.head.fingerprint)
        return same_head and self.model_dump(include=fields) == other.model_dump(include=fields)


class Trial(BaseModel):
    """How a calibration does."""

    calibration: Calibration
    acceptance: float = Field(description="On the new calibration's labels.")
    risk: float | None = Field(
        description="For the active calibration, the measured risk of the verdicts served, or null until there is one. "
        "For the new one, the risk on the labels that it was fitted to, which says nothing of its risk in service."
    )
    risk_lower: float | None = Field(default=None, description="The 95% interval, of a measured risk only.")
    risk_upper: float | None = None


class Preview(BaseModel):
    """The active calibration and the one that would replace it."""

    changes_verdicts: bool = Field(description="False if the new calibration would decide as the active one does.")
    old: Trial | None
    new: Trial


def promise_of(terms: Terms) -> str:
    """Return the promise as a sentence, without its full stop."""
    level = f"at most {100 * terms.alpha:g}%"
    among = "the accepted pairs" if terms.among_accepted else "all pairs"
    how = "On average" if terms.delta is None else f"With {100 * (1 - terms.delta):g}% confidence,"
    return f"{how} {level} of {among}, ties aside, get a wrong verdict"


def short_form(terms: Terms) -> str:
    """Return the terms in a few words, such as "mc3 at α = 0.1"."""
    strategy = f"{terms.strategy} with tie-breaking" if terms.tie_break else terms.strategy
    parts = [f"{strategy} at α = {terms.alpha:g}"]
    if terms.guarantee != "expected":
        parts.append(terms.guarantee)
        parts.append(f"a deferral at {terms.deferral_cost:g}" if terms.delta is None else f"δ = {terms.delta:g}")
    return ", ".join(parts)


def labels_needed(terms: Terms) -> str:
    """Return the fewest labels with which a pair can be accepted, such as "9 labels"."""
    labels = f"{fewest_labels(terms)} labels"
    return labels if terms.delta is None else f"{labels} from as many conversations"


def why_below_alpha(calibration: Calibration) -> str | None:
    """Return a clause that says why a calibration was fitted at a level below α, or None if it was not."""
    if calibration.level is None:
        return None
    reason = "to pay back earlier errors above α"
    if calibration.missing_labels:
        reason = f"to allow for audits that were put off ({calibration.missing_labels}), and for any error debt"
    levels = f"{100 * calibration.level:.3g}% in place of {100 * calibration.alpha:g}%"
    return f"the calibration aims at {levels}, {reason}"


def why_all_deferred(calibration: Calibration) -> str:
    """Return why a calibration has no threshold."""
    terms, usable = Terms.of(calibration), calibration.threshold_labels or calibration.n
    if (lowered := why_below_alpha(calibration)) and usable >= fewest_labels(terms):
        remedy = "Label the oldest pending audits" if calibration.missing_labels else "Each audit pays off some debt"
        return f"Every pair is deferred: {lowered}, and no threshold meets that on {usable} labels. {remedy}."
    if terms.among_accepted and usable >= fewest_labels(terms):
        return (
            f"Every pair is deferred: on {usable} independent labels, no threshold can be shown to keep the error "
            f"among accepted pairs under {terms.alpha:g}. That takes better experts, more labels or a higher α."
        )
    available = str(calibration.n)
    if usable < calibration.n:
        available += f", of which {usable} could set the threshold"
    return f"Every pair is deferred: α = {terms.alpha:g} takes {labels_needed(terms)}, and there were {available}."
