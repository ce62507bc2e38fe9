"""Reading a pandas DataFrame, and adding columns to a copy of it. No other module of the client imports pandas."""

from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from mc3d.client.decision_columns import SCORES_PREFIX, Additions
from mc3d.daemon.records.errors import Problem
from mc3d.files.fields import TEXT, Row, known_name, printable
from mc3d.files.python_rows import IndexedPlace, plain_row

DTYPES = {
    "audit": "bool",
    "needs_label": "bool",
    "margin": "float64",
    "calibration_id": "Int64",
    "skipped": "object",
    "shortened": "object",
}
"""The types of the columns that are neither text nor scores. They must not depend on which values are missing."""
LONGEST_PHRASE = 40
"""An index label that is longer, and has several words, is taken for someone's text and kept out of messages."""


class Frame:
    """A `Table` of a DataFrame. A named level of its index counts as a column, as it does in a file from pandas."""

    has_cells = True

    def __init__(self, frame: pd.DataFrame) -> None:
        self.title = "The DataFrame"
        self._frame = frame
        cells = _cells_by_column(frame)
        self.names = list(cells)
        self.rows: list[Row] = [
            (place, plain_row(place, {name: values[place.position] for name, values in cells.items()}))
            for place in _places(frame.index, Path(self.title))
        ]

    def extended(self, additions: Additions) -> pd.DataFrame:
        """Return a copy of the DataFrame, with the additions."""
        frame = self._frame.rename(columns=additions.displaced)
        frame.index = frame.index.set_names([additions.displaced.get(str(name), name) for name in frame.index.names])
        for name, values in additions.columns.items():
            dtype = "float64" if name.startswith(SCORES_PREFIX) else DTYPES.get(name, "str")
            # Equal indexes are not aligned, so repeated labels do no harm.
            frame[name] = pd.Series(values, index=frame.index, dtype=dtype)
        return frame


def _cells_by_column(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """Return each column's values. Reading by row would turn a whole number into a float beside a score."""
    if isinstance(frame.columns, pd.MultiIndex):
        raise Problem("The DataFrame has several levels of column names. Give each column one, such as scores.NAME.")
    names = list(map(str, frame.columns))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Problem(f"The DataFrame has two columns named {printable(repeated[0])}. Drop or rename one of them.")
    cells = {name: column.tolist() for name, (_, column) in zip(names, frame.items(), strict=True)}
    for level, name in enumerate(frame.index.names):
        if name is not None and str(name) not in cells:
            cells[str(name)] = frame.index.get_level_values(level).tolist()
    return cells


def _places(index: "pd.Index[Any]", title: Path) -> Iterator[IndexedPlace]:
    """Yield each row's place. It is named by its label, and by its position too where the label is repeated."""
    holds_text = any(known_name(str(name)) in TEXT for name in index.names)
    for position, (label, is_repeated) in enumerate(zip(index.tolist(), index.duplicated(keep=False), strict=True)):
        parts = label if isinstance(label, tuple) else (label,)
        if holds_text or any(map(_is_prose, parts)):
            description = f"position {position}"
        else:
            shown = ", ".join(map(_shown, parts))
            description = f"index ({shown})" if isinstance(label, tuple) else f"index {shown}"
            if is_repeated:
                description += f" (position {position})"
        yield IndexedPlace(title, position + 1, index=label, description=description)


def _is_prose(label: Hashable) -> bool:
    return isinstance(label, str) and len(label) > LONGEST_PHRASE and " " in label


def _shown(label: Hashable) -> str:
    return repr(str(label)) if isinstance(label, str) else str(label)
