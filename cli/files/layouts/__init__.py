"""Other projects' ways of holding pairs."""

from collections.abc import Sequence, Set

from mc3d.cli.files.fields import Row
from mc3d.cli.files.layouts import arena, chosen, label_studio, numbered
from mc3d.cli.files.layouts.layout import Layout
from mc3d.cli.files.source import LayoutName, Source
from mc3d.daemon.records.errors import Problem

OWN = Layout(lambda *_: False)
LAYOUTS: dict[LayoutName, Layout] = {
    "mc3d": OWN,
    "arena": arena.ARENA,
    "kaggle": arena.KAGGLE,
    "chosen": chosen.CHOSEN,
    "alpacaeval": numbered.ALPACAEVAL,
    "label-studio": label_studio.LABEL_STUDIO,
    "pandalm": numbered.PANDALM,
    "auto-j": numbered.AUTO_J,
}
FIELDS = {name for layout in LAYOUTS.values() for name in (*layout.texts, *layout.others)} - {"left", "right"}
"""The names that may mark a table's header. Left and right are more often labels."""
MAPPABLE = (*chosen.SIDES, *arena.CONVERSATIONS)
"""The fields that --map may fill, beside mc3d's own."""


def choose(source: Source, names: Set[str], rows: Sequence[Row]) -> Layout:
    if source.layout:
        return LAYOUTS[source.layout]
    if label_studio.LABEL_STUDIO.shown_by(names, rows):  # Its tasks may have any fields.
        return label_studio.LABEL_STUDIO
    shown = [name for name, layout in LAYOUTS.items() if layout.shown_by(names, rows)]
    if len(shown) > 1:
        raise Problem(f"{source} has the fields of several layouts: {', '.join(shown)}. Pick one with --layout.")
    if shown:
        return LAYOUTS[shown[0]]
    return numbered.NUMBERED if numbered.NUMBERED.shown_by(names, rows) else OWN
