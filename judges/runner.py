"""The interfaces through which a score uses a model, whether it runs in this process or on a server."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Protocol, Self

from mc3d.judges.expert import Failure, Turn, fingerprint_of
from mc3d.judges.specs import ModelSpec

Tokens = list[int]


@dataclass(frozen=True, slots=True)
class Continuation:
    """A prompt and a reply that follows it, as tokens."""

    prompt: Tokens
    reply: Tokens

    def __len__(self) -> int:
        return len(self.prompt) + len(self.reply)


@dataclass(frozen=True, slots=True)
class Draw:
    """A prompt to generate text from, with the seed that alone decides what is sampled."""

    prompt: Tokens
    seed: int = 0

    @classmethod
    def seeded(cls, prompt: Tokens, *seeds: int) -> Self:
        """Return a draw whose seed depends on `seeds` and the prompt, so that no two prompts share random numbers."""
        return cls(prompt, int(fingerprint_of({"prompt": prompt, "seeds": seeds}), 16))


@dataclass(frozen=True, slots=True, kw_only=True)
class Decoding:
    """The options for generating text."""

    max_new_tokens: int
    temperature: float = 0.0
    """0 takes the likeliest token. A higher value samples the whole vocabulary, whatever the model's defaults."""
    one_line: bool = False
    """Whether to stop after the first line. A model with no chat template would go on to write the next turn."""
    choices: Sequence[Tokens] = ()
    """The only answers that the model may write. If empty, it may write anything."""
    until: str = ""
    """A text, or the spelling of a control token, before which the writing ends."""


@dataclass(frozen=True, slots=True, repr=False)
class Lead:
    """What stands in a model's turn before its answer."""

    prefix: str = ""
    """The operator's text, which may hold control tokens."""
    thoughts: str | None = None
    """What the model has written first, or None if it does not reason."""


NO_LEAD = Lead()


@dataclass(frozen=True, slots=True, repr=False)
class Written:
    """The text that a model generated. Its repr omits the text, to keep it out of logs."""

    text: str
    cut: bool
    """Whether `max_new_tokens` cut the text short."""


@dataclass(frozen=True, slots=True, repr=False)
class ReplyStates:
    """What a model made of one reply. Its repr omits the states, which give the text away."""

    states: list[float]
    """The mean of the hidden states at the reply's tokens, for one depth after another."""
    logprob: float
    """The mean log-probability of those tokens."""
    tokens: int


@dataclass(frozen=True, slots=True)
class Passage:
    """A classifier's input, as tokens."""

    tokens: Tokens
    segments: Tokens | None = None
    """The token type ids, which say which of two texts each token belongs to. None if the model takes none."""

    def __len__(self) -> int:
        return len(self.tokens)


class TextReader(Protocol):
    """The part of the interface that says what a model's tokenizer can read."""

    def unread(self, text: str) -> Set[int]:
        """Return the offsets of the characters that become the unknown token, or that leave no token at all."""


class Encoder(TextReader, Protocol):
    """A converter of text into one model's tokens. It never turns the text into a control token."""

    @property
    def uses_chat_template(self) -> bool:
        """Whether prompts are wrapped in the model's chat template."""

    @property
    def end_of_thoughts(self) -> str:
        """The mark with which the model ends its thoughts, such as </think>. It is empty if the model has none."""

    def prompt(self, text: str, lead: Lead = NO_LEAD) -> Tokens:
        """Return the tokens that come before the first token of a reply to `text`, which is one user turn."""

    def reasoning_prompt(self, text: str) -> Tokens:
        """Return the tokens that come before the model's thoughts about `text`."""

    def conversation(self, turns: Sequence[Turn]) -> Tokens:
        """Return the prompt for the assistant's next turn: the turns in the chat template, or else a transcript."""

    def continuation(self, text: str, reply: str) -> Continuation:
        """Return the tokens of the prompt `text`, and of `reply` as the model's answer to it."""

    def answer_token(self, text: str, answer: str, lead: Lead = NO_LEAD) -> int | None:
        """Return the token with which the model would say `answer` after `text`, or None if no single token does."""


class LoadedModel(Protocol):
    """The part of the interface that language models and classifiers share."""

    @property
    def device(self) -> str:
        """The device that the model runs on, or its server's URL."""

    @property
    def identity(self) -> Mapping[str, str]:
        """Everything about the model that could change a score. It goes into its experts' fingerprints."""

    def length_limit(self, requested: int | None) -> int:
        """Return the most tokens that a sequence may have: `requested`, or a default for the model.

        Raises `JudgeError` if the model cannot take as many as requested.
        """


class Runner(LoadedModel, Protocol):
    """A language model."""

    def encoder(self, chat_template: bool) -> Encoder:
        """Return the model's encoder. It uses the chat template if asked to and the model has one."""

    def next_token_logits(self, prompts: Sequence[Tokens], candidates: Tokens) -> Sequence[list[float] | Failure]:
        """Return, for each prompt, the logit of each candidate as the next token.

        Only a runner that cannot see the model's tokens gives a failure, such as `too_long`, here or in `generate`.
        """

    def next_token_mass(self, prompt: Tokens, candidates: Tokens) -> float:
        """Return the probability that the next token is one of the candidates."""

    def reply_logprobs(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        """Return the log-probability of each token of each reply."""

    def reply_divergences(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        """Return KL(uniform ‖ p) for each token of each reply, where p is the model's prediction in that position."""

    def reply_top_logprobs(self, continuations: Sequence[Continuation], k: int) -> list[list[float]]:
        """Return, for each token of each reply, the mean log-probability of the `k` likeliest in that position."""

    def reply_states(self, continuations: Sequence[Continuation], depths: Sequence[float]) -> list[ReplyStates]:
        """Return each reply's hidden states at these shares of the model's depth. No server gives them."""

    def generate(self, draws: Sequence[Draw], decoding: Decoding) -> Sequence[Written | Failure | None]:
        """Return the text that the model writes after each prompt, or None where its logits were not finite.

        The caller must leave room for `max_new_tokens` within the length limit.
        """


class Classifier(LoadedModel, TextReader, Protocol):
    """A sequence-classification model. It never turns the text that it is given into a control token."""

    @property
    def labels(self) -> Sequence[str]:
        """The names of the model's labels, one for each logit."""

    @property
    def has_chat_template(self) -> bool:
        """Whether the model's tokenizer has a chat template."""

    def passage(self, text: str, second: str | None = None) -> Passage:
        """Encode one text, or two together. Nothing is cut: the caller must keep within the length limit."""

    def conversation(self, turns: Sequence[Turn], reply: str) -> Passage:
        """Encode the turns and the assistant's reply to them in the chat template."""

    def logits(self, passages: Sequence[Passage]) -> list[list[float]]:
        """Return, for each passage, the logit of each label."""


class Models(Protocol):
    """A source of models, which loads each one once however many experts ask for it."""

    def runner(self, spec: ModelSpec) -> Runner:
        """Return the language model that the spec describes."""

    def classifier(self, spec: ModelSpec) -> Classifier:
        """Return the classifier that the spec describes."""
