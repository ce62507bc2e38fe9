"""The HTTP server: it accepts connections, closes those of slow clients, and stops within a set time."""

import asyncio
import asyncio.sslproto
import itertools
import logging
import os
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from mc3d.config.values import Address
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.web import connections
from mc3d.daemon.web.connections import Connection

log = logging.getLogger(__name__)

MOST_CONNECTIONS, MOST_TLS_CONNECTIONS = 3000, 1500
"""Beyond this many, a new connection takes the place of the one whose client has been silent for longest."""
CROWDED_SILENCE_SECONDS = 1
"""The least silence for which a connection loses its place."""
FINISH_SECONDS = 45
"""At a stop, the time that requests in progress have to finish. The rest are answered with 503."""
STOP_SILENCE_SECONDS = 5
"""At a stop, how long the daemon waits for a client that neither sends nor reads."""
TICK_SECONDS = 0.1
"""How often the server looks for overdue connections. uvicorn renews the Date header at every tenth tick."""
LOOK_SECONDS = 0.02
"""How often the connections are looked at, while the server waits for some to end."""


@contextmanager
def serving(app: FastAPI, address: Address, tls: ssl.SSLContext | None) -> Iterator[tuple[Address, threading.Thread]]:
    """Serve the application on a thread, and yield that thread after the address, which has the real port."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Problem(f"Cannot listen on {address}: {cause}. Set another `listen`.") from None
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setblocking(False)
    if tls:
        # asyncio has no option for this buffer, of which each connection fills 256 KiB before its handshake.
        asyncio.sslproto.SSLProtocol.max_size = 2 * connections.SMALL_BUFFER
    server = _Server(app, listener, tls)
    thread = threading.Thread(target=server.run, name="http", daemon=True)
    with listener:
        thread.start()
        try:
            yield Address(address.host, listener.getsockname()[1]), thread
        finally:
            server.stop()
            thread.join()


class _Server(uvicorn.Server):
    """uvicorn's server, accepting connections by itself. uvicorn would not see one until after its TLS handshake."""

    def __init__(self, app: FastAPI, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # A path holds a pair's id, which users choose.
            lifespan="off",
            ws="none",
            loop="asyncio",
            timeout_keep_alive=connections.KEEP_ALIVE_SECONDS,
        )
        super().__init__(config)
        self._listener, self._tls = listener, tls
        self._most_connections = MOST_TLS_CONNECTIONS if tls else MOST_CONNECTIONS
        if hasattr(os, "sysconf") and (files := os.sysconf("SC_OPEN_MAX")) > 0:
            self._most_connections = min(self._most_connections, files - files // 8)  # The store needs some too.
        self._buffer = memoryview(bytearray(connections.LARGE_BUFFER))
        self._connections: set[Connection] = set()
        self._handshakes: set[asyncio.Task[None]] = set()
        self._told_to_stop: Future[None] = Future()

    def stop(self) -> None:
        """Make the server begin to stop. Any thread may call it."""
        self.should_exit = True
        self._told_to_stop.set_result(None)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        self._accepting = asyncio.create_task(self._accept())

    async def main_loop(self) -> None:
        """Tick until told to stop. uvicorn's own loop would notice that only at its next tick."""
        told_to_stop = asyncio.wrap_future(self._told_to_stop)
        for counter in itertools.count():
            if await self.on_tick(counter):
                return
            await asyncio.wait([told_to_stop], timeout=TICK_SECONDS)

    async def on_tick(self, counter: int) -> bool:
        """Close overdue connections, and return whether to stop."""
        if self._accepting.done():
            self._accepting.result()
        now = time.monotonic()
        for connection in self._still_open():
            if connection.is_overdue(now):
                connection.cut()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Close the port, give the requests in progress `FINISH_SECONDS`, and end those that are left."""
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        self._listener.close()
        requests, deadline = self.server_state.tasks, time.monotonic() + FINISH_SECONDS
        while (requests or self._still_open()) and (now := time.monotonic()) < deadline:
            for connection in self._still_open():
                if connection.silence(now) > STOP_SILENCE_SECONDS:
                    connection.cut()
                else:
                    connection.close_after_answer()
            await asyncio.sleep(LOOK_SECONDS)
        if requests:
            log.warning(
                "Requests that did not finish in %d s, and must be sent again: %d.", FINISH_SECONDS, len(requests)
            )
            for request in requests:
                request.cancel()
            await asyncio.wait(requests, timeout=1)
        for connection in self._still_open():
            connection.cut()
        await asyncio.sleep(0)  # The sockets close in the loop's next turn.

    async def _accept(self) -> None:
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(self._listener)
            except ConnectionError:
                continue
            except OSError:  # The process has as many files open as it may.
                await self._make_room()
                continue
            connection = Connection(client, self._buffer, self.config, self.server_state)
            self._connections.add(connection)
            handshake = asyncio.create_task(self._connect(connection, client))
            self._handshakes.add(handshake)
            handshake.add_done_callback(self._handshakes.discard)
            while len(self._connections) > self._most_connections:
                await self._make_room()

    async def _connect(self, connection: Connection, client: socket.socket) -> None:
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, client, ssl=self._tls)
        except OSError:
            connection.closed = True

    async def _make_room(self) -> None:
        """Close a tenth of the connections, the most silent first, unless some have just closed by themselves."""
        count, now = len(self._connections), time.monotonic()
        if len(self._still_open()) < count:
            return
        silent = [each for each in self._connections if each.silence(now) > CROWDED_SILENCE_SECONDS]
        silent = [each for each in silent if not each.has_unread_bytes()]
        silent.sort(key=lambda connection: connection.silence(now), reverse=True)
        for connection in silent[: count // 10 + 1]:
            connection.cut()
        await asyncio.sleep(0 if silent else LOOK_SECONDS)

    def _still_open(self) -> set[Connection]:
        """Forget the connections that have closed, and return the others."""
        self._connections = {connection for connection in self._connections if not connection.closed}
        return self._connections
