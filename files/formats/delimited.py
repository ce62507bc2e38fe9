"""CSV and TSV files as spreadsheets save them: any usual separator, a title above the header, empty rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from mc3d.files.cells import from_cell, to_cell
from mc3d.files.fields import Place, Row
from mc3d.files.formats import flat
from mc3d.files.formats.limits import MOST_BYTES, check_rows
from mc3d.files.formats.text import create, lines_of, read_text, suffix_of
from mc3d.files.source import Source

SEPARATORS = ",;\t|"
CODE_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*\w*\s*")
"""A line that opens or closes a Markdown code block, such as ```csv."""


def read(source: Source, is_known: flat.IsKnownColumn) -> Iterator[Row]:
    """Return the rows below the header. The separator is the one that gives the most known column names."""
    csv.field_size_limit(MOST_BYTES)
    if not (text := read_text(source)).strip():
        return iter(())
    lines = lines_of(text)
    top_by_separator = {separator: _first_records(lines, separator, flat.TITLE_ROWS) for separator in SEPARATORS}
    separator = max(top_by_separator, key=lambda separator: flat.find_header(top_by_separator[separator], is_known)[0])
    known_count, index = flat.find_header(top_by_separator[separator], is_known)
    if not known_count:
        widest = max((records[0] for records in top_by_separator.values()), key=len)
        raise flat.no_header(source, widest)
    header = Place(source.path, index + 1)
    titles = _first_records(lines, separator, header.row)[-1]
    spaced = _has_spaces_after_separators(lines, separator, header.row)
    advice = f"Quote any cell that holds {separator!r}."
    below = _records(header, lines, separator, spaced)
    if any(map(_is_code_fence, top_by_separator[separator][:index])):
        # The closing fence is emptied and not dropped, so that any later rows keep their numbers.
        below = ([] if _is_code_fence(record) else record for record in below)
    return flat.rows_under(header, list(map(from_cell, titles)), below, advice)


def write(path: Path, rows: flat.Records) -> None:
    """Write rows with commas to a .csv, and with tabs to any other file."""
    columns, records = flat.flattened(rows)
    with create(path) as file:
        writer = csv.writer(file, delimiter="," if suffix_of(path) == ".csv" else "\t")
        writer.writerows(map(to_cell, record) for record in (columns, *records))


def _first_records(lines: IO[str], separator: str, count: int, *, skip_spaces: bool = True) -> list[list[str]]:
    lines.seek(0)
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces), count))


def _is_code_fence(record: list[str]) -> bool:
    return bool(record and CODE_FENCE.fullmatch(record[0])) and not any(record[1:])


def _has_spaces_after_separators(lines: IO[str], separator: str, header_row: int) -> bool:
    """Return whether a space follows every separator in the header. This leaves `lines` just below the header."""
    _, *later = _first_records(lines, separator, header_row, skip_spaces=False)[-1]
    return bool(later) and all(title.startswith(" ") for title in later)


def _records(header: Place, lines: IO[str], separator: str, spaced: bool) -> Iterator[list[str]]:
    number = header.row
    try:
        for record in csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True):
            number += 1
            check_rows(header.path, number)
            yield list(map(from_cell, record))
    except csv.Error:
        place = Place(header.path, number + 1)
        raise place.problem('a quoted cell is not closed properly. Inside quotes, write " as "".') from None
