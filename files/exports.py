"""Writing output files: each is owner-only from its first byte, and is replaced whole or not at all.

Commands write through `destinations.Destination`, which first asks whether a file may be replaced.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mc3d.daemon.records.errors import Problem
from mc3d.files import formats
from mc3d.files.formats.flat import Records

OWNER_ONLY = 0o600


def write_rows(path: Path, rows: Records) -> None:
    """Write rows in the format that the extension names, whatever is at `path` now."""
    with draft_of(path) as draft:
        formats.format_of(path).write(draft, rows)
        put_in_place(draft, path)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a path with the same name, in an owner-only folder beside the file. The folder is removed afterwards."""
    try:
        with tempfile.TemporaryDirectory(dir=path.resolve().parent, prefix=".unfinished-") as folder:
            yield Path(folder) / path.name
    except OSError as error:
        raise Problem(
            f"{path} was not written: {error.strerror or error}. Check its folder, and the temporary folder "
            f"{tempfile.gettempdir()}. Any earlier file is unchanged."
        ) from None


def put_in_place(draft: Path, path: Path) -> None:
    """Move a draft to `path`, or to the file that `path` links to. It gets no permission that the old file lacked."""
    with draft.open("rb") as file:
        os.fsync(file.fileno())  # Or a power cut could leave neither the old content nor the new.
    draft.chmod(OWNER_ONLY & path.stat().st_mode if path.exists() else OWNER_ONLY)
    draft.replace(path.resolve())


def put_beside(draft: Path, path: Path) -> Path:
    """Move a draft to an unused name beside `path`, such as queue.new-k3x9w2ab.csv, and return that."""
    stem, dot, extensions = path.name.partition(".")
    descriptor, name = tempfile.mkstemp(prefix=f"{stem}.new-", suffix=dot + extensions, dir=draft.parent.parent)
    os.close(descriptor)
    put_in_place(draft, Path(name))
    return Path(name)
