"""A file's rows, in one shape whatever the format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from mc3d.daemon.files.fields import Place, Row, is_table, known_name
from mc3d.daemon.files.tables import read_table
from mc3d.daemon.records.errors import Problem


def read_rows(path: Path) -> list[Row]:
    read = read_table if is_table(path) else _read_lines
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, CSV UTF-8).") from None
    rows = [(place, _nested(place, fields)) for place, fields in read(path, text)] if text.strip() else []
    if not rows:
        raise Problem(f"{path} has no rows.")
    return rows


def _read_lines(path: Path, text: str) -> Iterator[Row]:
    # Not splitlines(), which also splits at characters that a JSON string may hold.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            place = Place(path, number)
            try:
                fields = from_json(line)
            except ValueError as error:
                cause = str(error).replace("at line 1 column", "at column")
                raise place.problem(f"not JSON ({cause}). JSON Lines has one whole object on each line.") from None
            if not isinstance(fields, dict):
                raise place.problem("not a JSON object. JSON Lines has one object on each line, and no list.")
            yield place, fields


def _nested(place: Place, fields: dict[str, Any]) -> dict[str, Any]:
    """Known fields under their own names, with scores.NAME gathered into scores."""
    nested: dict[str, Any] = {}
    for given, value in fields.items():
        name = known_name(given)
        field, _, expert = name.partition(".") if name else (given, "", "")
        holder, key = (nested.setdefault(field, {}), expert) if expert else (nested, field)
        if not isinstance(holder, dict) or key in holder:
            raise place.problem(f"{name} is given twice.")
        holder[key] = value
    return nested
