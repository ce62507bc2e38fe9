"""--map: fields that go by other names in a file."""

from collections.abc import Sequence
from typing import Any

from mc3d.cli.files.fields import Fields, Row, known_name, listed, names_in, plain_name
from mc3d.cli.files.source import Source
from mc3d.daemon.records.errors import Problem

ABSENT = object()
Steps = tuple[str, ...]


def mapped_names(names: Sequence[str], source: Source) -> set[str]:
    """The file's fields as they will be named, with scores for scores.NAME."""
    taken = set(map(plain_name, source.columns.values()))
    kept = [name for name in names if plain_name(name) not in taken]
    return {plain_name((known_name(name) or name).partition(".")[0]) for name in (*kept, *source.columns)}


def mapped(rows: list[Row], source: Source) -> list[Row]:
    """A field that a mapped one displaces is kept as metadata."""
    if not source.columns:
        return rows
    names = names_in(rows)
    paths = {field: _path(column, names, rows, source) for field, column in source.columns.items()}
    moved = {steps[0] for steps in paths.values() if len(steps) == 1}
    filled = {field.casefold() for field in paths}
    renamed = {
        name: f"original_{name}" if (known_name(name) or plain_name(name)).casefold() in filled else name
        for name in names
        if name not in moved
    }

    def of_row(fields: Fields) -> Fields:
        found = {field: value for field, steps in paths.items() if (value := _at(fields, steps)) is not ABSENT}
        return {renamed[name]: value for name, value in fields.items() if name in renamed} | found

    return [(place, of_row(fields)) for place, fields in rows]


def _path(column: str, names: Sequence[str], rows: Sequence[Row], source: Source) -> Steps:
    """A column in any letter case, or else a dotted path into nested fields."""
    alike = [name for name in names if plain_name(name) == plain_name(column)]
    if column in alike or len(alike) == 1:
        return (column if column in alike else alike[0],)
    # Label Studio's `data` has been unpacked by now.
    for steps in (tuple(column.split(".")), tuple(column.removeprefix("data.").split("."))):
        if any(_at(fields, steps) is not ABSENT for _, fields in rows):
            return steps
    raise Problem(f"{source} has no column {column}, which --map names. It has {listed(names)}.")


def _at(value: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
    return value
