"""Splitting two whole conversations into a context and two replies."""

import re
from itertools import takewhile
from typing import Any

from mc3d.cli.files.cells import turns_in

Turns = list[dict[str, str]]

SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant):")
ROLES = {"Human": "user", "Assistant": "assistant"}


def messages_in(value: object, name: str) -> Turns | None:
    """Return the turns in a list of messages, or in a cell that holds one. Plain text gives None."""
    messages = turns_in(value, name)
    if isinstance(messages, str):
        return None
    if not isinstance(messages, list) or not all(map(_has_role, messages)):
        raise ValueError(f"`{name}` must be text, or a list of {{role, content}}.")
    return [{"role": message["role"], "content": _content(message.get("content"), name)} for message in messages]


def transcript_in(text: str) -> Turns | None:
    """Return the turns in a text of `Human: …` and `Assistant: …` paragraphs. Any other text gives None."""
    before, *parts = SPEAKER.split(text)
    if before or parts[:1] != ["Human"] or "Assistant" not in parts[::2]:
        return None
    return [
        {"role": ROLES[speaker], "content": content.strip()}
        for speaker, content in zip(parts[::2], parts[1::2], strict=True)
    ]


def split_at_fork(first: Turns, second: Turns) -> tuple[Turns, str, str]:
    """Return the turns that two conversations share, and the rest of each as one reply.

    People vote on all that they saw. So if the two differ before the last turn, each reply holds the later turns too.
    """
    shared = sum(1 for _ in takewhile(lambda turns: turns[0] == turns[1], zip(first, second, strict=False)))
    if shared and shared == min(len(first), len(second)) and first[shared - 1]["role"] == "assistant":
        shared -= 1  # Otherwise the shorter conversation would have no reply.
    return first[:shared], _as_reply(first[shared:]), _as_reply(second[shared:])


def _as_reply(turns: Turns) -> str:
    return "\n\n".join(
        turn["content"] if (index, turn["role"]) == (0, "assistant") else f"{turn['role'].title()}: {turn['content']}"
        for index, turn in enumerate(turns)
    )


def _has_role(message: object) -> bool:
    return isinstance(message, dict) and isinstance(message.get("role"), str)


def _content(content: Any, name: str) -> str:
    """Return the text of a message, whose content is either text or a list of typed parts."""
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("type") == "text" for part in content):
        return "\n".join(str(part.get("text") or "") for part in content)
    if not isinstance(content, str):
        raise ValueError(
            f"`{name}` has a message that is not text, such as an image or a tool call. Leave the row out."
        )
    return content
