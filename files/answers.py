"""Reading people's labels from a file."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from mc3d.config.review import PAPERS_QUESTIONS
from mc3d.crc import Label
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import NewLabel
from mc3d.files.fields import METADATA_PREFIX, Fields, Place, plain_name, printable
from mc3d.files.labels import normal_spelling
from mc3d.files.layouts.label_studio import MC3D_ID, SELECTED
from mc3d.files.pairs import identify_pairs, parse_label_at, validated
from mc3d.files.readers import read_rows
from mc3d.files.source import Source, source_of

YES_OR_NO = dict.fromkeys(("true", "yes", "y", "x", "1"), True) | dict.fromkeys(("false", "no", "n", "0", ""), False)
"""The ways to write yes and no in the `both_bad` column."""


def read_labels(
    file: Source | Path, stream: str | None, reviewer: str | None, dimensions: Collection[str] = ()
) -> tuple[list[NewLabel], int]:
    """Return the file's labels, and the number of rows that have none. `read_labels_by_row` explains the arguments."""
    by_row = read_labels_by_row(file, stream, reviewer, dimensions).values()
    return [label for labels in by_row for label in labels], sum(not labels for labels in by_row)


def read_labels_by_row(
    file: Source | Path, stream: str | None, reviewer: str | None, dimensions: Collection[str]
) -> dict[Place, list[NewLabel]]:
    """Return the labels in each of the file's rows.

    A row with no id gets the id that `read_pairs` derives from its content and `stream`.
    `reviewer` is for the rows that name none. `dimensions` are the columns to read besides the paper's.
    """
    source = source_of(file)
    own_dimensions = [name for name in dimensions if name not in PAPERS_QUESTIONS]
    rows = read_rows(source, metadata=own_dimensions)  # A name such as `references` would be taken for a pair's text.
    columns = {name: name for name in PAPERS_QUESTIONS} | {name: METADATA_PREFIX + name for name in own_dimensions}
    meanings = SELECTED | {normal_spelling(written): label for written, label in source.labels.items()}
    rows_without_id = [(place, fields) for place, fields in rows if fields.get("id") in (None, "")]
    derived_ids = {row.place: row.id for row in identify_pairs(rows_without_id, stream)}
    labels = {}
    for place, written_fields in rows:
        fields = {plain_name(name): value for name, value in written_fields.items()}
        pair_id = fields.get(MC3D_ID) or derived_ids.get(place, fields.get("id"))
        shared = {"id": pair_id, "dimensions": _dimensions(place, fields, columns, meanings)}
        labels[place] = _labels_in_row(place, fields, shared, reviewer, meanings)
    if not any(labels.values()):
        raise Problem(
            f"{file} has no labels. It needs a `label` of A, B or tie beside each `id`, or --map label=COLUMN."
        )
    return labels


def _labels_in_row(
    place: Place, fields: Fields, shared: Fields, default_reviewer: str | None, meanings: Mapping[str, Label]
) -> list[NewLabel]:
    """Return one label for each reviewer who answered in this row."""
    remarks = _remarks(place, fields)
    labels = []
    for reviewer, written in _votes(fields):
        if fields.get("voters"):  # `read_rows` has translated only the row's `label`, and not each vote.
            written = meanings.get(normal_spelling(written), written)
        if label := parse_label_at(place, written):
            answer = {"label": label, "reviewer": reviewer or default_reviewer}
            labels.append(validated(NewLabel, place, shared | remarks | answer))
    if not labels and (remarks["both_bad"] or remarks["note"]):
        raise place.problem("it has a note or `both_bad`, but no label. Give it one: use `tie` if both are bad.")
    return labels


def _dimensions(
    place: Place, fields: Fields, columns: Mapping[str, str], meanings: Mapping[str, Label]
) -> dict[str, Label]:
    """Return the row's answers to the extra questions, such as empathy."""
    answers = {}
    for name, column in columns.items():
        written = fields.get(column)
        if label := meanings.get(normal_spelling(written)) or parse_label_at(place, written, name):
            answers[name] = label
    return answers


def _votes(fields: Fields) -> Iterator[tuple[object, object]]:
    """Yield each reviewer of the row, if named, with the label that they wrote."""
    if not fields.get(MC3D_ID):
        yield fields.get("reviewer"), fields.get("label")
    elif fields.get("voters"):
        for voter, vote in zip(fields["voters"], fields["votes"], strict=True):
            yield _label_studio_reviewer(voter), vote
    else:
        yield fields.get("reviewer") or _label_studio_reviewer(fields.get("annotator")), fields.get("label")


def _label_studio_reviewer(user: object) -> str | None:
    """Return a reviewer's name for a user of Label Studio, which exports only their number."""
    return f"label-studio-{user}" if user else None


def _remarks(place: Place, fields: Fields) -> Fields:
    """Return the row's `both_bad` and `note`."""
    if (flag := normal_spelling(fields.get("both_bad"))) not in YES_OR_NO:
        raise place.problem(f'both_bad: "{printable(flag)}" is neither yes nor no. Write one of those, or nothing.')
    note = fields.get("note")
    return {"both_bad": YES_OR_NO[flag], "note": None if note in (None, "") else str(note)}
