"""`chosen` and `rejected`, as TRL and HH-RLHF have them."""

import hashlib
import json
import os
import re
from collections.abc import Sequence, Set

from mc3d.cli.files.fields import NUMERIC, Fields, Row
from mc3d.cli.files.layouts.conversations import Turns, fork, messages_in, transcript_in
from mc3d.cli.files.layouts.layout import Layout, adopt, join_instruction, lacks_replies, required
from mc3d.cli.files.source import Source

SIDES = ("chosen", "rejected")
LAST_WORD = re.compile(r"\S*\s*")
"""With the space before it, in a text that is reversed."""


def _shows_chosen(names: Set[str], _: Sequence[Row]) -> bool:
    scored_and_labelled = "label" in names and not names.isdisjoint(NUMERIC)
    return names >= set(SIDES) and lacks_replies(names) and not scored_and_labelled


def _from_chosen(fields: Fields, source: Source) -> Fields:
    adopt(fields, context="prompt", model_a="chosen_model", model_b="rejected_model")
    join_instruction(adopt(fields, context="question"))
    chosen, rejected = (required(fields, name) for name in SIDES)
    context, winner, loser = _split(fields.get("context"), chosen, rejected)
    if "label" in fields:
        fields["original_label"] = fields.pop("label")
    pair = fields | {"context": context, "response_a": winner, "response_b": loser, "label": "A"}
    return pair if _winner_stays_first(source.sides_seed, context, winner, loser) else _swapped(pair)


def _split(prompt: object, chosen: object, rejected: object) -> tuple[str | Turns, str, str]:
    """The prompt may stand apart, be repeated in both, or be only in both."""
    prompt, chosen, rejected = (str(text) if type(text) is int else text for text in (prompt, chosen, rejected))
    asked = None if prompt is None else _turns(prompt, "prompt")
    if asked and asked[-1] == {"role": "assistant", "content": ""}:
        asked.pop()
    first, second = _turns(chosen, "chosen"), _turns(rejected, "rejected")
    if first is not None and second is not None:
        shared, winner, loser = fork(first, second)
        if asked and shared[: len(asked)] != asked and shared[-len(asked) :] != asked:
            shared = asked + shared
        return shared or str(prompt or ""), winner, loser
    if not (isinstance(chosen, str) and isinstance(rejected, str)):
        raise ValueError("`chosen` and `rejected` must both be text, or both be lists of messages.")
    return _at_last_shared_word(chosen, rejected) if prompt is None else (asked or str(prompt), chosen, rejected)


def _turns(value: object, name: str) -> Turns | None:
    turns = messages_in(value, name)
    return transcript_in(str(value)) if turns is None else turns


def _at_last_shared_word(chosen: str, rejected: str) -> tuple[str, str, str]:
    shared = os.path.commonprefix([chosen, rejected])  # noqa: RUF071 (they are texts, not paths)
    cut = len(shared) - len(LAST_WORD.findall(shared[::-1])[0])
    if not cut:
        raise ValueError(
            "it has no `prompt`, and `chosen` and `rejected` do not begin with one. Name it with --map context=COLUMN."
        )
    return chosen[:cut], chosen[cut:], rejected[cut:]


def _winner_stays_first(seed: int, context: str | Turns, winner: str, loser: str) -> bool:
    """A coin that depends on the texts alone: not on the row's place in the file, nor on which of them won."""
    coin = hashlib.sha256(json.dumps([seed, context, sorted((winner, loser))]).encode()).digest()[0] % 2
    return (winner <= loser) == coin


def _swapped(pair: Fields) -> Fields:
    other_side = {"response_a": "response_b", "response_b": "response_a", "model_a": "model_b", "model_b": "model_a"}
    swapped = {name: pair[other_side[name]] for name in other_side if other_side[name] in pair}
    for field in NUMERIC:
        if isinstance(values := pair.get(field), dict):
            whole = 1 if field == "probabilities" else 0
            swapped[field] = {name: whole - x if type(x) in (int, float) else x for name, x in values.items()}
    return {name: value for name, value in pair.items() if name not in other_side} | swapped | {"label": "B"}


CHOSEN = Layout(
    _shows_chosen,
    texts=(*SIDES, "prompt", "question", "instruction", "input"),
    others=("chosen_model", "rejected_model"),
    convert=_from_chosen,
)
