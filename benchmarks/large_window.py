"""A check of a window of 100,000 labels, and what it does to requests meanwhile.

PYTHONPATH=tests/support python benchmarks/large_window.py
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

import harness
import panels

WINDOW, BATCH = 100_000, 10_000


def timed(work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main(folder: Path) -> None:
    with harness.daemon(folder, audit={"rate": 1}, calibration={"window": WINDOW}) as api:
        api.service.schedule.stop()
        for seed in range(5 * WINDOW // BATCH):  # Four windows of audits are as many as a check ever reads.
            api.traffic(panels.pairs(BATCH, seed))
            if seed == WINDOW // BATCH - 1:
                api.check()
        api.check()
        pairs, checks = iter(panels.pairs(100_000, 999)), []

        def request() -> float:
            return timed(lambda: api.post("/v1/pairs", next(pairs)))

        for seed in range(10):
            api.traffic(panels.pairs(200, 100 + seed))
            checks.append(timed(api.check))
        idle, busy = [request() for _ in range(500)], []
        with ThreadPoolExecutor() as pool:
            checking = pool.submit(lambda: [api.check() for _ in range(20)])
            while not checking.done():
                busy.append(request())
        print(f"usable labels: {api.status()['labels']['usable']}")
        print(f"a check, after 200 new labels: median {median(checks):.2f} s, longest {max(checks):.2f} s")
        print(f"a recalibration: {timed(lambda: api.post('/v1/calibrations')):.1f} s")
        api.service.monitor.observer.forget()
        print(f"the first check after a start, which reads the store: {timed(api.check):.1f} s")
        for name, share in (("median", 0.5), ("99th percentile", 0.99), ("longest", 1)):
            alone, beside = np.quantile(idle, share), np.quantile(busy, share)
            print(
                f"a request, {name}: {1000 * alone:.0f} ms alone, {1000 * beside:.0f} ms during unbroken checks "
                f"({beside / alone:.1f}×)"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
