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

from mc3d.cli.offline.causal import dialogues
from mc3d.cli.offline.causal.dialogues import DialogueReply, Example
from mc3d.cli.output.console import note, progress
from mc3d.daemon.records.errors import Problem
from mc3d.files.pairs import FilePair
from mc3d.judges.runner import Classifier
from mc3d.judges.scores import causal

if TYPE_CHECKING:
    from mc3d.judges.runners.trainer import Recipe

FEWEST_CONVERSATIONS = 10
MAX_TOKENS = 512
EXAMPLE_MAKERS: dict[str, Callable[[Sequence[DialogueReply], random.Random], Iterator[Example]]] = dict(
    zip(causal.CLASSIFIERS, (dialogues.examples_alone, dialogues.examples_given), strict=True)
)


class HeldOut(BaseModel):
    """A classifier's accuracy on the held-out examples. Half of them are positive, so chance is 0.5."""

    accuracy: float
    standard_error: float
    """The standard error of the accuracy, with conversations as clusters."""
    examples: int
    conversations: int

    @property
    def beats_chance(self) -> bool:
        """Whether the accuracy is more than two standard errors above chance."""
        return self.accuracy - 2 * self.standard_error > 0.5


class Training(BaseModel):
    """The record of a training run, which is saved as `training.json`."""

    recipe: dict[str, object]
    conversations: int
    replies: int
    annotated: int
    held_out: dict[str, HeldOut]


def check_output_folder(out: Path) -> None:
    """Raise unless `out` is new or an empty folder, and its parent is writable."""
    is_empty_folder = out.is_dir() and not any(out.iterdir())
    if out.exists() and not is_empty_folder:
        raise Problem(f"{out} is there already. Name a new folder: a calibration may depend on what this one holds.")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise Problem(f"{out} cannot be written. Name a folder within one that you may write to.")


def usable_replies(rows: Sequence[FilePair], seed: int) -> list[DialogueReply]:
    """Return the replies to train on, after every check that needs no model, and tell the user their number."""
    replies, unmatched_quotes = dialogues.replies_in(rows)
    path, conversations = rows[0].place.path, len({reply.conversation for reply in replies})
    if unmatched_quotes:
        note(f"{unmatched_quotes} of the causes do not match any single turn of their context, and are left out.")
    if conversations < FEWEST_CONVERSATIONS:
        raise Problem(
            f"{path} has {conversations} conversations of two turns or more. Training needs {FEWEST_CONVERSATIONS}, "
            "and hundreds to work well. A context is a list of turns, or text with a turn on each line."
        )
    _held_out_examples(*dialogues.split(replies, seed), seed)  # Raises if there are too few.
    annotated = sum(reply.annotated for reply in replies)
    summary = f"{len(replies)} replies in {conversations} conversations. {annotated} have annotated causes."
    if annotated < len(replies):
        summary += " For the rest, the turn just before the reply is taken as the cause."
    note(summary)
    return replies


def train_classifiers(replies: Sequence[DialogueReply], out: Path, recipe: "Recipe", epochs: int) -> Training:
    """Train both classifiers, measure them on held-out conversations, and save them in `out`.

    The classifier `given` starts from the trained weights of `alone`. The folder appears only once it is complete.
    """
    from mc3d.judges.runners.trainer import Trainee  # torch takes seconds to import.

    trainee, rng = Trainee(recipe, causal.LABELS), random.Random(recipe.seed)
    model = trainee.classifier
    limit = min(model.length_limit(None), MAX_TOKENS)
    training_set, held_out = (
        [reply for reply in part if causal.leaves_room(model, reply.text, limit)]
        for part in dialogues.split(replies, recipe.seed)
    )
    used = training_set + held_out
    if len(used) < len(replies):
        note(f"{len(replies) - len(used)} replies are too long for the model, and are left out.")
    results: dict[str, HeldOut] = {}
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as scratch:
        draft = Path(scratch) / "draft"
        for name, tests in _held_out_examples(training_set, held_out, recipe.seed).items():
            by_epoch = []
            for _ in range(epochs):
                examples = EXAMPLE_MAKERS[name](training_set, rng)  # Each epoch draws new negatives.
                by_epoch.append(
                    [(causal.passage_of(model, question, limit), int(depends)) for question, depends, _ in examples]
                )
            with progress(f"Training `{name}` ({len(results) + 1} of 2)", sum(map(len, by_epoch))) as advance:
                trainee.fit(by_epoch, advance)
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
        _put_in_place(draft, out)
    return training


def _put_in_place(draft: Path, out: Path) -> None:
    """Move the classifiers to `out`, or beside it if it is no longer free. They have learnt text, so are owner-only."""
    for path in (draft, *draft.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
    try:
        draft.rename(out)
    except OSError as error:
        kept = draft.rename(tempfile.mkdtemp(dir=out.parent, prefix=f"{out.name}.new-"))
        raise Problem(f"{out} cannot be written: {error.strerror}. The classifiers are saved as {kept}.") from None


def _held_out_examples(
    training_set: Sequence[DialogueReply], held_out: Sequence[DialogueReply], seed: int
) -> dict[str, list[Example]]:
    """Return each classifier's test examples. Raises if there is too little to train it or to test it."""
    tests = {name: list(examples(held_out, random.Random(seed))) for name, examples in EXAMPLE_MAKERS.items()}
    for name, examples in EXAMPLE_MAKERS.items():
        tested_conversations = {test.conversation for test in tests[name]}
        if len(tested_conversations) < 2 or not any(examples(training_set, random.Random(seed))):
            raise Problem(
                f"There is too little data to train and test the classifier `{name}`. "
                "Add conversations of three turns or more that differ from each other."
            )
    return tests


def _measure(model: Classifier, tests: Sequence[Example], limit: int) -> HeldOut:
    logits = model.logits([causal.passage_of(model, test.question, limit) for test in tests])
    correct: dict[object, list[bool]] = defaultdict(list)
    for test, (no, yes) in zip(tests, logits, strict=True):
        correct[test.conversation].append((yes > no) == test.depends)
    accuracy = sum(map(sum, correct.values())) / len(tests)
    conversations = len(correct)
    squared_residuals = sum((sum(answers) - accuracy * len(answers)) ** 2 for answers in correct.values())
    standard_error = math.sqrt(squared_residuals * conversations / (conversations - 1)) / len(tests)
    return HeldOut(accuracy=accuracy, standard_error=standard_error, examples=len(tests), conversations=conversations)
