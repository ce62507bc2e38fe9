"""Writing results, whole or not at all."""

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
    """Find out before the long work, not after it."""
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise Problem(f"{path} cannot be written. Name a file in a folder that you may write to.")
    if source and path.resolve() == source.resolve():
        raise Problem(f"{path} is the input file. Write to another.")


def check_rows_destination(path: Path, source: Path | None = None) -> None:
    """The same for `write_rows`, which must also know the format."""
    formats.format_of(path)
    check_destination(path, source)


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    with _drafting(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_rows(path: Path, rows: Records) -> None:
    """In the format that the name shows."""
    with _drafting(path) as draft:
        formats.format_of(path).write(draft, rows)


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
