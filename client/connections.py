"""The HTTP connections to a daemon, which another thread can cut."""

import socket
import ssl
import threading
from contextlib import suppress
from functools import lru_cache
from os import environ
from typing import Any
from weakref import WeakSet

import httpx

from mc3d.client.discovery import Target

CONNECT_SECONDS = 5
KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
"""A model may take any time to answer, so there is no time-out. These notice within a minute that its host is gone."""


class Closed(RuntimeError):
    """A request on connections that have been closed."""

    def __init__(self) -> None:
        super().__init__("The client is closed. Make a new one.")


class Connections:
    """A pool of connections. Closing it ends the requests and the pauses in progress, on any thread."""

    def __init__(self) -> None:
        options = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
            (socket.IPPROTO_TCP, getattr(socket, name), value)
            for name, value in KEEPALIVE.items()
            if hasattr(socket, name)
        ]
        authorities = _authorities(environ.get("SSL_CERT_FILE"), environ.get("SSL_CERT_DIR"))
        self._http = httpx.Client(
            transport=httpx.HTTPTransport(verify=authorities, socket_options=options),
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            trust_env=False,  # A proxy that the environment names would see users' text.
        )
        self._sockets = WeakSet[socket.socket]()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def send(self, target: Target, method: str, path: str, query: dict[str, Any], body: bytes | None) -> httpx.Response:
        """Send one request, and return its response. `body` is JSON."""
        if self._closed.is_set():
            raise Closed
        headers = {"Authorization": f"Bearer {target.token}"} if target.token else {}
        if body is not None:
            headers["Content-Type"] = "application/json"
        url, extensions = target.url.rstrip("/") + path, {"trace": self._note_socket}
        try:
            return self._http.request(method, url, params=query, content=body, headers=headers, extensions=extensions)
        except httpx.TransportError:
            if self._closed.is_set():
                raise Closed from None
            raise

    def pause(self, seconds: float) -> None:
        """Wait for this long, or until the connections are closed."""
        self._closed.wait(seconds)

    def close(self) -> None:
        """Close the connections. The daemon then drops any scoring that they wait for."""
        with self._lock:
            self._closed.set()
            for connection in self._sockets:
                _cut(connection)
        self._http.close()

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        """Remember each socket that httpx opens."""
        if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
            connection = details["return_value"].get_extra_info("socket")
            with self._lock:
                self._sockets.add(connection)
                if self._closed.is_set():
                    _cut(connection)


def _cut(connection: socket.socket) -> None:
    """Shut a socket down. Closing it would not wake a thread that is reading from it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@lru_cache(maxsize=1)
def _authorities(*_locations: str | None) -> ssl.SSLContext:
    """Return the trusted certificate authorities. They are slow to load, so that is done once for each location."""
    return ssl.create_default_context()
