"""The columns that a decision adds to a row, and what becomes of the user's columns with the same names."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from mc3d.daemon.records.decisions import Decision
from mc3d.files.cells import structure_in
from mc3d.files.fields import Fields, known_name
from mc3d.files.identifiers import identifier_in

Columns = dict[str, list[Any]]

SCORES_PREFIX = "panel_scores."
"""A column named scores.NAME would supply a score, and so make the row another pair if it were sent again."""
CHOSEN_SIDE = "chosen_side"
PLAIN_COLUMNS = [name for name in Decision.model_fields if name != "scores"]
PAIR_FIELDS = ("id", "stream", "shortened")
"""The decision's columns that mean the same in a pair."""
MARKERS = {"verdict", "needs_label", "calibration_id"}
"""The columns by which a row is known to have been judged."""
DISPLACED_PREFIX = "original_"


@dataclass
class Additions:
    """The changes that put decisions into rows."""

    columns: Columns = field(default_factory=dict)
    displaced: dict[str, str] = field(default_factory=dict)
    """The new name of each column of the user's that would otherwise lose a value."""


def columns_of(decisions: Sequence[Decision]) -> Columns:
    """Return the decisions as columns, with one for each expert's score."""
    columns = {name: [_unshared(getattr(decision, name)) for decision in decisions] for name in PLAIN_COLUMNS}
    for expert in dict.fromkeys(expert for decision in decisions for expert in decision.scores):
        columns[SCORES_PREFIX + expert] = [decision.scores.get(expert) for decision in decisions]
    return columns


def additions(names: Collection[str], rows: Sequence[Fields], columns: Columns) -> Additions:
    """Work out how to add the columns to rows that have these `names`, without losing a value."""
    result = Additions()
    for name, values in columns.items():
        is_identifier = name in ("id", "stream")
        if is_identifier and name not in names:  # The user's `ID` is the id, and a row cannot have two.
            name = next((own for own in names if known_name(own) == name), name)
        if name in names:
            old = [row.get(name) for row in rows]
            if is_identifier:
                old = list(map(_as_identifier, old))
            if not all(map(_loses_nothing, old, values)):
                result.displaced[name] = _free_name(name, names)
            elif is_identifier and None not in old:
                continue  # The user's column keeps its type, so that it still joins with their other tables.
        result.columns[name] = values
    return result


def before_judging(fields: Fields, mapped: Collection[str]) -> Fields:
    """Return a row without the decision that an earlier call added, and with the user's columns back in place.

    The pair's id stays, unless the caller has `mapped` the column `id` to some other field, as they did before.
    """
    if not fields.keys() >= MARKERS:
        return fields
    row = {name: value for name, value in fields.items() if not _is_only_a_decisions(name)}
    for name in fields:
        if DISPLACED_PREFIX + name in row and (name not in row or name in mapped):
            row[name] = row.pop(DISPLACED_PREFIX + name)
    return row


def _is_only_a_decisions(name: str) -> bool:
    return name.startswith(SCORES_PREFIX) or name == CHOSEN_SIDE or (name in PLAIN_COLUMNS and name not in PAIR_FIELDS)


def _unshared(value: Any) -> Any:
    """Return a copy of a list, since rows that repeat a pair share its decision."""
    return list(value) if isinstance(value, list) else value


def _as_identifier(value: Any) -> str | None:
    """Return a cell as the id or stream that it is read as, or None if it is empty."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else identifier_in(str(value).strip()) or None


def _loses_nothing(old: Any, new: Any) -> bool:
    """Return whether an old cell is empty or says what the new one does, even after a trip through a CSV file."""
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-12)
    if isinstance(old, str) and isinstance(new, str):
        return old.strip() in ("", new.strip())
    return old in (None, "") or structure_in(old) == new


def _free_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name = DISPLACED_PREFIX + name
    return name
