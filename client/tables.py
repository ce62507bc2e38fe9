"""What a caller passes as rows, whether a DataFrame or dicts, and how it is handed to the reader of files."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypedDict

from mc3d.client.decision_columns import Additions, before_judging
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.pairs import LABELS
from mc3d.files.fields import Row, names_in, plain_name, printable
from mc3d.files.layouts import LAYOUTS, mappable_field
from mc3d.files.numbers import MARKS
from mc3d.files.python_rows import IndexedPlace, plain_row, without_missing
from mc3d.files.source import DecimalMark, HeldRows, LayoutName, Source

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "pd.DataFrame | Mapping[str, Any] | Iterable[Mapping[str, Any]]"


class Reading(TypedDict, total=False):
    """The keyword arguments that say how to read rows. Each does the job of a command's option for a file."""

    columns: Mapping[str, str]
    """The column for each field that has another name, as in {"context": "prompt"} (--map)."""
    label_map: Mapping[Any, str]
    """What the labels mean, as in {1: "A", 2: "B", 0: "tie"}."""
    metadata: Sequence[str]
    """The columns to keep from judges and reviewers, whatever their names suggest."""
    layout: LayoutName
    sides_seed: int
    decimal_mark: DecimalMark


class Table(Protocol):
    """A caller's rows."""

    title: str
    """What a message calls them."""
    has_cells: bool
    """Whether they are read as a table's cells, in which a list may be written as text."""
    names: list[str]
    rows: list[Row]
    """A copy of each row, with the types that JSON has."""

    def extended(self, additions: Additions) -> Any:
        """Return a copy of what the caller passed, with the additions."""


class Dicts:
    """A `Table` of one dict, or of several."""

    has_cells = False

    def __init__(self, given: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> None:
        self._is_single = isinstance(given, Mapping)
        self._dicts = [given] if isinstance(given, Mapping) else list(given)
        self.title = "The input"
        self.rows: list[Row] = []
        for position, row in enumerate(self._dicts):
            if not isinstance(row, Mapping):
                raise TypeError(f"Pass a pandas DataFrame or dicts. Item {position} is a {type(row).__name__}.")
            place = IndexedPlace(Path(self.title), position + 1, index=position, description=f"index {position}")
            self.rows.append((place, plain_row(place, {str(name): value for name, value in row.items()})))
        self.names = names_in(self.rows)

    def extended(self, additions: Additions) -> dict[str, Any] | list[dict[str, Any]]:
        """Return a copy of the dict or dicts, with the additions."""
        dicts = [
            {additions.displaced.get(name, name): value for name, value in row.items()}
            | {name: values[position] for name, values in additions.columns.items()}
            for position, row in enumerate(self._dicts)
        ]
        return dicts[0] if self._is_single else dicts


def table_of(rows: Rows) -> Table:
    """Return the `Table` for what a caller has passed."""
    pandas = sys.modules.get("pandas")  # It is slow to import, and whoever has a DataFrame has done that.
    if pandas and isinstance(rows, pandas.DataFrame):
        from mc3d.client.frames import Frame

        return Frame(rows)
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise TypeError(f"Pass a pandas DataFrame or dicts, not a {type(rows).__name__}. pandas can read a file.")
    return Dicts(rows)  # type: ignore[arg-type]


def source_of_table(table: Table, reading: Reading) -> Source:
    """Return a source that the reader of files takes, for the table and the options for reading it."""
    _check(reading)
    columns = {_field(name): str(column) for name, column in reading.get("columns", {}).items()}
    metadata = reading.get("metadata", ())
    metadata = [metadata] if isinstance(metadata, str) else metadata
    named = set(map(plain_name, (*columns.values(), *metadata)))
    rows = [(place, without_missing(before_judging(fields, columns.values()), named)) for place, fields in table.rows]
    return Source(
        Path(table.title),
        columns=columns,
        labels={str(value): LABELS[label.lower()] for value, label in reading.get("label_map", {}).items()},
        layout=reading.get("layout"),
        sides_seed=reading.get("sides_seed", 0),
        decimal_mark=reading.get("decimal_mark"),
        metadata=metadata,
        held=HeldRows(rows, table.has_cells),
    )


def _check(reading: Reading) -> None:
    """Raise for an option that does not exist, or a value that it cannot have."""
    if unknown := sorted(reading.keys() - Reading.__annotations__.keys()):
        known = ", ".join(Reading.__annotations__)
        raise TypeError(f"There is no keyword argument {unknown[0]}. Those for reading rows are {known}.")
    if reading.get("layout") not in (None, *LAYOUTS):
        raise Problem(f"`layout` must be one of {', '.join(LAYOUTS)}.")
    if reading.get("decimal_mark") not in (None, *MARKS):
        raise Problem("`decimal_mark` must be point or comma.")
    if any(str(label).lower() not in LABELS for label in reading.get("label_map", {}).values()):
        raise Problem('`label_map` must give A, B or tie for each value, as in {1: "A", 2: "B", 0: "tie"}.')


def _field(name: str) -> str:
    if field := mappable_field(name):
        return field
    raise Problem(
        f"`columns`: {printable(name)} is not a field of mc3d's, such as context, response_a, scores.NAME or label. "
        'The field comes first, as in {"context": "prompt"}.'
    )
