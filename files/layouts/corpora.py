"""The layout of corpora such as ESConv, MSC and DREAM, in which a row is a dialogue between people."""

import hashlib
import json
from collections.abc import Iterator, Sequence, Set
from typing import Any

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.transcripts import shown_value
from mc3d.files.cells import structure_in
from mc3d.files.dialogues import Message, has_utterances, read_dialogue
from mc3d.files.fields import BY_EXPERT, REPLIES, Fields, Row, lacks_replies, list_names, names_in, plain_name
from mc3d.files.layouts.layout import Layout, rename_fields
from mc3d.files.message_cells import is_conversation, is_lines, value_in
from mc3d.files.source import Source

DIALOGUE_COLUMNS = ("dialog", "dialogue")
FIRST_POSITION = "0"
"""Where a row that is a list, as DREAM's are, has its dialogue."""


def nothing_to_judge(source: Source, rows: Sequence[Row]) -> Problem:
    """Return the error for a corpus that was given to a command that needs pairs."""
    return Problem(
        f"{source} has dialogues, but no replies to compare. Have models write some with `mc3d build-pairs`. "
        f"If two of its columns ({list_names(names_in(rows))}) are replies, name them with "
        "--map response_a=COLUMN,response_b=COLUMN."
    )


def _matches(names: Set[str], rows: Sequence[Row]) -> bool:
    """Return whether a file has dialogues and nothing to judge, or pairs whose context may be a dialogue."""
    _, first_row = rows[0]
    has_speakers = any(_has_speakers(structure_in(value)) for value in first_row.values())
    if not lacks_replies(names):
        return has_speakers and "context" in names
    has_dialogue_column = any(plain_name(name) in DIALOGUE_COLUMNS for name in first_row)
    holds_dialogue = has_speakers or has_dialogue_column or is_lines(first_row.get(FIRST_POSITION))
    return holds_dialogue and names.isdisjoint(BY_EXPERT)


def _has_speakers(value: Any) -> bool:
    return has_utterances(value) and any(isinstance(turn, dict) and "speaker" in turn for turn in value)


def _from_corpus(fields: Fields, _: Source) -> Fields:
    """Make a row's dialogue its context, and what is known of the speakers its system prompt.

    In a row with no reply, the context ends with the user's last turn, and what follows becomes the `response`.
    """
    column = next((name for name in ("context", *DIALOGUE_COLUMNS, FIRST_POSITION) if name in fields), None)
    if column is None:
        return fields
    turns = structure_in(fields[column])
    if not (has_utterances(turns) or (is_lines(turns) and column != "context")):
        if column != "context":
            fields["context"] = value_in(fields.pop(column), column, is_conversation)
        return fields
    del fields[column]
    if column == FIRST_POSITION:
        _name_dream_fields(fields)

    messages, introduction = read_dialogue(turns, column)
    user_turns = [index for index, message in enumerate(messages) if message["role"] == "user"]
    if not user_turns:
        raise ValueError(f"`{column}` has no turn of the user's, so there is nothing to reply to. Remove the row.")
    has_next_turn = any(fields.get(name) is not None for name in ("response", *REPLIES))
    end = len(messages) if has_next_turn else user_turns[-1] + 1
    if closing := messages[end:]:
        fields["response"] = "\n".join(message["content"] for message in closing)
    earlier = list(_earlier_sessions(structure_in(fields.pop("previous_dialogs", None))))
    fields["context"] = [*earlier, *messages[:end]]
    if background := "\n".join(filter(None, (shown_value(fields.get("system")), introduction, *_background(fields)))):
        fields["system"] = background
    fields["group"] = fields.get("group") or _group(fields, messages)
    return fields


def _name_dream_fields(fields: Fields) -> None:
    """Name the second and third items of a row, if they are DREAM's questions and id."""
    if isinstance(fields.get("1"), list) and isinstance(fields.get("2"), str):
        rename_fields(fields, questions="1", dialogue_id="2")


def _earlier_sessions(sessions: object) -> Iterator[Message]:
    """Yield the messages of MSC's earlier sessions, each followed by a system turn that says how much time passed."""
    if not isinstance(sessions, list | None) or not all(isinstance(session, dict) for session in sessions or ()):
        raise ValueError('previous_dialogs must be a list of sessions, such as [{"dialog": [{"text": "Hello"}]}].')
    for index, session in enumerate(sessions or ()):
        yield from read_dialogue(session.get("dialog"), f"previous_dialogs[{index}].dialog").messages
        number, unit = session.get("time_num"), session.get("time_unit")
        yield {"role": "system", "content": f"{number} {unit} later." if number and unit else "Later."}


def _background(fields: Fields) -> Iterator[str]:
    """Take ESConv's `situation` and MSC's `personas` out of a row, and yield them as lines of a system prompt."""
    if situation := shown_value(fields.pop("situation", None)).strip():
        yield f"The user's situation: {situation}"
    personas = structure_in(fields.pop("personas", None))
    if isinstance(personas, list) and len(personas) == 2 and all(isinstance(lines, list) for lines in personas):
        headings = {"The user's persona": personas[0], "The assistant's persona": personas[1]}
    else:
        headings = {"Personas": personas}
    for heading, lines in headings.items():
        if text := " ".join(shown_value(lines).split()):
            yield f"{heading}: {text}"


def _group(fields: Fields, messages: Sequence[Message]) -> str:
    """Return a dialogue's group. MSC gives every session between two people the same `initial_data_id`."""
    metadata = structure_in(fields.get("metadata"))
    name = (metadata if isinstance(metadata, dict) else fields).get("initial_data_id") or fields.get("dialogue_id")
    # The prefix stops a spreadsheet from taking DREAM's 1-1 for a date.
    return f"dialogue-{name or hashlib.sha256(json.dumps(messages).encode()).hexdigest()[:24]}"


CORPUS = Layout(
    _matches, other_fields=(*DIALOGUE_COLUMNS, "previous_dialogs", "personas", "situation"), convert=_from_corpus
)
