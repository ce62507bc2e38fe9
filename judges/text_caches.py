"""A register of the caches in this process that keep users' text after scoring, so that it can be erased."""

import threading
from typing import Protocol
from weakref import WeakSet


class TextCache(Protocol):
    """A cache that holds users' text, or something computed from it."""

    def forget(self) -> None:
        """Empty the cache. Any thread may call this, and it never waits for a model."""


_caches: WeakSet[TextCache] = WeakSet()
_lock = threading.Lock()


def register(cache: TextCache) -> None:
    """Have `forget_text` empty this cache for as long as the cache exists."""
    with _lock:
        _caches.add(cache)


def forget_text() -> None:
    """Empty the caches of every panel: the one that serves, one that is draining, and one that is not yet in use."""
    with _lock:
        caches = list(_caches)
    for cache in caches:
        cache.forget()
