"""Fast inserts and look-ups of many rows, for the path that every pair takes.

SQLite's driver gives up the interpreter lock at every row that it is handed or that it returns, and then waits for the
event loop to give it back. PostgreSQL's driver sends a message for each row. So many rows go into one statement.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from pydantic_core import to_json
from sqlalchemy import JSON, Column, Connection, CursorResult, Table

Item = TypeVar("Item")
Rows = Sequence[tuple[object, ...]]

ROWS_TO_A_STATEMENT = 100
KEYS_TO_A_QUERY = 900
ARRAYS = {bool: "boolean[]", int: "bigint[]", float: "float8[]", str: "text[]", bytes: "bytea[]"}


class Insert:
    """A reusable insert into one table. Each row is a tuple of the named columns, in that order."""

    def __init__(self, table: Table, *names: str) -> None:
        columns = [table.c[name] for name in names]
        self._key = table.primary_key.columns[0].name
        self._json = {
            place: _as_json(column.type) for place, column in enumerate(columns) if isinstance(column.type, JSON)
        }
        self._converters = [self._json.get(place) or _as_one_type(column) for place, column in enumerate(columns)]

        quoted = ", ".join(f'"{name}"' for name in names)
        head = f"INSERT INTO {table.name} ({quoted})"
        self._marks = f"({', '.join('?' * len(names))})"
        self._from_values = f"{head} VALUES "
        arrays = ", ".join(
            "%b::text[]::json[]" if place in self._json else f"%b::{ARRAYS[column.type.python_type]}"
            for place, column in enumerate(columns)
        )
        self._from_arrays = (
            f"{head} SELECT {quoted} FROM unnest({arrays}) WITH ORDINALITY AS given ({quoted}, place) ORDER BY place"
        )

    def __call__(self, connection: Connection, rows: Rows) -> None:
        for chunk in _chunks(rows):
            if connection.dialect.name == "sqlite":
                self._as_values(connection, chunk)
            else:
                self._as_arrays(connection, chunk)

    def numbered(self, connection: Connection, rows: Rows) -> list[int]:
        """Insert the rows, and return the primary key that each was given. The keys rise in the rows' order."""
        numbers: list[int] = []
        for chunk in _chunks(rows):
            if connection.dialect.name == "sqlite":
                last = self._as_values(connection, chunk).lastrowid  # SQLite gives each row the largest key plus one.
                numbers += range(last - len(chunk) + 1, last + 1)
            else:
                numbers += sorted(self._as_arrays(connection, chunk, f" RETURNING {self._key}").scalars())
        return numbers

    def _as_values(self, connection: Connection, rows: Rows) -> CursorResult[Any]:
        values, width = list(chain.from_iterable(rows)), len(self._converters)
        for place, convert in self._json.items():
            values[place::width] = map(convert, values[place::width])
        return connection.exec_driver_sql(self._from_values + ", ".join([self._marks] * len(rows)), tuple(values))

    def _as_arrays(self, connection: Connection, rows: Rows, ending: str = "") -> CursorResult[Any]:
        columns = zip(self._converters, zip(*rows, strict=True), strict=True)
        arrays = tuple(list(map(convert, values)) for convert, values in columns)
        return connection.exec_driver_sql(self._from_arrays + ending, arrays)


def _chunks(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + ROWS_TO_A_STATEMENT] for start in range(0, len(rows), ROWS_TO_A_STATEMENT))


def _as_json(kind: JSON) -> Callable[[object], object]:
    return lambda value: None if value is None and kind.none_as_null else to_json(value).decode()


def _as_one_type(column: Column[Any]) -> Callable[[object], object]:
    """Return a function that converts a value to the column's Python type.

    PostgreSQL's driver refuses an array that mixes 1 and 0.5, or a string and an enum's member.
    """
    kind = column.type.python_type
    return lambda value: None if value is None else kind(value)


def select_among(connection: Connection, query: str, keys: Sequence[str]) -> CursorResult[Any]:
    """Run `query` for the rows that have one of the keys.

    `query` must end with the key's column, as in "... WHERE id". The keys are one parameter, however many there are.
    """
    if connection.dialect.name == "sqlite":
        return connection.exec_driver_sql(f"{query} IN (SELECT value FROM json_each(?))", (to_json(keys).decode(),))
    return connection.exec_driver_sql(f"{query} = ANY(%s)", (list(keys),))


def in_chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Split the items into slices that are short enough for one `IN (...)` clause."""
    return (items[start : start + KEYS_TO_A_QUERY] for start in range(0, len(items), KEYS_TO_A_QUERY))
