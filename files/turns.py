"""Reading a row's values as turns, and joining the parts of a conversation without repeating any."""

import re
from collections.abc import Iterator
from typing import Any

from mc3d.daemon.records.errors import BadValue
from mc3d.daemon.records.message_formats import read_messages
from mc3d.daemon.records.message_parts import MEDIA_PARTS, TEXT_PARTS, as_list
from mc3d.daemon.records.messages import Turn
from mc3d.files.message_cells import is_conversation, is_lines

Turns = list[Turn]

MARKUP = re.compile(r"<\|\w+\|>|</?s>|\[/?INST\]|\b(system|user|human|assistant)\b:?|#", re.IGNORECASE)
"""What a transcript or a chat template puts around the turns' text."""
KEYS_WITHOUT_TEXT = ("role", "from", "type", "id", "tool_call_id")


def read_turns(value: object, name: str, usual_role: str = "user") -> Turns:
    """Return text, a message or a list of messages as turns. A ValueError says where in the column `name` it fails."""
    if isinstance(value, str):
        return as_turns(value, usual_role)
    try:
        return [Turn(**turn) for turn in read_messages(as_list(value), usual_role)]
    except BadValue as error:
        raise ValueError(f"{name}{error.place}: {error}.") from None


def as_turns(text: str | Turns, role: str = "user") -> Turns:
    """Return text as one turn of `role`, and turns unchanged."""
    return [Turn(role=role, content=text)] if isinstance(text, str) else text


def as_context(value: Any, name: str) -> str | Turns:
    """Return messages and their parts as turns, and anything else as text."""
    if value in (None, []):
        return ""
    if is_conversation(value) or any(map(_is_turn_or_part, as_list(value))):
        return read_turns(value, name)
    return "\n".join(value) if is_lines(value) else str(value)


def _is_turn_or_part(item: object) -> bool:
    if isinstance(item, dict):
        return item.keys() >= {"role", "content"} or item.get("type") in (*TEXT_PARTS, *MEDIA_PARTS)
    return isinstance(item, Turn)


def joined(earlier: str | Turns, later: str | Turns) -> str | Turns:
    """Return two parts of a conversation as one. What the later part repeats is left out of the earlier."""
    if not later:
        return earlier
    if is_part_of(earlier, later):
        return later
    if isinstance(earlier, str) and isinstance(later, str):
        return f"{earlier}\n{later}"
    first, second = as_turns(earlier), as_turns(later)
    overlap_start = next(start for start in range(len(first) + 1) if first[start:] == second[: len(first) - start])
    return first[:overlap_start] + second


def is_part_of(part: object, whole: object) -> bool:
    """Return whether all the text of `part` is in `whole`, in one run, apart from spacing and the names of roles."""
    is_exact_copy = " ".join(texts_in(part)) in " ".join(texts_in(whole))  # The usual case, and much the quicker.
    return is_exact_copy or bare_text(part) in bare_text(whole)


def bare_text(value: object) -> str:
    """Return all the text in a value, with no spaces and no names of roles."""
    return "".join(MARKUP.sub("", " ".join(texts_in(value))).split())


def texts_in(value: object) -> Iterator[str]:
    """Yield each text that a value holds at any depth, unless it is blank."""
    if isinstance(value, Turn):
        value = [value.content, value.details]
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in KEYS_WITHOUT_TEXT]
    if isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif isinstance(value, str) and value.strip():
        yield value
