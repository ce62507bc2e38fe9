"""Conversion of dialogues to the training examples of CausalScore's classifiers."""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from mc3d.daemon.records.pairs import Pair
from mc3d.files.draws import seeded_draw
from mc3d.files.pairs import FilePair
from mc3d.judges.expert import Turn
from mc3d.judges.scores.causal import MOST_TURNS, Question, one_line, utterances

HELD_OUT_SHARE = 0.1
NEAR_TURNS = 2
"""The number of turns just before a reply that may well be causes, even if they are not annotated as such."""
UNRELATED_TURN_TRIES = 20


@dataclass(frozen=True, slots=True)
class DialogueReply:
    """One turn of a dialogue, with the turns before it and those of them that caused it."""

    conversation: object
    history: tuple[str, ...]
    text: str
    causes: tuple[str, ...]
    annotated: bool
    """Whether the file names the causes. If it does not, the turn just before the reply is taken as the cause."""


class Example(NamedTuple):
    """A question for a classifier, with its right answer: whether the reply depends on the turn."""

    question: Question
    depends: bool
    conversation: object


def replies_in(rows: Sequence[FilePair]) -> tuple[list[DialogueReply], int]:
    """Return the rows' distinct replies, and the number of quoted causes that match no turn.

    Replies come from the context and `response`. A pair's `response_a`, `response_b` and label are never used.
    """
    replies: dict[tuple[tuple[str, ...], str], DialogueReply] = {}
    unmatched_quotes = 0
    for row in rows:
        extra, context = row.pair.model_extra or {}, _spoken_context(row)
        response = extra.get("response") or ""
        if not isinstance(response, str):
            raise row.place.problem("its `response` must be text.")
        response = " ".join(utterances(response)) if isinstance(context, str) else one_line(response)
        turns = list(utterances(context))
        if response:
            turns.append(response)
        # Without a group, rows with the same first two turns count as one conversation, cut at different places.
        conversation = row.pair.group or tuple(turns[:2])
        quotes = _parse_quotes(row, extra.get("causes") or extra.get("entities") or [])
        if quotes and not response:
            raise row.place.problem("it has `causes` but no `response`. Add the reply that they caused.")
        history = tuple(turns[-1 - MOST_TURNS : -1])
        quoted_turns = [_last_turn_containing(quote, history) for quote in quotes]
        unmatched_quotes += quoted_turns.count(None)
        causes = tuple(dict.fromkeys(turn for turn in quoted_turns if turn))
        if causes:
            replies[history, response] = DialogueReply(conversation, history, response, causes, annotated=True)
        elif not quotes:
            for index in range(1, len(turns)):
                history = tuple(turns[max(index - MOST_TURNS, 0) : index])
                reply = DialogueReply(conversation, history, turns[index], history[-1:], annotated=False)
                replies.setdefault((history, reply.text), reply)
    return list(replies.values()), unmatched_quotes


def split(replies: Sequence[DialogueReply], seed: int) -> tuple[list[DialogueReply], list[DialogueReply]]:
    """Split the replies by conversation into a training set and a held-out set."""
    conversations = sorted({reply.conversation for reply in replies}, key=lambda name: seeded_draw(seed, name))
    held_out = set(conversations[: max(round(HELD_OUT_SHARE * len(conversations)), 2)])
    return (
        [reply for reply in replies if reply.conversation not in held_out],
        [reply for reply in replies if reply.conversation in held_out],
    )


def examples_alone(replies: Sequence[DialogueReply], rng: random.Random) -> Iterator[Example]:
    """Yield examples for the classifier `alone`: each cause, and as its negative a turn of another conversation."""
    for reply in replies:
        for cause in reply.causes:
            if negative := _unrelated_turn(reply, replies, rng):
                yield from _positive_and_negative(reply, cause, negative, None)


def examples_given(replies: Sequence[DialogueReply], rng: random.Random) -> Iterator[Example]:
    """Yield examples for the classifier `given`: each cause and a negative, both conditioned on another turn.

    The negative is an earlier turn that is not a cause. If there is none, it is a turn of another conversation.
    """
    for reply in replies:
        for cause in reply.causes:
            other_turns = [turn for turn in reply.history if turn != cause]
            if not other_turns:
                continue
            other_causes = [turn for turn in reply.causes if turn != cause]
            condition = rng.choice(other_causes + other_turns[-NEAR_TURNS - 1 :])
            ruled_out = {condition, *reply.causes, *reply.history[-NEAR_TURNS:]}
            non_causes = [turn for turn in reply.history if turn not in ruled_out]
            negative = rng.choice(non_causes) if non_causes else _unrelated_turn(reply, replies, rng)
            if negative:
                yield from _positive_and_negative(reply, cause, negative, condition)


def _spoken_context(row: FilePair) -> str | tuple[Turn, ...]:
    """Return a row's context without speakers' names, and without `system` and `tools`, which make a text one turn."""
    context = row.pair.context
    if isinstance(context, list):
        context = [turn.model_copy(update={"name": None}) for turn in context]
    return Pair.model_construct(context=context).for_experts().context


def _last_turn_containing(quote: str, history: Sequence[str]) -> str | None:
    return next((turn for turn in reversed(history) if quote in turn), None)


def _positive_and_negative(reply: DialogueReply, cause: str, negative: str, condition: str | None) -> Iterator[Example]:
    yield Example(Question(reply.text, cause, condition), True, reply.conversation)
    yield Example(Question(reply.text, negative, condition), False, reply.conversation)


def _unrelated_turn(reply: DialogueReply, replies: Sequence[DialogueReply], rng: random.Random) -> str | None:
    """Draw a turn that caused a reply in another conversation, or return None if none turns up.

    Negatives are drawn from causes so that a turn's wording alone does not give its label away.
    """
    for other in rng.choices(replies, k=UNRELATED_TURN_TRIES):
        if other.conversation == reply.conversation:
            continue
        turn = rng.choice(other.causes)
        if turn not in reply.history:
            return turn
    return None


def _parse_quotes(row: FilePair, causes: object) -> list[str]:
    """Return the passages in a row's `causes`, which is a list, a JSON list in a table's cell, or one passage."""
    if isinstance(causes, str) and causes.startswith("["):
        with suppress(ValueError, RecursionError):
            causes = json.loads(causes)
    quotes = [causes] if isinstance(causes, str) else causes
    if not isinstance(quotes, list) or not all(isinstance(quote, str) for quote in quotes):
        raise row.place.problem("its `causes` must be a list of passages, each quoted from one turn of the context.")
    return [line for quote in quotes for line in utterances(quote)]
