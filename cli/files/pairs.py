"""Pairs from a file. The whole file is checked before any of it is used."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mc3d.cli.files.fields import NUMERIC, REPLIES, Place, Row, listed, names_in
from mc3d.cli.files.labels import checked
from mc3d.cli.files.readers import read_rows
from mc3d.cli.files.source import Source, source_of
from mc3d.crc import Label
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.pairs import Number, Pair
from mc3d.judges.expert import Score

Record = TypeVar("Record", bound=BaseModel)


class Logits(BaseModel):
    logits: dict[str, Number | None] | None


@dataclass(frozen=True, slots=True)
class FilePair:
    place: Place
    id: str
    pair: Pair
    written_label: object
    """A, B or tie where --label-map or the layout explains it, and else as the file has it."""
    logits: Mapping[str, float] = field(default_factory=dict)
    """By case-folded expert name: the score before the softmax, which a probability near 0 or 1 has lost."""

    @property
    def label(self) -> Label | None:
        """Checked on use: a command that needs no labels does not mind what the column holds."""
        return label_at(self.place, self.written_label)

    @property
    def fingerprints(self) -> dict[str, str]:
        """Who made this row's scores, where `mc3d score` did."""
        found = (self.pair.model_extra or {}).get("fingerprints")
        return found if isinstance(found, dict) else {}

    @property
    def conversation(self) -> str | bytes:
        """Equal for the rows that the daemon would put in one group."""
        return self.pair.group or (self.pair.context_content() if self.pair.context else self.id)

    def as_json(self) -> dict[str, Any]:
        return self.pair.model_dump(exclude_unset=True)

    def problem(self, message: object) -> Problem:
        return self.place.problem(message)


def read_pairs(file: Source | Path, stream: str | None = None) -> list[FilePair]:
    """`stream` is for the rows that name none."""
    rows = read_rows(source_of(file))
    pairs = _distinct(identified(rows, stream))
    if {*REPLIES, *NUMERIC, "abstentions"}.isdisjoint(names := names_in(rows)):
        raise Problem(f"{file} has no response_a, response_b or scores.NAME. {_advice(names)}")
    return pairs


def read_contexts(file: Source | Path) -> list[FilePair]:
    """Rows that need only a context. Whatever else they hold is read as usual."""
    rows = read_rows(source_of(file))
    for place, fields in rows:
        if not fields.get("context"):
            raise place.problem(f"it has no `context`, but {listed(fields)}. Name one with --map context=COLUMN.")
    return _distinct(identified(rows, None, contexts_suffice=True))


def _distinct(rows: Iterator[FilePair]) -> list[FilePair]:
    pairs: dict[str, FilePair] = {}
    for row in rows:
        first = pairs.setdefault(row.id, row)
        if first is not row and (first.pair.content(), first.label) != (row.pair.content(), row.label):
            raise row.place.problem(f"row {first.place.row} has the same id, and other content or another label.")
    return list(pairs.values())


def read_stream(file: Source | Path, stream: str | None) -> list[FilePair]:
    """The rows of one stream. It need not be named where the file has no other."""
    rows = [row for row in read_pairs(file) if stream in (None, row.pair.stream_name)]
    streams = sorted({row.pair.stream_name for row in rows})
    if not streams:
        raise Problem(f"{file} has no row of stream {stream}.")
    if len(streams) > 1:
        raise Problem(f"{file} holds several streams: {', '.join(streams)}. Pick one with --stream.")
    return rows


def require_labels(rows: Sequence[FilePair]) -> None:
    for row in rows:
        if row.label is None:
            raise row.place.problem(
                "it has no label. Give every row a `label` of A, B or tie, or pass --map label=COLUMN."
            )


def identified(rows: Sequence[Row], stream: str | None, *, contexts_suffice: bool = False) -> Iterator[FilePair]:
    seen, so_far = Counter[str](), hashlib.sha256()
    for place, fields in rows:
        given = {name: value for name, value in fields.items() if name != "label" and (name, value) != ("id", "")}
        logits = _logits(place, given.pop("logits", None))
        if stream and not given.get("stream"):
            given["stream"] = stream
        pair = validated(Pair, place, given)
        if pair.id is None:
            if not contexts_suffice and pair.response_a is pair.response_b is None and not pair.supplied_results():
                raise place.problem(f"it has no id, no response_a or response_b, and no scores. {_advice(fields)}")
            so_far.update(content := pair.content())
            digest = (hashlib.sha256(content) if _is_distinctive(pair) else so_far).hexdigest()[:24]
            seen[digest] += 1
            pair.id = digest if seen[digest] == 1 else f"{digest}-{seen[digest]}"
        yield FilePair(place, pair.id, pair, fields.get("label"), logits)


def _advice(names: Iterable[str]) -> str:
    return f"It has {listed(names) or 'no fields'}. Name them with --map FIELD=COLUMN, or the layout with --layout."


def _logits(place: Place, written: object) -> dict[str, float]:
    logits = written is not None and validated(Logits, place, {"logits": written}).logits
    return {name.casefold(): value for name, value in (logits or {}).items() if value is not None}


def _is_distinctive(pair: Pair) -> bool:
    """Whether equal content means the same pair.

    Coarse scores with no text recur by chance in every file, so such a row is known by the rows above it too.
    """
    values = [outcome.value for outcome in pair.supplied_results().values() if isinstance(outcome, Score)]
    fine = any(abs(value - round(value, 3)) > 1e-9 for value in values)
    return fine or any((pair.context, pair.response_a, pair.response_b, pair.group))


def label_at(place: Place, written: object, column: str | None = None) -> Label | None:
    try:
        return checked(written)
    except ValueError as error:
        raise place.problem(f"{column}: {error}" if column else error) from None


def validated(kind: type[Record], place: Place, fields: dict[str, Any]) -> Record:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise place.problem(first_fault(error)) from None
