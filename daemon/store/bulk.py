"""Many rows at once, on the path of every pair.

SQLite's driver gives up the interpreter lock at every row that it is handed or that it returns, and then waits for
the event loop to give it back. PostgreSQL's sends a message for each. So the rows go into one statement.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from pydantic_core import to_json
from sqlalchemy import JSON, Column, Connection, CursorResult, Table

Rows = Sequence[tuple[object, ...]]

ROWS_TO_A_STATEMENT = 100
ARRAYS = {bool: "boolean[]", int: "bigint[]", float: "float8[]", str: "text[]", bytes: "bytea[]"}


class Insert:
    """Of rows that hold these columns, in this order."""

    def __init__(self, table: Table, *names: str) -> None:
        columns, quoted = [table.c[name] for name in names], ", ".join(f'"{name}"' for name in names)
        head, self._marks = f"INSERT INTO {table.name} ({quoted})", f"({', '.join('?' * len(names))})"
        self._key = table.primary_key.columns[0].name
        self._json = {place: _as_json(own.type) for place, own in enumerate(columns) if isinstance(own.type, JSON)}
        self._converters = [self._json.get(place) or _as_one_type(own) for place, own in enumerate(columns)]
        arrays = ", ".join(
            "%b::text[]::json[]" if place in self._json else f"%b::{ARRAYS[own.type.python_type]}"
            for place, own in enumerate(columns)
        )
        self._from_values = f"{head} VALUES "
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
        """Returns the number that each row was given. They rise in the rows' order."""
        if connection.dialect.name == "sqlite":  # Each row gets the one after the largest.
            done = (self._as_values(connection, chunk) for chunk in _chunks(rows))
            return [number + 1 for own in done for number in range(own.lastrowid - own.rowcount, own.lastrowid)]
        done = (self._as_arrays(connection, chunk, f" RETURNING {self._key}") for chunk in _chunks(rows))
        return sorted(number for own in done for number in own.scalars())

    def _as_values(self, connection: Connection, rows: Rows) -> CursorResult[Any]:
        values, width = list(chain.from_iterable(rows)), len(self._converters)
        for place, convert in self._json.items():
            values[place::width] = map(convert, values[place::width])
        return connection.exec_driver_sql(self._from_values + ", ".join([self._marks] * len(rows)), tuple(values))

    def _as_arrays(self, connection: Connection, rows: Rows, ending: str = "") -> CursorResult[Any]:
        columns = zip(self._converters, zip(*rows, strict=True), strict=True)
        return connection.exec_driver_sql(self._from_arrays + ending, tuple(list(map(*own)) for own in columns))


def _chunks(rows: Rows) -> Iterator[Rows]:
    return (rows[start : start + ROWS_TO_A_STATEMENT] for start in range(0, len(rows), ROWS_TO_A_STATEMENT))


def _as_json(kind: JSON) -> Callable[[object], object]:
    return lambda value: None if value is None and kind.none_as_null else to_json(value).decode()


def _as_one_type(column: Column[Any]) -> Callable[[object], object]:
    """The driver refuses an array that mixes 1 and 0.5, or a string and an enum's member."""
    kind = column.type.python_type
    return lambda value: None if value is None else kind(value)


def select_among(connection: Connection, query: str, keys: Sequence[str]) -> CursorResult[Any]:
    """`query` ends with the column that must hold one of the keys. They are one parameter, however many there are."""
    if connection.dialect.name == "sqlite":
        return connection.exec_driver_sql(f"{query} IN (SELECT value FROM json_each(?))", (to_json(keys).decode(),))
    return connection.exec_driver_sql(f"{query} = ANY(%s)", (list(keys),))


Item = TypeVar("Item")


def in_chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + 900] for start in range(0, len(items), 900))
