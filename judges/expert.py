"""The interface of an expert: it takes pairs, and returns for each a score or the reason that it has none."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from mc3d.judges.specs import LocalSpec

PROBABILITY_CLIP = 1e-7
"""How far a probability is kept from 0 and 1, so that its logit is finite."""

READING_VERSION = 2
"""The version of how text becomes a model's input, and its output a score. Raise it with any change that moves scores.

It is in the fingerprint of every expert that runs a model, so the daemon rescores its windows after an upgrade.
"""


class JudgeError(Exception):
    """The error raised when an expert cannot be set up. Its message is one line, for the operator."""


class Failure(StrEnum):
    """The reason that an expert has no score for a pair."""

    TOO_LONG = "too_long"
    UNREADABLE = "unreadable"
    NOT_FINITE = "not_finite"
    UNPARSABLE = "unparsable"
    OWN_REPLY = "own_reply"
    ERROR = "error"

    @property
    def would_repeat(self) -> bool:
        """Whether the same pair would fail in the same way again.

        Such a failure is part of the decision rule, and is calibrated as an abstention. Any other is an outage.
        """
        return self is not Failure.ERROR


@dataclass(frozen=True, slots=True)
class Score:
    """An expert's preference between the two replies of a pair."""

    value: float
    """The score itself, f in the paper. It is positive if A is preferred."""
    logit: float
    """The score before any softmax, z in the paper."""
    probability: float | None = None
    """P(A is better), if the score comes from a probability."""
    shortened: bool = False
    """Whether the expert did not see all of the context: it was too long, or the prompt has no place for it."""

    @classmethod
    def of(cls, value: float) -> Self:
        """Return a score that is not a probability. Its logit is the value itself."""
        return cls(value, value)

    @classmethod
    def of_probability(cls, probability: float) -> Self:
        """Return the score for P(A is better), whose value is that probability minus 0.5."""
        clipped = min(max(probability, PROBABILITY_CLIP), 1 - PROBABILITY_CLIP)
        return cls(probability - 0.5, math.log(clipped) - math.log1p(-clipped), probability)


@dataclass(frozen=True, slots=True)
class Features(Score):
    """What a `learned` expert read in a pair, from which a head makes a score. Its own is the one without a head.

    The features are as private as the text: they must never be written anywhere but beside it.
    """

    difference: bytes = field(default=b"", repr=False)
    """Reply A's features less reply B's, as little-endian float32."""


ExpertResult = Score | Failure
"""An expert's answer for one pair: a score, or the reason that it has none."""


@dataclass(frozen=True, slots=True)
class Turn:
    """One message of a conversation."""

    role: str | None
    """The speaker's role, or None for a line of a context that is a plain string."""
    content: str


@dataclass(frozen=True, slots=True, repr=False)
class Pair:
    """A context and two replies, as an expert sees them. Its repr omits the text, to keep it out of logs."""

    context: str | tuple[Turn, ...] = ""
    response_a: str = ""
    response_b: str = ""
    supplied: Mapping[str, ExpertResult] = field(default_factory=dict)
    """The results that the caller sent with the pair, by case-folded expert name."""
    writers: tuple[str, ...] = ()
    """The models that wrote the replies, where the pair names them."""
    reference: str = ""
    """A gold answer or retrieved documents, if the pair has any."""

    def orders(self, *, swap: bool) -> list[tuple[str, str]]:
        """Return the orders in which a judge is shown the replies: A then B and, with `swap`, also B then A."""
        orders = [(self.response_a, self.response_b)]
        if swap:
            orders.append((self.response_b, self.response_a))
        return orders


PROBE = Pair((Turn("user", "Is the shop open today?"),), "Yes, until six.", "I like trains.")
"""A sample pair that any working expert can score."""


class Expert(Protocol):
    """One model with one kind of score."""

    @property
    def name(self) -> str:
        """The expert's name in settings, decisions and metrics."""

    @property
    def fingerprint(self) -> str:
        """A hash of everything that could change the expert's scores."""

    @property
    def device(self) -> str | None:
        """The device that the expert runs on, or None if scoring takes no time.

        Experts on one device share a thread.
        """

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        """Return one result for each pair, in the same order."""


@runtime_checkable
class Staged(Protocol):
    """An expert that scores in two stages, so that another thread can tokenise while its model is busy."""

    def prepare(self, pair: Pair) -> Any:
        """Turn a pair into the model's input, without running the model."""

    def finish(self, prepared: Sequence[Any]) -> list[ExpertResult]:
        """Run the model on what `prepare` returned, and return one result for each pair."""


class Stages(NamedTuple):
    """The two stages of scoring, for any expert."""

    prepare: Callable[[Pair], Any]
    finish: Callable[[Sequence[Any]], list[ExpertResult]]

    @classmethod
    def of(cls, expert: Expert) -> Self:
        """Return an expert's stages. One that is not `Staged` does all of its work in `finish`."""
        if isinstance(expert, Staged):
            return cls(expert.prepare, expert.finish)
        return cls(lambda pair: pair, expert.score)


def result_of(difference: float) -> ExpertResult:
    """Return the score for reply A's rating minus reply B's, or a failure if that is not a finite number."""
    return Score.of(difference) if math.isfinite(difference) else Failure.NOT_FINITE


def sigmoid(logit: float) -> float:
    """Return the probability with this logit, in a form that cannot overflow."""
    return 0.5 + math.tanh(logit / 2) / 2


def require_distinct(experts: Sequence[Expert]) -> None:
    """Raise `JudgeError` if two experts have the same fingerprint."""
    by_fingerprint: dict[str, Expert] = {}
    for expert in experts:
        first = by_fingerprint.setdefault(expert.fingerprint, expert)
        if first is not expert:
            raise JudgeError(
                f"Experts {first.name} and {expert.name} are identical, so the panel would count one judge twice. "
                "Give one of them a different prompt."
            )


def model_expert_fingerprint(spec: LocalSpec, description: Mapping[str, object]) -> str:
    """Return the fingerprint of an expert that runs a model: a hash of its description, and of how text is read."""
    return fingerprint_of({**description, "reading": READING_VERSION, "keep_thoughts": spec.keep_thoughts})


def fingerprint_of(description: Mapping[str, object]) -> str:
    """Return a short hash of a description's keys and values, whatever the order of the keys."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]
