"""The probability that the model answers A rather than B (Eq. 5)."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from mc3d.judges import builtin_prompts, prompts
from mc3d.judges.expert import PROBE, JudgeError, Pair, Score
from mc3d.judges.runner import Models, Tokens
from mc3d.judges.scores.prompted import PromptedExpert
from mc3d.judges.specs import LocalSpec

log = logging.getLogger(__name__)

LEAST_LETTER_MASS = 0.5


class PreferenceExpert(PromptedExpert[Tokens]):
    def __init__(self, spec: LocalSpec, models: Models) -> None:
        super().__init__(spec, models)
        probe = self.render("\n".join(prompts.context_turns(PROBE)), a=PROBE.response_a, b=PROBE.response_b)
        a, b = (self.encoder.answer_token(probe, letter) for letter in "AB")
        if a is None or b is None or a == b:
            raise JudgeError("A and B are not single tokens after its prompt. Try `score: logprob`.")
        self._letters = [a, b]
        mass = self.runner.next_token_mass(self.encoder.prompt(probe), self._letters)
        if mass < LEAST_LETTER_MASS:
            log.warning(
                "Expert %s gives A and B together a probability of only %.2f: it is about to say something "
                "else, so its scores may mean little. Try another prompt, or `score: logprob`.",
                self.name,
                mass,
            )

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.PREFERENCE

    def inputs(self, pair: Pair, context: str) -> list[Tokens]:
        return [self.encoder.prompt(self.render(context, a=a, b=b)) for a, b in pair.orders(swap=self.spec.swap)]

    def measure(self, inputs: list[Tokens]) -> list[float]:
        return [a - b for a, b in self.runner.next_token_logits(inputs, self._letters)]

    def combine(self, measures: list[float]) -> Score:
        """The mean probability over the orders, in logs so that the logit survives a certain model."""
        for_a = np.array(measures) * [1, -1][: len(measures)]  # Swapped, the letter B stands for reply A.
        log_a, log_b = (float(np.logaddexp.reduce(-np.logaddexp(0, -side))) for side in (for_a, -for_a))
        logit = log_a - log_b
        probability = 0.5 + math.tanh(logit / 2) / 2
        return Score(probability - 0.5, logit, probability)
