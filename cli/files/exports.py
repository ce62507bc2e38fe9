"""Writing output files atomically: a file is replaced whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mc3d.cli.files import formats
from mc3d.cli.files.formats.flat import Records
from mc3d.cli.files.formats.json_files import write_lines
from mc3d.daemon.records.errors import Problem

__all__ = ["check_destination", "check_rows_destination", "replacing", "write_lines", "write_rows"]


def check_destination(path: Path, source: Path | None = None) -> None:
    """Raise a Problem if `path` cannot be written, or is the input file `source`.

    Call it before the long work, so that the work is not lost.
    """
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise Problem(f"{path} cannot be written. Name a file in a folder that you may write to.")
    if source and path.resolve() == source.resolve():
        raise Problem(f"{path} is the input file. Write to another.")


def check_rows_destination(path: Path, source: Path | None = None) -> None:
    """Check as `check_destination` does, and also that `write_rows` knows the file's format."""
    formats.format_of(path)
    check_destination(path, source)


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """Open a text file that replaces `path` when the block ends without an error."""
    with _drafting(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_rows(path: Path, rows: Records) -> None:
    """Write rows to `path`, in the format that its extension names."""
    with _drafting(path) as draft:
        formats.format_of(path).write(draft, rows)


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and move it to `path` when the block ends without an error."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
