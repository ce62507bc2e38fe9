"""An event loop on a thread of its own, on which a connection runs its requests."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

import anyio

from mc3d.judges.served import Unreachable

Result = TypeVar("Result")

CLOSED = "The connection to it has been closed."
JOIN_SECONDS = 5.0
"""The longest wait for the thread to end. It cannot end during a DNS look-up, which cannot be cancelled."""


class EventLoopThread:
    """A thread that runs coroutines for any other thread. It starts with the first one and ends when it is stopped."""

    def __init__(self, clean_up: Callable[[], Awaitable[None]]) -> None:
        """Take `clean_up`, which is the last thing to run on the loop if the thread ever starts."""
        self._clean_up = clean_up
        self._lock = threading.Lock()
        self._stopped = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._scopes: set[anyio.CancelScope] = set()
        """A cancel scope for each coroutine in progress."""

    def submit(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        """Start a coroutine and return its future, which fails with `Unreachable` if the loop is stopped first."""
        with self._lock:
            if self._stopped:
                work.close()
                refused: Future[Result] = Future()
                refused.set_exception(Unreachable(CLOSED))
                return refused
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(target=self._run, args=(self._loop,), name="server", daemon=True)
                self._thread.start()
            return asyncio.run_coroutine_threadsafe(self._until_stopped(work), self._loop)

    def stop(self) -> None:
        """Cancel the work in progress and refuse any more, without waiting for the thread to end."""
        with self._lock:
            if self._loop and not self._stopped:
                self._loop.call_soon_threadsafe(self._loop.stop)
            self._stopped = True

    def join(self) -> None:
        """Wait up to `JOIN_SECONDS` for the thread to end. Call `stop` first."""
        if self._thread:
            self._thread.join(JOIN_SECONDS)

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            loop.run_forever()
            runner.run(self._shut_down())

    async def _until_stopped(self, work: Coroutine[Any, Any, Result]) -> Result:
        with anyio.CancelScope() as scope:
            self._scopes.add(scope)
            try:
                return await work
            finally:
                self._scopes.remove(scope)
        raise Unreachable(CLOSED)

    async def _shut_down(self) -> None:
        for scope in self._scopes:
            scope.cancel()
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(tasks)
        await self._clean_up()
