"""Giving roles to the speakers of a dialogue between people, so that a model can take one side of it."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from mc3d.daemon.records.errors import BadValue
from mc3d.daemon.records.message_formats import read_messages
from mc3d.files.message_cells import is_lines

USER_SPEAKERS = ("seeker", "speaker", "usr", "user", "speaker 1")
ASSISTANT_SPEAKERS = ("supporter", "listener", "sys", "assistant", "speaker 2")
"""The corpora's names for the two sides. ESConv has three spellings, and MSC numbers its speakers."""
IN_TURN = ("speaker 1", "speaker 2")
"""The speakers of a dialogue that does not say who speaks."""
NAMED_LINE = re.compile(r"\s*([^\W\d][^:\uff1a\n]{0,29})[:\uff1a](?!//|(?<=\d:)\d)(.*)", re.DOTALL)
"""A line such as `W: Hello`. The colon in a time or a web address does not end a name."""

Message = dict[str, str]


class Utterance(NamedTuple):
    """One turn of a dialogue, under the name that the file gives its speaker."""

    speaker: str
    text: str


class Dialogue(NamedTuple):
    """A dialogue as messages, with a sentence that says who is who if its speakers have names."""

    messages: list[Message]
    introduction: str


def has_utterances(value: object) -> bool:
    """Return whether a value is a list of turns that have a speaker or a text, but no role as chat messages do."""
    if not isinstance(value, list):
        return False
    keys = {key for turn in value if isinstance(turn, dict) for key in turn}
    return keys.isdisjoint(("role", "from", "type")) and not keys.isdisjoint(("speaker", "text"))


def read_dialogue(turns: object, column: str) -> Dialogue:
    """Return a list of lines or of utterances as messages, without the blank ones. Anything else is a ValueError."""
    if not isinstance(turns, list):
        raise ValueError(f'{column} must be a list of turns, such as [{{"speaker": "Ann", "text": "Hello"}}].')
    if is_lines(turns):
        utterances = _from_lines(turns)
    else:
        utterances = [_from_object(turn, index, f"{column}[{index}]") for index, turn in enumerate(turns)]
    first_spellings: dict[str, str] = {}
    spoken = []
    for speaker, text in utterances:
        name = unicodedata.normalize("NFKC", speaker).strip(" .:")
        if text.strip():
            spoken.append(Utterance(first_spellings.setdefault(name.casefold(), name), text.strip()))
    return _with_roles(spoken) if spoken else Dialogue([], "")


def _from_lines(lines: Sequence[str]) -> list[Utterance]:
    """Split each line into its speaker and text. A line with no name goes on from the one before it."""
    matches = [NAMED_LINE.match(line) for line in lines]
    if not matches[0] or 2 * sum(map(bool, matches)) <= len(lines):
        return [Utterance(IN_TURN[index % 2], line) for index, line in enumerate(lines)]
    utterances: list[Utterance] = []
    for line, match in zip(lines, matches, strict=True):
        utterances.append(Utterance(*match.groups()) if match else Utterance(utterances[-1].speaker, line))
    if len({speaker for speaker, _ in utterances}) == 1:  # DREAM calls both of two men `M`.
        return [Utterance(IN_TURN[(len(lines) - index - 1) % 2], text) for index, (_, text) in enumerate(utterances)]
    return utterances


def _from_object(turn: object, index: int, place: str) -> Utterance:
    content = turn.get("content", turn.get("text")) if isinstance(turn, dict) else None
    if not isinstance(turn, dict) or content is None:
        raise ValueError(f"{place} has no text. Put it in `content` or `text`, or remove the turn.")
    try:
        message, *others = read_messages([turn | {"role": "user", "content": content, "name": None}], "user")
    except BadValue as error:
        raise ValueError(f"{place}{error.place.removeprefix('[0]')} {error}.") from None
    if others or message.keys() != {"role", "content"} or message["role"] != "user":
        raise ValueError(f"{place} holds more than text. Give each turn a `role` in place of its `speaker`.")
    text = message["content"]
    if turn.get("speaker") not in (None, ""):
        return Utterance(str(turn["speaker"]), text)
    # In MSC an `id` may be missing or a number. Its own loader goes by position.
    numbered = str(turn.get("id")).casefold()
    return Utterance(numbered if numbered in IN_TURN else IN_TURN[index % 2], text)


def _with_roles(utterances: Sequence[Utterance]) -> Dialogue:
    """Make one speaker the assistant, and the others the user.

    If the names do not say which is which, the last speaker is the user, and the one before is the assistant.
    """
    latest_first = list(dict.fromkeys(speaker for speaker, _ in reversed(utterances)))
    named = [speaker for speaker in latest_first if speaker.casefold() not in (*USER_SPEAKERS, *ASSISTANT_SPEAKERS)]
    users = [speaker for speaker in latest_first if speaker.casefold() in USER_SPEAKERS] or named[:1]
    assistants = [speaker for speaker in latest_first if speaker.casefold() in ASSISTANT_SPEAKERS]
    assistants = assistants or [speaker for speaker in named if speaker not in users][:1]
    has_several_users = bool(named) and len(latest_first) > 2

    messages = []
    for speaker, text in utterances:
        message = {"role": "assistant" if speaker in assistants else "user", "content": text}
        if has_several_users and speaker not in assistants:
            message["name"] = speaker
        messages.append(message)
    # A model would copy a name that began each of its turns, so the two sides are named once, beforehand.
    sides = {"assistant": assistants} if has_several_users else {"user": users, "assistant": assistants}
    introductions = [f"The {role} is {name}." for role, names in sides.items() for name in names if name in named]
    return Dialogue(messages, " ".join(introductions))
