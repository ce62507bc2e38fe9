"""Times, as requests and answers carry them."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator


def utc_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def checked_moment(when: datetime) -> datetime:
    if not 1970 <= when.year < 9000:
        raise ValueError("must lie between the years 1970 and 9000")
    return when if when.tzinfo else when.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(checked_moment)]
"""A time with no zone is UTC."""
