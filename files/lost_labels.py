"""Finding what people have entered in a file's rows, and other rows lack.

This looks at cells as they are written. `read_labels` would skip or refuse a label that needs --map or --label-map.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import Any, NamedTuple

from mc3d.config.review import PAPERS_QUESTIONS
from mc3d.daemon.records.decisions import Decision
from mc3d.daemon.records.labels import PendingAudit
from mc3d.daemon.records.outcomes import OutcomeWithText
from mc3d.files.answers import YES_OR_NO
from mc3d.files.cells import structure_in
from mc3d.files.fields import KNOWN, Fields, known_name, plain_name
from mc3d.files.formats.flat import Records
from mc3d.files.identifiers import identifier_in
from mc3d.files.labels import normal_spelling
from mc3d.files.layouts.label_studio import MC3D_ID
from mc3d.files.preferences import DECISION_FIELDS

ANSWERS = {"label", "both_bad", "note", "notes", "verdict", "chosen", *PAPERS_QUESTIONS}
"""The columns in which mc3d expects a person's answer."""
PAIR_COLUMNS = {*KNOWN, "shortened"}
COLUMNS_BY_MARKER = {
    "needs_label": set(Decision.model_fields),
    "arrived_at": set(PendingAudit.model_fields),
    "cursor": set(OutcomeWithText.model_fields),
    "rejected": {"prompt", "rejected", *DECISION_FIELDS},
    MC3D_ID: {MC3D_ID, "question", "prompt", "answer1", "answer2"},
}
"""The further columns that mc3d fills in each kind of output, by a column that only that kind has."""


class Entry(NamedTuple):
    """One cell that a person has, or may have, filled in."""

    pair: str
    column: str
    value: str = ""


def lost_by_column(old_rows: Records, new_rows: Records) -> Counter[str]:
    """Count, by column, the entries in the old rows that the new rows lack.

    A column that mc3d does not know may be metadata, or labels under another name. Its cells are lost if the new rows
    have no such column, or have the same pair with that cell empty.
    """
    old, new = list(map(_standard, old_rows)), list(map(_standard, new_rows))
    new_by_pair = {_pair(row): row for row in new}
    new_columns = {name for row in new for name in row}
    old = [row for row in old if not _is_superseded(row, new_by_pair.get(_pair(row), {}))]
    lacking = _entries(old) - _entries(new)
    return Counter(
        entry.column
        for entry in lacking.elements()
        if entry.column in ANSWERS or entry.column not in new_columns or entry.pair in new_by_pair
    )


def _standard(row: Mapping[str, Any]) -> Fields:
    """Return a row's filled cells under their plain names, with those of a Label Studio task among them."""
    task = row["data"] if isinstance(row.get("data"), dict) and MC3D_ID in row["data"] else None
    cells = [*task.items(), *(cell for cell in row.items() if cell[0] != "data")] if task else row.items()
    return {plain_name(name): value for name, value in cells if value not in (None, "", [], {})}


def _pair(row: Fields) -> str:
    return identifier_in(str(row.get(MC3D_ID, row.get("id", ""))).strip()).strip()


def _is_superseded(old: Fields, new: Fields) -> bool:
    """Return whether both rows are outcomes of a pair, and the daemon has replaced the old one by the new one."""
    before, after = str(old.get("cursor")), str(new.get("cursor"))
    return before.isdecimal() and after.isdecimal() and int(before) < int(after) and _is_as_exported(old)


def _is_as_exported(outcome: Fields) -> bool:
    """Return whether nobody has added a column to an outcome, or a verdict to one that had none."""
    has_own_verdict = outcome.get("source") in ("panel", "person") or "verdict" not in outcome
    return has_own_verdict and outcome.keys() <= COLUMNS_BY_MARKER["cursor"]


def _entries(rows: list[Fields]) -> Counter[Entry]:
    return Counter(entry for row in rows for entry in _entries_in(row))


def _entries_in(row: Fields) -> Iterator[Entry]:
    pair, filled_by_mc3d = _pair(row), _filled_by_mc3d(row)
    for column, cell in row.items():
        if column in ANSWERS:
            yield from (Entry(pair, column, answer) for answer in _answers(row, column))
        elif column not in filled_by_mc3d and not known_name(column) and _spelling(cell):
            yield Entry(pair, column)


def _filled_by_mc3d(row: Fields) -> Set[str]:
    return PAIR_COLUMNS.union(*(columns for marker, columns in COLUMNS_BY_MARKER.items() if marker in row))


def _answers(row: Fields, column: str) -> list[str]:
    """Return the answers that people gave in one cell, spelt alike in every format."""
    by_the_panel = row.get("source") == "panel" or row.get("reason") == "confident"
    if column == "chosen":
        return [] if by_the_panel else [""]  # Any choice will do, since a reviewer may have corrected theirs.
    if column == "notes" and isinstance(notes := structure_in(row[column]), list):
        return [_spelling(note.get("note", note) if isinstance(note, dict) else note) for note in notes]
    answer = _spelling(row[column])
    if column == "verdict" and (by_the_panel or answer == "defer"):
        return []
    if column == "both_bad" and answer in YES_OR_NO:
        return ["yes"] if YES_OR_NO[answer] else []
    return [answer] if answer else []


def _spelling(cell: object) -> str:
    value = structure_in(cell)
    return "" if value in ([], {}) else normal_spelling(value)
