"""One model on a server, as the scores see it."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

from mc3d.judges.expert import JudgeError
from mc3d.judges.model_identity import Sighting
from mc3d.judges.runner import Classifier, Continuation, Decoding, Draw, Encoder, Tokens, Written
from mc3d.judges.runners.limits import DEFAULT_LENGTH_LIMIT
from mc3d.judges.runners.servers.api import Api, Logprobs, picked
from mc3d.judges.specs import ModelSpec


class ServerRunner:
    """It is also the `Models` that holds only itself."""

    def __init__(self, api: Api, address: str, sighting: Sighting | None, *, on_trial: bool) -> None:
        self._api, self._each, self._on_trial = api, api.connection.each, on_trial
        self._name = sighting.name if sighting else ""
        self._context = sighting.context if sighting else None
        self.device = api.spec.url
        self.identity: Mapping[str, str] = {"served": sighting.digest} if sighting else {"unseen": address}

    def runner(self, spec: ModelSpec) -> "ServerRunner":
        return self

    def classifier(self, spec: ModelSpec) -> Classifier:
        raise JudgeError("A classifier cannot run on a server.")

    def encoder(self, chat_template: bool) -> Encoder:
        return self._api.vocabulary.encoder(chat_template)

    def length_limit(self, asked: int | None) -> int:
        """A server needs room for the one token that it must write."""
        if asked is None:
            context = self._context or self._api.vocabulary.positions
            return min(context - 1, DEFAULT_LENGTH_LIMIT) if context else DEFAULT_LENGTH_LIMIT
        if self._context and asked >= self._context:
            raise JudgeError(f"Its max_tokens is {asked}, but the server has room for only {self._context - 1}.")
        return asked

    def next_token_logits(self, prompts: Sequence[Tokens], candidates: Tokens) -> list[list[float]]:
        """Log-probabilities, which differ from the logits by a constant for each prompt."""
        found = self._each(partial(self._api.next_token, self._name, candidates), prompts)
        return [picked(logprobs, candidates) for logprobs in found]

    def next_token_mass(self, prompt: Tokens, candidates: Tokens) -> float:
        return sum(map(math.exp, self.next_token_logits([prompt], candidates)[0])) if self._on_trial else math.nan

    def reply_logprobs(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        return [
            [place.get(token, math.nan) for token, place in zip(item.reply, places, strict=True)]
            for item, places in zip(continuations, self._along(continuations, 1), strict=True)
        ]

    def reply_divergences(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        raise JudgeError("A server does not give the whole distribution.")

    def reply_top_logprobs(self, continuations: Sequence[Continuation], k: int) -> list[list[float]]:
        found = [[_mean_of_top(place, k) for place in places] for places in self._along(continuations, k)]
        # A score that reads only some places must not pass over a broken answer.
        return [means if all(map(math.isfinite, means)) else [math.nan] * len(means) for means in found]

    def generate(self, draws: Sequence[Draw], decoding: Decoding) -> list[Written | None]:
        if decoding.temperature or decoding.choices or decoding.one_line:
            raise JudgeError("A server can only write its likeliest answer.")
        write = partial(self._api.write, self._name, decoding.max_new_tokens)
        return list(self._each(write, [draw.prompt for draw in draws]))

    def _along(self, continuations: Sequence[Continuation], k: int) -> list[list[Logprobs]]:
        return self._each(partial(self._api.along_reply, self._name, k), continuations)


def _mean_of_top(logprobs: Logprobs, k: int) -> float:
    return fmean(sorted(logprobs.values())[-k:]) if len(logprobs) >= k else math.nan
