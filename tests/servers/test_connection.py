"""A request that is cancelled, at whichever step of the event loop, leaves no socket open and no slot taken."""

import asyncio
from contextlib import closing

import pytest

from mc3d.judges.runners.servers.connection import Connection
from mc3d.judges.served import ServerFault, Unreachable
from mc3d.judges.specs import ServerSpec

from harness import eventually

TIMEOUT = 1.0
STEPS = range(30)
"""More steps of the event loop than it takes to connect and send a request, or to clean up after one."""


async def let_the_loop_run(steps):
    for _ in range(steps):
        await asyncio.sleep(0)


def list_models(connection):
    return connection.ask("/v1/models", None, lambda listing: listing["data"][0]["id"])


@pytest.fixture
def cancelled_request(vllm, clock, in_thread):
    """A function that runs `interrupt` beside a request that gets no answer, and returns the error that ends them.

    It also checks that the request's socket is closed, and that the connection's only slot can be used again.
    """
    mock = vllm()

    def run_together(connection, *functions):
        future = in_thread(connection.each, lambda function: function(), functions)
        eventually(future.done)
        return future

    def cancel(interrupt):
        mock.intercept = lambda handler, _: handler.hang()
        with closing(Connection(ServerSpec(url=mock.url, kind="vllm", connections=1, timeout=TIMEOUT))) as connection:
            error = run_together(connection, lambda: list_models(connection), lambda: interrupt(mock)).exception()
            mock.intercept = lambda *_: False
            assert run_together(connection, lambda: list_models(connection)).result() == ["judge"]
            eventually(lambda: not mock.in_progress)
        return error

    return cancel


@pytest.mark.parametrize("steps", STEPS)
def test_a_request_may_be_cancelled_by_another_while_it_cleans_up_after_its_deadline(cancelled_request, clock, steps):
    async def interrupt(mock):
        while not mock.in_progress:
            await asyncio.sleep(0)
        clock.advance(TIMEOUT)
        await let_the_loop_run(steps)
        raise ServerFault("Another request failed.")

    assert isinstance(cancelled_request(interrupt), ServerFault)


@pytest.mark.parametrize("steps", STEPS)
def test_a_request_may_be_cancelled_by_another_while_it_connects(cancelled_request, steps):
    async def interrupt(_):
        await let_the_loop_run(steps)
        raise ServerFault("Another request failed.")

    assert str(cancelled_request(interrupt)) == "Another request failed."


@pytest.mark.parametrize("steps", STEPS)
def test_a_deadline_that_passes_while_a_request_connects_is_not_lost(cancelled_request, clock, steps):
    async def interrupt(_):
        await let_the_loop_run(steps)
        clock.advance(TIMEOUT)

    assert isinstance(cancelled_request(interrupt), Unreachable)
