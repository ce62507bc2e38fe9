"""What the scores that prompt a language model have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Sized
from itertools import islice
from typing import Generic, TypeVar

from mc3d.judges import prompts
from mc3d.judges.expert import PROBE, ExpertResult, Failure, JudgeError, Pair, Score, fingerprint_of
from mc3d.judges.runner import Models
from mc3d.judges.specs import LocalSpec
from mc3d.judges.turns import transcript

Input = TypeVar("Input", bound=Sized)


class Prompter(ABC, Generic[Input]):
    """Turns a pair into sequences that fit the length limit."""

    def __init__(self, spec: LocalSpec, models: Models, room_to_write: int = 0) -> None:
        self.name = spec.name
        self.spec = spec
        self.runner = models.runner(spec.model)
        self.device = self.runner.device
        self.encoder = self.runner.encoder(spec.chat_template)
        self.template = spec.prompt or self.wordings()[spec.wording - 1]
        self.max_tokens = self.runner.length_limit(spec.max_tokens)
        self._room = self.max_tokens - room_to_write
        if self._room < 1 or self.fitted(PROBE) is None:
            beside = " beside `max_new_tokens`" if room_to_write else ""
            raise JudgeError(f"Its prompt leaves no room for replies{beside} within {self.max_tokens} tokens.")

    @property
    def fingerprint(self) -> str:
        return fingerprint_of(
            {
                **self.runner.identity,
                "score": self.spec.score,
                "prompt": self.template,
                "criterion": self.spec.criterion if "{criterion}" in self.template else None,
                "swap": self.spec.swap,
                "chat_template": self.encoder.uses_chat_template,
                "max_tokens": self.max_tokens,
                **self.own_terms(),
            }
        )

    def own_terms(self) -> Mapping[str, object]:
        """Whatever else changes this kind of score."""
        return {}

    @abstractmethod
    def wordings(self) -> Sequence[str]: ...

    @abstractmethod
    def inputs(self, pair: Pair, context: str) -> list[Input]:
        """The sequences that the model must see for one pair."""

    def fitted(self, pair: Pair) -> Sequence[Input] | None:
        return prompts.fit_turns(pair, self._room, lambda turns: self.inputs(pair, transcript(turns)))

    def render(self, context: str, **replies: str) -> str:
        return self.template.format(context=context, criterion=self.spec.criterion, **replies)


class PromptedExpert(Prompter[Input]):
    """Runs the model over the sequences of all pairs at once, and reads off the scores."""

    @abstractmethod
    def measure(self, inputs: list[Input]) -> Sequence[float | Failure]:
        """One number for each sequence."""

    @abstractmethod
    def combine(self, measures: list[float]) -> Score:
        """One pair's score, from the numbers for its sequences."""

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        return self.finish([self.prepare(pair) for pair in pairs])

    def prepare(self, pair: Pair) -> Sequence[Input] | None:
        return self.fitted(pair)

    def finish(self, fitted: Sequence[Sequence[Input] | None]) -> list[ExpertResult]:
        measures = iter(self.measure([sequence for inputs in fitted for sequence in inputs or ()]))
        return [
            Failure.TOO_LONG if inputs is None else self._outcome(list(islice(measures, len(inputs))))
            for inputs in fitted
        ]

    def _outcome(self, measures: list[float | Failure]) -> ExpertResult:
        numbers = []
        for measure in measures:
            if isinstance(measure, Failure):
                return measure
            numbers.append(measure)
        return self.combine(numbers) if all(map(math.isfinite, numbers)) else Failure.NOT_FINITE
