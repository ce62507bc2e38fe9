"""Excel workbooks: choosing the sheet, and writing one."""

import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from mc3d.cli.files.cells import as_text
from mc3d.cli.files.fields import TEXT, Place, Row, listed
from mc3d.cli.files.formats import flat
from mc3d.cli.files.formats.limits import check_cells, check_size
from mc3d.cli.files.source import Source
from mc3d.daemon.records.errors import Problem

LONGEST_CELL = 32_767
MOST_SHEET_ROWS = 1_048_576
TEXT_WIDTH, OTHER_WIDTH = 60, 16
NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
"""What XML would refuse or alter, and what would be taken for an escape."""


def read(source: Source, expected: flat.Expected) -> Iterator[Row]:
    from mc3d.cli.files.formats.sheets import Workbook

    with source.path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            check_size(source.path, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
            with closing(Workbook(source.path)) as book:
                names = [_named(source, book.names)] if source.sheet else book.visible
                tops = {name: list(islice(book.records(name), flat.TITLE_ROWS)) for name in names}
                name = _with_pairs(source, tops, expected)
                records = list(book.records(name))
                shown = name if len(book.names) > 1 else None
        except (Problem, MemoryError):
            raise
        except Exception:  # openpyxl lets through whatever a damaged part makes its parsers raise.
            raise Problem(
                f"{source} is damaged, has a password, or is not an xlsx workbook. Save it again as .xlsx."
            ) from None
    _, index = flat.find_header(tops[name], expected)
    header, *below = records[index:]
    check_cells(source.path, len(header) * sum(map(bool, below)))
    titles = header + [""] * (max(map(len, records)) - len(header))
    padded = ([] if record in ([], header) else record + [""] * (len(header) - len(record)) for record in below)
    return flat.rows_under(Place(source.path, index + 1, shown), titles, padded)


def write(path: Path, rows: flat.Records) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    columns, records = flat.flattened(rows)
    table = [[_stored(as_text(value)) for value in record] for record in (columns, *records)]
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

    for record in table:
        sheet.append(list(map(cell_of, columns, record)))
    book.save(path)


def _named(source: Source, names: list[str]) -> str:
    for name in names:
        if name.strip().casefold() == str(source.sheet).strip().casefold():
            return name
    raise Problem(f"{source} has no sheet {source.sheet}. It has {listed(names)}.")


def _with_pairs(source: Source, tops: dict[str, list[list[str]]], expected: flat.Expected) -> str:
    """One known word alone may be in a sheet of notes, so it counts only where no sheet has two."""
    known = {name: min(flat.find_header(records, expected)[0], 2) for name, records in tops.items()}
    if not any(known.values()):
        first = next((record for records in tops.values() for record in records if record), None)
        raise flat.no_header(source, first) if first else Problem(f"{source} has no rows.")
    best = [name for name, count in known.items() if count == max(known.values())]
    if len(best) > 1:
        raise Problem(f"{source} has several sheets with pairs: {listed(best)}. Pick one with --sheet.")
    return best[0]


def _stored(value: object) -> object:
    if isinstance(value, str):
        return NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    exact = (
        value is None
        or (isinstance(value, float) and math.isfinite(value))
        or (isinstance(value, int) and abs(value) < 10**15)
    )
    return value if exact else str(value)


def _check_fit(path: Path, table: list[list[object]]) -> None:
    """openpyxl would cut a long text without a word."""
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
