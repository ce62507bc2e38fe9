"""What every expert is: pairs in, and for each a score or the reason for none."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

PROBABILITY_CLIP = 1e-7


class JudgeError(Exception):
    """An expert cannot be set up. The message is one line, for the operator."""


class Failure(StrEnum):
    TOO_LONG = "too_long"
    NOT_FINITE = "not_finite"
    UNPARSABLE = "unparsable"
    OWN_REPLY = "own_reply"
    ERROR = "error"

    @property
    def would_repeat(self) -> bool:
        """Such a failure is part of the rule, and is calibrated as an abstention. Any other is an outage."""
        return self is not Failure.ERROR


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    """f: positive prefers A."""
    logit: float
    """z: the score before any softmax."""
    probability: float | None = None
    """P(A is better), where the score is one."""

    @classmethod
    def of(cls, value: float) -> Self:
        return cls(value, value)

    @classmethod
    def of_probability(cls, probability: float) -> Self:
        clipped = min(max(probability, PROBABILITY_CLIP), 1 - PROBABILITY_CLIP)
        return cls(probability - 0.5, math.log(clipped) - math.log1p(-clipped), probability)


ExpertResult = Score | Failure


@dataclass(frozen=True, slots=True)
class Turn:
    role: str | None
    """None for a line of a context that is a plain string."""
    content: str


@dataclass(frozen=True, slots=True, repr=False)
class Pair:
    """What an expert sees. It has no repr, so that its text cannot stray into a log."""

    context: str | tuple[Turn, ...] = ""
    response_a: str = ""
    response_b: str = ""
    supplied: Mapping[str, ExpertResult] = field(default_factory=dict)
    """What came with the pair, by case-folded expert name."""
    writers: tuple[str, ...] = ()
    """The models that wrote the replies, where the pair names them."""

    def orders(self, *, swap: bool) -> list[tuple[str, str]]:
        """The replies as they are shown to a judge, in one order or in both."""
        return [(self.response_a, self.response_b), (self.response_b, self.response_a)][: 1 + swap]


PROBE = Pair((Turn("user", "Is the shop open today?"),), "Yes, until six.", "I like trains.")
"""A pair that any working expert can score."""


class Expert(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Changes with everything that could change a score."""

    @property
    def device(self) -> str | None:
        """Experts on one device share a thread. None for one that takes no time."""

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]: ...


@runtime_checkable
class Staged(Protocol):
    """An expert whose work on the text can be done ahead, by another thread than its model's."""

    def prepare(self, pair: Pair) -> Any: ...

    def finish(self, prepared: Sequence[Any]) -> list[ExpertResult]: ...


class Stages(NamedTuple):
    prepare: Callable[[Pair], Any]
    finish: Callable[[Sequence[Any]], list[ExpertResult]]

    @classmethod
    def of(cls, expert: Expert) -> Self:
        return (
            cls(expert.prepare, expert.finish) if isinstance(expert, Staged) else cls(lambda pair: pair, expert.score)
        )


def require_distinct(experts: Sequence[Expert]) -> None:
    first: dict[str, Expert] = {}
    for expert in experts:
        if (twin := first.setdefault(expert.fingerprint, expert)) is not expert:
            raise JudgeError(f"Experts {twin.name} and {expert.name} are one judge twice. Vary the prompt.")


def fingerprint_of(description: Mapping[str, object]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]
