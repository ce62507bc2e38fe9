"""Giving a row's values the names and types that mc3d needs, whichever format held them."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from mc3d.files.cells import ConvertedCell, structure_in
from mc3d.files.fields import BY_EXPERT, NUMERIC, REPLIES, Fields, Row, bare_name, known_name, plain_name
from mc3d.files.identifiers import IDENTIFIERS, ROUNDED, identifier_in
from mc3d.files.message_cells import Shape, is_lines, is_reply, value_in
from mc3d.files.numbers import NumberParser
from mc3d.files.source import DecimalMark


def standardise_names(fields: Fields, layout_fields: Collection[str]) -> Fields:
    """Return the row with mc3d's fields and the layout's under their standard names.

    Columns such as scores.NAME are gathered into one dict, `scores`. Other fields keep their names.
    """
    standard: Fields = {}
    for column, value in fields.items():
        name = known_name(column)
        if name is None and plain_name(column) in layout_fields:
            name = plain_name(column)
        field, _, expert = name.partition(".") if name else (column, "", "")
        if field in BY_EXPERT and not expert:
            if value is None:
                continue
            value = structure_in(value)
        if expert:
            holder, key = standard.setdefault(field, {}), expert
        else:
            holder, key = standard, field
        if not isinstance(holder, dict) or key in holder:
            raise ValueError(f"{name} is given twice. Remove or rename one of the two.")
        holder[key] = None if field not in (*REPLIES, *BY_EXPERT) and _is_nan(value) else value
    return standard


def from_cells(cells: Fields, text_fields: Collection[str]) -> Fields:
    """Return a table's row as fields. An empty cell is left out, except in `text_fields`, where it is empty text."""
    fields: Fields = {}
    for name, cell in cells.items():
        if not isinstance(cell, str):
            fields[name] = cell
        elif plain_name(name) in text_fields:
            if isinstance(cell, ConvertedCell) and not cell.as_typed:
                raise ValueError(
                    f'{name}: the spreadsheet has turned what was typed into "{cell}". '
                    "Format the column as Text, and enter it again."
                )
            fields[name] = str(cell)
        elif isinstance(cell, ConvertedCell) and (known_name(name) or "").startswith(NUMERIC):
            fields[name] = cell
        elif text := cell.strip():
            fields[name] = text
    return fields


def read_numbers(rows: Sequence[Row], mark: DecimalMark | None) -> None:
    """Convert the scores that are written as text to numbers, in place."""
    parser = NumberParser((cell for _, fields in rows for _, _, cell in _written_numbers(fields)), mark)
    for place, fields in rows:
        for field, expert, cell in _written_numbers(fields):
            try:
                fields[field][expert] = parser.read(cell) if cell.strip() else None
            except ValueError as error:
                raise place.problem(f"{field}.{expert}: {error}") from None


def read_texts(fields: Fields, shapes: Mapping[str, Shape | None], *, in_cells: bool) -> Fields:
    """Give the fields that hold the conversation their types. `shapes` has the structure for each `bare_name`."""
    for name, value in fields.items():
        if shape := shapes.get(bare_name(name)):
            fields[name] = _text_or_structure(name, value, shape, in_cells)
    return fields


def restore_types(fields: Fields, *, in_cells: bool) -> Fields:
    """Undo the changes of type that a format, or the program that wrote it, has made to the row's other fields."""
    for name in IDENTIFIERS:
        if (value := fields.get(name)) is not None:
            fields[name] = _identifier(name, value, in_cells)
    if is_lines(fields.get("context")):
        fields["context"] = "\n".join(fields["context"])
    if "shortened" in fields:
        fields["shortened"] = structure_in(fields["shortened"])
    return fields


def _written_numbers(fields: Fields) -> Iterator[tuple[str, str, str]]:
    """Yield the field, the expert and the text of each score that is written as text."""
    for field in NUMERIC:
        if isinstance(values := fields.get(field), dict):
            yield from ((field, expert, cell) for expert, cell in values.items() if isinstance(cell, str))


def _identifier(name: str, value: Any, in_cells: bool) -> Any:
    if in_cells and isinstance(value, str):
        if ROUNDED.fullmatch(value):
            raise ValueError(
                f'{name}: a spreadsheet has rounded it to "{value}". Format the column as Text, and enter it again.'
            )
        return identifier_in(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def _text_or_structure(name: str, value: Any, shape: Shape, in_cells: bool) -> Any:
    if _is_nan(value):
        raise ValueError(
            f'{name}: it is NaN, which pandas writes for an empty cell, and for text such as "None". '
            'Put the reply there, or "" if it was empty, or leave the row out.'
        )
    if in_cells:
        value = value_in(value, name, shape)
    return str(value) if type(value) is int and (shape is is_reply or name == "context") else value


def _is_nan(value: object) -> bool:
    """Return whether a value is NaN, which pandas writes for a missing value."""
    return isinstance(value, float) and math.isnan(value)
