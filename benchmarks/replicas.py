"""How soon replicas adopt a calibration and replace a leader, and PostgreSQL's throughput compared with SQLite's.

python benchmarks/replicas.py
"""

import random
import re
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from functools import partial
from statistics import median

import use_test_support  # noqa: F401

import harness
import panels
import postgres
from harness import eventually
from timing import timed

CLIENTS = 8


def report(what: str, seconds: list[float]) -> None:
    """Print the median and the longest of some times."""
    print(f"{what}: median {median(seconds):.1f} s, longest {max(seconds):.1f} s of {len(seconds)}")


def leads(api) -> bool:
    """Return whether the replica's metrics say that it is the leader."""
    return bool(re.search(r"^mc3d_leader.* 1.0$", api.http.get("/metrics").text, re.MULTILINE))


def recalibrate_and_wait(apis) -> None:
    """Ask one replica for a calibration, and wait until all of them decide with it."""
    calibration_id = random.choice(apis).post("/v1/calibrations")["id"]
    eventually(lambda: all(api.judge(panels.pairs(1))[0]["calibration_id"] == calibration_id for api in apis))


def pairs_a_second(api, batch: int, requests: int) -> float:
    """Return the daemon's throughput with `batch` pairs in each request."""
    batches = [panels.pairs(batch, seed) for seed in range(requests)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        return batch * requests / timed(lambda: list(pool.map(api.judge, batches)))


def main(server, running: ExitStack) -> None:
    """Compare the two stores, and then time three replicas through recalibrations and lost leaders."""

    def start(store: str):
        config = harness.write_settings(f"{harness.free_port()}.yaml", store=store, audit={"rate": 0})
        child, api, _ = running.enter_context(harness.process(config))
        return api, child

    url = server.new_database()
    alone = [start("sqlite:///mc3d.db"), start(url)]
    for api, _ in alone:
        api.import_pairs(panels.pairs(500))
    for batch, requests in ((1, 2000), (100, 200)):
        on_sqlite, on_postgres = (pairs_a_second(api, batch, requests) for api, _ in alone)
        ratio = on_postgres / on_sqlite
        print(f"batches of {batch}: SQLite {on_sqlite:.0f} pairs/s, PostgreSQL {on_postgres:.0f}, ratio {ratio:.2f}")

    replicas = dict([alone[1], start(url), start(url)])
    waits = []
    for _ in range(20):
        time.sleep(random.random())
        waits.append(timed(partial(recalibrate_and_wait, list(replicas))))
    report("from asking for a calibration until all three decide with it", waits)
    for fault, times in ((signal.SIGKILL, 10), (signal.SIGSTOP, 3)):
        waits = []
        for _ in range(times):
            time.sleep(random.random())
            leader = replicas.pop(next(filter(leads, replicas)))
            leader.send_signal(fault)
            waits.append(timed(lambda: eventually(lambda: any(map(leads, replicas)))))
            leader.kill()
            replicas.update([start(url)])
        report(f"from {fault.name} to the leader until another leads", waits)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        postgres.server(fsync="on") as server,
        ExitStack() as running,
    ):
        main(server, running)
