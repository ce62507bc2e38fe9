"""The `causal` score, CausalScore (Feng et al., arXiv 2406.17300): how strongly a reply depends on earlier turns."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from mc3d.judges.expert import PROBE, ExpertResult, Failure, JudgeError, Pair, Score, Turn, fingerprint_of, sigmoid
from mc3d.judges.prompts import CHARACTERS_PER_TOKEN
from mc3d.judges.runner import Classifier, Models, Passage
from mc3d.judges.specs import LocalSpec
from mc3d.judges.turns import as_turns

CLASSIFIERS = ("alone", "given")
"""The subfolders that `mc3d train-causal` writes, one for each classifier.

`alone` tests whether a reply depends on a turn, and `given` whether it still does given another turn.
"""
LABELS = ("independent", "dependent")

MOST_TURNS = 64
"""How many of a conversation's newest turns are tested."""
MOST_DEPENDENT = 8
"""How many of the turns that a reply depends on are tested given each other. This bounds a reply's cost."""

SPEAKER = re.compile(r"^\s*[^\W\d]\w{0,23}( \w{1,23})?:\s")
"""A speaker's name at the start of a line, such as `Assistant: `."""

ReplyInContext = tuple[tuple[str, ...], str]
"""The turns of a conversation, and a reply to them."""


class Question(NamedTuple):
    """A question for a classifier: does the reply depend on the turn, either alone or given another turn?"""

    reply: str
    turn: str
    given: str | None = None


class CausalExpert:
    """An expert whose score is reply A's `causal_score` minus reply B's."""

    def __init__(self, spec: LocalSpec, models: Models) -> None:
        folders = [Path(spec.model.source) / name for name in CLASSIFIERS]
        if not all(folder.is_dir() for folder in folders):
            raise JudgeError("With `score: causal`, `model` must be a folder that `mc3d train-causal` wrote.")
        self._alone, self._given = (models.classifier(replace(spec.model, source=str(folder))) for folder in folders)
        if not len(self._alone.labels) == len(self._given.labels) == len(LABELS):
            raise JudgeError("Each classifier in the folder must have two labels, of which the second means dependent.")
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
            raise JudgeError(f"The limit of {self._max_tokens} tokens leaves no room for a turn and a reply.")

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        sides = [_replies_in_context(pair) for pair in pairs]
        fitting = [both for both in sides if all(self._fits(reply) for _, reply in both)]
        strengths = self._strengths(list(dict.fromkeys(side for both in fitting for side in both)))
        results: list[ExpertResult] = []
        for a, b in sides:
            if a in strengths and b in strengths:
                difference = strengths[a] - strengths[b]
                results.append(Score.of(difference) if math.isfinite(difference) else Failure.NOT_FINITE)
            else:
                results.append(Failure.TOO_LONG)
        return results

    def _strengths(self, replies: list[ReplyInContext]) -> dict[ReplyInContext, float]:
        """Return the `causal_score` of each reply."""
        alone = self._ask(self._alone, (Question(reply, turn) for turns, reply in replies for turn in turns))
        dependent, conditional = {}, {}
        for key in replies:
            turns, reply = key
            by_turn = {turn: alone[Question(reply, turn)] for turn in turns}
            # A NaN is kept, so that it reaches the score and the expert abstains.
            causes = {turn: p for turn, p in by_turn.items() if p > 0.5 or math.isnan(p)}
            strongest = sorted(causes, key=causes.__getitem__)[-MOST_DEPENDENT:]
            dependent[key] = list(causes.values())
            conditional[key] = [Question(reply, turn, other) for turn, other in permutations(strongest, 2)]
        given = self._ask(self._given, (question for questions in conditional.values() for question in questions))
        return {
            key: causal_score(dependent[key], [given[question] for question in conditional[key]]) for key in replies
        }

    def _ask(self, classifier: Classifier, questions: Iterable[Question]) -> dict[Question, float]:
        """Return the probability that the classifier answers yes to each question."""
        distinct = list(dict.fromkeys(questions))
        logits = classifier.logits([passage_of(classifier, question, self._max_tokens) for question in distinct])
        return {question: sigmoid(yes - no) for question, (no, yes) in zip(distinct, logits, strict=True)}

    def _fits(self, reply: str) -> bool:
        return all(leaves_room(model, reply, self._max_tokens) for model in (self._alone, self._given))


def _replies_in_context(pair: Pair) -> tuple[ReplyInContext, ReplyInContext]:
    turns = tuple(utterances(pair.context)[-MOST_TURNS:])
    return (turns, pair.response_a), (turns, pair.response_b)


def causal_score(dependent: Sequence[float], conditional: Sequence[float]) -> float:
    """Return the average of the mean probabilities of dependence, alone and given another turn.

    With one dependent turn there are no conditional probabilities, so only the first mean counts. With none, the score
    is 0.
    """
    return (fmean(dependent) + fmean(conditional or dependent)) / 2 if dependent else 0.0


def utterances(context: str | Sequence[Turn]) -> list[str]:
    """Return what was said, one line for each turn, without speakers' names, system prompts or empty turns."""
    texts = (
        SPEAKER.sub("", turn.content) if turn.role is None else turn.content
        for turn in as_turns(context)
        if (turn.role or "").casefold() != "system"
    )
    return [line for text in texts if (line := one_line(text))]


def one_line(text: str) -> str:
    """Return the text on one line, with single spaces between its words."""
    return " ".join(text.split())


def leaves_room(classifier: Classifier, reply: str, max_tokens: int) -> bool:
    """Return whether a reply, which is never cut, leaves an eighth of `max_tokens` for the turns."""
    return (
        len(reply) <= max_tokens * CHARACTERS_PER_TOKEN
        and len(classifier.passage("\n", one_line(reply))) <= max_tokens - max_tokens // 8
    )


def passage_of(classifier: Classifier, question: Question, max_tokens: int) -> Passage:
    """Encode a question, cutting the beginnings of turns that are too long. Training and scoring both use this."""
    turns = [turn for turn in (question.given, question.turn) if turn is not None]
    reply = one_line(question.reply)

    def with_last(characters: int) -> Passage:
        return classifier.passage("\n".join(turn[max(len(turn) - characters, 0) :] for turn in turns), reply)

    longest = min(max(map(len, turns)), max_tokens * CHARACTERS_PER_TOKEN)
    whole = with_last(longest)
    if len(whole) <= max_tokens:
        return whole
    first_too_long = bisect_left(range(longest), True, key=lambda kept: len(with_last(kept)) > max_tokens)
    return with_last(max(first_too_long - 1, 0))
