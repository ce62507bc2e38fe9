"""Parsing numbers that a file holds as text, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

from mc3d.files.cells import ConvertedCell
from mc3d.files.fields import printable
from mc3d.files.source import DecimalMark

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
THOUSANDS_OR_DECIMAL = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}


class NumberParser:
    """A parser for the numbers of one file.

    The mark in 1,500 or 1.500 could separate decimals or thousands. Such a number is read only if the user has stated
    the decimal mark, or the file's other numbers show it. With no comma among them, a point marks decimals.
    """

    def __init__(self, cells: Iterable[str], stated: DecimalMark | None) -> None:
        written = [cell.strip() for cell in cells if not isinstance(cell, ConvertedCell)]
        unambiguous = [cell for cell in written if not THOUSANDS_OR_DECIMAL.fullmatch(cell)]
        self._stated_mark = MARKS[stated] if stated else None
        if self._stated_mark:
            self._ambiguous_marks = ""
        elif not any("," in cell for cell in unambiguous):
            self._ambiguous_marks = ","
        elif not any("." in cell for cell in unambiguous):
            self._ambiguous_marks = "."
        else:
            self._ambiguous_marks = ".,"

    def read(self, cell: str) -> float:
        """Return the number in a cell. Raise ValueError if there is none, or if it is ambiguous."""
        if isinstance(cell, ConvertedCell) and cell.number is not None:
            return cell.number
        plain = cell.strip().replace("−", "-")
        if plain.startswith("="):
            raise ValueError("it is a formula with no saved result. Open the file in a spreadsheet, and save it.")
        if not NUMBER.fullmatch(plain):
            raise ValueError(
                f'"{printable(cell)}" is not a plain number. Write it like -0.25, with no unit or grouping.'
            )
        if THOUSANDS_OR_DECIMAL.fullmatch(plain):
            mark = plain[-4]
            if mark in self._ambiguous_marks:
                raise ValueError(
                    f'the {"comma" if mark == "," else "point"} in "{cell}" could mark decimals or thousands. '
                    "Pass --decimal-mark point or --decimal-mark comma."
                )
            if self._stated_mark not in (None, mark):
                plain = plain.replace(mark, "")
        return float(plain.replace(",", "."))
