"""The one place that decides whether a command may replace a file."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mc3d.daemon.records.errors import Problem
from mc3d.files import documents, exports, formats
from mc3d.files.fields import list_names
from mc3d.files.formats import workbooks
from mc3d.files.formats.flat import Records
from mc3d.files.lost_labels import lost_by_column
from mc3d.files.readers import read_as_written
from mc3d.files.source import Source

Rule = Callable[[Path, Records], str | None]
"""A function that says why a file must not be replaced by one with these rows, or returns None if it may be."""

ADVICE = "Name another file, or pass --force to replace it."
STANDARD_STREAMS = (1, 2)


def keep_labels(path: Path, rows: Records) -> str | None:
    """Keep a file that holds labels which the rows lack, or that cannot be read well enough to tell."""
    if not path.stat().st_size or documents.kind_of(path):
        return None
    source = Source(path)
    try:
        old_rows = [fields for _, fields in read_as_written(source, formats.format_to_read(source))]
    except (Problem, OSError):  # The reader's message could quote the file, which may be a secret.
        return f"{path} exists, and mc3d cannot read it to tell whether it holds labels. {ADVICE}"
    if lost := lost_by_column(old_rows, rows):
        counts = list_names(f"{count} in `{column}`" for column, count in lost.most_common())
        return f"{path} holds labels or other entries that the new file would lack: {counts}. {ADVICE}"
    if workbooks.has_comments_or_several_sheets(path):
        return f"{path} has comments or further sheets, which may hold labels. {ADVICE}"
    return None


def keep_any_file(path: Path, _: Records) -> str:
    """Keep whatever is there. This is for an output that cannot be made again, such as a backup."""
    return f"{path} exists. {ADVICE}"


def keep_all_but_reports(path: Path, _: Records) -> str | None:
    """Keep any file but an earlier report. This is for a file of a report that the user has not named."""
    if documents.kind_of(path) == "report":
        return None
    return f"The report would replace {path}, which is not an earlier report. Move it, or give --out another name."


@dataclass(frozen=True)
class Destination:
    """A file that a command is to write."""

    path: Path
    rule: Rule | None = keep_labels
    """What keeps an existing file from being replaced. It is None under --force."""
    protected: Mapping[Path, str] = field(default_factory=dict)
    """The files that not even --force replaces, each with what to call it."""

    def check(self, rows: Records = ()) -> None:
        """Raise a Problem if the file cannot be written, or must not be replaced by one with these rows.

        Call it before any long work or side effect, with as much of the rows as is known by then.
        """
        self._require_writable_file()
        for path, name in self.protected.items():
            if _is_same_file(self.path, path):
                raise Problem(f"{self.path} is {name}. Write to another file.")
        if Path(f"{self.path.resolve()}-wal").exists():
            raise Problem(f"{self.path} is a store that is open, or was not closed. Name another file.")
        if self.rule and self.path.exists() and (objection := self.rule(self.path, rows)):
            raise Problem(objection)

    def check_table(self, rows: Records = ()) -> None:
        """Check as `check` does, and also that the extension names a format for rows."""
        formats.format_of(self.path)
        self.check(rows)

    def write_rows(self, rows: Records) -> None:
        """Write rows, in the format that the extension names."""
        with self.drafting(rows) as draft:
            formats.format_of(self.path).write(draft, rows)

    def write_text(self, text: str) -> None:
        """Write text as UTF-8."""
        with self.drafting() as draft:
            draft.write_text(text, encoding="utf-8", newline="")

    @contextmanager
    def drafting(self, rows: Records = ()) -> Iterator[Path]:
        """Yield a path to write to, which replaces the file when the block ends without an error.

        The file is checked again, since someone may have saved labels to it meanwhile. If it must now be kept, so is
        the draft, under another name.
        """
        with exports.draft_of(self.path) as draft:
            yield draft
            try:
                self.check(rows)
                exports.put_in_place(draft, self.path)
            except (Problem, PermissionError) as error:
                reason = error if isinstance(error, Problem) else f"{self.path} cannot be replaced: {error.strerror}."
                kept = exports.put_beside(draft, self.path)
                raise Problem(f"{reason}\nThe new file is saved as {kept}, so you need not run this again.") from None

    def _require_writable_file(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = self.path.stat()
            if not stat.S_ISDIR(status.st_mode) and (not stat.S_ISREG(status.st_mode) or _is_printed_to(status)):
                raise Problem(
                    f"{self.path} is a device, a pipe or this command's own output. Name a file, "
                    "or to have a result printed, pass --json."
                )
        folder = self.path.resolve().parent
        if self.path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise Problem(f"{self.path} cannot be written. Name a file in a folder that you may write to.")


def _is_printed_to(status: os.stat_result) -> bool:
    """Return whether a file is standard output or error, as /dev/stdout is when the shell redirects it to a log."""
    for descriptor in STANDARD_STREAMS:
        with suppress(OSError):  # The stream is closed.
            if os.path.samestat(status, os.fstat(descriptor)):
                return True
    return False


def _is_same_file(first: Path, second: Path) -> bool:
    """Return whether two paths lead to one file, which need not exist yet."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
