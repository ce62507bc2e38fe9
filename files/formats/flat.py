"""What the table formats share: finding the header, reading the rows below it, and flattening rows to write."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from mc3d.daemon.records.errors import Problem
from mc3d.files.fields import BY_EXPERT, Place, Row, known_name, list_names
from mc3d.files.identifiers import IDENTIFIERS, TOTAL, identifier_cell
from mc3d.files.message_cells import quoted_if_needed

TITLE_ROWS = 20
"""The number of rows at the top of a table that are searched for its header."""

Records = Sequence[Mapping[str, Any]]
IsKnownColumn = Callable[[str], bool]
"""A test of whether mc3d, a layout or --map knows a column's name."""


def find_header(records: Sequence[Sequence[str]], is_known: IsKnownColumn) -> tuple[int, int]:
    """Find the first record with the most known column names. Return that count, and the record's index."""
    counts = [len(set(filter(is_known, record))) for record in records] or [0]
    return max(counts), counts.index(max(counts))


def no_header(file: object, first: Iterable[str]) -> Problem:
    """Return the error for a table with no known column. `first` is the table's first record."""
    return Problem(
        f"{file} has no header with a column that mc3d knows, such as id, context, response_a, response_b, "
        f"scores.NAME or label. It begins with: {list_names(filter(None, first))}. "
        "Name its columns with --map FIELD=COLUMN."
    )


def rows_under(
    header: Place, titles: Sequence[str], records: Iterable[Sequence[str]], advice: str = ""
) -> Iterator[Row]:
    """Yield the records below a header as rows, skipping empty records and repeats of the header.

    `advice` ends the error for a record with too many cells. A last row of totals is an error too.
    """
    names = [title.strip() or f"column_{number}" for number, title in enumerate(titles, 1)]
    name_counts = Counter(known_name(name) or name for name in names)
    if repeated := [name for name, count in name_counts.items() if count > 1]:
        raise header.problem(f"two columns are named {repeated[0]}. Remove or rename one of them.")
    last: Row | None = None
    for number, record in enumerate(records, header.row + 1):
        if any(map(str.strip, record)) and record != titles:
            place = Place(header.path, number, header.sheet)
            if any(map(str.strip, record[len(names) :])):
                raise place.problem(f"it has more cells than the header. {advice}")
            last = place, dict(zip(names, record, strict=False))
            yield last
    if last and _is_total(list(filter(str.strip, last[1].values()))):
        raise last[0].problem("it looks like a row of totals, not a pair. Delete it.")


def flattened(rows: Records) -> tuple[list[str], list[list[Any]]]:
    """Return the column names, with `scores` spread over scores.NAME, and each row's values in that order."""
    flat = [dict(_by_column(row)) for row in rows]
    columns = list(dict.fromkeys(name for row in flat for name in row))
    return columns, [[row.get(name) for name in columns] for row in flat]


def _is_total(cells: Sequence[str]) -> bool:
    first, *rest = cells
    return bool(TOTAL.fullmatch(first.strip()) and rest) and all(re.match(r"\s*[-−=]?(\d|SUM)", cell) for cell in rest)


def _by_column(row: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if name in BY_EXPERT and isinstance(value, dict):
            yield from ((f"{name}.{expert}", item) for expert, item in value.items())
        elif name in IDENTIFIERS and isinstance(value, str):
            yield name, identifier_cell(value)
        else:
            yield name, quoted_if_needed(name, value)
