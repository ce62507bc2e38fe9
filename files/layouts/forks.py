"""Splitting two whole conversations into a context and two replies."""

from itertools import takewhile
from typing import Any

from mc3d.daemon.records.messages import Turn
from mc3d.files.fields import Fields
from mc3d.files.turns import Turns, as_context, is_part_of, joined

CALL_IDS: dict[str, Any] = {"tool_call_id": True, "tool_calls": {"__all__": {"id"}}}


def split_at_fork(fields: Fields, first: Turns, second: Turns) -> Fields:
    """Return the row with the turns that two conversations share added to its context, and the rest as its replies.

    People vote on all that they saw. So if the two differ before the last turn, each reply holds the later turns too.
    """
    shared = _count_shared(first, second)
    row = fields | {"response_a": first[shared:], "response_b": second[shared:]}
    if shared:
        prompt = as_context(fields.get("context"), "context")
        is_in_both = all(is_part_of(prompt, turns) for turns in (first, second))
        row["context"] = first[:shared] if is_in_both else joined(prompt, first[:shared])
    elif any(turn.role == "user" for turn in first):
        row.setdefault("context", "")  # Conversations that differ from the start hold their own questions.
    return row


def _count_shared(first: Turns, second: Turns) -> int:
    shared = sum(1 for _ in takewhile(lambda turns: _are_alike(*turns), zip(first, second, strict=False)))
    if shared and shared == min(len(first), len(second)) and first[shared - 1].role == "assistant":
        shared -= 1  # Otherwise the shorter conversation would have no reply.
    while shared and any(turn.tool_call_id for turn in (*first[shared : shared + 1], *second[shared : shared + 1])):
        shared -= 1  # A result stays with its call, whose id may differ between the two.
    return shared


def _are_alike(first: Turn, second: Turn) -> bool:
    return first == second or first.model_dump(exclude=CALL_IDS) == second.model_dump(exclude=CALL_IDS)
