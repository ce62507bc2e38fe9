"""From the experts' outcomes to a decision: one function for the daemon and for files."""

import math
from collections.abc import Mapping, Sequence

from mc3d.crc import Rule, Verdict, margins
from mc3d.crc.rule import finite_or_none
from mc3d.daemon.records.results import Calibration, Decision, Reason
from mc3d.judges.expert import Failure, Outcome, Score
from mc3d.monitor.state import StateName

Outcomes = Mapping[str, Outcome]


def value_of(outcome: Outcome) -> float | None:
    return outcome.value if isinstance(outcome, Score) else None


def decide(
    calibration: Calibration | None,
    stream: str,
    ids: Sequence[str],
    outcomes: Sequence[Outcomes],
    audits: Sequence[bool],
    state: StateName = "calibrated",
) -> list[Decision]:
    scores = [{name: value_of(outcome) for name, outcome in row.items()} for row in outcomes]
    rule = calibration.rule if calibration else None
    verdicts: list[Verdict] = ["defer"] * len(ids)
    margin_by_row = [math.nan] * len(ids)
    if rule:
        found = rule.margin({name: [row[name] for row in scores] for name in rule.experts})
        verdicts, margin_by_row = margins.verdicts(found, rule.t), found.tolist()
    return [
        Decision(
            id=ids[row],
            stream=stream,
            verdict=verdict,
            reason=_reason(rule, verdict, outcomes[row]),
            audit=audits[row],
            needs_label=audits[row] or verdict == "defer",
            margin=finite_or_none(margin_by_row[row]),
            scores=scores[row],
            calibration_id=calibration.id if calibration else None,
            state=state,
        )
        for row, verdict in enumerate(verdicts)
    ]


def withheld(decision: Decision) -> Decision:
    """What a stream that defers every pair serves in place of the panel's decision."""
    return decision.model_copy(update={"verdict": "defer", "reason": decision.state, "needs_label": True})


def _reason(rule: Rule | None, verdict: Verdict, outcomes: Outcomes) -> Reason:
    if rule is None:
        return "uncalibrated"
    if verdict != "defer":
        return "confident"
    if math.isinf(rule.t):
        return "too_few_labels"
    heard = {name: outcome.value for name, outcome in outcomes.items() if isinstance(outcome, Score)}
    if len(heard) == len(outcomes) or rule.settled(heard) == "defer":
        return "uncertain"
    failures = {outcome for outcome in outcomes.values() if isinstance(outcome, Failure)}
    return "too_long" if failures == {Failure.TOO_LONG} else "expert_failed"
