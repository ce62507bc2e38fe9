"""Limits on the size of an input file, which is held in memory whole."""

from pathlib import Path

from mc3d.daemon.records.errors import Problem

MOST_BYTES = 2**30
MOST_ROWS = 2_000_000
MOST_WORKBOOK_CELLS = 20_000_000
DEEPEST_JSON = 200
"""The deepest nesting that the JSON parser accepts. It is here only to be quoted in a message."""


def check_size(path: Path, unpacked_bytes: int) -> None:
    """Raise a Problem if a file unpacks to too many bytes."""
    if unpacked_bytes > MOST_BYTES:
        raise _too_large(path, f"{MOST_BYTES / 2**30:g} GiB of data")


def check_rows(path: Path, rows: int) -> None:
    """Raise a Problem if a file has too many rows."""
    if rows > MOST_ROWS:
        raise _too_large(path, f"{MOST_ROWS:,} rows")


def check_cells(path: Path, cells: int) -> None:
    """Raise a Problem if a workbook has too many cells."""
    if cells > MOST_WORKBOOK_CELLS:
        raise _too_large(path, f"{MOST_WORKBOOK_CELLS:,} cells")


def _too_large(path: Path, limit: str) -> Problem:
    return Problem(f"{path} holds more than {limit}, the most that mc3d reads. Split it, or take a random sample.")
