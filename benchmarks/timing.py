"""A stopwatch for the benchmarks."""

import time


def timed(work) -> float:
    """Call `work`, and return how many seconds it took."""
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
