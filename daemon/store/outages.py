"""Failures of the store itself, such as a full disk or a server that is down."""

import logging
import sqlite3
import sys
from typing import Literal

from sqlalchemy import exc

from mc3d.daemon.records.errors import kind_of

log = logging.getLogger(__name__)

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError, sqlite3.OperationalError)
Doing = Literal["read", "written"]


class Outages:
    """A count of the store's failures.

    It logs only when an outage begins and ends, because the log may be on the same disk.
    """

    def __init__(self) -> None:
        self.failures = 0
        self._failing: set[Doing] = set()

    def failed(self, doing: Doing) -> None:
        """Count a failure, and log it if it begins an outage. Call this while handling the exception."""
        self.failures += 1
        if doing not in self._failing:
            self._failing.add(doing)
            log.error("The store cannot be %s: %s. Check its disk or its server.", doing, _cause(sys.exception()))

    def succeeded(self, doing: Doing) -> None:
        """Log the end of an outage, if there was one."""
        if doing in self._failing:
            self._failing.discard(doing)
            log.warning("The store can be %s again.", doing)


def _cause(error: BaseException | None) -> str:
    """Describe an error without quoting users' text.

    A failure to connect has seen no text, so its own message is safe. Any other error gives only its kind.
    """
    original = getattr(error, "orig", None) or error
    if str(original).startswith(("connection failed", "connection timeout", "failed to resolve")):
        return str(original).partition("\n")[0].rstrip(".")
    return kind_of(original)
