"""Grouping a file's pairs by the value of a field, for --by."""

import json
from collections.abc import Mapping, Sequence

from mc3d.crc.scored import Flags
from mc3d.daemon.records.errors import Problem
from mc3d.files.pairs import FilePair

MOST_VALUES = 50
NO_VALUE = "(none)"


def masks_by_value(rows: Sequence[FilePair], field: str) -> dict[str, Flags]:
    """Return a mask of the rows for each value of the field: the commonest first, and equally common ones by name.

    Values are compared as text, so 1 and "1" are one value, and true is another.
    """
    import pandas as pd  # It is slow to import, and only --by needs it.

    records = [row.as_json() | {"stream": row.pair.stream_name} for row in rows]
    texts = [_field_as_text(record, field) for record in records]
    if not any(texts):
        names = sorted({name for record in records for name in record})
        raise Problem(f"--by: none of the pairs has a field {field}. The fields are {', '.join(names)}.")
    values = pd.Series([text or NO_VALUE for text in texts], dtype=object)
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(counts) > MOST_VALUES:
        raise Problem(f"--by: {field} has {len(counts)} values, and at most {MOST_VALUES} can be compared.")
    return {value: values.isin([value]).to_numpy() for value in counts.index}


def _field_as_text(record: Mapping[str, object], field: str) -> str:
    """Return a field's value as text, or "" if it has none. The name ignores case, and a dot names a nested field."""
    fields = {name.casefold(): value for name, value in record.items()}
    outer, _, inner = field.casefold().partition(".")
    nested = fields.get(outer)
    if field.casefold() not in fields and isinstance(nested, dict):
        return _field_as_text(nested, inner)
    value = fields.get(field.casefold())
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
