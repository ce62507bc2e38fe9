"""Telling a cell that holds messages or documents, written as JSON, from one whose text only looks like JSON."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mc3d.daemon.records.json_text import json_text, parse_json
from mc3d.daemon.records.message_formats import SHAREGPT_ROLES
from mc3d.daemon.records.message_parts import CALL_PARTS, THOUGHT_PARTS, as_list
from mc3d.daemon.records.messages import ASSISTANTS
from mc3d.daemon.records.pairs import BESIDE_CONTEXT
from mc3d.files.cells import structure_in
from mc3d.files.fields import REPLIES

Shape = Callable[[Any], bool]
"""A test of whether a parsed value is a structure that a field takes."""

BODIES = {"content", "value", "tool_calls", "function_call", "refusal"}
ASSISTANT_KEYS = {"tool_calls", "reasoning_content"}
LIST_OF_TURNS = re.compile(r"""\s*\[\s*\{\s*["'“](role|content|from(?=.{2,4}(human|gpt|system)))["'”]\s*:""")


def is_conversation(value: object) -> bool:
    """Return whether a value is a list with messages in it, or an empty list."""
    return isinstance(value, list) and (not value or any(map(_speaker, value)))


def is_reply(value: object) -> bool:
    """Return whether a value is messages, of which an assistant wrote one. {"role": "admin"} is a JSON answer."""
    return any(isinstance(item, dict) and _is_by_an_assistant(item) for item in as_list(value))


def is_request(value: object) -> bool:
    """Return whether a value is the body of a request to a model."""
    return isinstance(value, dict) and is_conversation(value.get("messages"))


def is_lines(value: object) -> bool:
    """Return whether a value is a list of strings."""
    return isinstance(value, list) and bool(value) and all(isinstance(line, str) for line in value)


def is_documents(value: object) -> bool:
    """Return whether a value is a list of texts or objects. [2, 3, 5] is an answer."""
    return isinstance(value, list) and all(isinstance(item, str | dict) for item in value)


SHAPES: dict[str, Shape] = (
    {"context": is_conversation} | dict.fromkeys(REPLIES, is_reply) | dict.fromkeys(BESIDE_CONTEXT, is_documents)
)


def value_in(cell: Any, name: str, shape: Shape) -> Any:
    """Return the structure that a cell holds if it has this shape, and otherwise the cell's text.

    A damaged list of turns raises ValueError, so that it is not mistaken for text. `name` is the cell's column.
    """
    if not isinstance(cell, str):
        return cell
    if cell.startswith(('"[', '"{', '"\\', '" ')):
        with suppress(ValueError):
            if _needs_quotes(text := parse_json(cell), shape):
                return text
    if (parsed := structure_in(cell)) is not cell:
        return parsed if shape(parsed) else cell
    if LIST_OF_TURNS.match(cell) and (shape not in (is_reply, is_documents) or "assistant" in cell):
        raise ValueError(f"{name}: it begins as a JSON list of turns, but is cut short or damaged. Fix the JSON.")
    return cell


def quoted_if_needed(field: str, value: object) -> object:
    """Return a field's value for a table. Text that would not read back as itself is written as a JSON string."""
    if field in SHAPES and isinstance(value, str) and _needs_quotes(value, SHAPES[field]):
        return json_text(value)
    return value


def _needs_quotes(text: str, shape: Shape) -> bool:
    try:
        return value_in(text, "", shape) is not text
    except ValueError:
        return True


def _speaker(item: object) -> object:
    """Return who wrote a message, or None if the item is not one. {"from": "Oslo"} is not."""
    if not isinstance(item, dict):
        return None
    sender = str(item.get("from")).casefold()
    return item.get("role") or (sender if sender in (*SHAREGPT_ROLES, *ASSISTANTS, "user", "system") else None)


def _is_by_an_assistant(item: dict[str, Any]) -> bool:
    if not (speaker := _speaker(item)):
        return item.get("type") in (*CALL_PARTS, *THOUGHT_PARTS)
    is_assistant = str(speaker).casefold() in (*ASSISTANTS, "function_call")
    return not item.keys().isdisjoint(BODIES if is_assistant else ASSISTANT_KEYS)
