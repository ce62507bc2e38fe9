"""Converting the values in a DataFrame or a dict to the types that JSON has."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from pydantic_core import PydanticSerializationError, to_jsonable_python

MISSING_TYPES = ("NAType", "NaTType")
"""The types of pd.NA and pd.NaT, by name, so that dicts can be read without pandas."""


def plain_value(value: Any) -> Any:
    """Return a copy of a value as JSON would hold it, with None for any kind of missing value.

    Raises ValueError for an object that has no such form.
    """
    if value is None or type(value).__name__ in MISSING_TYPES:
        return None
    if type(value) is str:
        return value if value.isascii() else _without_lone_surrogates(value)
    if type(value) in (bool, int):
        return value
    if isinstance(value, float | np.floating | Decimal):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {str(name): plain_value(item) for name, item in value.items()}
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.generic | np.ndarray):
        return plain_value(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(plain_value, value))
    if isinstance(value, date | timedelta) or type(value).__name__ in ("Period", "Interval"):
        return str(value)
    try:
        return to_jsonable_python(value)  # A UUID, an enum, or a pydantic model such as an SDK's message.
    except (PydanticSerializationError, ValueError):
        raise ValueError(f"a value of type {type(value).__name__} cannot be sent. Make it text, or drop it.") from None


def _without_lone_surrogates(text: str) -> str:
    """Return text with U+FFFD for each half of an emoji, as it would be read from a file."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
