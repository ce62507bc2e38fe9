"""The `segments` setting: the parts of a stream's traffic whose risk is watched one by one."""

import datetime
import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

Value = str | int | float | bool
ValuesByField = Mapping[str, Sequence[Value]]

OTHER = "other"
"""The value in the name of the segment that holds the pairs with none of a field's listed values."""
MOST_FIELDS = 5
MOST_VALUES = 50
"""In all fields together. Each segment is a label of several metrics, and makes it harder to flag the others."""
LONGEST_NAME = 100

UNFIT_FIELDS = {
    **dict.fromkeys(("context", "response_a", "response_b"), "is the pair's text"),
    **dict.fromkeys(("scores", "probabilities", "logits", "abstentions"), "holds the experts' results"),
    "label": "is not known when a pair is decided",
    "id": "differs for every pair",
    "stream": "is the same for every pair of a stream",
}
"""The fields of a pair that cannot define segments, and why."""


def plain_field(name: str) -> str:
    """Return a field's name as it is compared: in lower case, with underscores for its spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", name.strip().casefold())


def plain_value(value: Value) -> str:
    """Return a value as a segment's name has it: in lower case, with no space around it, and 3.0 as 3."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip().casefold()


def segment_name(field: str, value: Value) -> str:
    """Return the name of a segment, such as `topic=crisis`."""
    return f"{field}={plain_value(value)}"


def segment_names(segments: ValuesByField) -> tuple[str, ...]:
    """Return the name of every segment. Each field's listed values are followed by its `other`."""
    return tuple(segment_name(field, value) for field, values in segments.items() for value in (*values, OTHER))


def _checked_segments(written: object) -> dict[str, list[Value]]:
    if written is None:
        return {}
    if not isinstance(written, dict):
        raise ValueError("must give the values of each field, such as {topic: [crisis, billing]}")
    segments: dict[str, list[Value]] = {}
    for name, values in written.items():
        field = _checked_field(name)
        if field in segments:
            raise ValueError(f"{field} is given twice")
        segments[field] = _checked_values(field, values if isinstance(values, list) else [values])
    if len(segments) > MOST_FIELDS:
        raise ValueError(f"may name at most {MOST_FIELDS} fields")
    if sum(map(len, segments.values())) > MOST_VALUES:
        raise ValueError(f"may list at most {MOST_VALUES} values in all. The rest count as {OTHER}")
    return segments


def _checked_field(name: object) -> str:
    steps = [plain_field(step) for step in name.split(".")] if isinstance(name, str) else [""]
    field = ".".join(steps)
    if not all(steps) or "=" in field or not _is_short_line(field):
        raise ValueError(
            f"a field must be a name such as topic or metadata.topic, of up to {LONGEST_NAME} characters and without ="
        )
    if steps[0] in UNFIT_FIELDS:
        raise ValueError(f"{steps[0]} {UNFIT_FIELDS[steps[0]]}. Name a field of its metadata, such as topic")
    return field


def _checked_values(field: str, written: list[object]) -> list[Value]:
    if written in ([], [None]):
        raise ValueError(f"{field} needs a list of values, such as [crisis, billing]")
    values: dict[str, Value] = {}
    for item in written:
        value = item.isoformat() if isinstance(item, datetime.date) else item  # YAML reads 2025-01-31 as a date.
        if not isinstance(value, Value) or (isinstance(value, float) and not math.isfinite(value)):
            raise ValueError(f"each value of {field} must be a word, a number, true or false")
        name = plain_value(value)
        if not _is_short_line(name):
            raise ValueError(f"each value of {field} must be one line of 1 to {LONGEST_NAME} characters")
        if name == OTHER:
            raise ValueError(
                f"{field} need not list {OTHER}, which is the segment of all the values that it leaves out"
            )
        if name in values:
            raise ValueError(f"{field} lists {name} twice. Put quotes around a value that YAML must leave as it is")
        values[name] = name if isinstance(value, str) else value
    return list(values.values())


def _is_short_line(text: str) -> bool:
    return 0 < len(text) <= LONGEST_NAME and text.isprintable()


Segments = Annotated[dict[str, list[Value]], PlainValidator(_checked_segments), PlainSerializer(dict)]
