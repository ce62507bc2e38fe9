"""Dialogues into the examples from which CausalScore's classifiers learn."""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.sample import draw
from mc3d.judges.scores.causal import MOST_TURNS, Question, one_line, utterances

HELD_OUT = 0.1
NEAR_TURNS = 2
"""So near to a reply, a turn may well be a cause even though it is not marked as one."""
TRIES = 20


@dataclass(frozen=True, slots=True)
class Reply:
    conversation: object
    history: tuple[str, ...]
    text: str
    causes: tuple[str, ...]
    annotated: bool
    """If not, the turn just before it stands in for its causes."""


class Example(NamedTuple):
    question: Question
    depends: bool
    conversation: object


def replies_in(rows: Sequence[FilePair]) -> tuple[list[Reply], int]:
    """Each reply once, and how many quoted causes are in no turn. A pair's two replies and label are never read."""
    replies: dict[tuple[tuple[str, ...], str], Reply] = {}
    unplaced = 0
    for row in rows:
        extra, context = row.pair.model_extra or {}, row.pair.for_experts().context
        response = extra.get("response") or ""
        if not isinstance(response, str):
            raise row.place.problem("its `response` must be text.")
        response = " ".join(utterances(response)) if isinstance(context, str) else one_line(response)
        turns = [*utterances(context), *filter(None, [response])]
        # With no group, rows that open alike are taken for one conversation, cut at different places.
        conversation = row.pair.group or tuple(turns[:2])
        quotes = _quotes(row, extra.get("causes") or extra.get("entities") or [])
        if quotes and not response:
            raise row.place.problem("it has `causes`, but no `response` for them to be the causes of.")
        history = tuple(turns[-1 - MOST_TURNS : -1])
        placed = [next((turn for turn in reversed(history) if quote in turn), None) for quote in quotes]
        unplaced += placed.count(None)
        if causes := tuple(dict.fromkeys(filter(None, placed))):
            replies[history, response] = Reply(conversation, history, response, causes, annotated=True)
        elif not quotes:
            for place in range(1, len(turns)):
                history = tuple(turns[max(place - MOST_TURNS, 0) : place])
                reply = Reply(conversation, history, turns[place], history[-1:], annotated=False)
                replies.setdefault((history, reply.text), reply)
    return list(replies.values()), unplaced


def split(replies: Sequence[Reply], seed: int) -> tuple[list[Reply], list[Reply]]:
    """Those to train on, and those of the conversations that are held out."""
    conversations = sorted({reply.conversation for reply in replies}, key=lambda name: draw(seed, name))
    held_out = set(conversations[: max(round(HELD_OUT * len(conversations)), 2)])
    return (
        [reply for reply in replies if reply.conversation not in held_out],
        [reply for reply in replies if reply.conversation in held_out],
    )


def examples_alone(replies: Sequence[Reply], chance: random.Random) -> Iterator[Example]:
    """Each cause, against a turn from another conversation."""
    for reply in replies:
        for cause in reply.causes:
            if stranger := _stranger(reply, replies, chance):
                yield from _both(reply, cause, stranger, None)


def examples_given(replies: Sequence[Reply], chance: random.Random) -> Iterator[Example]:
    """Given another of its turns: each cause, against an earlier turn that is none, or else a stranger."""
    for reply in replies:
        for cause in reply.causes:
            others = [turn for turn in reply.history if turn != cause]
            if not others:
                continue
            given = chance.choice([turn for turn in reply.causes if turn != cause] + others[-NEAR_TURNS - 1 :])
            ruled_out = {given, *reply.causes, *reply.history[-NEAR_TURNS:]}
            idle = [turn for turn in reply.history if turn not in ruled_out]
            if other := chance.choice(idle) if idle else _stranger(reply, replies, chance):
                yield from _both(reply, cause, other, given)


def _both(reply: Reply, cause: str, other: str, given: str | None) -> Iterator[Example]:
    yield Example(Question(reply.text, cause, given), True, reply.conversation)
    yield Example(Question(reply.text, other, given), False, reply.conversation)


def _stranger(reply: Reply, replies: Sequence[Reply], chance: random.Random) -> str | None:
    """A cause of some other reply, so that a turn's own wording does not give its label away."""
    for other in chance.choices(replies, k=TRIES):
        if other.conversation != reply.conversation and (turn := chance.choice(other.causes)) not in reply.history:
            return turn
    return None


def _quotes(row: FilePair, written: object) -> list[str]:
    """A table's cell holds a JSON list, or one passage."""
    if isinstance(written, str) and written.startswith("["):
        with suppress(ValueError, RecursionError):
            written = json.loads(written)
    quotes = [written] if isinstance(written, str) else written
    if not isinstance(quotes, list) or not all(isinstance(quote, str) for quote in quotes):
        raise row.place.problem("its `causes` must be a list of passages, each quoted from one turn of the context.")
    return [line for quote in quotes for line in utterances(quote)]
