"""People's labels from a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from mc3d.cli.files.fields import Fields, Place, plain_name, shown
from mc3d.cli.files.labels import spelling
from mc3d.cli.files.layouts.label_studio import OWN_ID, SELECTED
from mc3d.cli.files.pairs import identified, label_at, validated
from mc3d.cli.files.readers import read_rows
from mc3d.cli.files.source import Source, source_of
from mc3d.config.review import Dimension
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import NewLabel

FLAGS = dict.fromkeys(("true", "yes", "y", "x", "1"), True) | dict.fromkeys(("false", "no", "n", "0", ""), False)


def read_labels(file: Source | Path, stream: str | None, reviewer: str | None) -> tuple[list[NewLabel], int]:
    """The file's labels, and how many of its rows have none. A row with no id is known by its content."""
    rows, meanings = read_rows(source := source_of(file)), dict(SELECTED)
    meanings |= {spelling(written): label for written, label in source.labels.items()}
    nameless = [(place, fields) for place, fields in rows if fields.get("id") in (None, "")]
    made_up = {row.place: row.id for row in identified(nameless, stream)}
    labels, blank = [], 0
    for place, fields in rows:
        own = {plain_name(name): value for name, value in fields.items()}
        given = {"id": own.get(OWN_ID) or made_up.get(place, own.get("id"))} | _remarks(place, own)
        given["dimensions"] = {
            name: label
            for name in get_args(Dimension)
            if (label := meanings.get(spelling(own.get(name))) or label_at(place, own.get(name), name))
        }
        found = [
            validated(NewLabel, place, given | {"label": label, "reviewer": who or reviewer})
            for who, written in _votes(own)
            if (label := label_at(place, meanings.get(spelling(written), written) if own.get("voters") else written))
        ]
        if not found and (given["both_bad"] or given["note"]):
            raise place.problem(
                "it has a note or `both_bad`, but no label. Give it one: `tie` will do if both are bad."
            )
        labels += found
        blank += not found
    if not labels:
        raise Problem(
            f"{file} has no labels. It needs a `label` of A, B or tie beside each `id`, or --map label=COLUMN."
        )
    return labels, blank


def _votes(fields: Fields) -> Iterator[tuple[object, object]]:
    """Each reviewer, if named, with what they wrote. Label Studio numbers its users."""
    if voters := fields.get("voters") and fields.get(OWN_ID) and zip(fields["voters"], fields["votes"], strict=True):
        yield from ((who and f"label-studio-{who}", vote) for who, vote in voters)
    else:
        annotator = fields.get(OWN_ID) and fields.get("annotator")
        yield fields.get("reviewer") or (annotator and f"label-studio-{annotator}"), fields.get("label")


def _remarks(place: Place, fields: Fields) -> Fields:
    if (flag := spelling(fields.get("both_bad"))) not in FLAGS:
        raise place.problem(f'both_bad: "{shown(flag)}" is neither yes nor no.')
    note = fields.get("note")
    return {"both_bad": FLAGS[flag], "note": None if note in (None, "") else str(note)}
