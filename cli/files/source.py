"""A file, and how to read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mc3d.crc import Label

LayoutName = Literal["mc3d", "arena", "kaggle", "chosen", "alpacaeval", "label-studio", "pandalm", "auto-j"]
DecimalMark = Literal["point", "comma"]


@dataclass(frozen=True, slots=True)
class Source:
    path: Path
    columns: Mapping[str, str] = field(default_factory=dict)
    """For each of mc3d's fields that goes by another name in the file, that name."""
    labels: Mapping[str, Label] = field(default_factory=dict)
    """What the file's own labels mean."""
    layout: LayoutName | None = None
    """None for the layout that the file's fields show."""
    sheet: str | None = None
    sides_seed: int = 0
    """Decides which reply is A, in a layout that puts the winner first."""
    decimal_mark: DecimalMark | None = None
    """None for the mark that the file's numbers show."""
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return str(self.path)


def source_of(file: Source | Path) -> Source:
    return file if isinstance(file, Source) else Source(file)
