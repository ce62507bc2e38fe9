"""The file formats that mc3d reads and writes, chosen by a file's extension."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mc3d.daemon.records.errors import Problem
from mc3d.files.fields import Row
from mc3d.files.formats import delimited, json_files, parquet, workbooks
from mc3d.files.formats.flat import IsKnownColumn, Records
from mc3d.files.formats.text import is_gzipped, suffix_of
from mc3d.files.source import Source


@dataclass(frozen=True, slots=True)
class Format:
    """The reader and the writer of one file format."""

    read: Callable[[Source, IsKnownColumn], Iterator[Row]]
    write: Callable[[Path, Records], None]
    has_cells: bool
    """Whether it is a table, in which empty text means a missing value and a list may be written as text."""


JSON = Format(json_files.read, json_files.write, has_cells=False)
DELIMITED = Format(delimited.read, delimited.write, has_cells=True)
TEXT_FORMATS = {".jsonl": JSON, ".ndjson": JSON, ".json": JSON, ".csv": DELIMITED, ".tsv": DELIMITED, ".txt": DELIMITED}
FORMATS = TEXT_FORMATS | {
    ".xlsx": Format(workbooks.read, workbooks.write, has_cells=True),
    ".parquet": Format(parquet.read, parquet.write, has_cells=True),
}


def format_to_read(source: Source) -> Format:
    """Return an input file's format. The extension .txt names none, so there the content decides."""
    return JSON if suffix_of(source.path) == ".txt" and json_files.holds_json(source) else format_of(source.path)


def format_of(path: Path) -> Format:
    """Return the format that a file's extension names, or raise a Problem."""
    formats = TEXT_FORMATS if is_gzipped(path) else FORMATS
    if file_format := formats.get(suffix_of(path)):
        return file_format
    raise Problem(
        f"{path}: mc3d reads and writes .jsonl, .json, .csv and .tsv (each also as .gz), .xlsx and .parquet. "
        "Use one of those."
    )
