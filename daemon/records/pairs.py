"""A pair, as it comes in a request or a file, and as the daemon admits it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    model_validator,
)

from mc3d.config.settings import DEFAULT_STREAM
from mc3d.crc import Label
from mc3d.judges import expert
from mc3d.judges.expert import ExpertResult

LARGEST_SCORE = 1e30
LABELS: dict[str, Label] = {"a": "A", "b": "B", "tie": "tie"}
OPPOSITE: dict[Label, Label] = {"A": "B", "B": "A", "tie": "tie"}
CANONICAL = json.JSONEncoder(sort_keys=True, check_circular=False)
"""The encoder for content hashes. Stored hashes depend on the exact bytes that it writes."""


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must not hold control characters")
    return text


def _in_any_case(value: object) -> object:
    return LABELS.get(value.strip().lower(), value) if isinstance(value, str) else value


Identifier = Annotated[
    str,
    Field(min_length=1, max_length=256),
    BeforeValidator(_whole_number_as_text),
    AfterValidator(_printable),
]
LabelValue = Annotated[Label, BeforeValidator(_in_any_case)]
Note = Annotated[str, Field(max_length=2000, description="Kept, encrypted and erased with the pair's text.")]
Abstention = Literal["too_long", "not_finite", "unparsable", "own_reply"]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-LARGEST_SCORE, le=LARGEST_SCORE)]
Probability = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0, le=1)]


class Turn(BaseModel):
    """One message of a conversation."""

    role: str
    content: str


Context = Annotated[
    Annotated[str, Tag("text")] | Annotated[list[Turn], Field(fail_fast=True), Tag("turns")],
    Discriminator(
        lambda value: "text" if isinstance(value, str) else "turns" if isinstance(value, list) else None,
        custom_error_type="context_type",
        custom_error_message="must be a string, or a list of {role, content}",
    ),
]


class Pair(BaseModel):
    """Two replies to one context. Any other field is kept as metadata."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

    id: Identifier | None = Field(default=None, description="Unique. Made up when absent.")
    context: Context | None = None
    response_a: str | None = None
    response_b: str | None = None
    group: Identifier | None = Field(default=None, description="The conversation. By default a hash of the context.")
    stream: Identifier | None = Field(default=None, description="Which calibration decides it; `default` when absent.")
    model_a: Identifier | None = None
    model_b: Identifier | None = None
    scores: Annotated[dict[str, Number | None], Field(fail_fast=True)] | None = Field(
        default=None, description="For supplied experts: any scale, positive prefers A."
    )
    probabilities: Annotated[dict[str, Probability | None], Field(fail_fast=True)] | None = Field(
        default=None, description="The other way to supply a score: P(A is better)."
    )
    abstentions: Annotated[dict[str, Abstention], Field(fail_fast=True)] | None = Field(
        default=None, description="Supplied experts that have no score for this pair, and never will."
    )

    @model_validator(mode="after")
    def _each_expert_speaks_once(self) -> Self:
        names = self.suppliers()
        if len(set(names)) < len(names):
            raise ValueError("an expert appears twice among scores, probabilities and abstentions")
        return self

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []  # A repr may end up in a log, where users' text must not.

    @property
    def stream_name(self) -> str:
        """The pair's stream, or the default one."""
        return self.stream or DEFAULT_STREAM

    def suppliers(self) -> list[str]:
        """Return the case-folded names of the experts whose results came with the pair."""
        given = (self.scores, self.probabilities, self.abstentions)
        return [name.casefold() for field in given if field for name, value in field.items() if value is not None]

    def supplied_results(self) -> dict[str, expert.ExpertResult]:
        """Return the results that came with the pair, under the experts' names as they were written."""
        results: dict[str, expert.ExpertResult] = {}
        for given, read in ((self.scores, expert.Score.of), (self.probabilities, expert.Score.of_probability)):
            if given:
                results |= {name: read(value) for name, value in given.items() if value is not None}
        if self.abstentions:
            results |= {name: expert.Failure(reason) for name, reason in self.abstentions.items()}
        return results

    def for_experts(self) -> expert.Pair:
        """Return the pair as the experts take it."""
        context = self.context or ""
        return expert.Pair(
            context if isinstance(context, str) else tuple(expert.Turn(t.role, t.content) for t in context),
            self.response_a or "",
            self.response_b or "",
            {name.casefold(): result for name, result in self.supplied_results().items()},
            tuple(name for name in (self.model_a, self.model_b) if name),
        )

    def context_content(self) -> bytes:
        """Return the bytes whose hash identifies the pair's conversation, where it has no `group`."""
        return CANONICAL.encode(self._plain_context()).encode()

    def content(self) -> bytes:
        """Return the bytes whose hash tells whether two pairs are the same.

        They leave out the id, any label and the metadata, which a retry may change.
        """
        supplied: dict[str, float | str] = {}
        if self.scores:
            supplied |= {name.casefold(): score for name, score in self.scores.items() if score is not None}
        if self.probabilities:
            supplied |= {name.casefold(): p - 0.5 for name, p in self.probabilities.items() if p is not None}
        if self.abstentions:
            supplied |= {name.casefold(): reason for name, reason in self.abstentions.items()}
        text = [self._plain_context(), self.response_a, self.response_b]
        origin = [self.stream_name, self.group, self.model_a, self.model_b]
        return CANONICAL.encode([*text, *origin, supplied]).encode()

    def _plain_context(self) -> str | list[tuple[str, str]] | None:
        if isinstance(self.context, list):
            return [(turn.role, turn.content) for turn in self.context]
        return self.context


class LabelledPair(Pair):
    """A pair with a person's label, for an import."""

    id: Identifier
    label: LabelValue


SampleKind = Literal["audit", "cold_start", "import"]


@dataclass(slots=True)
class Arrival:
    """A pair that the daemon has admitted, with its id, its hash and its audit draw."""

    id: str
    pair: Pair
    group: str
    content_hash: str
    arrived_at: float
    draw: float
    """Uniform in [0, 1). The pair is an audit if this is below `audit_probability`."""
    audit_probability: float = 0.0
    base_rate: float | None = None
    """For an audit outside a cold start, the rate before any boost."""
    sample: SampleKind | None = None
    """Why the pair is in the random sample, if it is."""


ScoresByFingerprint = dict[str, ExpertResult]


def by_stream(arrivals: Iterable[Arrival]) -> dict[str, list[Arrival]]:
    """Group arrivals by stream, in their order."""
    batches: dict[str, list[Arrival]] = {}
    for arrival in arrivals:
        batches.setdefault(arrival.pair.stream_name, []).append(arrival)
    return batches
