"""Reading and writing text files, gzipped or not."""

import gzip
import io
import zlib
from pathlib import Path
from typing import IO

from mc3d.daemon.records.errors import Problem
from mc3d.files.formats.limits import check_size
from mc3d.files.source import Source

CHUNK_BYTES = 2**20


def is_gzipped(path: Path) -> bool:
    """Return whether a file's name ends in .gz."""
    return path.suffix.lower() == ".gz"


def suffix_of(path: Path) -> str:
    """Return a file's extension in lower case, ignoring a final .gz."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def read_text(source: Source) -> str:
    """Return a file's text, unpacked, decoded and without a byte order mark."""
    check_size(source.path, source.path.stat().st_size)
    data = source.path.read_bytes()
    if is_gzipped(source.path):
        data = _unpacked(source.path, data)
    try:
        return data.decode(source.encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise Problem(
            f"{source} is not {source.encoding.upper()} text. Save it as UTF-8 (in a spreadsheet, CSV UTF-8), "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None


def lines_of(text: str) -> IO[str]:
    """Return text as a file of lines, which keep their line ends.

    `splitlines` would also split at characters that a JSON string may hold.
    """
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")


def create(path: Path) -> IO[str]:
    """Open a file for writing as UTF-8, gzipped if its name ends in .gz."""
    if is_gzipped(path):
        return io.TextIOWrapper(gzip.GzipFile(path, "wb", compresslevel=6, mtime=0), encoding="utf-8", newline="")
    return path.open("w", encoding="utf-8", newline="")


def _unpacked(path: Path, packed: bytes) -> bytes:
    """Unpack gzip data. Its size is measured first, so that a file that is too large takes no memory."""
    try:
        with gzip.open(io.BytesIO(packed)) as file:
            while file.read(CHUNK_BYTES):
                check_size(path, file.tell())
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Problem(f"{path} is not a whole gzip file. Copy it again, or if it is unpacked, drop the .gz.") from None
