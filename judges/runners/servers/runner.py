"""The runner through which scores use a model on a server."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

from mc3d.judges.expert import JudgeError
from mc3d.judges.model_identity import ServedModel
from mc3d.judges.runner import Classifier, Continuation, Decoding, Draw, Encoder, ReplyStates, Tokens, Written
from mc3d.judges.runners.limits import DEFAULT_LENGTH_LIMIT
from mc3d.judges.runners.servers.api import Api, Logprobs, logprobs_of
from mc3d.judges.specs import ModelSpec


class RemoteModel:
    """The base class of the runners for one model on a server. Each is also the `Models` that holds only itself."""

    def __init__(self, url: str, address: str, model: ServedModel | None, positions: int | None = None) -> None:
        """Take `positions`, the model's own limit if that is known, for a server that reports no context."""
        self._name = model.name if model else ""
        self._context = model.context if model else None
        self._positions = positions
        self.device = url
        self.identity: Mapping[str, str] = {"served": model.digest} if model else {"unseen": address}

    def classifier(self, spec: ModelSpec) -> Classifier:
        raise JudgeError("A classifier cannot run on a server.")

    def reply_divergences(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        raise JudgeError("This score needs the whole distribution over tokens, which a server does not give.")

    def length_limit(self, requested: int | None) -> int:
        """Return the longest prompt in tokens, leaving room for the one token that a server must generate."""
        if requested is None:
            context = self._context or self._positions
            return min(context - 1, DEFAULT_LENGTH_LIMIT) if context else DEFAULT_LENGTH_LIMIT
        if self._context and requested >= self._context:
            raise JudgeError(
                f"`max_tokens` is {requested}, but the server has room for only {self._context - 1} tokens. Lower it."
            )
        return requested


class ServerRunner(RemoteModel):
    """A runner for one model on a server that is sent token ids."""

    def __init__(self, api: Api, address: str, model: ServedModel | None, *, on_trial: bool) -> None:
        super().__init__(api.spec.url, address, model, api.vocabulary.positions)
        self._api, self._each, self._on_trial = api, api.connection.each, on_trial

    def runner(self, spec: ModelSpec) -> "ServerRunner":
        return self

    def encoder(self, chat_template: bool) -> Encoder:
        return self._api.vocabulary.encoder(chat_template)

    def next_token_logits(self, prompts: Sequence[Tokens], candidates: Tokens) -> list[list[float]]:
        """Return log-probabilities, which differ from the logits by a constant for each prompt."""
        answers = self._each(partial(self._api.next_token, self._name, candidates), prompts)
        return [logprobs_of(logprobs, candidates) for logprobs in answers]

    def next_token_mass(self, prompt: Tokens, candidates: Tokens) -> float:
        """Return the candidates' total probability. Unless on trial, ask the server nothing and return NaN."""
        if not self._on_trial:
            return math.nan
        return sum(map(math.exp, self.next_token_logits([prompt], candidates)[0]))

    def reply_logprobs(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        return [
            [position.get(token, math.nan) for token, position in zip(item.reply, positions, strict=True)]
            for item, positions in zip(continuations, self._reply_positions(continuations, 1), strict=True)
        ]

    def reply_top_logprobs(self, continuations: Sequence[Continuation], k: int) -> list[list[float]]:
        replies = [
            [_mean_of_top(position, k) for position in positions]
            for positions in self._reply_positions(continuations, k)
        ]
        # A score that reads only some positions must not pass over a broken answer.
        return [means if all(map(math.isfinite, means)) else [math.nan] * len(means) for means in replies]

    def reply_states(self, continuations: Sequence[Continuation], depths: Sequence[float]) -> list[ReplyStates]:
        raise JudgeError("A server does not give hidden states. Use a local model.")

    def generate(self, draws: Sequence[Draw], decoding: Decoding) -> list[Written | None]:
        require_greedy(decoding)
        write = partial(self._api.write, self._name, decoding.max_new_tokens)
        return list(self._each(write, [draw.prompt for draw in draws]))

    def _reply_positions(self, continuations: Sequence[Continuation], k: int) -> list[list[Logprobs]]:
        return self._each(partial(self._api.reply_logprobs, self._name, k), continuations)


def require_greedy(decoding: Decoding) -> None:
    """Raise `JudgeError` unless the decoding takes the likeliest token at each step, with no constraints."""
    if decoding.temperature or decoding.choices or decoding.one_line:
        raise JudgeError("A server can only write its likeliest answer, with no sampling or constraints.")


def _mean_of_top(logprobs: Logprobs, k: int) -> float:
    return fmean(sorted(logprobs.values())[-k:]) if len(logprobs) >= k else math.nan
