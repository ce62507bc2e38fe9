"""The base classes of the scores that prompt a language model."""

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
    """The part of an expert that turns a pair into token sequences within the length limit."""

    def __init__(self, spec: LocalSpec, models: Models, room_to_write: int = 0) -> None:
        self.name = spec.name
        self.spec = spec
        self.runner = models.runner(spec.model)
        self.device = self.runner.device
        self.encoder = self.runner.encoder(spec.chat_template)
        self.template = spec.prompt or self.wordings()[spec.wording - 1]
        self.max_tokens = self.runner.length_limit(spec.max_tokens)
        self._max_input_tokens = self.max_tokens - room_to_write
        if self._max_input_tokens < 1 or self.fitted_inputs(PROBE) is None:
            cause = "The prompt and `max_new_tokens` leave" if room_to_write else "The prompt leaves"
            raise JudgeError(f"{cause} no room for replies within the limit of {self.max_tokens} tokens.")

    @property
    def fingerprint(self) -> str:
        """A hash of the model, the prompt and every setting that could change a score."""
        return fingerprint_of(
            {
                **self.runner.identity,
                "score": self.spec.score,
                "prompt": self.template,
                "criterion": self.spec.criterion if "{criterion}" in self.template else None,
                "swap": self.spec.swap,
                "chat_template": self.encoder.uses_chat_template,
                "max_tokens": self.max_tokens,
                **self.fingerprint_terms(),
            }
        )

    def fingerprint_terms(self) -> Mapping[str, object]:
        """Return whatever else changes this kind of score, for the fingerprint."""
        return {}

    @abstractmethod
    def wordings(self) -> Sequence[str]:
        """Return the score's five built-in prompts, from which the `wording` setting picks one."""

    @abstractmethod
    def inputs(self, pair: Pair, context: str) -> list[Input]:
        """Return the sequences that the model must read for one pair, whose context is given as a transcript."""

    def fitted_inputs(self, pair: Pair) -> Sequence[Input] | None:
        """Return the pair's `inputs` with as many of the newest turns as fit, or None if the replies alone do not."""
        return prompts.fit_turns(pair, self._max_input_tokens, lambda turns: self.inputs(pair, transcript(turns)))

    def render(self, context: str, **replies: str) -> str:
        """Return the prompt with its placeholders filled in."""
        return self.template.format(context=context, criterion=self.spec.criterion, **replies)


class PromptedExpert(Prompter[Input]):
    """An expert that measures each sequence of all pairs at once, then combines each pair's numbers into a score."""

    @abstractmethod
    def measure(self, inputs: list[Input]) -> Sequence[float | Failure]:
        """Run the model, and return one number or failure for each sequence."""

    @abstractmethod
    def combine(self, measures: list[float]) -> Score:
        """Return one pair's score, from the numbers for its sequences."""

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        return self.finish([self.prepare(pair) for pair in pairs])

    def prepare(self, pair: Pair) -> Sequence[Input] | None:
        return self.fitted_inputs(pair)

    def finish(self, prepared: Sequence[Sequence[Input] | None]) -> list[ExpertResult]:
        measures = iter(self.measure([sequence for inputs in prepared for sequence in inputs or ()]))
        return [
            Failure.TOO_LONG if inputs is None else self._result(list(islice(measures, len(inputs))))
            for inputs in prepared
        ]

    def _result(self, measures: list[float | Failure]) -> ExpertResult:
        numbers = []
        for measure in measures:
            if isinstance(measure, Failure):
                return measure
            numbers.append(measure)
        return self.combine(numbers) if all(map(math.isfinite, numbers)) else Failure.NOT_FINITE
