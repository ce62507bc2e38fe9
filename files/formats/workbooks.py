"""Excel workbooks: choosing the sheet to read, and writing one."""

import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from mc3d.daemon.records.errors import Problem
from mc3d.files.cells import as_text
from mc3d.files.fields import TEXT, Place, Row, list_names
from mc3d.files.formats import flat
from mc3d.files.formats.limits import check_cells, check_size
from mc3d.files.source import Source

LONGEST_CELL = 32_767
MOST_SHEET_ROWS = 1_048_576
TEXT_WIDTH, OTHER_WIDTH = 60, 16
NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
"""The characters that XML would refuse or alter, and an underscore that would be read as the start of an escape."""
SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml")
FILLED_CELL = re.compile(rb"[<:](v|is|f)[ >]")
"""The markup of a value, an inline string or a formula."""


def read(source: Source, is_known: flat.IsKnownColumn) -> Iterator[Row]:
    """Return the rows of the sheet that --sheet names, or else of the one visible sheet that holds pairs."""
    from mc3d.files.formats.sheets import Workbook

    with source.path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            check_size(source.path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            with closing(Workbook(source.path)) as book:
                names = [_sheet_named(source, book.names)] if source.sheet else book.visible
                top_rows = {name: list(islice(book.records(name), flat.TITLE_ROWS)) for name in names}
                name = _sheet_with_pairs(source, top_rows, is_known)
                records = list(book.records(name))
                sheet_in_errors = name if len(book.names) > 1 else None
        except (Problem, MemoryError):
            raise
        except Exception:  # openpyxl lets through whatever a damaged part makes its parsers raise.
            raise Problem(
                f"{source} is damaged, has a password, or is not an xlsx workbook. Save it again as .xlsx."
            ) from None
    _, index = flat.find_header(top_rows[name], is_known)
    header, *below = records[index:]
    check_cells(source.path, len(header) * sum(map(bool, below)))
    titles = header + [""] * (max(map(len, records)) - len(header))
    padded = ([] if record in ([], header) else record + [""] * (len(header) - len(record)) for record in below)
    return flat.rows_under(Place(source.path, index + 1, sheet_in_errors), titles, padded)


def write(path: Path, rows: flat.Records) -> None:
    """Write rows to a workbook with one sheet, in which no text is a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    columns, records = flat.flattened(rows)
    table = [[_storable(as_text(value)) for value in record] for record in (columns, *records)]
    _check_fit(path, table)
    book, wrapped = Workbook(write_only=True), Alignment(wrap_text=True, vertical="top")
    sheet = book.create_sheet("pairs")
    sheet.freeze_panes = "A2"
    for number, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(number)].width = TEXT_WIDTH if name in TEXT else OTHER_WIDTH

    def cell_of(column: str, value: Any) -> Any:
        if value is None:
            return None
        # The type is set by hand, so that text is never a formula and a number keeps its 17th digit.
        cell = WriteOnlyCell(sheet, str(value))
        cell.data_type = "s" if isinstance(value, str) else "n"
        if column in TEXT:
            cell.alignment, cell.number_format = wrapped, "@"
        return cell

    try:
        for record in table:
            sheet.append(list(map(cell_of, columns, record)))
    except BaseException:
        with suppress(Exception):  # Left open, the sheet would print tracebacks when it is collected.
            sheet.close()
        raise
    # `book.save` leaves its archive open after an error, with the same effect.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        sheet.close()
        ExcelWriter(book, archive).write_data()


def has_comments_or_several_sheets(path: Path) -> bool:
    """Return whether a file is a workbook that holds more than the one table which `read` returns."""
    if path.suffix.lower() != ".xlsx":
        return False
    with zipfile.ZipFile(path) as archive:
        sheets = [part for part in archive.namelist() if SHEET_PART.fullmatch(part)]
        filled = sum(bool(FILLED_CELL.search(archive.read(part))) for part in sheets)
        return filled > 1 or any("comment" in part.lower() for part in archive.namelist())


def _sheet_named(source: Source, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == str(source.sheet).strip().casefold():
            return name
    raise Problem(f"{source} has no sheet {source.sheet}. It has {list_names(names)}.")


def _sheet_with_pairs(source: Source, top_rows: dict[str, list[list[str]]], is_known: flat.IsKnownColumn) -> str:
    """Return the name of the sheet that holds pairs, judging by each sheet's top rows.

    A sheet of notes may have one known word, so a single known column counts only if no sheet has two.
    """
    known = {name: min(flat.find_header(records, is_known)[0], 2) for name, records in top_rows.items()}
    if not any(known.values()):
        first = next((record for records in top_rows.values() for record in records if record), None)
        raise flat.no_header(source, first) if first else Problem(f"{source} has no rows.")
    best = [name for name, count in known.items() if count == max(known.values())]
    if len(best) > 1:
        raise Problem(f"{source} has several sheets with pairs: {list_names(best)}. Pick one with --sheet.")
    return best[0]


def _storable(value: object) -> object:
    """Return a value as a cell can store it: text is escaped, and a number that would lose digits becomes text."""
    if isinstance(value, str):
        return NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    exact = (
        value is None
        or (isinstance(value, float) and math.isfinite(value))
        or (isinstance(value, int) and abs(value) < 10**15)
    )
    return value if exact else str(value)


def _check_fit(path: Path, table: list[list[object]]) -> None:
    """Raise a Problem if the table does not fit in a sheet. openpyxl would silently cut a long text."""
    advice = "Write .csv, .jsonl or .parquet instead."
    if len(table) > MOST_SHEET_ROWS:
        raise Problem(f"{path.name}: a sheet holds {MOST_SHEET_ROWS:,} rows at most. {advice}")
    for number, record in enumerate(table, 1):
        for column, value in zip(table[0], record, strict=True):
            if isinstance(value, str) and len(value) > LONGEST_CELL:
                # The file is not written, so the row's number alone would lead nowhere.
                owner = f" of {record[table[0].index('id')]}" if "id" in table[0] else ""
                limit = f"a cell holds {LONGEST_CELL:,} characters at most, and {column}{owner} is longer."
                raise Place(Path(path.name), number).problem(f"{limit} {advice}")
