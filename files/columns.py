"""Applying --map, which takes mc3d's fields from columns with other names, and --metadata, which sets columns aside."""

from collections.abc import Sequence
from typing import Any

from mc3d.daemon.records.errors import Problem
from mc3d.files.cells import structure_in
from mc3d.files.fields import METADATA_PREFIX, Fields, Row, known_name, list_names, names_in, plain_name
from mc3d.files.source import Source

ABSENT = object()
Steps = tuple[str, ...]


def mapped_names(names: Sequence[str], source: Source) -> set[str]:
    """Return the names that the file's fields will have after --map. Any scores.NAME counts as `scores`."""
    mapped_columns = set(map(plain_name, (*source.columns.values(), *source.metadata)))
    kept = [name for name in names if plain_name(name) not in mapped_columns]
    return {plain_name((known_name(name) or name).partition(".")[0]) for name in (*kept, *source.columns)}


def apply_map(rows: list[Row], source: Source) -> list[Row]:
    """Return the rows with --map and --metadata applied.

    A column that a mapped field displaces is kept as metadata, under the name original_NAME.
    """
    if not (source.columns or source.metadata):
        return rows
    names = names_in(rows)
    paths = {field: _steps_to(column, names, rows, source) for field, column in source.columns.items()}
    moved = {steps[0] for steps in paths.values() if len(steps) == 1}
    filled = {field.casefold() for field in paths}
    renamed = {
        name: f"original_{name}" if (known_name(name) or plain_name(name)).casefold() in filled else name
        for name in names
        if name not in moved
    }
    for column in source.metadata:
        if not (alike := [name for name in names if plain_name(name) == plain_name(column)]):
            raise Problem(f"{source} has no column {column}, which --metadata names. It has {list_names(names)}.")
        renamed |= {name: METADATA_PREFIX + name for name in alike}

    def map_row(fields: Fields) -> Fields:
        mapped = {field: value for field, steps in paths.items() if (value := _value_at(fields, steps)) is not ABSENT}
        return {renamed[name]: value for name, value in fields.items() if name in renamed} | mapped

    return [(place, map_row(fields)) for place, fields in rows]


def _steps_to(column: str, names: Sequence[str], rows: Sequence[Row], source: Source) -> Steps:
    """Return the keys that lead to a column: its name in any letter case, or else a dotted path into nested fields."""
    alike = [name for name in names if plain_name(name) == plain_name(column)]
    if column in alike:
        return (column,)
    if len(alike) == 1:
        return (alike[0],)
    # Label Studio's `data` has been unpacked by now.
    for steps in (tuple(column.split(".")), tuple(column.removeprefix("data.").split("."))):
        if any(_value_at(fields, steps) is not ABSENT for _, fields in rows):
            return steps
    raise Problem(f"{source} has no column {column}, which --map names. It has {list_names(names)}.")


def _value_at(value: Any, steps: Steps) -> Any:
    """Follow the steps into nested dicts and lists. Return ABSENT if one of them leads nowhere."""
    for step in steps:
        value = structure_in(value)
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
    return value
