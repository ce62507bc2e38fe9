"""The runner through which scores use a model on a chat server."""

import math
from collections.abc import Sequence

from mc3d.judges.expert import Failure, JudgeError
from mc3d.judges.model_identity import ServedModel
from mc3d.judges.runner import Continuation, Decoding, Draw, Encoder, ReplyStates, Runner, Tokens, Written
from mc3d.judges.runners.servers.chat.answers import Answer
from mc3d.judges.runners.servers.chat.api import ChatApi
from mc3d.judges.runners.servers.chat.encoder import TextEncoder, text_of
from mc3d.judges.runners.servers.runner import RemoteModel, require_greedy
from mc3d.judges.specs import ModelSpec

NO_LOGPROBS = "none"
"""The `reach`, among a model's facts, of a server that gives no log-probabilities."""
NO_REPLY_LOGPROBS = "A server of `kind: chat` cannot give the log-probabilities of a reply."

SHORT_TASK = "Say hello."
SHORT_TASK_TOKENS = 512
"""The room for an answer to `SHORT_TASK`. It is enough for most models to finish thinking."""


class ChatRunner(RemoteModel):
    """A runner for one model on a chat server. Its prompts come from `TextEncoder`."""

    def __init__(self, api: ChatApi, address: str, model: ServedModel | None, *, on_trial: bool) -> None:
        super().__init__(api.spec.url, address, model)
        self._api, self._each, self._on_trial = api, api.connection.each, on_trial
        self._gives_logprobs = model is not None and model.facts["reach"] != NO_LOGPROBS
        # The context decides which prompts are shortened further, whatever the expert's length limit is.
        self.identity = {**self.identity, "context": str(self._context)}

    def runner(self, spec: ModelSpec) -> Runner:
        if self._on_trial:
            self._require_direct_answers()
        return self

    def encoder(self, chat_template: bool) -> Encoder:
        return TextEncoder()

    def next_token_logits(self, prompts: Sequence[Tokens], candidates: Tokens) -> list[list[float] | Failure]:
        """Return the log-probability of each candidate letter, in all of its listed spellings together."""
        letters = [text_of([candidate]) for candidate in candidates]

        def read(answer: Answer | None) -> list[float] | Failure:
            if answer is None:
                return Failure.TOO_LONG
            if answer.may_begin_with_thoughts:
                return Failure.UNPARSABLE
            return [answer.logprob_of(letter) for letter in letters]

        return [read(answer) for answer in self._answers(prompts, 1, logprobs=True)]

    def next_token_mass(self, prompt: Tokens, candidates: Tokens) -> float:
        """Return the candidates' total probability. Unless on trial, ask the server nothing and return NaN."""
        if not self._on_trial:
            return math.nan
        if not self._gives_logprobs:
            raise JudgeError(
                "It gives no log-probabilities, which `score: preference` needs. Use `score: verbalized`, or lower "
                "`server.top_logprobs` if the server allows fewer: Ollama gives up to 20, and TGI 5."
            )
        [logprobs] = self.next_token_logits([prompt], candidates)
        return math.nan if isinstance(logprobs, Failure) else sum(map(math.exp, logprobs))

    def generate(self, draws: Sequence[Draw], decoding: Decoding) -> list[Written | Failure]:
        require_greedy(decoding)

        def read(answer: Answer | None) -> Written | Failure:
            if answer is None:
                return Failure.TOO_LONG
            return Failure.UNPARSABLE if answer.has_thoughts else Written(answer.text, answer.cut)

        return [read(answer) for answer in self._answers([draw.prompt for draw in draws], decoding.max_new_tokens)]

    def reply_logprobs(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        raise JudgeError(NO_REPLY_LOGPROBS)

    def reply_top_logprobs(self, continuations: Sequence[Continuation], k: int) -> list[list[float]]:
        raise JudgeError(NO_REPLY_LOGPROBS)

    def reply_states(self, continuations: Sequence[Continuation], depths: Sequence[float]) -> list[ReplyStates]:
        raise JudgeError("A server does not give hidden states. Use a local model.")

    def _answers(self, prompts: Sequence[Tokens], new_tokens: int, *, logprobs: bool = False) -> list[Answer | None]:
        async def ask(prompt: Tokens) -> Answer | None:
            return await self._api.ask_whole(self._name, text_of(prompt), new_tokens, self._context, logprobs=logprobs)

        return self._each(ask, prompts)

    def _require_direct_answers(self) -> None:
        """Raise `JudgeError` if the model thinks before it answers.

        A template may open the thoughts itself, and then only their end shows. So the model gets room to finish.
        """
        room = min(SHORT_TASK_TOKENS, self._context // 2) if self._context else SHORT_TASK_TOKENS
        [answer] = self._each(lambda task: self._api.ask(self._name, task, room), [SHORT_TASK])
        advice = "Turn thinking off on the server, or use a model that answers at once."
        if answer.has_thoughts:
            raise JudgeError(f"Its model thinks before it answers, although it is asked not to. {advice}")
        if answer.cut:
            raise JudgeError(
                f"Its model did not finish a greeting in {room} tokens, so it may be thinking, or its chat template "
                f"may be wrong. {advice}"
            )
