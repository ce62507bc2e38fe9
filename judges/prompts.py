"""Checking users' prompt templates, and fitting a conversation into a length limit."""

from bisect import bisect_left
from collections.abc import Callable, Sequence, Sized
from functools import cache
from itertools import accumulate
from string import Formatter
from typing import TypeVar

from mc3d.judges.expert import JudgeError, Pair, Turn
from mc3d.judges.specs import LocalSpec
from mc3d.judges.turns import as_line, as_turns

REQUIRED_FIELDS = {
    **dict.fromkeys(("preference", "verbalized", "rubric"), ("a", "b")),
    **dict.fromkeys(("logprob", "self_certainty", "deepconf", "consistency"), ("context",)),
    "classifier": ("reply",),
}
"""The placeholders that a user's prompt must contain, for each score that takes one."""

CHARACTERS_PER_TOKEN = 32
"""A bound far above the mean characters per token of any real text.

Text with more characters than this allows counts as too long without being tokenised.
"""

Encoded = TypeVar("Encoded", bound=Sized)


def check_prompt(spec: LocalSpec) -> None:
    """Raise `JudgeError` if the spec's prompt lacks a required placeholder or has an invalid one."""
    if spec.prompt is None:
        return
    required = REQUIRED_FIELDS[spec.score]
    allowed = sorted({*required, "context", "criterion"})
    advice = f"Use {', '.join('{' + name + '}' for name in allowed)}, and double any other brace."
    try:
        placeholders = [part[1:] for part in Formatter().parse(spec.prompt) if part[1] is not None]
    except ValueError:
        raise JudgeError(f"The prompt of expert {spec.name} has an unmatched brace. {advice}") from None
    for name, format_spec, conversion in placeholders:
        if name not in allowed or format_spec or conversion:
            raise JudgeError(
                f"The prompt of expert {spec.name} has an unknown or formatted placeholder, {{{name}}}. {advice}"
            )
    if missing := set(required) - {name for name, _, _ in placeholders}:
        raise JudgeError(f"The prompt of expert {spec.name} lacks {{{min(missing)}}}. Add that placeholder.")


def context_turns(pair: Pair) -> list[str]:
    """Return a pair's context as the lines of a transcript."""
    return [as_line(turn) for turn in as_turns(pair.context)]


def fit_turns(
    pair: Pair, max_tokens: int, encode: Callable[[Sequence[Turn]], Sequence[Encoded]]
) -> Sequence[Encoded] | None:
    """Return `encode` of as many of the newest turns as keep every sequence within `max_tokens`.

    Returns None if the replies do not fit even with no turns.
    """
    max_characters = max_tokens * CHARACTERS_PER_TOKEN
    if max(len(pair.response_a), len(pair.response_b)) > max_characters:
        return None
    turns = as_turns(pair.context[-max_characters - 1 :])
    running_lengths = accumulate(len(as_line(turn)) + 1 for turn in reversed(turns))
    beyond_limit = sum(length > max_characters for length in running_lengths)
    turns = turns[beyond_limit:]

    @cache
    def without_oldest(dropped: int) -> Sequence[Encoded]:
        return encode(turns[dropped:])

    def fits(dropped: int) -> bool:
        return all(len(sequence) <= max_tokens for sequence in without_oldest(dropped))

    dropped = 0 if fits(0) else bisect_left(range(len(turns) + 1), True, key=fits)
    return without_oldest(dropped) if dropped <= len(turns) else None
