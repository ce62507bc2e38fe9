"""A file's pairs, parted by the value of a field."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from mc3d.cli.files.pairs import FilePair
from mc3d.crc.scored import Flags
from mc3d.daemon.records.errors import Problem

MOST_VALUES = 50
NO_VALUE = "(none)"


def parts_by(rows: Sequence[FilePair], field: str) -> dict[str, Flags]:
    """The commonest value first."""
    records = [row.as_json() | {"stream": row.pair.stream_name} for row in rows]
    values = [_value(record, field) for record in records]
    if not any(values):
        names = sorted({name for record in records for name in record})
        raise Problem(f"--by: no labelled row has a field {field}. The fields are {', '.join(names)}.")
    numbers: dict[str, int] = {}
    part = np.array([numbers.setdefault(value or NO_VALUE, len(numbers)) for value in values])
    if len(numbers) > MOST_VALUES:
        raise Problem(f"--by: {field} has {len(numbers)} values, and at most {MOST_VALUES} can be compared.")
    sizes = np.bincount(part)
    return {
        value: part == number for value, number in sorted(numbers.items(), key=lambda own: (-sizes[own[1]], own[0]))
    }


def _value(record: Mapping[str, object], field: str) -> str:
    """In any letter case. A dot reaches into a nested field."""
    fields = {name.casefold(): value for name, value in record.items()}
    outer, _, inner = field.casefold().partition(".")
    if field.casefold() not in fields and isinstance(nested := fields.get(outer), dict):
        return _value(nested, inner)
    value = fields.get(field.casefold())
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
