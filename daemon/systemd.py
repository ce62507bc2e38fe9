"""Telling systemd the daemon's state, by the protocol of sd_notify(3)."""

import math
import os
import socket
import time
from contextlib import suppress


class Notifier:
    """The channel to systemd. Without systemd its methods do nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._feed_every = float(os.environ.get("WATCHDOG_USEC", math.inf)) / 1e6 / 4
        self._fed_at = time.monotonic()
        self._status = ""

    def send(self, *assignments: str) -> None:
        """Send assignments such as `READY=1`."""
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.settimeout(1)
                channel.sendto("\n".join(assignments).encode(), self._address)

    def status(self, line: str) -> None:
        """Set the line that `systemctl status` shows."""
        if line != self._status:
            self._status = line
            self.send(f"STATUS={line}")

    def reloading(self) -> None:
        """Announce that a reload has begun."""
        self.send("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def feed_watchdog(self) -> None:
        """Feed the watchdog if that is due. Call it often, and only while the daemon is healthy."""
        if time.monotonic() - self._fed_at >= self._feed_every:
            self._fed_at = time.monotonic()
            self.send("WATCHDOG=1")
