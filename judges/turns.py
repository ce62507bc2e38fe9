"""A conversation in the two forms that models read: a transcript, and a chat template's messages."""

from collections.abc import Sequence
from itertools import groupby

from mc3d.judges.expert import Turn


def as_turns(context: str | Sequence[Turn]) -> list[Turn]:
    """Return a context's turns, oldest first. Each line of a plain string is a turn with no role."""
    return [Turn(None, line) for line in context.split("\n")] if isinstance(context, str) else list(context)


def as_line(turn: Turn) -> str:
    """Return a turn as it appears in a transcript, such as `User: Hello`."""
    return turn.content if turn.role is None else f"{turn.role.capitalize()}: {turn.content}"


def transcript(turns: Sequence[Turn]) -> str:
    """Return the turns as one text, each starting on a new line."""
    return "\n".join(map(as_line, turns))


def alternating(turns: Sequence[Turn]) -> list[Turn]:
    """Merge the turns so that user and assistant alternate, with the user first and last.

    Many chat templates refuse any other order. A template also prints a role unchecked, so a turn with any other role
    becomes part of the user's text.
    """
    merged = [
        Turn("assistant" if by_assistant else "user", "\n".join(map(_text_for_chat, group)).strip())
        for by_assistant, group in groupby(turns, key=lambda turn: _role(turn) == "assistant")
    ]
    if not merged or merged[0].role != "user":
        merged.insert(0, Turn("user", ""))
    if merged[-1].role != "user":
        merged.append(Turn("user", ""))
    return merged


def _role(turn: Turn) -> str:
    return (turn.role or "user").casefold()


def _text_for_chat(turn: Turn) -> str:
    return turn.content if _role(turn) in ("user", "assistant") else as_line(turn)
