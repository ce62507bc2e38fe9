"""Rows that come from Python instead of a file, and the errors that name them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from mc3d.daemon.records.errors import Fault, Problem
from mc3d.files.fields import BY_EXPERT, NUMERIC, Fields, Place, known_name, plain_name, printable
from mc3d.files.python_values import plain_value


class BadRow(Problem):
    """A row that cannot be used. `index` is its label in a DataFrame's index, and `position` counts from 0."""

    index: Hashable
    position: int


@dataclass(frozen=True, slots=True)
class IndexedPlace(Place):
    """The place of a row in a DataFrame, or in a list of dicts."""

    index: Hashable = field(default=None, compare=False)
    description: str = ""

    @property
    def position(self) -> int:
        """The row's position, from 0."""
        return self.row - 1

    @property
    def name(self) -> str:
        """What a message calls the row."""
        return self.description

    def problem(self, message: object) -> BadRow:
        """Return an error whose message starts with this place."""
        if isinstance(message, Fault) and (expert := _expert_without_score(message)):
            message = _how_to_abstain(expert)
        error = BadRow(f"{self.path}, {self.name}: {message}")
        error.index, error.position = self.index, self.position
        return error


def plain_row(place: Place, row: Mapping[str, Any]) -> Fields:
    """Return a row with the types that JSON has, or raise an error that names the value with no such type."""
    fields = {}
    for name, value in row.items():
        try:
            fields[name] = plain_value(value)
        except ValueError as error:
            raise place.problem(f"{printable(name)}: {error}") from None
        except RecursionError:
            raise place.problem(f"{printable(name)}: it is nested too deep, or holds itself.") from None
    return fields


def without_missing(fields: Fields, required: Collection[str]) -> Fields:
    """Return a row without its missing values, which stand for fields that only other rows have.

    Scores stay, so that an error can name the expert. So do the `required` columns, by their `plain_name`.
    """
    kept = {}
    for name, value in fields.items():
        holder = (known_name(name) or "").partition(".")[0]
        if isinstance(value, dict) and holder in BY_EXPERT and holder not in NUMERIC:
            kept[name] = {expert: item for expert, item in value.items() if item is not None}
        elif value is not None or holder in NUMERIC or plain_name(name) in required:
            kept[name] = value
    return kept


def _expert_without_score(fault: Fault) -> str | None:
    """Return the expert's name, if the fault is the daemon's for a supplied score that is missing."""
    holder, _, expert = (fault.field or "").partition(".")
    return expert if holder == "scores" and f"abstentions.{expert}" in fault.message else None


def _how_to_abstain(expert: str) -> str:
    return (
        f"scores.{expert} is NaN or missing, and so is probabilities.{expert}. That could be a failed merge, so mc3d "
        f'does not guess. If the expert gave no score, have it abstain: set abstentions.{expert} to "unparsable" in '
        f'those rows, as in frame.loc[frame["scores.{expert}"].isna(), "abstentions.{expert}"] = "unparsable".'
    )
