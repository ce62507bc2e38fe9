"""How long the monitor takes to check a window of 100,000 labels, and how much that slows requests meanwhile.

python benchmarks/large_window.py
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
import use_test_support  # noqa: F401

import harness
import panels
from timing import timed

WINDOW, BATCH = 100_000, 10_000
SETTINGS = {"audit": {"rate": 1}, "calibration": {"window": WINDOW}}
QUANTILES = (0.5, 0.99, 1)


def fill(api: harness.Api) -> None:
    """Send five windows of labelled audits. A check never reads more than four."""
    for seed in range(5 * WINDOW // BATCH):
        api.traffic(panels.pairs(BATCH, seed))
        api.check()


def measure(api: harness.Api) -> None:
    """Print the times of a check and a recalibration, and of requests with and without them."""
    pairs = iter(panels.pairs(100_000, 999))

    def time_request() -> float:
        return timed(lambda: api.post("/v1/pairs", next(pairs)))

    def time_requests_during(work) -> list[float]:
        latencies = []
        with ThreadPoolExecutor() as pool:
            working = pool.submit(work)
            while not working.done():
                latencies.append(time_request())
        working.result()
        return latencies

    checks = []
    for seed in range(10):
        api.traffic(panels.pairs(200, 100 + seed))
        checks.append(timed(api.check))
    print(f"usable labels: {api.status()['labels']['usable']}; calibrations: {', '.join(api.triggers())}")
    print(f"a check, after 200 new labels: median {median(checks):.2f} s, longest {max(checks):.2f} s")
    print(f"a recalibration: {timed(lambda: api.post('/v1/calibrations')):.1f} s")
    alone = np.quantile([time_request() for _ in range(500)], QUANTILES)
    print(f"a request's median, 99th percentile and longest time, alone: {np.round(1000 * alone)} ms")
    for name, work in {
        "unbroken checks": lambda: [api.check() for _ in range(20)],
        "a recalibration": lambda: api.post("/v1/calibrations"),
    }.items():
        during = np.quantile(time_requests_during(work), QUANTILES)
        print(f"during {name}: {np.round(1000 * during)} ms, which is {np.round(during / alone, 1)} times as long")


def main(folder: Path) -> None:
    """Measure a daemon with a full window, and then a restart on the same store."""
    with harness.daemon(folder, **SETTINGS) as api:
        api.service.scheduler.stop()  # Only the checks that are timed may run.
        fill(api)
        measure(api)
    began = time.perf_counter()
    with harness.daemon(folder, **SETTINGS):
        print(f"a restart, whose first check reads the whole window: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
