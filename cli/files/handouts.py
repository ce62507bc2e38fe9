"""Building rows for other tools: pairs to label, and outcomes to train on."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from mc3d.cli.files.layouts.label_studio import MC3D_ID
from mc3d.daemon.records.outcomes import OutcomeWithText
from mc3d.daemon.records.pairs import Context
from mc3d.daemon.records.review import PendingPairs
from mc3d.judges.expert import Turn
from mc3d.judges.turns import transcript

Rows = list[dict[str, Any]]


def review_sheet(pending: PendingPairs, reviewer: str | None, *, for_people: bool) -> Rows:
    """Return a row for each pair, with empty columns for a reviewer to fill in.

    With `for_people`, a conversation is written as a transcript instead of a list of turns.
    """
    blanks = dict.fromkeys([*pending.dimensions, "label", "both_bad", "note"])
    rows = []
    for pair in pending.pairs:
        row = pair.model_dump() | blanks
        if for_people:
            row["context"] = readable_context(pair.context)
        if reviewer:
            row["reviewer"] = reviewer
        rows.append(row)
    return rows


def label_studio_tasks(pending: PendingPairs) -> Rows:
    """Return the pairs as Label Studio tasks, with the field names of its stock pairwise template."""
    return [
        {
            "data": {
                MC3D_ID: pair.id,
                "question": f"Which reply is {pending.criterion}?",
                "prompt": readable_context(pair.context) or "",
                "answer1": pair.response_a or "",
                "answer2": pair.response_b or "",
            }
        }
        for pair in pending.pairs
    ]


def preferences(outcomes: Iterable[OutcomeWithText]) -> tuple[Rows, Counter[str]]:
    """Return rows of prompt, chosen and rejected as TRL reads them, and the number left out for each reason."""
    rows, left_out = [], Counter[str]()
    for outcome in outcomes:
        if reason := _why_left_out(outcome):
            left_out[reason] += 1
        else:
            rows.append(_preference(outcome))
    return rows, left_out


def _preference(outcome: OutcomeWithText) -> dict[str, Any]:
    """Return one row for TRL. The replies are messages if the context is a list of turns, and otherwise text."""
    chosen: object = outcome.response_a
    rejected: object = outcome.response_b
    if outcome.verdict != "A":
        chosen, rejected = rejected, chosen
    if isinstance(outcome.context, list):
        chosen = [{"role": "assistant", "content": chosen}]
        rejected = [{"role": "assistant", "content": rejected}]
    prompt = "" if outcome.context is None else outcome.model_dump(include={"context"})["context"]
    return {"prompt": prompt, "chosen": chosen, "rejected": rejected, "id": outcome.id, "source": outcome.source}


def _why_left_out(outcome: OutcomeWithText) -> str | None:
    if outcome.verdict is None:
        return outcome.source
    if outcome.both_bad:
        return "both bad"
    if outcome.verdict == "tie":
        return "ties"
    return "without text" if outcome.response_a is None or outcome.response_b is None else None


def readable_context(context: Context | None) -> str | None:
    """Return a context as text that a person can read: a conversation becomes a transcript."""
    return transcript([Turn(turn.role, turn.content) for turn in context]) if isinstance(context, list) else context
