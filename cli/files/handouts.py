"""Rows for other tools: pairs to label, and outcomes to train on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from mc3d.cli.files.layouts.label_studio import OWN_ID
from mc3d.daemon.records.outcomes import OutcomeWithText
from mc3d.daemon.records.pairs import Context
from mc3d.daemon.records.review import PendingPairs
from mc3d.judges.expert import Turn
from mc3d.judges.turns import transcript

Rows = list[dict[str, Any]]


def sheet(pending: PendingPairs, reviewer: str | None, *, for_people: bool) -> Rows:
    """With columns to fill in. People get each conversation as a transcript."""
    blanks = dict.fromkeys([*pending.dimensions, "label", "both_bad", "note"])
    name = {"reviewer": reviewer} if reviewer else {}
    return [
        pair.model_dump() | ({"context": readable_context(pair.context)} if for_people else {}) | blanks | name
        for pair in pending.pairs
    ]


def label_studio_tasks(pending: PendingPairs) -> Rows:
    """Under the names of its stock pairwise template."""
    return [
        {
            "data": {
                OWN_ID: pair.id,
                "question": f"Which reply is {pending.criterion}?",
                "prompt": readable_context(pair.context) or "",
                "answer1": pair.response_a or "",
                "answer2": pair.response_b or "",
            }
        }
        for pair in pending.pairs
    ]


def preferences(outcomes: Iterable[OutcomeWithText]) -> tuple[Rows, Counter[str]]:
    """As TRL reads them: text for a context that is text, and else messages. Also counts what is left out, by why."""
    rows, left_out = [], Counter[str]()
    for own in outcomes:
        if reason := _why_not(own):
            left_out[reason] += 1
            continue
        replies: Sequence[object] = [own.response_a, own.response_b][:: 1 if own.verdict == "A" else -1]
        if isinstance(own.context, list):
            replies = [[{"role": "assistant", "content": reply}] for reply in replies]
        prompt = "" if own.context is None else own.model_dump(include={"context"})["context"]
        rows.append(
            {"prompt": prompt, "chosen": replies[0], "rejected": replies[1], "id": own.id, "source": own.source}
        )
    return rows, left_out


def _why_not(outcome: OutcomeWithText) -> str | None:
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
