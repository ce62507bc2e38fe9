"""True risk after a change of traffic, under four monitors.

python benchmarks/changes/run.py [--alpha 0.1] [--runs 400]

The MAPIE monitor is left out unless MAPIE is installed: pip install -e '.[benchmarks]'
"""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The runs are spread over processes.

import math
import sys
from functools import partial
from importlib.util import find_spec
from multiprocessing import Pool

import numpy as np

import monitors
from streams import CHANGES, Stream

MONITORS = ("mc3d", "ratio drift alone", "no recalibration", "MAPIE")
THINNED_EVERY = 10
"""The labels between two checks when only some audits are labelled, which rules out looking ahead."""


def one_run(change: int, monitor: str, alpha: float, seed: int) -> tuple[float, ...]:
    """Return one stream's risk, acceptance and alarms after the change, and the labels until the first alarm."""
    stream = Stream(CHANGES[change], seed)
    if monitor == "MAPIE":
        course = monitors.mapie(stream, alpha, seed)
    elif monitor == "no recalibration":
        course = monitors.never(stream, alpha, seed)
    else:
        policy = monitors.default_policy(alpha) if monitor == "mc3d" else monitors.ratio_alone(alpha)
        thinned = stream.change.reviewers.accepted_share < 1
        every = THINNED_EVERY if thinned else 1
        course = monitors.by_policy(policy, stream, seed, every=every)
        if seed == 0 and not thinned and stream.change.labels == 3000:
            plain = monitors.by_policy(policy, stream, seed, look_ahead=False)
            assert (course.rules, course.alarms) == (plain.rules, plain.alarms), "Looking ahead skipped a needed check."
    end = monitors.end_of(stream, course.labelled)
    alarms = [pair for pair in course.alarms if stream.start < pair <= end]
    first = course.labelled[stream.start : alarms[0]].sum() if alarms else math.inf
    return *stream.truth(course.rules, end), len(alarms), first


def main() -> None:
    """Print a row for each change and monitor."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alpha", type=float, default=0.1)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--monitor", choices=MONITORS, action="append")
    parser.add_argument("--change", type=int, choices=range(len(CHANGES)), action="append")
    options = parser.parse_args()
    compared = options.monitor or MONITORS
    if "MAPIE" in compared and not find_spec("mapie"):
        print("MAPIE is not installed, so it is left out. Add it with: pip install -e '.[benchmarks]'", file=sys.stderr)
        compared = [monitor for monitor in compared if monitor != "MAPIE"]
    print("| change | monitor | risk | standard error | acceptance | alarms in 10,000 labels | median first alarm |")
    print("| --- " * 7 + "|")
    with Pool() as pool:
        for change in options.change or range(len(CHANGES)):
            for monitor in compared:
                seeds = range(options.first_seed, options.first_seed + options.runs)
                risk, acceptance, alarms, first = np.transpose(
                    pool.map(partial(one_run, change, monitor, options.alpha), seeds, chunksize=2)
                )
                delay = np.quantile(first, 0.5, method="higher")
                print(
                    f"| {CHANGES[change].name} | {monitor} | {risk.mean():.4f} | {risk.std() / len(risk) ** 0.5:.4f} "
                    f"| {acceptance.mean():.3f} | {alarms.mean() * 10_000 / CHANGES[change].labels:.2f} "
                    f"| {f'{delay:.0f}' if delay < math.inf else 'none'} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
