"""Reading a workbook's cells as text, with merged cells filled in and formulas as their saved results."""

import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.escape import unescape

from mc3d.files.cells import ConvertedCell
from mc3d.files.formats.limits import check_cells, check_rows

MERGE = re.compile(rb"mergeCell ref=\"([A-Z]+\d+):[A-Z]+(\d+)\"")
FORMULA = re.compile(rb"[<:]f[ >]")
PADDED = re.compile(r"0{2,}")
DECORATED = re.compile(r"[%$€£¥/]")


class Workbook:
    """An xlsx file that is open for reading. `names` lists its sheets, and `visible` those that are not hidden."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._results = openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)
        self.names = [sheet.title for sheet in self._results.worksheets]
        self.visible = [sheet.title for sheet in self._results.worksheets if sheet.sheet_state == "visible"]

    def close(self) -> None:
        """Close the file."""
        self._results.close()
        if "_formulas" in vars(self):
            self._formulas.close()

    def records(self, name: str) -> Iterator[list[str]]:
        """Yield every row of a sheet as text, without the empty cells at its end."""
        sheet: Any = self._results[name]
        with sheet._get_source() as part:  # In read-only mode, openpyxl reports neither merges nor formulas.
            markup = part.read()
        merges = {coordinate_to_tuple(first.decode()): int(last) for first, last in MERGE.findall(markup)}
        rows: Iterator[list[str]]
        if FORMULA.search(markup):
            typed_rows = _rows(self._formulas[name])
            rows = (list(map(_text_or_result, row, next(typed_rows))) for row in _rows(sheet))
        else:
            rows = (list(map(_text, row)) for row in _rows(sheet))
        if merges:
            rows = _filled_down(rows, merges)
        cells = 0
        for number, record in enumerate(rows, 1):
            cells += len(record)
            check_rows(self._path, number)
            check_cells(self._path, cells)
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
    """Copy a cell that is merged over several rows into each of them that is not empty.

    `merges` maps the row and column of a merge's first cell to its last row.
    """
    open_merges: dict[int, tuple[str, int]] = {}
    for number, record in enumerate(rows, 1):
        open_merges = {column: merge for column, merge in open_merges.items() if merge[1] >= number}
        if any(record):
            for column, (text, _) in open_merges.items():
                record += [""] * (column - len(record))
                record[column - 1] = text
        for column, text in enumerate(record, 1):
            if last_row := merges.get((number, column)):
                open_merges[column] = text, last_row
        yield record


def _text_or_result(result: Any, typed: Any) -> str:
    """Return a cell's text, from the cell as it was calculated (`result`) and as it was typed."""
    if typed.data_type != "f" or result.data_type in ("s", "str"):
        return _text(result)
    if result.value is None:  # Never calculated: a library has taken text that begins with = for a formula.
        return _unescaped(str(getattr(typed.value, "text", typed.value)))
    text = _text(result)
    return ConvertedCell(text, getattr(text, "number", None), as_typed=False)


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return _unescaped(value or "")
    if isinstance(value, bool):
        return ConvertedCell(str(value).upper(), as_typed=True)
    if isinstance(value, date | time | timedelta):
        return ConvertedCell(str(value), as_typed=False)
    return _number(value, cell.number_format or "")


def _unescaped(text: str) -> str:
    """Decode the _xHHHH_ escapes in text. Each is one unit of UTF-16, so an emoji may take two."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text


def _number(value: float, style: str) -> ConvertedCell:
    whole = value == int(value) and abs(value) < 10**15
    text = str(int(value)) if whole else repr(value)
    if whole and PADDED.fullmatch(style):
        text = text.zfill(len(style))
    return ConvertedCell(text, float(value), as_typed=abs(value) < 10**15 and not DECORATED.search(style))
