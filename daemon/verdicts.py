"""From the experts' outcomes to a decision: one function for the daemon and for files."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mc3d.crc import Rule, Verdict, margins
from mc3d.crc.margins import POOLING, Floats
from mc3d.crc.rule import finite_or_none, settled_sides
from mc3d.crc.scored import Lottery, draws, numbers_for
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision, Reason
from mc3d.judges.expert import ExpertResult, Failure, Score
from mc3d.monitor.state import StateName

ExpertResults = Mapping[str, ExpertResult]
"""By expert. One that was skipped is left out."""

ABSTENTIONS: tuple[Reason, ...] = ("too_long", "unparsable", "own_reply")
"""The failures that are no fault of an expert's, and so are reasons of their own."""


def value_of(outcome: ExpertResult | None) -> float | None:
    return outcome.value if isinstance(outcome, Score) else None


def logit_of(outcome: ExpertResult | None) -> float | None:
    return outcome.logit if isinstance(outcome, Score) else None


def tie_draws(ids: Sequence[str]) -> Floats:
    return draws(numbers_for(ids), Lottery.TIES)


def are_settled(rule: Rule, ids: Sequence[str], outcomes: Sequence[ExpertResults]) -> list[bool]:
    """Whether each pair's scores fix its verdict. A failure counts as unknown, so they fix its reason too."""
    read = logit_of if rule.strategy in POOLING else value_of
    scores = np.array([[read(row.get(name)) for name in rule.experts] for row in outcomes], dtype=np.float64)
    settled: list[bool] = (~np.isnan(settled_sides(rule, scores, np.isnan(scores), tie_draws(ids)))).tolist()
    return settled


def decide(
    calibration: Calibration | None,
    stream: str,
    ids: Sequence[str],
    outcomes: Sequence[ExpertResults],
    audits: Sequence[bool],
    state: StateName = "calibrated",
) -> list[Decision]:
    scores = [{name: value_of(outcome) for name, outcome in row.items()} for row in outcomes]
    rule = calibration.rule if calibration else None
    skipped = [[name for name in rule.experts if name not in row] if rule else [] for row in outcomes]
    verdicts: list[Verdict] = ["defer"] * len(ids)
    margin_by_row = [math.nan] * len(ids)
    read, drawn = scores, tie_draws(ids) if rule and rule.tie_share else np.zeros(len(ids))
    if rule:
        if rule.strategy in POOLING:
            read = [{name: logit_of(outcome) for name, outcome in row.items()} for row in outcomes]
        found = rule.margin({name: [row.get(name) for row in read] for name in rule.experts})
        verdicts = margins.verdicts(margins.sides_taken(found, rule.t, rule.tie_share, drawn))
        margin_by_row = found.tolist()
    return [
        Decision(
            id=ids[row],
            stream=stream,
            verdict=verdict,
            reason=_reason(rule, verdict, outcomes[row], read[row], drawn[row]),
            audit=audits[row],
            needs_label=audits[row] or verdict == "defer",
            # A settled vote has its side, but a further score could still move its margin.
            margin=None if skipped[row] and rule and not rule.weights else finite_or_none(margin_by_row[row]),
            scores=dict.fromkeys(rule.experts) | scores[row] if rule and skipped[row] else scores[row],
            skipped=skipped[row],
            calibration_id=calibration.id if calibration else None,
            state=state,
        )
        for row, verdict in enumerate(verdicts)
    ]


def withheld(decision: Decision) -> Decision:
    """What a stream that defers every pair serves in place of the panel's decision."""
    return decision.model_copy(update={"verdict": "defer", "reason": decision.state, "needs_label": True})


def _reason(
    rule: Rule | None, verdict: Verdict, outcomes: ExpertResults, read: Mapping[str, float | None], draw: float
) -> Reason:
    if rule is None:
        return "uncalibrated"
    if verdict != "defer":
        return "confident"
    if math.isinf(rule.t):
        return "too_few_labels"
    heard = {name: score for name, score in read.items() if score is not None}
    if len(heard) == len(outcomes) or rule.settled(heard, draw=draw) == "defer":
        return "uncertain"
    failures = {outcome.value for outcome in outcomes.values() if isinstance(outcome, Failure)}
    return next(own for own in ABSTENTIONS if own in failures) if failures <= set(ABSTENTIONS) else "expert_failed"
