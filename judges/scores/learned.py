"""The `learned` score: features of the two replies, for a head that people's labels teach."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mc3d.judges import builtin_prompts
from mc3d.judges.batches import once_each
from mc3d.judges.expert import ExpertResult, Failure, Features, Pair
from mc3d.judges.fitting import Fitted
from mc3d.judges.runner import Continuation, ReplyStates
from mc3d.judges.scores.prompted import Prompter

DEPTHS = (1 / 2, 2 / 3)
"""Where the hidden states are read. The last layers have turned to predicting the next token, and say less."""


class LearnedExpert(Prompter[Continuation]):
    """An expert that reads each reply alone, as the next turn, so that the order of the two cannot matter.

    A reply's features are its tokens' mean hidden state at each of `DEPTHS`, then their mean log-probability, and last
    the log of their number. Until a head is taught, the expert scores as `logprob` does.
    """

    def fingerprint_terms(self) -> Mapping[str, object]:
        return {"depths": DEPTHS}

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.next_turn(in_chat=self.encoder.uses_chat_template)

    def inputs(self, pair: Pair, context: str) -> list[Continuation]:
        prompt = self.render(context, pair.reference)
        return [self.encoder.continuation(prompt, reply) for reply in (pair.response_a, pair.response_b)]

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        return self.finish([self.prepare(pair) for pair in pairs])

    def prepare(self, pair: Pair) -> Fitted[Continuation] | Failure:
        return self.fitted(pair)

    def finish(self, prepared: Sequence[Fitted[Continuation] | Failure]) -> list[ExpertResult]:
        replies = [reply for item in prepared if isinstance(item, Fitted) for reply in item.inputs]
        states = iter(once_each(self._read, replies, lambda item: (tuple(item.prompt), tuple(item.reply))))
        return [
            item.marked(_compared(next(states), next(states))) if isinstance(item, Fitted) else item
            for item in prepared
        ]

    def _read(self, replies: list[Continuation]) -> list[ReplyStates]:
        return self.runner.reply_states(replies, DEPTHS)


def _compared(a: ReplyStates, b: ReplyStates) -> ExpertResult:
    first, second = (np.array([*reply.states, reply.logprob, math.log(reply.tokens)]) for reply in (a, b))
    with np.errstate(over="ignore", invalid="ignore"):
        difference = (first - second).astype("<f4")
    if not np.isfinite(difference).all():
        return Failure.NOT_FINITE
    return Features(a.logprob - b.logprob, a.logprob - b.logprob, difference=difference.tobytes())
