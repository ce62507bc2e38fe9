"""The `Layout` type, and the helpers that layouts share."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from mc3d.crc import Label
from mc3d.files.fields import Fields, Row
from mc3d.files.source import Source


@dataclass(frozen=True, slots=True)
class Layout:
    """The rules that recognise one project's fields, and convert them to mc3d's."""

    matches: Callable[[Set[str], Sequence[Row]], bool]
    """A test of whether a file with these field names and rows can only be in this layout."""
    text_fields: Sequence[str] = ()
    """The layout's fields that hold text, in which spaces and empty cells are kept."""
    other_fields: Sequence[str] = ()
    """The rest of the layout's fields."""
    prepare: Callable[[list[Row], Source], list[Row]] = lambda rows, _: rows
    """A step that sees all the rows at once, before --map is applied."""
    convert: Callable[[Fields, Source], Fields] = lambda fields, _: fields
    """A step that finds one row's replies and label. It raises ValueError to say what is wrong with the row."""
    pick_sides: Callable[[Fields, Source], Fields] = lambda fields, _: fields
    """A last step, once the row has its whole context, that may swap its replies."""
    label_of: Callable[[str], Label | None] = lambda _: None
    """A look-up of the label that a value stands for, by its `normal_spelling`. It gives None for an unknown value."""


def pop_required(fields: Fields, name: str) -> object:
    """Remove a field from the row and return it. Raise ValueError if it is missing."""
    if (value := fields.pop(name, None)) is None:
        raise ValueError(f'it has no `{name}`. Fill it in, with "" for an empty reply, or leave the row out.')
    return value


def rename_fields(fields: Fields, **layout_names: str) -> Fields:
    """Rename the layout's fields to mc3d's in place, as in `label="winner"`, and return the row.

    A field that the file or --map has already filled is left alone.
    """
    for field, name in layout_names.items():
        if name in fields and field not in fields:
            fields[field] = fields.pop(name)
    return fields
