"""Keeping ids and other names exact in a table, whose cells are trimmed when they are read."""

import re
from contextlib import suppress

from mc3d.daemon.records.json_text import json_text, parse_json

IDENTIFIERS = ("id", "group", "stream", "model_a", "model_b", "reviewer")
ROUNDED = re.compile(r"\d[.,]\d+[eE]\+\d\d")
"""A long number that a spreadsheet has rounded, such as 1.23E+17."""
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
"""The first cell in a row of totals."""


def identifier_cell(identifier: str) -> str:
    """Return an identifier for a table's cell: as it is, or as a JSON string if it would not read back as itself."""
    return json_text(identifier) if _needs_quotes(identifier) else identifier


def identifier_in(cell: str) -> str:
    """Return the identifier in a cell, without the quotes that `identifier_cell` adds. Other quotes are part of it."""
    if cell.startswith('"'):
        with suppress(ValueError):
            if _needs_quotes(identifier := str(parse_json(cell))):
                return identifier
    return cell


def _needs_quotes(identifier: str) -> bool:
    if identifier != identifier.strip() or ROUNDED.fullmatch(identifier) or TOTAL.fullmatch(identifier):
        return True
    return identifier_in(identifier) != identifier
