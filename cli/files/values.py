"""A row's values as mc3d's fields need them, whichever format held them."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from mc3d.cli.files.cells import Converted, structure_in, turns_in
from mc3d.cli.files.fields import BY_EXPERT, NUMERIC, REPLIES, Fields, Row, known_name, plain_name
from mc3d.cli.files.numbers import Numbers
from mc3d.cli.files.source import DecimalMark

IDENTIFIERS = ("id", "group", "stream", "model_a", "model_b", "reviewer")
ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")
"""What a spreadsheet leaves of a long number."""


def named(fields: Fields, others: Collection[str]) -> Fields:
    """Known fields, and a layout's `others`, under their own names, with scores.NAME gathered into scores."""
    found: Fields = {}
    for given, value in fields.items():
        name = known_name(given)
        if name is None and plain_name(given) in others:
            name = plain_name(given)
        field, _, expert = name.partition(".") if name else (given, "", "")
        if field in BY_EXPERT and not expert:
            if value is None:
                continue
            value = structure_in(value)
        holder, key = (found.setdefault(field, {}), expert) if expert else (found, field)
        if not isinstance(holder, dict) or key in holder:
            raise ValueError(f"{name} is given twice.")
        holder[key] = None if name is None and _is_nan(value) else value
    return found


def from_cells(cells: Fields, texts: Collection[str]) -> Fields:
    """An empty cell is an absent field, but in a column of text it is empty text."""
    fields: Fields = {}
    for name, cell in cells.items():
        if not isinstance(cell, str):
            fields[name] = cell
        elif plain_name(name) in texts:
            if isinstance(cell, Converted) and not cell.as_typed:
                raise ValueError(
                    f'{name}: the spreadsheet has turned what was typed into "{cell}". '
                    "Format the column as Text, and enter it again."
                )
            fields[name] = str(cell)
        elif isinstance(cell, Converted) and (known_name(name) or "").startswith(NUMERIC):
            fields[name] = cell
        elif text := cell.strip():
            fields[name] = text
    return fields


def read_numbers(rows: Sequence[Row], mark: DecimalMark | None) -> None:
    """Scores that are written as text become numbers, in place."""
    numbers = Numbers((cell for _, fields in rows for _, _, cell in _written_numbers(fields)), mark)
    for place, fields in rows:
        for field, expert, cell in _written_numbers(fields):
            try:
                fields[field][expert] = numbers.read(cell) if cell.strip() else None
            except ValueError as error:
                raise place.problem(f"{field}.{expert}: {error}") from None


def typed(fields: Fields, *, in_cells: bool) -> Fields:
    """Undoes what a format, or the program that wrote it, has done to text, ids and turns."""
    for name in IDENTIFIERS:
        if (value := fields.get(name)) is not None:
            fields[name] = _identifier(name, value)
    for name in REPLIES:
        if type(fields.get(name)) is int:
            fields[name] = str(fields[name])
    if "context" in fields:
        fields["context"] = _context(fields["context"], in_cells)
    return fields


def _written_numbers(fields: Fields) -> Iterator[tuple[str, str, str]]:
    for field in NUMERIC:
        if isinstance(values := fields.get(field), dict):
            yield from ((field, expert, cell) for expert, cell in values.items() if isinstance(cell, str))


def _identifier(name: str, value: Any) -> Any:
    if isinstance(value, str) and ROUNDED.fullmatch(value):
        raise ValueError(
            f'{name}: a spreadsheet has rounded it to "{value}". Format the column as Text, and refill it.'
        )
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if _is_nan(value) else value


def _context(value: Any, in_cells: bool) -> Any:
    if in_cells:
        value = [] if value == "[]" else turns_in(value, "context")
    if isinstance(value, list) and value and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    return str(value) if type(value) is int else value


def _is_nan(value: object) -> bool:
    """What pandas writes for a missing value."""
    return isinstance(value, float) and math.isnan(value)
