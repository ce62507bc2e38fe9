"""The layout with `chosen` and `rejected`, as in TRL, HH-RLHF, ShareGPT and OpenAI's preference format."""

import hashlib
import json
import os
import re
from collections.abc import Sequence, Set
from typing import Any

from mc3d.daemon.records.messages import Turn, as_one_text, calls_in
from mc3d.files.conversation_columns import take_own_question
from mc3d.files.fields import NUMERIC, REPLIES, Fields, Row, lacks_replies
from mc3d.files.layouts.forks import split_at_fork
from mc3d.files.layouts.layout import Layout, pop_required, rename_fields
from mc3d.files.message_cells import is_conversation, is_reply, value_in
from mc3d.files.source import Source
from mc3d.files.turns import Turns, as_context, is_part_of, read_turns, texts_in
from mc3d.files.unseen_columns import look_alikes

SIDES = ("chosen", "rejected")
NAMES_OF_SIDES = (SIDES, ("preferred_output", "non_preferred_output"), ("chosen_messages", "rejected_messages"))
OWN_QUESTIONS = ("prompt", "question", "instruction")
SPEAKER = re.compile(r"(?:\A\s*|\n\n)(Human|Assistant):")
ROLES = {"Human": "user", "Assistant": "assistant"}
INVITATION = Turn(role="assistant", content="")
LAST_WORD = re.compile(r"\S*\s*")
"""The last word and the space before it, when matched at the start of a reversed text."""


def _matches_chosen(names: Set[str], _: Sequence[Row]) -> bool:
    scored_and_labelled = "label" in names and not names.isdisjoint(NUMERIC)
    return any(names >= set(sides) for sides in NAMES_OF_SIDES) and lacks_replies(names) and not scored_and_labelled


def _from_chosen(fields: Fields, _: Source) -> Fields:
    """Return the row with the winner as A. Its prompt may be a column, the start of both replies, or in all three."""
    rename_fields(fields, model_a="chosen_model", model_b="rejected_model", original_label="label")
    fields["label"] = "A"
    take_own_question(fields, *OWN_QUESTIONS)
    if fields.get("context") is not None:
        fields["context"] = _prompt(fields["context"])
    sides = next((names for names in NAMES_OF_SIDES if not fields.keys().isdisjoint(names)), SIDES)
    winner, loser = (value_in(pop_required(fields, name), name, _holds_messages) for name in sides)
    if isinstance(winner, str) and isinstance(loser, str) and not (_transcript(winner) and _transcript(loser)):
        return _split_at_last_shared_word(fields, winner, loser)
    first, second = _turns(winner, sides[0]), _turns(loser, sides[1])
    if (isinstance(winner, str) or isinstance(loser, str)) and _has_user(first) != _has_user(second):
        raise ValueError(f"only one of `{sides[0]}` and `{sides[1]}` is a whole conversation. Write both alike.")
    return split_at_fork(fields, first, second)


def _holds_messages(value: Any) -> bool:
    return is_reply(value) or (bool(value) and is_conversation(value))


def _has_user(turns: Turns) -> bool:
    return any(turn.role == "user" for turn in turns)


def _prompt(value: object) -> str | Turns:
    """Return a prompt as text or turns, without the empty turn with which it may invite a reply."""
    prompt = as_context(value_in(value, "prompt", is_conversation), "prompt")
    turns = _transcript(prompt) if isinstance(prompt, str) else prompt
    return turns[:-1] if turns[-1:] == [INVITATION] else turns or prompt


def _turns(reply: object, name: str) -> Turns:
    return (isinstance(reply, str) and _transcript(reply)) or read_turns(reply, name, "assistant")


def _transcript(text: str) -> Turns:
    """Return the turns in a text of `Human: …` and `Assistant: …` paragraphs. Other text has none."""
    before, *parts = SPEAKER.split(text)
    if before or parts[:1] != ["Human"] or "Assistant" not in parts[::2]:
        return []
    return [
        Turn(role=ROLES[speaker], content=content.strip())
        for speaker, content in zip(parts[::2], parts[1::2], strict=True)
    ]


def _split_at_last_shared_word(fields: Fields, winner: str, loser: str) -> Fields:
    """Return the row with two texts as its replies. The words that begin both are its context, if it has no other."""
    row = fields | {"response_a": winner, "response_b": loser}
    if fields.get("context") is not None:
        return row
    shared = os.path.commonprefix([winner, loser])  # noqa: RUF071 (they are texts, not paths)
    contexts = (value for _, field, value in look_alikes(fields) if field == "context")
    if not all(any(is_part_of(text, shared) for text in texts_in(value)) for value in contexts):
        return row  # The context is in a column, and these replies only happen to begin alike.
    if cut := len(shared) - len(LAST_WORD.findall(shared[::-1])[0]):
        row |= {"context": winner[:cut], "response_a": winner[cut:], "response_b": loser[cut:]}
    return row


def _pick_sides(pair: Fields, source: Source) -> Fields:
    """Return the pair with its winner, which comes in as A, on the side that a coin picks."""
    if pair.get("context") is None and isinstance(pair["response_a"], str):
        raise ValueError(
            "it has no `prompt`, and `chosen` and `rejected` do not begin with one. Name it with --map context=COLUMN."
        )
    pair["context"] = pair.get("context") or ""
    winner, loser = (_text_and_calls(pair[name]) for name in REPLIES)
    return pair if _winner_stays_first(source.sides_seed, pair["context"], winner, loser) else _swapped(pair)


def _text_and_calls(reply: str | Turns) -> str:
    if isinstance(reply, str):
        return reply
    calls = calls_in(reply)
    return as_one_text(reply) + (json.dumps(calls, sort_keys=True) if calls else "")


def _winner_stays_first(seed: int, context: str | Turns, winner: str, loser: str) -> bool:
    """Toss a coin for whether the winner is A.

    It depends only on the seed and the texts: not on the row's place in the file, nor on which reply won.
    """
    text = context if isinstance(context, str) else [{"role": turn.role, "content": turn.content} for turn in context]
    coin = hashlib.sha256(json.dumps([seed, text, sorted((winner, loser))]).encode()).digest()[0] % 2
    return (winner <= loser) == coin


def _swapped(pair: Fields) -> Fields:
    """Return a pair with its replies, models and scores on the other sides, and the label B."""
    other_side = {"response_a": "response_b", "response_b": "response_a", "model_a": "model_b", "model_b": "model_a"}
    swapped = {name: pair[other_side[name]] for name in other_side if other_side[name] in pair}
    for field in NUMERIC:
        if isinstance(values := pair.get(field), dict):
            swapped[field] = {expert: _for_other_side(field, value) for expert, value in values.items()}
    return {name: value for name, value in pair.items() if name not in other_side} | swapped | {"label": "B"}


def _for_other_side(field: str, value: Any) -> Any:
    """Return a score, logit or probability as it is once the replies are swapped. Other values are unchanged."""
    if type(value) not in (int, float):
        return value
    if field == "probabilities":
        return 1 - value
    return 0 - value  # Not -value, which would turn 0.0 into -0.0 and so change the pair's content hash.


CHOSEN = Layout(
    _matches_chosen,
    text_fields=(*(name for sides in NAMES_OF_SIDES for name in sides), *OWN_QUESTIONS),
    other_fields=("chosen_model", "rejected_model"),
    convert=_from_chosen,
    pick_sides=_pick_sides,
)
