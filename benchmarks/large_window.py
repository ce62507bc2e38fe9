"""A check of a window of 100,000 labels, and what it does to requests meanwhile.

PYTHONPATH=tests/support python benchmarks/large_window.py
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

import harness
import panels
from timing import timed

WINDOW, BATCH = 100_000, 10_000
QUANTILES = (0.5, 0.99, 1)


def main(folder: Path) -> None:
    with harness.daemon(folder, audit={"rate": 1}, calibration={"window": WINDOW}) as api:
        api.service.scheduler.stop()
        for seed in range(5 * WINDOW // BATCH):  # Four windows of audits are as many as a check ever reads.
            api.traffic(panels.pairs(BATCH, seed))
            api.check()
        pairs, checks = iter(panels.pairs(100_000, 999)), []

        def request() -> float:
            return timed(lambda: api.post("/v1/pairs", next(pairs)))

        def requests_during(work) -> list[float]:
            with ThreadPoolExecutor() as pool:
                working, found = pool.submit(work), []
                while not working.done():
                    found.append(request())
            return found

        for seed in range(10):
            api.traffic(panels.pairs(200, 100 + seed))
            checks.append(timed(api.check))
        print(f"usable labels: {api.status()['labels']['usable']}; calibrations: {', '.join(api.triggers())}")
        print(f"a check, after 200 new labels: median {median(checks):.2f} s, longest {max(checks):.2f} s")
        print(f"a recalibration: {timed(lambda: api.post('/v1/calibrations')):.1f} s")
        alone = np.quantile([request() for _ in range(500)], QUANTILES)
        print(f"a request's median, 99th percentile and longest time, alone: {np.round(1000 * alone)} ms")
        for name, work in {
            "unbroken checks": lambda: [api.check() for _ in range(20)],
            "a recalibration": lambda: api.post("/v1/calibrations"),
        }.items():
            beside = np.quantile(requests_during(work), QUANTILES)
            print(f"during {name}: {np.round(1000 * beside)} ms, which is {np.round(beside / alone, 1)} times as long")
        api.service.monitor.observer.forget()
        print(f"the first check after a start, which reads the store: {timed(api.check):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
