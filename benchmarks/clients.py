"""HTTP clients on bare sockets.

A client library would use as much CPU as the server under test, which shares its cores.
"""

import itertools
import json
import math
import random
import re
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from urllib.parse import urlsplit

import use_test_support  # noqa: F401

import panels

CONTENT_LENGTH = re.compile(rb"content-length: (\d+)")
BLANK_ID = "#" * 32
TEXT = {"context": "Some words. " * 30, "response_a": "One reply. " * 12, "response_b": "The other. " * 12}


def request(path: str, body: object = None) -> bytes:
    """Return the bytes of a GET, or of a POST if there is a body."""
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
    text = json.dumps(body)
    head = f"Host: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    return f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode()


def new_pairs(batch: int = 1) -> Iterator[bytes]:
    """Return an endless series of requests, each with `batch` new pairs.

    Ids are random, which is the worst order for an index.
    """
    pairs = [{"id": BLANK_ID, "scores": pair["scores"], **TEXT} for pair in panels.pairs(2000, seed=1)]
    requests = [
        request("/v1/pairs/batch", {"pairs": pairs[row : row + batch]}) if batch > 1 else request("/v1/pairs", pair)
        for row, pair in list(enumerate(pairs))[::batch]
    ]
    templates = itertools.cycle([message.replace(BLANK_ID.encode(), b"%032x") for message in requests])
    return (template % tuple(random.getrandbits(128) for _ in range(batch)) for template in templates)


def drive(url: str, requests: Iterator[bytes], clients: int, seconds: float = math.inf) -> tuple[float, list[float]]:
    """Send requests until they or the time run out, and return the answers a second and each one's latency.

    Each client sends again as soon as it is answered.
    """
    address, latencies = urlsplit(url), []
    with ExitStack() as opened, selectors.DefaultSelector() as ready:
        began = time.perf_counter()
        sent_at, received = {}, {}

        def send(client: socket.socket) -> None:
            if time.perf_counter() < began + seconds and (message := next(requests, None)):
                received[client], sent_at[client] = b"", time.perf_counter()
                client.sendall(message)
            else:
                ready.unregister(client)

        for _ in range(clients):
            client = opened.enter_context(socket.create_connection((address.hostname, address.port)))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            ready.register(client, selectors.EVENT_READ)
            send(client)
        while ready.get_map():
            for key, _ in ready.select():
                client = key.fileobj
                chunk = client.recv(1 << 16)
                assert chunk, "the server closed the connection"
                received[client] += chunk
                head, end_of_head, body = received[client].partition(b"\r\n\r\n")
                if end_of_head and len(body) == int(CONTENT_LENGTH.search(head)[1]):
                    assert head.startswith(b"HTTP/1.1 200"), received[client]
                    latencies.append(time.perf_counter() - sent_at[client])
                    send(client)
        return len(latencies) / (time.perf_counter() - began), latencies
