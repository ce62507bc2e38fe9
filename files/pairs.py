"""Reading pairs from a file. The whole file is checked before any of it is used."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mc3d.crc import Label
from mc3d.daemon.records.errors import Problem, first_fault
from mc3d.daemon.records.pairs import Number, Pair
from mc3d.files.fields import NUMERIC, REPLIES, Place, Row, list_names, names_in
from mc3d.files.labels import parse_label
from mc3d.files.readers import read_rows
from mc3d.files.scored_text import stale_experts
from mc3d.files.source import Source, source_of
from mc3d.judges.expert import Score

Record = TypeVar("Record", bound=BaseModel)


class Logits(BaseModel):
    """The `logits` field of a row, as a model so that pydantic validates it."""

    logits: dict[str, Number | None] | None


@dataclass(frozen=True, slots=True)
class FilePair:
    """A pair that was read from a file, with its place there and its label."""

    place: Place
    id: str
    pair: Pair
    written_label: object
    """The label as the file has it, or A, B or tie if --label-map or the layout translates it."""
    logits: Mapping[str, float] = field(default_factory=dict)
    """Each expert's score before the softmax, by case-folded name. A probability near 0 or 1 cannot give it back."""

    @property
    def label(self) -> Label | None:
        """The row's label, or None if it has none.

        It is validated only on use, so that a command that needs no labels accepts anything in that column.
        """
        return parse_label_at(self.place, self.written_label)

    @property
    def fingerprints(self) -> dict[str, str]:
        """The fingerprint of each expert that scored this row, if `mc3d score` wrote it."""
        fingerprints = (self.pair.model_extra or {}).get("fingerprints")
        return fingerprints if isinstance(fingerprints, dict) else {}

    @property
    def conversation(self) -> str | bytes:
        """A key that is equal for the rows that the daemon would put in one group."""
        return self.pair.group or (self.pair.context_content() if self.pair.context else self.id)

    def as_json(self) -> dict[str, Any]:
        """Return the pair as the API takes it, without its label."""
        return self.pair.model_dump(exclude_unset=True)

    def problem(self, message: object) -> Problem:
        """Return an error that names this row."""
        return self.place.problem(message)


def read_pairs(file: Source | Path, stream: str | None = None) -> list[FilePair]:
    """Return the file's pairs, without repeats of an id. `stream` is for the rows that name none."""
    return read_pairs_and_repeats(file, stream)[0]


def read_pairs_and_repeats(file: Source | Path, stream: str | None) -> tuple[list[FilePair], list[FilePair]]:
    """Return the file's pairs without repeats of an id, and then with them."""
    rows = read_rows(source_of(file), needs="pairs")
    with_repeats = list(identify_pairs(rows, stream))
    pairs = without_repeats(with_repeats)
    names = names_in(rows)
    if {*REPLIES, *NUMERIC, "abstentions"}.isdisjoint(names):
        raise Problem(f"{file} has no response_a, response_b or scores.NAME. {_advice(names)}")
    return pairs, with_repeats


def without_repeats(rows: Iterable[FilePair]) -> list[FilePair]:
    """Keep the first row with each id. Raise a Problem if a later one differs from it."""
    pairs: dict[str, FilePair] = {}
    for row in rows:
        first = pairs.setdefault(row.id, row)
        if first is not row and (fault := _difference(first, row)):
            raise row.place.problem(f"{first.place.name} has the same id, but {fault}")
    return list(pairs.values())


def _difference(first: FilePair, row: FilePair) -> str | None:
    """Return how a row differs from an earlier one with its id, and what to do about it. None means a repeat."""
    if (first.pair.content(), first.pair.details()) == (row.pair.content(), row.pair.details()):
        if first.label == row.label:
            return None
        return "another label. Keep one row with the label that counts, or send each person's with `mc3d label`."
    a, b = first.pair.response_a, first.pair.response_b
    if a != b and (row.pair.response_a, row.pair.response_b) == (b, a):
        return (
            "the replies in the other order. Keep one row for each pair: "
            "an expert with `swap: true` judges both orders by itself."
        )
    return (
        "other content. Give each pair its own id. If the column names a conversation, pass --map group=id, "
        "and mc3d derives the ids."
    )


