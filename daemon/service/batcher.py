"""One piece of work for all the requests that wait for it, since most of its cost is the same for one as for many."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence, Sized
from typing import Generic, TypeVar

from mc3d.daemon.records.errors import StoreDown

Item = TypeVar("Item", bound=Sized)
Result = TypeVar("Result")

LARGEST_GROUP = 1000
"""The lengths of its items together, unless it has only one. It bounds how long others wait for a group."""
FULL_ENOUGH = 64
TURNS = 4
"""Of the event loop, from a request's bytes until it joins."""


class Batcher(Generic[Item, Result]):
    """For one event loop. No timer waits for a group to fill: it is what has come by the time the loop is idle.

    `work` gives a result for each item. If it raises it must leave nothing behind, for each item is then tried alone.
    """

    def __init__(self, work: Callable[[Sequence[Item]], Awaitable[Sequence[Result]]]) -> None:
        self._work = work
        self._waiting = deque[tuple[Item, asyncio.Future[Result]]]()
        self._serving: asyncio.Task[None] | None = None

    def join(self, item: Item) -> Awaitable[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return future

    async def _serve(self) -> None:
        while self._waiting:
            await self._linger()
            group = [self._waiting.popleft()]
            room = LARGEST_GROUP - len(group[0][0])
            while self._waiting and (room := room - len(self._waiting[0][0])) >= 0:
                group.append(self._waiting.popleft())
            await self._settle(group)

    async def _linger(self) -> None:
        """While the loop has more requests in hand. The work would otherwise fight it for the interpreter lock."""
        seen = 0
        while seen < len(self._waiting) and sum(len(item) for item, _ in self._waiting) < FULL_ENOUGH:
            seen = len(self._waiting)
            for _ in range(TURNS):
                await asyncio.sleep(0)

    async def _settle(self, group: Sequence[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._work([item for item, _ in group])
        except Exception as error:
            # An outage is nobody's fault, and trying each alone would add up their time-outs.
            alone = len(group) > 1 and not isinstance(error, StoreDown)
            for item, future in group:
                if alone:
                    await self._settle([(item, future)])
                elif not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(group, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
