"""How much likelier the model finds reply A than reply B, per token."""

from statistics import fmean

from mc3d.judges import prompts
from mc3d.judges.expert import Pair, Score
from mc3d.judges.runner import Continuation
from mc3d.judges.scores.prompted import PromptedExpert


class LogprobExpert(PromptedExpert[Continuation]):
    def default_prompt(self) -> str:
        return prompts.LOGPROB_IN_CHAT if self.encoder.uses_chat_template else prompts.LOGPROB_PLAIN

    def inputs(self, pair: Pair, context: str) -> list[Continuation]:
        prompt = self.template.format(context=context, criterion=self.spec.criterion)
        return [self.encoder.continuation(prompt, reply) for reply in (pair.response_a, pair.response_b)]

    def measure(self, inputs: list[Continuation]) -> list[float]:
        return [fmean(logprobs) for logprobs in self.runner.reply_logprobs(inputs)]

    def combine(self, measures: list[float]) -> Score:
        a, b = measures
        return Score.of(a - b)