def read_stream(file: Source | Path, stream: str | None) -> list[FilePair]:
    """Return the pairs of one stream. `stream` may be None if the file has only one."""
    rows = [row for row in read_pairs(file) if stream in (None, row.pair.stream_name)]
    streams = sorted({row.pair.stream_name for row in rows})
    if not streams:
        raise Problem(f"{file} has no row of stream {stream}. Name one of its streams with --stream.")
    if len(streams) > 1:
        raise Problem(f"{file} holds several streams: {', '.join(streams)}. Pick one with --stream.")
    return rows


def require_labels(rows: Sequence[FilePair]) -> None:
    """Raise a Problem for the first row that has no label."""
    for row in rows:
        if row.label is None:
            raise row.place.problem(
                "it has no label. Give every row a `label` of A, B or tie, or pass --map label=COLUMN."
            )


def require_current_scores(rows: Sequence[FilePair], experts: Sequence[str]) -> None:
    """Raise for the first row whose text has been edited since one of these experts' models scored it."""
    for row in rows:
        stale = stale_experts(row.pair)
        for name in experts:
            if name.casefold() in stale:
                raise row.place.problem(
                    f"its text has changed since expert {name} scored it. "
                    "Run `mc3d score`, with settings in which that expert runs its model."
                )


def identify_pairs(rows: Sequence[Row], stream: str | None, *, contexts_suffice: bool = False) -> Iterator[FilePair]:
    """Validate each row as a pair, and derive an id from the content and details of any row that has none.

    The same file gives the same ids again. Rows that are equal in both get the suffixes -2, -3 and so on.
    """
    occurrences, hash_so_far = Counter[str](), hashlib.sha256()
    for place, fields in rows:
        pair_fields = {name: value for name, value in fields.items() if name != "label" and (name, value) != ("id", "")}
        logits = _logits(place, pair_fields.pop("logits", None))
        if stream and not pair_fields.get("stream"):
            pair_fields["stream"] = stream
        pair = validated(Pair, place, pair_fields)
        if pair.id is None:
            has_no_reply = pair.response_a is None and pair.response_b is None
            # Scores that are all empty pass here, so that the error can name the expert that lacks one.
            if not contexts_suffice and has_no_reply and not (pair.scores or pair.probabilities or pair.abstentions):
                raise place.problem(f"it has no id, no response_a or response_b, and no scores. {_advice(fields)}")
            content = pair.content()
            hash_so_far.update(content)
            row_hash = hashlib.sha256(content) if _is_distinctive(pair) else hash_so_far.copy()
            row_hash.update(pair.details())
            digest = row_hash.hexdigest()[:24]
            occurrences[digest] += 1
            pair.id = digest if occurrences[digest] == 1 else f"{digest}-{occurrences[digest]}"
        yield FilePair(place, pair.id, pair, fields.get("label"), logits)


def _advice(names: Iterable[str]) -> str:
    return f"It has {list_names(names) or 'no fields'}. Name them with --map FIELD=COLUMN, or the layout with --layout."


def _logits(place: Place, written: object) -> dict[str, float]:
    if written is None:
        return {}
    logits = validated(Logits, place, {"logits": written}).logits or {}
    return {name.casefold(): value for name, value in logits.items() if value is not None}


def _is_distinctive(pair: Pair) -> bool:
    """Return whether another row with equal content must be the same pair.

    Coarse scores with no text recur by chance in every file, so the id of such a row also depends on the rows above it.
    """
    scores = [result.value for result in pair.supplied_results().values() if isinstance(result, Score)]
    has_precise_score = any(abs(score - round(score, 3)) > 1e-9 for score in scores)
    return has_precise_score or any((pair.context, pair.response_a, pair.response_b, pair.group))


def parse_label_at(place: Place, written: object, column: str | None = None) -> Label | None:
    """Return a label as `parse_label` does, or raise a Problem that names the row and the column."""
    try:
        return parse_label(written)
    except ValueError as error:
        raise place.problem(f"{column}: {error}" if column else error) from None


def validated(kind: type[Record], place: Place, fields: dict[str, Any]) -> Record:
    """Return the fields as a `kind`, or raise a Problem that names the row and its first bad field."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise place.problem(first_fault(error)) from None
