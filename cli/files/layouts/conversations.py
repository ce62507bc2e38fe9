"""Two whole conversations as a context and two replies."""

import re
from itertools import takewhile
from typing import Any

from mc3d.cli.files.cells import turns_in

Turns = list[dict[str, str]]

SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant):")
ROLES = {"Human": "user", "Assistant": "assistant"}


def messages_in(value: object, name: str) -> Turns | None:
    """The turns of a list of messages, or of a cell that holds one. None for plain text."""
    if isinstance(messages := turns_in(value, name), str):
        return None
    if not isinstance(messages, list) or not all(map(_has_role, messages)):
        raise ValueError(f"`{name}` must be text, or a list of {{role, content}}.")
    return [{"role": message["role"], "content": _content(message.get("content"), name)} for message in messages]


def transcript_in(text: str) -> Turns | None:
    """The turns of `Human: …` and `Assistant: …` paragraphs. None for any other text."""
    before, *parts = SPEAKER.split(text)
    if before or parts[:1] != ["Human"] or "Assistant" not in parts[::2]:
        return None
    return [{"role": ROLES[who], "content": said.strip()} for who, said in zip(parts[::2], parts[1::2], strict=True)]


def fork(first: Turns, second: Turns) -> tuple[Turns, str, str]:
    """What two conversations share, and the rest of each.

    People vote on all that they saw. So where the two part before the last turn, a reply holds the later turns too.
    """
    shared = sum(1 for _ in takewhile(lambda turns: turns[0] == turns[1], zip(first, second, strict=False)))
    if shared and shared == min(len(first), len(second)) and first[shared - 1]["role"] == "assistant":
        shared -= 1
    return first[:shared], _as_reply(first[shared:]), _as_reply(second[shared:])


def _as_reply(turns: Turns) -> str:
    return "\n\n".join(
        turn["content"] if (index, turn["role"]) == (0, "assistant") else f"{turn['role'].title()}: {turn['content']}"
        for index, turn in enumerate(turns)
    )


def _has_role(message: object) -> bool:
    return isinstance(message, dict) and isinstance(message.get("role"), str)


def _content(content: Any, name: str) -> str:
    """Text, or a list of typed parts."""
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("type") == "text" for part in content):
        return "\n".join(str(part.get("text") or "") for part in content)
    if not isinstance(content, str):
        raise ValueError(
            f"`{name}` has a message that is not text, such as an image or a tool call. Leave the row out."
        )
    return content
