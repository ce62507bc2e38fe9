"""Building rows of pairs to label in other tools."""

from typing import Any

from mc3d.daemon.records.messages import Context
from mc3d.daemon.records.review import PendingPair, PendingPairs
from mc3d.files.layouts.label_studio import MC3D_ID
from mc3d.judges.expert import Turn
from mc3d.judges.turns import transcript

Rows = list[dict[str, Any]]


def review_sheet(pending: PendingPairs, reviewer: str | None, *, for_people: bool) -> Rows:
    """Return a row for each pair, with empty columns for a reviewer to fill in.

    With `for_people`, a conversation is written as a transcript instead of a list of turns.
    """
    blanks = dict.fromkeys([*pending.dimensions, "label", "both_bad", "note"])
    unused = set() if any(pair.reference for pair in pending.pairs) else {"reference"}
    rows = []
    for pair in pending.pairs:
        row = pair.model_dump(exclude=unused) | blanks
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
                "prompt": _label_studio_prompt(pair),
                "answer1": pair.response_a or "",
                "answer2": pair.response_b or "",
            }
        }
        for pair in pending.pairs
    ]


def _label_studio_prompt(pair: PendingPair) -> str:
    """Return the context with any reference below it. A field of its own would be hidden by the stock template."""
    reference = f"Reference:\n{pair.reference}" if pair.reference else None
    return "\n\n".join(filter(None, [readable_context(pair.context), reference]))


def readable_context(context: Context | None) -> str | None:
    """Return a context as text that a person can read: a conversation becomes a transcript."""
    return transcript([Turn(turn.role, turn.content) for turn in context]) if isinstance(context, list) else context
