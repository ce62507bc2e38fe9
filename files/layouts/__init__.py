"""The layouts that mc3d recognises: the fields in which other projects hold their pairs.

To add one, define a `Layout`, and list it in `LAYOUTS` here and in `LayoutName` in source.py.
"""

from collections.abc import Sequence, Set

from mc3d.daemon.records.errors import Problem
from mc3d.files.fields import Row, known_name, plain_name
from mc3d.files.layouts import arena, chosen, corpora, label_studio, numbered
from mc3d.files.layouts.layout import Layout
from mc3d.files.source import LayoutName, Source

MC3D = Layout(lambda *_: False)
"""mc3d's layout, which needs no conversion. It is used when no other matches."""
LAYOUTS: dict[LayoutName, Layout] = {
    "mc3d": MC3D,
    "arena": arena.ARENA,
    "kaggle": arena.KAGGLE,
    "chosen": chosen.CHOSEN,
    "alpacaeval": numbered.ALPACAEVAL,
    "label-studio": label_studio.LABEL_STUDIO,
    "pandalm": numbered.PANDALM,
    "auto-j": numbered.AUTO_J,
}
FALLBACKS = (numbered.NUMBERED, corpora.CORPUS)
"""The layouts that are tried, in this order, only if none of the others matches."""
FIELDS = {
    name
    for layout in (*LAYOUTS.values(), *FALLBACKS)
    for name in (*layout.text_fields, *layout.other_fields)
    if name not in ("left", "right")  # In a table, these are more often labels than column names.
}
"""The layouts' field names, which help to find a table's header."""
HISTORY = "history"
"""What --map calls the earlier turns, which the reader puts at the start of the context."""
MAPPABLE = (*chosen.SIDES, *arena.CONVERSATIONS, HISTORY)
"""The layouts' fields that --map may fill, in addition to mc3d's fields."""


def mappable_field(name: str) -> str | None:
    """Return the field that a name stands for, if --map may fill it."""
    return plain_name(name) if plain_name(name) in MAPPABLE else known_name(name)


def choose(source: Source, names: Set[str], rows: Sequence[Row]) -> Layout:
    """Return the layout that --layout names, or else the one that the file's field names and rows match."""
    if source.layout:
        return LAYOUTS[source.layout]
    if label_studio.LABEL_STUDIO.matches(names, rows):  # Its tasks may have any fields.
        return label_studio.LABEL_STUDIO
    matching = [name for name, layout in LAYOUTS.items() if layout.matches(names, rows)]
    if len(matching) > 1:
        raise Problem(f"{source} has the fields of several layouts: {', '.join(matching)}. Pick one with --layout.")
    if matching:
        return LAYOUTS[matching[0]]
    return next((layout for layout in FALLBACKS if layout.matches(names, rows)), MC3D)
