"""An input file, and the options for reading it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mc3d.crc import Label
from mc3d.files.fields import Row

LayoutName = Literal["mc3d", "arena", "kaggle", "chosen", "alpacaeval", "label-studio", "pandalm", "auto-j"]
DecimalMark = Literal["point", "comma"]


class HeldRows(NamedTuple):
    """Rows that are in memory already, such as a DataFrame's."""

    rows: Sequence[Row]
    has_cells: bool
    """Whether they are a table's, in which empty text means a missing value and a list may be written as text."""


@dataclass(frozen=True, slots=True)
class Source:
    """An input file, with the options that say how to read it."""

    path: Path
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's column for each mc3d field that has another name there (--map)."""
    labels: Mapping[str, Label] = field(default_factory=dict)
    """The label that each value in the file stands for (--label-map)."""
    layout: LayoutName | None = None
    """The layout, or None to detect it from the file's fields."""
    sheet: str | None = None
    sides_seed: int = 0
    """The seed that picks which reply is A, in a layout that always puts the winner first."""
    decimal_mark: DecimalMark | None = None
    """The decimal mark, or None to detect it from the file's numbers."""
    encoding: str = "utf-8"
    metadata: Sequence[str] = ()
    """The columns that are only metadata, whatever their names suggest (--metadata)."""
    held: HeldRows | None = field(default=None, repr=False)
    """The rows, if they come from Python. `path` is then only what messages call them."""

    def __str__(self) -> str:
        return str(self.path)


def source_of(file: Source | Path) -> Source:
    """Return a Source unchanged, or a path as a Source with the default options."""
    return file if isinstance(file, Source) else Source(file)
