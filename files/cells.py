"""Converting values to the cells of a table, and back."""

import ast
import json
import re
from contextlib import suppress
from typing import Any, Self
from warnings import catch_warnings

from mc3d.daemon.records.json_text import json_text, parse_json

FORMULA = re.compile(r"'*[=+\-@\t\r]")
STRUCTURE = re.compile(r"\s*[\[{]\s*([^\w\s]|\d|null|None|NaN|[Tt]rue|[Ff]alse)")
"""The start of a list or dict. It spares text such as [laughs] the two parsers, which are slow to fail."""
NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError)


class ConvertedCell(str):
    """The text of a workbook cell that holds a number, a date or a boolean.

    A spreadsheet converts whatever looks like one of those, even in a column that is meant for text.
    """

    number: float | None
    as_typed: bool
    """Whether this text is what the user typed. For a date, say, the typed text is lost."""

    def __new__(cls, text: str, number: float | None = None, *, as_typed: bool) -> Self:
        cell = super().__new__(cls, text)
        cell.number, cell.as_typed = number, as_typed
        return cell


def as_text(value: object) -> object:
    """Return a boolean, list or dict as JSON, since a cell cannot hold one. Other values are unchanged."""
    return json_text(value) if isinstance(value, bool | list | dict) else value


def to_cell(value: object) -> object:
    """Return a value as a CSV cell.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `from_cell` removes.
    """
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else as_text(value)


def from_cell(cell: str) -> str:
    """Remove the apostrophe that `to_cell` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def structure_in(cell: Any) -> Any:
    """Parse a list or dict that is written as JSON, or as pandas prints one. Other values are unchanged."""
    if not (isinstance(cell, str) and STRUCTURE.match(cell) and (text := cell.strip()).endswith(("]", "}"))):
        return cell
    with suppress(ValueError):
        return parse_json(text)
    with suppress(*NOT_A_LITERAL), catch_warnings(action="ignore"):
        # NumPy prints a line break in place of the comma.
        return parse_json(json.dumps(ast.literal_eval(text.replace("}\n {", "}, {"))))
    return cell
