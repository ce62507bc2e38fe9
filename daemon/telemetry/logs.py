"""Logging that cannot leak what users sent."""

import logging
import traceback
from types import TracebackType

ExcInfo = tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]


class PrivateFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have left its own rendering there.
        return super().format(record)

    def formatException(self, ei: ExcInfo) -> str:
        """Where it was raised and its type. Never its message, in which libraries quote their input."""
        lines, error = [], ei[1]
        while error is not None:
            # The driver's own error codes are fixed words, and tell a full disk from a locked file.
            code = getattr(error, "sqlite_errorname", "")
            lines += [*traceback.format_tb(error.__traceback__), f"{type(error).__qualname__} {code}\n"]
            error = error.__cause__
        return "".join(lines).rstrip()


def configure_logging(level: int) -> None:
    """`level` is for mc3d's own messages. Libraries log their errors only."""
    handler = logging.StreamHandler()
    handler.setFormatter(PrivateFormatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("mc3d").setLevel(level)
