"""Chatbot Arena and MT-Bench, and Arena as Kaggle's competitions have it."""

import json
from collections.abc import Sequence, Set
from contextlib import suppress

from mc3d.cli.files.fields import REPLIES, Fields, Row, plain_name
from mc3d.cli.files.labels import spelling
from mc3d.cli.files.layouts.conversations import Turns, fork, messages_in
from mc3d.cli.files.layouts.layout import Layout, adopt, lacks_replies, required
from mc3d.cli.files.source import Source
from mc3d.crc import Label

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
    context, reply_a, reply_b = fork(first, second)
    pair = {"context": context, "response_a": reply_a, "response_b": reply_b}
    return pair | adopt(fields, label="winner", group="question_id")


def _conversation(fields: Fields, name: str) -> Turns:
    """Up to the turn that was voted on. MT-Bench holds both of its turns in either's row."""
    if (turns := messages_in(required(fields, name), name)) is None:
        raise ValueError(f"`{name}` must be a list of {{role, content}}.")
    if not (turn := spelling(fields.get("turn"))):
        return turns
    questions = [index for index, message in enumerate(turns) if message["role"] == "user"]
    if not turn.isdecimal() or not 1 <= int(turn) <= len(questions):
        raise ValueError(f"`turn` must be from 1 to {len(questions)}, the number of user messages in `{name}`.")
    return turns[: [*questions, len(turns)][int(turn)]]


def _shows_kaggle(names: Set[str], rows: Sequence[Row]) -> bool:
    if "label" in names or not names >= set(REPLIES):
        return False
    if names >= ONE_HOT.keys() - {"winner_tie"}:
        return True
    texts = [value for name, value in rows[0][1].items() if plain_name(name) in KAGGLE_TEXTS]
    return "prompt" in names and "context" not in names and ("winner" in names or None not in map(_texts_in, texts))


def _from_kaggle(fields: Fields, _: Source) -> Fields:
    adopt(fields, context="prompt", label="winner")
    if ONE_HOT.keys() & fields.keys():
        fields.setdefault("label", _one_hot(fields))
    if (prompts := _texts_in(fields.get("context"))) is None:
        return fields
    context, reply_a, reply_b = fork(*(_interleaved(prompts, fields, name) for name in REPLIES))
    return fields | {"context": context, "response_a": reply_a, "response_b": reply_b}


def _one_hot(fields: Fields) -> str:
    marks = {label: spelling(fields.pop(name, None)) for name, label in ONE_HOT.items()}
    marked = [label for label, mark in marks.items() if mark not in ("", "0", "false")]
    if len(marked) != 1 or marks[marked[0]] not in ("1", "true"):
        raise ValueError(f"exactly one of {', '.join(ONE_HOT)} must be 1, and the others 0.")
    return marked[0]


def _interleaved(prompts: list[str], fields: Fields, name: str) -> Turns:
    replies = _texts_in(fields.get(name))
    if replies is None or len(replies) != len(prompts):
        raise ValueError(f"`{name}` must be a JSON list with one reply for each of the {len(prompts)} in `prompt`.")
    return [
        {"role": role, "content": content}
        for exchange in zip(prompts, replies, strict=True)
        for role, content in zip(("user", "assistant"), exchange, strict=True)
    ]


def _texts_in(cell: object) -> list[str] | None:
    """A JSON list of texts. In these files a model that gave no reply has null, and some texts end in half an emoji."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if not (isinstance(cell, list) and cell and all(isinstance(text, str | None) for text in cell)):
        return None
    return [(text or "").encode(errors="replace").decode() for text in cell]


ARENA = Layout(
    lambda names, _: names >= set(CONVERSATIONS) and lacks_replies(names),
    texts=CONVERSATIONS,
    others=("winner", "turn", "question_id"),
    convert=_from_arena,
    meaning=WINNERS.get,
)
KAGGLE = Layout(
    _shows_kaggle, texts=("prompt",), others=("winner", *ONE_HOT), convert=_from_kaggle, meaning=WINNERS.get
)
