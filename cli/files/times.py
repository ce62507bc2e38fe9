"""A column of times, as people and spreadsheets write them."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from mc3d.cli.files.pairs import FilePair
from mc3d.crc.margins import Floats
from mc3d.daemon.records.times import checked_moment

DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)[./-]\d{4}")
TIMESTAMP = re.compile(r"\d{9,10}(\.\d*)?")
"""A shorter number is a spreadsheet's day number, or 20260131, and a longer one is not in seconds."""
DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
"""A date that lacks a part takes it from the default, and so comes out differently under two."""


def times_in(rows: Sequence[FilePair], field: str) -> Floats:
    """Seconds since 1970. A time with no zone is UTC."""
    written = [_written(row, field) for row in rows]
    day_first = _day_comes_first(rows, written, field)
    return np.array([_seconds(row, text, field, day_first) for row, text in zip(rows, written, strict=True)])


def _written(row: FilePair, field: str) -> str:
    given = {name.strip().casefold(): value for name, value in (row.pair.model_extra or {}).items()}
    if (value := given.get(field.casefold())) in (None, ""):
        raise row.place.problem(f"it has no `{field}`.")
    return str(value).strip()


def _day_comes_first(rows: Sequence[FilePair], written: Sequence[str], field: str) -> bool:
    """One date with a day past the 12th settles it for the file, and so do dots."""
    dates = {row: found for row, text in enumerate(written) if (found := DAY_AND_MONTH.match(text))}
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in dates.values())
    if dates and day_first == any(int(found[3]) > 12 for found in dates.values()):
        raise rows[min(dates)].place.problem(f"`{field}` may have the day or the month first. Write it as 2026-01-31.")
    return day_first


def _seconds(row: FilePair, text: str, field: str, day_first: bool) -> float:
    if TIMESTAMP.fullmatch(text):
        return float(text)
    day_first &= bool(DAY_AND_MONTH.match(text))
    with suppress(ValueError, OverflowError, parser.UnknownTimezoneWarning), warnings.catch_warnings(action="error"):
        first, second = (parser.parse(text, default=default, dayfirst=day_first) for default in DEFAULTS)
        if first == second and re.search(r"\b\d{4}", text) and not re.fullmatch(r"\d{,7}(\.\d*)?", text):
            return checked_moment(first).timestamp()
    raise row.place.problem(f"`{field}` must be a time such as 2026-01-31 14:05, or seconds since 1970.")
