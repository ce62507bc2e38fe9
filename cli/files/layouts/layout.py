"""What every layout is."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from mc3d.cli.files.fields import Fields, Row
from mc3d.cli.files.source import Source
from mc3d.crc import Label


@dataclass(frozen=True, slots=True)
class Layout:
    shown_by: Callable[[Set[str], Sequence[Row]], bool]
    """Whether a file with these field names and rows can only be in this layout."""
    texts: Sequence[str] = ()
    """Its fields that hold text, in which a space or an empty cell counts."""
    others: Sequence[str] = ()
    prepare: Callable[[list[Row], Source], list[Row]] = lambda rows, _: rows
    """Works on the whole file, before --map."""
    convert: Callable[[Fields, Source], Fields] = lambda fields, _: fields
    """Turns one row's fields into mc3d's. A ValueError says what is wrong with the row."""
    meaning: Callable[[str], Label | None] = lambda _: None
    """Of a label, given its `spelling`."""


def lacks_replies(names: Set[str]) -> bool:
    """A file with mc3d's own replies is in mc3d's layout, and its other fields are metadata."""
    return names.isdisjoint(("response_a", "response_b"))


def required(fields: Fields, name: str) -> object:
    """Takes the field out of the row."""
    if (value := fields.pop(name, None)) is None:
        raise ValueError(f"it has no `{name}`.")
    return value


def adopt(fields: Fields, **theirs: str) -> Fields:
    """Gives each of mc3d's fields the value of the layout's own, unless the file or --map has filled it."""
    for field, name in theirs.items():
        if name in fields and field not in fields:
            fields[field] = fields.pop(name)
    return fields


def join_instruction(fields: Fields) -> None:
    """An instruction and its input, as the Alpaca family of data sets has them, are the context."""
    if "instruction" in fields and "context" not in fields:
        parts = (fields.pop(name, None) for name in ("instruction", "input"))
        fields["context"] = "\n\n".join(str(part) for part in parts if part not in (None, ""))
