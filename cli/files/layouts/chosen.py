"""The layout with `chosen` and `rejected`, as in TRL and HH-RLHF."""

import hashlib
import json
import os
import re
from collections.abc import Sequence, Set
from typing import Any

from mc3d.cli.files.fields import NUMERIC, Fields, Row
from mc3d.cli.files.layouts.conversations import Turns, messages_in, split_at_fork, transcript_in
from mc3d.cli.files.layouts.layout import Layout, join_instruction, lacks_replies, pop_required, rename_fields
from mc3d.cli.files.source import Source

SIDES = ("chosen", "rejected")
LAST_WORD = re.compile(r"\S*\s*")
"""The last word and the space before it, when matched at the start of a reversed text."""


def _matches_chosen(names: Set[str], _: Sequence[Row]) -> bool:
    scored_and_labelled = "label" in names and not names.isdisjoint(NUMERIC)
    return names >= set(SIDES) and lacks_replies(names) and not scored_and_labelled


def _from_chosen(fields: Fields, source: Source) -> Fields:
    rename_fields(fields, context="prompt", model_a="chosen_model", model_b="rejected_model")
    join_instruction(rename_fields(fields, context="question"))
    chosen, rejected = (pop_required(fields, name) for name in SIDES)
    context, winner, loser = _split(fields.get("context"), chosen, rejected)
    if "label" in fields:
        fields["original_label"] = fields.pop("label")
    pair = fields | {"context": context, "response_a": winner, "response_b": loser, "label": "A"}
    return pair if _winner_stays_first(source.sides_seed, context, winner, loser) else _swapped(pair)


def _split(prompt: object, chosen: object, rejected: object) -> tuple[str | Turns, str, str]:
    """Return the context, the winning reply and the losing reply.

    The prompt may be a separate field, be the start of both `chosen` and `rejected`, or be in all three.
    """
    prompt, chosen, rejected = (str(text) if type(text) is int else text for text in (prompt, chosen, rejected))
    prompt_turns = None if prompt is None else _turns(prompt, "prompt")
    if prompt_turns and prompt_turns[-1] == {"role": "assistant", "content": ""}:
        prompt_turns.pop()
    first, second = _turns(chosen, "chosen"), _turns(rejected, "rejected")
    if first is not None and second is not None:
        shared, winner, loser = split_at_fork(first, second)
        if (
            prompt_turns
            and shared[: len(prompt_turns)] != prompt_turns
            and shared[-len(prompt_turns) :] != prompt_turns
        ):
            shared = prompt_turns + shared
        return shared or str(prompt or ""), winner, loser
    if not (isinstance(chosen, str) and isinstance(rejected, str)):
        raise ValueError("`chosen` and `rejected` must both be text, or both be lists of messages.")
    if prompt is None:
        return _split_at_last_shared_word(chosen, rejected)
    return prompt_turns or str(prompt), chosen, rejected


def _turns(value: object, name: str) -> Turns | None:
    turns = messages_in(value, name)
    return transcript_in(str(value)) if turns is None else turns


def _split_at_last_shared_word(chosen: str, rejected: str) -> tuple[str, str, str]:
    """Split two texts into their common start and two replies, which begin at the last word boundary in it."""
    shared = os.path.commonprefix([chosen, rejected])  # noqa: RUF071 (they are texts, not paths)
    cut = len(shared) - len(LAST_WORD.findall(shared[::-1])[0])
    if not cut:
        raise ValueError(
            "it has no `prompt`, and `chosen` and `rejected` do not begin with one. Name it with --map context=COLUMN."
        )
    return chosen[:cut], chosen[cut:], rejected[cut:]


def _winner_stays_first(seed: int, context: str | Turns, winner: str, loser: str) -> bool:
    """Toss a coin for whether the winner is A.

    It depends only on the seed and the texts: not on the row's place in the file, nor on which reply won.
    """
    coin = hashlib.sha256(json.dumps([seed, context, sorted((winner, loser))]).encode()).digest()[0] % 2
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
    text_fields=(*SIDES, "prompt", "question", "instruction", "input"),
    other_fields=("chosen_model", "rejected_model"),
    convert=_from_chosen,
)
