"""The latency and memory of a daemon that has stored 1,000,000 pairs, compared with one that has stored 100,000.

python benchmarks/long_log.py [--unlabelled] [--keep FOLDER]
"""

import argparse
import itertools
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import use_test_support  # noqa: F401

import harness
import panels
from clients import TEXT, drive, new_pairs, request
from timing import timed

SIZES = (100_000, 1_000_000)
BATCH, ROUNDS = 1000, 10


@contextmanager
def daemon(folder: Path) -> Iterator[tuple[int, harness.Api]]:
    """Run `mc3d serve` on the store in `folder`, and yield its process id and its API."""
    folder.mkdir(parents=True, exist_ok=True)
    config = harness.write_settings(folder / "mc3d.yaml", store=f"sqlite:///{folder}/mc3d.db", drift={})
    with harness.process(config) as (child, api, _):
        yield child.pid, api
        child.terminate()
        child.wait()


def fill(folder: Path, size: int, *, labelled: bool) -> None:
    """Send pairs through the API until the store in `folder` holds `size` decisions.

    Ids are random, which is the worst order for an index.
    """
    with daemon(folder) as (_, api):
        if not api.count("pairs"):
            api.import_pairs(panels.pairs(500))
        for seed in range(api.count("decisions") // BATCH + 1, size // BATCH + 1):
            ids = np.random.default_rng([seed, 1]).bytes(16 * BATCH).hex(" ", 16).split()
            scored = panels.pairs(BATCH, seed)
            pairs = [pair | TEXT | {"id": pair_id} for pair, pair_id in zip(scored, ids, strict=True)]
            if labelled:
                api.traffic(pairs)
            else:
                api.judge(pairs)
            if labelled and seed % 5 == 0:  # As often as the monitor would recalibrate under slower traffic.
                api.post("/v1/calibrations")


def megabytes(pid: int, field: str) -> float:
    """Return one of a process's memory figures from /proc."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def one_round(api: harness.Api, lone: Iterator[bytes], batches: Iterator[bytes]) -> dict[str, list[float]]:
    """Return the latencies of each kind of request.

    A round is a number of requests and not of seconds, so that the smaller store stays small.
    """

    def status_after_a_pair() -> float:
        api.judge(panels.pairs(1))
        return timed(api.status)

    return {
        "a lone pair, 1 client": drive(api.url, itertools.islice(lone, 200), 1)[1],
        "a lone pair, 32 clients": drive(api.url, itertools.islice(lone, 640), 32)[1],
        "a batch of 100": drive(api.url, itertools.islice(batches, 10), 1)[1],
        "a scrape": drive(api.url, itertools.repeat(request("/metrics"), 50), 1)[1],
        "status, with the monitor's look at a new pair": [status_after_a_pair() for _ in range(10)],
    }


def compare(daemons: list[tuple[int, harness.Api]]) -> None:
    """Measure the two daemons in turns, and print each figure for both."""
    lone, batches = new_pairs(), new_pairs(100)
    latencies = defaultdict(lambda: ([], []))
    for _ in range(ROUNDS):
        for index, (_, api) in enumerate(daemons):
            for name, seconds in one_round(api, lone, batches).items():
                latencies[name][index].extend(seconds)
            time.sleep(1)  # Let this daemon's monitor catch up before the other daemon is timed.
    figures = {f"{name}, median ms": [1000 * median(seconds) for seconds in both] for name, both in latencies.items()}
    for name in ("a lone pair, 1 client", "a lone pair, 32 clients"):
        figures[f"{name}, 99th percentile ms"] = [1000 * np.quantile(seconds, 0.99) for seconds in latencies[name]]
    for name, field in (("memory, MB", "VmRSS"), ("peak memory, MB", "VmHWM")):
        figures[name] = [megabytes(pid, field) for pid, _ in daemons]
    figures["pairs at the end"] = [api.count("pairs") for _, api in daemons]
    figures["pending audits"] = [api.status()["labels"]["pending"] for _, api in daemons]
    for name, (short, long) in figures.items():
        print(f"{name}: {short:.1f} and {long:.1f}, ratio {long / short:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unlabelled", action="store_true", help="Leave the audits unlabelled.")
    parser.add_argument("--keep", type=Path, help="Keep the filled stores in this folder for the next run.")
    options = parser.parse_args()
    kind = "unlabelled" if options.unlabelled else "labelled"
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        for size in SIZES:
            filled = (options.keep or Path(scratch)).resolve() / f"{size}-{kind}"
            fill(filled, size, labelled=not options.unlabelled)
            transfer = shutil.copytree if options.keep else shutil.move
            transfer(filled, Path(scratch, str(size)))
        os.sync()
        compare([running.enter_context(daemon(Path(scratch, str(size)))) for size in SIZES])
