"""Times, as requests and answers carry them."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator


def utc_datetime(seconds: float) -> datetime:
    """Return seconds since the epoch as a time in UTC."""
    return datetime.fromtimestamp(seconds, UTC)


def checked_moment(when: datetime) -> datetime:
    """Return a time with its zone, which is UTC if it has none. Refuse a year that is out of range."""
    if not 1970 <= when.year < 9000:
        raise ValueError("must lie between the years 1970 and 9000")
    return when if when.tzinfo else when.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(checked_moment)]
"""A time in a request."""
