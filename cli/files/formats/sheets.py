"""A workbook's cells as text, with merged cells filled in and formulas as their saved results."""

import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape

from mc3d.cli.files.cells import Converted
from mc3d.cli.files.formats.limits import check_cells, check_rows

MERGE = re.compile(rb"mergeCell ref=\"([A-Z]+\d+):[A-Z]+(\d+)\"")
FORMULA = re.compile(rb"[<:]f[ >]")
PADDED = re.compile(r"0{2,}")
DECORATED = re.compile(r"[%$€£¥/]")


class Workbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._results = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
        self.names = [sheet.title for sheet in self._results.worksheets]
        self.visible = [sheet.title for sheet in self._results.worksheets if sheet.sheet_state == "visible"]

    def close(self) -> None:
        self._results.close()
        if "_formulas" in vars(self):
            self._formulas.close()

    def records(self, name: str) -> Iterator[list[str]]:
        """Every row from the first, less the empty cells at its end."""
        sheet: Any = self._results[name]
        with sheet._get_source() as part:  # A sheet that is streamed tells neither of merges nor of formulas.
            markup = part.read()
        merges = {coordinate_to_tuple(first.decode()): int(last) for first, last in MERGE.findall(markup)}
        typed = _rows(self._formulas[name]) if FORMULA.search(markup) else None
        rows = (list(map(_of_formula, row, next(typed)) if typed else map(_text, row)) for row in _rows(sheet))
        cells = 0
        for number, record in enumerate(_filled_down(rows, merges) if merges else rows, 1):
            check_rows(self._path, number)
            check_cells(self._path, cells := cells + len(record))
            while record and not record[-1]:
                record.pop()
            yield record

    @cached_property
    def _formulas(self) -> openpyxl.Workbook:
        return openpyxl.load_workbook(self._path, read_only=True, keep_links=False)


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state a size that is too small.
    yield from sheet.iter_rows()


def _filled_down(rows: Iterator[list[str]], merges: dict[tuple[int, int], int]) -> Iterator[list[str]]:
    """A cell that is merged over several rows belongs to each. `merges` holds the last row, by the first cell."""
    running: dict[int, tuple[str, int]] = {}
    for number, record in enumerate(rows, 1):
        running = {column: merge for column, merge in running.items() if merge[1] >= number}
        for column, (text, _) in running.items() if any(record) else ():
            record += [""] * (column - len(record))
            record[column - 1] = text
        for column, text in enumerate(record, 1):
            if last := merges.get((number, column)):
                running[column] = text, last
        yield record


def _of_formula(result: Any, typed: Any) -> str:
    if typed.data_type != "f" or result.data_type in ("s", "str"):
        return _text(result)
    if result.value is None:  # Never calculated: a library has taken text that begins with = for a formula.
        return _unescaped(str(getattr(typed.value, "text", typed.value)))
    text = _text(result)
    return Converted(text, getattr(text, "number", None), as_typed=False)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return _unescaped(value or "")
    if isinstance(value, bool):
        return Converted(str(value).upper(), as_typed=True)
    if isinstance(value, date | time | timedelta):
        return Converted(str(value), as_typed=False)
    return _number(value, cell.number_format or "")


def _unescaped(text: str) -> str:
    """An escape is one unit of UTF-16, so an emoji may be two."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text


def _number(value: float, style: str) -> Converted:
    whole = value == int(value) and abs(value) < 10**15
    text = str(int(value)) if whole else repr(value)
    if whole and PADDED.fullmatch(style):
        text = text.zfill(len(style))
    return Converted(text, float(value), as_typed=abs(value) < 10**15 and not DECORATED.search(style))
