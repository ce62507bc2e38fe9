"""Values into spreadsheet cells, and back."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any, Self

from pydantic_core import from_json

FORMULA = re.compile(r"'*[=+\-@\t\r]")
PRINTED_BY_PYTHON = re.compile(r"\[?\{'")
TURNS = re.compile(r"""\s*\[\s*\{\s*["'“](role|content)["'”]\s*:""")


class Converted(str):
    """A workbook's cell that is not text, written out. A spreadsheet converts whatever looks like a number or date."""

    number: float | None
    as_typed: bool
    """Whether this is also what somebody typed. Of a date, say, that is lost."""

    def __new__(cls, text: str, number: float | None = None, *, as_typed: bool) -> Self:
        cell = super().__new__(cls, text)
        cell.number, cell.as_typed = number, as_typed
        return cell


def as_text(value: object) -> object:
    """What a cell cannot hold goes in as JSON."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value


def to_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which `from_cell` takes off."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else as_text(value)


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def turns_in(cell: Any, name: str) -> Any:
    """The list of turns that a cell holds. A damaged one must not pass for the conversation's text."""
    if not isinstance(cell, str):
        return cell
    found = structure_in(cell)
    if isinstance(found, list) and found and all(isinstance(turn, dict) and "role" in turn for turn in found):
        return found
    if TURNS.match(cell):
        raise ValueError(f"{name}: it begins as a JSON list of turns, but is cut short or damaged. Mend the JSON.")
    return cell


def structure_in(cell: Any) -> Any:
    """The list or object that a cell holds, as JSON or as pandas prints one. Any other value stays as it is."""
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(("[", "{")):
        return cell
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        if not PRINTED_BY_PYTHON.match(text):
            return from_json(text)
        with warnings.catch_warnings(action="ignore"):
            # NumPy prints a line break in place of the comma.
            return from_json(json.dumps(ast.literal_eval(text.replace("}\n {", "}, {"))))
    return cell
