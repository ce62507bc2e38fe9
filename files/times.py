"""Parsing a column of times, as people and spreadsheets write them."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from mc3d.crc.margins import Floats
from mc3d.daemon.records.times import checked_moment
from mc3d.files.pairs import FilePair

DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)[./-]\d{4}")
TIMESTAMP = re.compile(r"\d{9,10}(\.\d*)?")
"""Seconds since 1970. A shorter number is a spreadsheet's day number, or 20260131. A longer one is not seconds."""
DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
"""Two defaults for the parser. A date that lacks a part takes it from the default, so its two readings differ."""


def times_in(rows: Sequence[FilePair], field: str) -> Floats:
    """Return each row's `field` in seconds since 1970. A time with no zone is UTC."""
    written = [_written(row, field) for row in rows]
    day_first = _day_comes_first(rows, written, field)
    return np.array([_seconds(row, text, field, day_first) for row, text in zip(rows, written, strict=True)])


def _written(row: FilePair, field: str) -> str:
    metadata = {name.strip().casefold(): value for name, value in (row.pair.model_extra or {}).items()}
    if (value := metadata.get(field.casefold())) in (None, ""):
        raise row.place.problem(f"it has no `{field}`.")
    return str(value).strip()


def _day_comes_first(rows: Sequence[FilePair], written: Sequence[str], field: str) -> bool:
    """Return whether the file's dates put the day before the month. Raise a Problem if that is unclear.

    One date with a day past the 12th settles it for the whole file, and so does a date written with dots.
    """
    dates = {index: date for index, text in enumerate(written) if (date := DAY_AND_MONTH.match(text))}
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates.values())
    month_first = any(int(date[3]) > 12 for date in dates.values())
    if dates and day_first == month_first:
        raise rows[min(dates)].place.problem(f"`{field}` may have the day or the month first. Write it as 2026-01-31.")
    return day_first


def _seconds(row: FilePair, text: str, field: str, day_first: bool) -> float:
    if TIMESTAMP.fullmatch(text):
        return float(text)
    day_first &= bool(DAY_AND_MONTH.match(text))
    with suppress(ValueError, OverflowError, parser.UnknownTimezoneWarning), warnings.catch_warnings(action="error"):
        first, second = (parser.parse(text, default=default, dayfirst=day_first) for default in DEFAULTS)
        has_year = re.search(r"\b\d{4}", text)
        is_short_number = re.fullmatch(r"\d{,7}(\.\d*)?", text)
        if first == second and has_year and not is_short_number:
            return checked_moment(first).timestamp()
    raise row.place.problem(f"`{field}` must be a time such as 2026-01-31 14:05, or seconds since 1970.")
