"""Whatever in this process holds on to users' text after it has been scored."""

import threading
from typing import Protocol
from weakref import WeakSet


class Holder(Protocol):
    def forget(self) -> None:
        """Any thread may call it, and it never waits for a model."""


_holders: WeakSet[Holder] = WeakSet()
_lock = threading.Lock()


def register(holder: Holder) -> None:
    with _lock:
        _holders.add(holder)


def forget_text() -> None:
    """Of every panel: the one that serves, one that is draining, and one that is not yet in use."""
    with _lock:
        holders = list(_holders)
    for holder in holders:
        holder.forget()
