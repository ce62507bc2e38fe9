import asyncio
import threading
from contextlib import closing

import pytest

from mc3d.judges.expert import Failure, Pair, Score
from mc3d.judges.panel import Panel
from mc3d.judges.worker import ROUND_PAIRS, DeviceWorker

from harness import StandIn, eventually


@pytest.fixture
def busy():
    """A worker whose expert is in the middle of a pair until its gate opens."""
    expert = StandIn()
    expert.gate.clear()
    with closing(DeviceWorker("cpu", [expert])) as worker:
        submit(worker, "first")
        expert.entered.wait()
        yield worker, expert
        expert.gate.set()


def submit(worker, reply, *, background=False):
    return worker.submit([Pair("", reply, "")], ["judge"], background=background)[0]


def test_concurrent_requests_share_a_batch_and_live_pairs_go_first(busy):
    worker, expert = busy
    futures = [submit(worker, "import", background=True), submit(worker, "a"), submit(worker, "bb")]
    expert.gate.set()
    assert [future.result()["judge"].value for future in futures] == [6, 1, 2]
    assert expert.calls == [["first"], ["a", "bb"], ["import"]]


def test_cancelled_work_is_dropped(busy):
    worker, expert = busy
    left, stayed = submit(worker, "left"), submit(worker, "stayed")
    left.cancel()
    expert.gate.set()
    stayed.result()
    assert expert.calls == [["first"], ["stayed"]]


def test_a_pair_that_breaks_the_model_fails_alone(busy):
    worker, expert = busy
    futures = [submit(worker, "poison"), submit(worker, "fine")]
    expert.gate.set()
    assert [future.result()["judge"] for future in futures] == [Failure.ERROR, Score.of(4)]


def test_a_dead_worker_leaves_nobody_waiting(busy):
    worker, expert = busy
    queued = submit(worker, "queued")
    expert.fault = SystemExit()
    expert.gate.set()
    assert queued.result() == submit(worker, "later").result() == {"judge": Failure.ERROR}
    assert not worker.alive


def test_nobody_waits_for_a_hung_expert_and_it_serves_again_when_it_returns(busy):
    worker, expert = busy
    queued = submit(worker, "queued")
    worker.timeout = 0
    assert queued.result() == submit(worker, "later").result() == {"judge": Failure.ERROR}
    assert worker.failing_experts == {"judge"}
    worker.timeout = 60
    expert.gate.set()
    eventually(lambda: not worker.failing_experts)
    assert submit(worker, "again").result() == {"judge": Score.of(5)}
    assert expert.calls == [["first"], ["again"]]


class Tokenising(StandIn):
    def __init__(self):
        super().__init__()
        self.threads = []

    def prepare(self, pair):
        self.threads.append(threading.current_thread().name)
        if pair.response_a == "unreadable":
            raise ValueError
        return pair

    def finish(self, prepared):
        return self.score(prepared)


def test_the_next_round_and_no_more_is_tokenised_while_the_model_is_busy():
    expert = Tokenising()
    expert.gate.clear()
    with closing(DeviceWorker("cpu", [expert])) as worker:
        submit(worker, "first")
        expert.entered.wait()
        futures = [submit(worker, reply) for reply in ["unreadable", *["ab"] * 99]]
        eventually(lambda: len(expert.threads) > ROUND_PAIRS)
        assert len(expert.threads) == 1 + ROUND_PAIRS
        expert.gate.set()
        assert [future.result()["judge"] for future in futures] == [Failure.ERROR, *[Score.of(2)] * 99]
    assert expert.threads == ["tokenise-cpu_0"] * 101


def test_pairs_that_need_different_experts_share_a_round():
    first, second = StandIn("judge"), StandIn("other")
    first.gate.clear()
    with closing(DeviceWorker("cpu", [first, second])) as worker:
        submit(worker, "first")
        first.entered.wait()
        asked = {"a": ["judge"], "bb": ["other"], "ccc": ["judge", "other"]}
        futures = [worker.submit([Pair("", reply, "")], names, background=False)[0] for reply, names in asked.items()]
        first.gate.set()
        assert [future.result() for future in futures] == [dict.fromkeys(asked[r], Score.of(len(r))) for r in asked]
    assert (first.calls[1:], second.calls) == ([["a", "ccc"]], [["bb", "ccc"]])


def test_experts_on_different_devices_work_at_the_same_time():
    first, second = StandIn("first"), StandIn("second")
    second.device, first.gate, second.gate = "cuda:1", second.entered, first.entered
    with closing(Panel([first, second])) as panel:
        assert asyncio.run(panel.score([Pair("", "a", "")])) == [{"first": Score.of(1), "second": Score.of(1)}]
