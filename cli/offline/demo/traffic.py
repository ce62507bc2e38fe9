"""The demo's traffic: four rounds of labelled pairs, with a change after the second."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import resources
from itertools import cycle, product
from pathlib import Path

import yaml

from mc3d.cli.files.fields import Place
from mc3d.cli.files.pairs import FilePair, read_pairs, require_labels
from mc3d.cli.files.source import Source
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.pairs import Pair, Turn

ROUND_PAIRS = 100
FEWEST_PAIRS = 80
CONVERSATIONS = ("helpdesk", "everyday")

BOTS = {"alder": 8, "birch": 4, "cedar": 2, "larch": 1}
"""Made-up writers, each with its odds of being credited with the better reply."""

Round = list[FilePair]


def built_in_rounds() -> list[Round]:
    """A help desk; then small talk, in which the weaker chatbot only jumbles the user's own words."""
    draw = random.Random(0)
    return [pairs for name in CONVERSATIONS for pairs in _two_rounds(list(_pairs_in(name, draw)), draw)]


def rounds_from(file: Source) -> list[Round]:
    """Two rounds from the file's first half, and two from its second."""
    rows = [replace(row, pair=row.pair.model_copy(update={"stream": None})) for row in read_pairs(file)]
    require_labels(rows)
    if len(rows) < FEWEST_PAIRS:
        raise Problem(f"{file} has {len(rows)} pairs. The demo needs {FEWEST_PAIRS}, and uses up to {4 * ROUND_PAIRS}.")
    draw, middle = random.Random(0), len(rows) // 2
    return [*_two_rounds(rows[:middle], draw), *_two_rounds(rows[middle:], draw)]


def sent_again(pairs: Round, count: int) -> Round:
    return [
        replace(row, id=f"again-{number}", pair=row.pair.model_copy(update={"id": f"again-{number}"}))
        for number, row in enumerate(random.Random(0).sample(pairs, min(count, len(pairs))))
    ]


def _two_rounds(rows: Sequence[FilePair], draw: random.Random) -> list[Round]:
    """Conversations in random order. No conversation is in both rounds."""
    by_group = defaultdict[object, Round](list)
    for row in rows:
        by_group[row.conversation].append(row)
    if len(by_group) < 2:
        raise Problem(f"Each half of {rows[0].place.path} needs pairs from several conversations.")
    rounds: list[Round] = [[], []]
    for group in draw.sample(list(by_group.values()), len(by_group)):
        min(rounds, key=len).extend(group)
    return [pairs[:ROUND_PAIRS] for pairs in rounds]


def _pairs_in(name: str, draw: random.Random) -> Iterator[FilePair]:
    """Each better reply against each worse one."""
    text = (resources.files(__package__) / f"{name}.yaml").read_text(encoding="utf-8")
    for number, conversation in enumerate(yaml.safe_load(text), 1):
        group, said = f"{name}-{number}", conversation["context"]
        turns = [Turn(role=role, content=content) for role, content in zip(cycle(("user", "assistant")), said)]
        words = said[-1].split()
        worse = conversation.get("worse") or [" ".join(draw.sample(words, len(words))) for _ in range(2)]
        for index, replies in enumerate(product(conversation["better"], worse)):
            label = draw.choice("AB")  # With the winner always first, a bias for A would pass for skill.
            a, b = replies if label == "A" else reversed(replies)
            pair = Pair(id=f"{group}-{index}", group=group, context=turns, response_a=a, response_b=b)
            pair.model_a, pair.model_b = _writers(str(pair.id))[:: 1 if label == "A" else -1]
            yield FilePair(Place(Path(name), number), str(pair.id), pair, label)


def _writers(pair_id: str) -> list[str]:
    """Of the better reply, and of the worse."""
    draw = random.Random(pair_id)
    return sorted(draw.sample(list(BOTS), 2), key=lambda bot: draw.expovariate(BOTS[bot]))
