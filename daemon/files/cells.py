"""Values into spreadsheet cells, and back."""

import json
import re
from collections.abc import Iterable

from pydantic import TypeAdapter, ValidationError

from mc3d.daemon.records.pairs import Turn

FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
TURNS = TypeAdapter(list[Turn])


def to_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which `from_cell` takes off."""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def context_from_cell(cell: str) -> str | list[Turn]:
    """A cell holds turns as JSON. Anything else is the context's text."""
    try:
        return TURNS.validate_json(cell) if cell.startswith("[") else cell
    except ValidationError:
        return cell


def has_decimal_commas(numbers: Iterable[str]) -> bool:
    """Whether a file's numbers show that its comma is the decimal mark, as 0,5 does and 1,500 does not."""
    marked = [cell for cell in numbers if "," in cell or "." in cell]
    return all("." not in cell for cell in marked) and not all(map(THOUSANDS_OR_DECIMAL.fullmatch, marked))


def number_from_cell(cell: str, decimal_commas: bool) -> float:
    plain = cell.replace("−", "-")
    if not NUMBER.fullmatch(plain):
        raise ValueError(f'"{cell[:40]}" is not a plain number. Write it like -0.25, with no unit or grouping.')
    if THOUSANDS_OR_DECIMAL.fullmatch(plain) and not decimal_commas:
        raise ValueError(f'the comma in "{cell}" could mark decimals or thousands. Use a decimal point.')
    return float(plain.replace(",", "."))
