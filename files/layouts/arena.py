"""The layouts of Chatbot Arena and MT-Bench, and of the Arena data in Kaggle's competitions."""

from collections.abc import Sequence, Set

from mc3d.crc import Label
from mc3d.daemon.records.messages import Turn
from mc3d.files.cells import structure_in
from mc3d.files.conversation_columns import take_own_question
from mc3d.files.fields import REPLIES, Fields, Row, lacks_replies, plain_name
from mc3d.files.labels import normal_spelling
from mc3d.files.layouts.forks import split_at_fork
from mc3d.files.layouts.layout import Layout, pop_required, rename_fields
from mc3d.files.message_cells import is_conversation, value_in
from mc3d.files.source import Source
from mc3d.files.turns import Turns, read_turns

CONVERSATIONS = ("conversation_a", "conversation_b")
KAGGLE_TEXTS = ("prompt", *REPLIES)
ONE_HOT = {"winner_model_a": "A", "winner_model_b": "B", "winner_tie": "tie"}
WINNERS: dict[str, Label] = {
    "model_a": "A",
    "model_b": "B",
    "tie (bothbad)": "tie",
    "tie (inconsistent)": "tie",
    "both_bad": "tie",
}


def _from_arena(fields: Fields, _: Source) -> Fields:
    first, second = (_conversation(fields, name) for name in CONVERSATIONS)
    return split_at_fork({"context": []} | rename_fields(fields, label="winner", group="question_id"), first, second)


def _conversation(fields: Fields, name: str) -> Turns:
    """Return a conversation up to the turn that was voted on. MT-Bench has both turns in the row of each."""
    messages = value_in(pop_required(fields, name), name, is_conversation)
    if not isinstance(messages, list):
        raise ValueError(
            f"`{name}` must be a list of messages. If it is a reply, read it with --map response_a=COLUMN."
        )
    turns = read_turns(messages, name)
    if not (turn := normal_spelling(fields.get("turn"))):
        return turns
    questions = [index for index, message in enumerate(turns) if message.role == "user"]
    if not turn.isdecimal() or not 1 <= int(turn) <= len(questions):
        raise ValueError(f"`turn` must be from 1 to {len(questions)}, the number of user messages in `{name}`.")
    turn_ends = [*questions[1:], len(turns)]
    return turns[: turn_ends[int(turn) - 1]]


def _matches_kaggle(names: Set[str], rows: Sequence[Row]) -> bool:
    if "label" in names or not names >= set(REPLIES):
        return False
    if names >= ONE_HOT.keys() - {"winner_tie"}:
        return True
    if "prompt" not in names or "context" in names:
        return False
    texts = [value for name, value in rows[0][1].items() if plain_name(name) in KAGGLE_TEXTS]
    return "winner" in names or all(_text_of_each_turn(text) is not None for text in texts)


def _from_kaggle(fields: Fields, _: Source) -> Fields:
    rename_fields(fields, label="winner")
    if ONE_HOT.keys() & fields.keys():
        fields.setdefault("label", _one_hot(fields))
    column = "context" if "context" in fields else "prompt"
    if (prompts := _text_of_each_turn(fields.get(column))) is None:
        take_own_question(fields, "prompt")
        return fields
    del fields[column]
    return split_at_fork(fields, *(_interleaved(prompts, fields, name) for name in REPLIES))


def _one_hot(fields: Fields) -> str:
    """Remove the winner_* columns from the row, and return the label that they mark."""
    marks = {label: normal_spelling(fields.pop(name, None)) for name, label in ONE_HOT.items()}
    marked = [label for label, mark in marks.items() if mark not in ("", "0", "false")]
    if len(marked) != 1 or marks[marked[0]] not in ("1", "true"):
        raise ValueError(f"exactly one of {', '.join(ONE_HOT)} must be 1, and the others 0.")
    return marked[0]


def _interleaved(prompts: list[str], fields: Fields, name: str) -> Turns:
    """Return a conversation in which the prompts alternate with the replies in the field `name`."""
    replies = _text_of_each_turn(fields.get(name))
    if replies is None or len(replies) != len(prompts):
        raise ValueError(f"`{name}` must be a JSON list with one reply for each of the {len(prompts)} in `prompt`.")
    return [
        Turn(role=role, content=content)
        for exchange in zip(prompts, replies, strict=True)
        for role, content in zip(("user", "assistant"), exchange, strict=True)
    ]


def _text_of_each_turn(cell: object) -> list[str] | None:
    """Return the list of texts in a cell, or None if it holds anything else. A model that gave no reply has null."""
    texts = structure_in(cell)
    if not (isinstance(texts, list) and texts and all(isinstance(text, str | None) for text in texts)):
        return None
    return [text or "" for text in texts]


ARENA = Layout(
    lambda names, _: names >= set(CONVERSATIONS) and lacks_replies(names),
    text_fields=CONVERSATIONS,
    other_fields=("winner", "turn", "question_id"),
    convert=_from_arena,
    label_of=WINNERS.get,
)
KAGGLE = Layout(
    _matches_kaggle,
    text_fields=("prompt",),
    other_fields=("winner", *ONE_HOT),
    convert=_from_kaggle,
    label_of=WINNERS.get,
)
