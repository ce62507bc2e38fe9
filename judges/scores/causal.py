"""CausalScore (Feng et al., arXiv 2406.17300): how strongly each reply depends on the turns before it."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from mc3d.judges.expert import PROBE, ExpertResult, Failure, JudgeError, Pair, Score, Turn, fingerprint_of
from mc3d.judges.prompts import CHARACTERS_PER_TOKEN
from mc3d.judges.runner import Classifier, Models, Passage
from mc3d.judges.specs import LocalSpec
from mc3d.judges.turns import as_turns

CLASSIFIERS = ("alone", "given")
"""The folders within a trained one."""
LABELS = ("independent", "dependent")

MOST_TURNS = 64
MOST_DEPENDENT = 8
"""Each dependent turn is tested given each other one, so their number bounds a reply's cost."""

SPEAKER = re.compile(r"^\s*[^\W\d]\w{0,23}( \w{1,23})?:\s")


class Question(NamedTuple):
    """Does the reply depend on the turn, alone or given another?"""

    reply: str
    turn: str
    given: str | None = None


class CausalExpert:
    def __init__(self, spec: LocalSpec, models: Models) -> None:
        folders = [Path(spec.model.source) / name for name in CLASSIFIERS]
        if not all(folder.is_dir() for folder in folders):
            raise JudgeError("It is not a folder that `mc3d train-causal` wrote.")
        self._alone, self._given = (models.classifier(replace(spec.model, source=str(folder))) for folder in folders)
        if not len(self._alone.labels) == len(self._given.labels) == len(LABELS):
            raise JudgeError("Each of its classifiers must have two labels, of which the second means dependent.")
        self.name = spec.name
        self.device = self._alone.device
        self._max_tokens = min(model.length_limit(spec.max_tokens) for model in (self._alone, self._given))
        self.fingerprint = fingerprint_of(
            {
                "score": "causal",
                "alone": dict(self._alone.identity),
                "given": dict(self._given.identity),
                "max_tokens": self._max_tokens,
            }
        )
        if not self._fits(PROBE.response_a):
            raise JudgeError(f"{self._max_tokens} tokens leave no room for a turn and a reply.")

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        sides = [
            [(tuple(utterances(pair.context)[-MOST_TURNS:]), reply) for reply in (pair.response_a, pair.response_b)]
            for pair in pairs
        ]
        fitting = [both for both in sides if all(self._fits(reply) for _, reply in both)]
        strength = self._strengths(list(dict.fromkeys(side for both in fitting for side in both)))
        differences = [strength[a] - strength[b] if a in strength and b in strength else None for a, b in sides]
        return [
            Failure.TOO_LONG if found is None else Score.of(found) if math.isfinite(found) else Failure.NOT_FINITE
            for found in differences
        ]

    def _strengths(self, replies: list[tuple[tuple[str, ...], str]]) -> dict[tuple[tuple[str, ...], str], float]:
        alone = self._ask(self._alone, (Question(reply, turn) for turns, reply in replies for turn in turns))
        dependent, conditional = {}, {}
        for key in replies:
            turns, reply = key
            # NaN stays in, and spoils the score.
            found = {turn: p for turn in turns if not (p := alone[Question(reply, turn)]) <= 0.5}
            strongest = sorted(found, key=found.__getitem__)[-MOST_DEPENDENT:]
            dependent[key] = list(found.values())
            conditional[key] = [Question(reply, turn, other) for turn, other in permutations(strongest, 2)]
        given = self._ask(self._given, (question for questions in conditional.values() for question in questions))
        return {key: causal_score(dependent[key], [given[asked] for asked in conditional[key]]) for key in replies}

    def _ask(self, classifier: Classifier, questions: Iterable[Question]) -> dict[Question, float]:
        distinct = list(dict.fromkeys(questions))
        logits = classifier.logits([passage_of(classifier, question, self._max_tokens) for question in distinct])
        return {asked: 0.5 + math.tanh((yes - no) / 2) / 2 for asked, (no, yes) in zip(distinct, logits, strict=True)}

    def _fits(self, reply: str) -> bool:
        return all(leaves_room(model, reply, self._max_tokens) for model in (self._alone, self._given))


def causal_score(dependent: Sequence[float], conditional: Sequence[float]) -> float:
    """The mean of two means of probabilities. With one dependent turn there is no second, and with none it is 0."""
    return (fmean(dependent) + fmean(conditional or dependent)) / 2 if dependent else 0.0


def utterances(context: str | Sequence[Turn]) -> list[str]:
    """What was said, a line for each turn. Speakers' names and system prompts are no part of it."""
    said = (
        SPEAKER.sub("", turn.content) if turn.role is None else turn.content
        for turn in as_turns(context)
        if (turn.role or "").casefold() != "system"
    )
    return [line for text in said if (line := one_line(text))]


def one_line(text: str) -> str:
    return " ".join(text.split())


def leaves_room(classifier: Classifier, reply: str, max_tokens: int) -> bool:
    """A reply is never cut, and must leave an eighth of the limit for the turns."""
    return (
        len(reply) <= max_tokens * CHARACTERS_PER_TOKEN
        and len(classifier.passage("\n", one_line(reply))) <= max_tokens - max_tokens // 8
    )


def passage_of(classifier: Classifier, question: Question, max_tokens: int) -> Passage:
    """The same in training and in scoring. Turns that are too long lose their beginnings."""
    turns = [turn for turn in (question.given, question.turn) if turn is not None]
    reply = one_line(question.reply)

    def keeping(characters: int) -> Passage:
        return classifier.passage("\n".join(turn[max(len(turn) - characters, 0) :] for turn in turns), reply)

    most = min(max(map(len, turns)), max_tokens * CHARACTERS_PER_TOKEN)
    if len(whole := keeping(most)) <= max_tokens:
        return whole
    return keeping(max(bisect_left(range(most), True, key=lambda kept: len(keeping(kept)) > max_tokens) - 1, 0))
