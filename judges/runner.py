"""What a score may ask of whatever runs a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

Tokens = list[int]


@dataclass(frozen=True, slots=True)
class Continuation:
    prompt: Tokens
    reply: Tokens

    def __len__(self) -> int:
        return len(self.prompt) + len(self.reply)


class Encoder(Protocol):
    """Turns text into one model's tokens. No text that it is given ever becomes a control token."""

    @property
    def uses_chat_template(self) -> bool: ...

    def prompt(self, text: str) -> Tokens: ...

    def continuation(self, text: str, reply: str) -> Continuation: ...

    def answer_token(self, text: str, answer: str) -> int | None:
        """The token with which the model would say `answer` after `text`; None if it takes several."""


class Runner(Protocol):
    @property
    def device(self) -> str: ...

    @property
    def identity(self) -> Mapping[str, str]:
        """Whatever about the model could change a score."""

    def encoder(self, chat_template: bool) -> Encoder: ...

    def length_limit(self, asked: int | None) -> int: ...

    def next_token_logits(self, prompts: Sequence[Tokens], candidates: Tokens) -> list[list[float]]: ...

    def next_token_mass(self, prompt: Tokens, candidates: Tokens) -> float:
        """The probability that the next token is one of the candidates."""

    def reply_logprobs(self, continuations: Sequence[Continuation]) -> list[list[float]]: ...
