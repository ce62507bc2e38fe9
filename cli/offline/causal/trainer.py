"""Training CausalScore's two classifiers on a file of dialogues."""

import math
import os
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.causal import dialogues
from mc3d.cli.offline.causal.dialogues import Example, Reply
from mc3d.cli.output.console import note, progress
from mc3d.daemon.records.errors import Problem
from mc3d.judges.runner import Classifier
from mc3d.judges.scores import causal

if TYPE_CHECKING:
    from mc3d.judges.runners.trainer import Recipe

FEWEST_CONVERSATIONS = 10
MAX_TOKENS = 512
EXAMPLES: dict[str, Callable[[Sequence[Reply], random.Random], Iterator[Example]]] = dict(
    zip(causal.CLASSIFIERS, (dialogues.examples_alone, dialogues.examples_given), strict=True)
)


class HeldOut(BaseModel):
    """Half of the examples depend, so chance is 0.5."""

    accuracy: float
    standard_error: float
    """With conversations as clusters."""
    examples: int
    conversations: int

    @property
    def beats_chance(self) -> bool:
        return self.accuracy - 2 * self.standard_error > 0.5


class Training(BaseModel):
    recipe: dict[str, object]
    conversations: int
    replies: int
    annotated: int
    held_out: dict[str, HeldOut]


def check_folder(out: Path) -> None:
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise Problem(f"{out} is there already. Name a new folder: a calibration may rest on what this one holds.")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise Problem(f"{out} cannot be written. Name a folder within one that you may write to.")


def usable_replies(rows: Sequence[FilePair], seed: int) -> list[Reply]:
    """All that can be checked without a model."""
    replies, unplaced = dialogues.replies_in(rows)
    path, conversations = rows[0].place.path, len({reply.conversation for reply in replies})
    if unplaced:
        note(f"{unplaced} of the causes are quoted from no single turn of their context, and are left out.")
    if conversations < FEWEST_CONVERSATIONS:
        raise Problem(
            f"{path} has {conversations} conversations of two turns or more. Training needs {FEWEST_CONVERSATIONS}, "
            "and hundreds to be of use. A context is a list of turns, or text with a turn on each line."
        )
    _held_out_examples(*dialogues.split(replies, seed), seed)
    annotated = sum(reply.annotated for reply in replies)
    note(
        f"{len(replies)} replies in {conversations} conversations. {annotated} have annotated causes"
        + ("." if annotated == len(replies) else "; for the rest, the turn just before the reply stands in.")
    )
    return replies


def train(replies: Sequence[Reply], out: Path, recipe: "Recipe", epochs: int) -> Training:
    """`given` starts from the trained `alone`. The folder appears whole, or not at all."""
    from mc3d.judges.runners.trainer import Trainee  # torch takes seconds to import.

    trainee, chance = Trainee(recipe, causal.LABELS), random.Random(recipe.seed)
    model = trainee.classifier
    limit = min(model.length_limit(None), MAX_TOKENS)
    taught, held_out = (
        [reply for reply in part if causal.leaves_room(model, reply.text, limit)]
        for part in dialogues.split(replies, recipe.seed)
    )
    used = taught + held_out
    if len(used) < len(replies):
        note(f"{len(replies) - len(used)} replies are too long for the model, and are left out.")
    results: dict[str, HeldOut] = {}
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as beside:
        draft = Path(beside) / "draft"
        for name, tests in _held_out_examples(taught, held_out, recipe.seed).items():
            # Each epoch sets the causes against other turns.
            lessons = [
                [(causal.passage_of(model, asked, limit), int(depends)) for asked, depends, _ in examples]
                for examples in (EXAMPLES[name](taught, chance) for _ in range(epochs))
            ]
            with progress(f"Training `{name}` ({len(results) + 1} of 2)", sum(map(len, lessons))) as advance:
                trainee.fit(lessons, advance)
            results[name] = _measure(model, tests, limit)
            trainee.save(draft / name)
        training = Training(
            recipe=asdict(recipe) | {"epochs": epochs},
            conversations=len({reply.conversation for reply in used}),
            replies=len(used),
            annotated=sum(reply.annotated for reply in used),
            held_out=results,
        )
        (draft / "training.json").write_text(training.model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.rename(out)
    return training


def _held_out_examples(taught: Sequence[Reply], held_out: Sequence[Reply], seed: int) -> dict[str, list[Example]]:
    tests = {name: list(examples(held_out, random.Random(seed))) for name, examples in EXAMPLES.items()}
    for name, examples in EXAMPLES.items():
        if len({test.conversation for test in tests[name]}) < 2 or not any(examples(taught, random.Random(seed))):
            raise Problem(
                f"There is too little to train the classifier `{name}` and to test it. "
                "Add conversations of three turns or more that differ from each other."
            )
    return tests


def _measure(model: Classifier, tests: Sequence[Example], limit: int) -> HeldOut:
    logits = model.logits([causal.passage_of(model, test.question, limit) for test in tests])
    right: dict[object, list[bool]] = defaultdict(list)
    for test, (no, yes) in zip(tests, logits, strict=True):
        right[test.conversation].append((yes > no) == test.depends)
    accuracy = sum(map(sum, right.values())) / len(tests)
    spread = sum((sum(own) - accuracy * len(own)) ** 2 for own in right.values()) * len(right) / (len(right) - 1)
    return HeldOut(
        accuracy=accuracy, standard_error=math.sqrt(spread) / len(tests), examples=len(tests), conversations=len(right)
    )
