"""The demo's traffic: four rounds of labelled pairs, with a change after the second."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import resources
from itertools import cycle, product
from pathlib import Path

import yaml

from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.messages import Turn
from mc3d.daemon.records.pairs import Pair
from mc3d.files.fields import Place
from mc3d.files.pairs import FilePair, read_pairs, require_labels
from mc3d.files.source import Source

ROUND_PAIRS = 100
FEWEST_PAIRS = 80
CONVERSATIONS = ("helpdesk", "everyday")

BOTS = {"alder": 8, "birch": 4, "cedar": 2, "larch": 1}
"""Made-up chatbots, each with its relative odds of being credited with the better reply."""

Round = list[FilePair]


def built_in_rounds() -> list[Round]:
    """Return two rounds from a help desk, then two of small talk where the worse reply jumbles the user's words."""
    rng = random.Random(0)
    return [pairs for name in CONVERSATIONS for pairs in _two_rounds(list(_built_in_pairs(name, rng)), rng)]


def rounds_from(file: Source) -> list[Round]:
    """Return two rounds from the file's first half, and two from its second."""
    rows = [replace(row, pair=row.pair.model_copy(update={"stream": None})) for row in read_pairs(file)]
    require_labels(rows)
    if len(rows) < FEWEST_PAIRS:
        raise Problem(f"{file} has {len(rows)} pairs. The demo needs {FEWEST_PAIRS}, and uses up to {4 * ROUND_PAIRS}.")
    rng, middle = random.Random(0), len(rows) // 2
    return [*_two_rounds(rows[:middle], rng), *_two_rounds(rows[middle:], rng)]


def halved(rounds: Sequence[Round]) -> list[Round]:
    """Return each round as two. No conversation is in both."""
    rng = random.Random(0)
    return [half for pairs in rounds for half in _two_rounds(pairs, rng)]


def sample_with_new_ids(pairs: Round, count: int) -> Round:
    """Return up to `count` of the pairs under new ids, so that the daemon decides them again."""
    return [
        replace(row, id=f"again-{number}", pair=row.pair.model_copy(update={"id": f"again-{number}"}))
        for number, row in enumerate(random.Random(0).sample(pairs, min(count, len(pairs))))
    ]


def _two_rounds(rows: Sequence[FilePair], rng: random.Random) -> list[Round]:
    """Deal the conversations, in random order, into two rounds. No conversation is in both."""
    by_group = defaultdict[object, Round](list)
    for row in rows:
        by_group[row.conversation].append(row)
    if len(by_group) < 2:
        raise Problem(f"Each half of {rows[0].place.path} needs pairs from several conversations.")
    rounds: list[Round] = [[], []]
    for group in rng.sample(list(by_group.values()), len(by_group)):
        min(rounds, key=len).extend(group)
    return [pairs[:ROUND_PAIRS] for pairs in rounds]


def _built_in_pairs(name: str, rng: random.Random) -> Iterator[FilePair]:
    """Yield the pairs of a built-in YAML file: each better reply against each worse one."""
    text = (resources.files(__package__) / f"{name}.yaml").read_text(encoding="utf-8")
    for number, conversation in enumerate(yaml.safe_load(text), 1):
        group, context = f"{name}-{number}", conversation["context"]
        turns = [Turn(role=role, content=content) for role, content in zip(cycle(("user", "assistant")), context)]
        words = context[-1].split()
        worse = conversation.get("worse") or [" ".join(rng.sample(words, len(words))) for _ in range(2)]
        for index, replies in enumerate(product(conversation["better"], worse)):
            pair_id = f"{group}-{index}"
            bots = _better_and_worse_bot(pair_id)
            label = rng.choice("AB")  # If the better reply were always A, an expert biased to A would look skilled.
            a, b = replies if label == "A" else reversed(replies)
            pair = Pair(id=pair_id, group=group, context=turns, response_a=a, response_b=b)
            pair.model_a, pair.model_b = bots if label == "A" else reversed(bots)
            yield FilePair(Place(Path(name), number), pair_id, pair, label)


def _better_and_worse_bot(pair_id: str) -> list[str]:
    """Draw the chatbots to credit with the better reply and the worse, by their odds in `BOTS`."""
    rng = random.Random(pair_id)
    return sorted(rng.sample(list(BOTS), 2), key=lambda bot: rng.expovariate(BOTS[bot]))
