"""How the rest of the service tells the monitor that a stream needs its attention."""

import threading


class CheckQueue:
    """The streams that the monitor should read again. Any thread may use it, and never waits for the monitor."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changed: set[str] = set()
        self._requested: set[str] = set()

    def mark_changed(self, *streams: str) -> None:
        """Note that these streams have changed in the store, so that the scheduler refreshes their status."""
        with self._lock:
            self._changed.update(streams)

    def clear_changed(self, stream: str) -> None:
        """Remove a stream's mark. Call it before reading the store, so that no later change is missed."""
        with self._lock:
            self._changed.discard(stream)

    def has_changed(self, stream: str) -> bool:
        """Return whether the stream is marked as changed."""
        with self._lock:
            return stream in self._changed

    def request_check(self, *streams: str) -> None:
        """Have these streams checked at the scheduler's next tick, without waiting for `drift.check_every`."""
        with self._lock:
            self._requested.update(streams)

    def take_request(self, stream: str) -> bool:
        """Return whether a check of the stream was requested, and forget the request."""
        with self._lock:
            requested = stream in self._requested
            self._requested.discard(stream)
        return requested
