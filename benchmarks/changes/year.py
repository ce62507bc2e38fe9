"""A simulated year from an empty store: 20,000 pairs and a budget of 150 labels a day, and a change each month.

python benchmarks/changes/year.py [RUNS]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The runs are spread over processes.

import sys
from itertools import cycle
from multiprocessing import Pool

import numpy as np
import use_test_support  # noqa: F401

from mc3d.monitor.actions import Alarm
from mc3d.monitor.audits import DAY, AuditTerms
from mc3d.monitor.replay import Replay, Reviewers

import panels
from monitors import policies

PAIRS_A_DAY, DAYS_A_MONTH, MONTHS = 20_000, 30, 12
TRAFFIC = ({}, {"stretch": (3, 1, 1)}, {"stretch": (2, 2, 2)}, {"stretch": (2, 2, 2), "flip": 0.2}, {}, {"flip": 0.2})
POLICIES = policies(0.1)


def one_year(seed: int) -> list[tuple[float, ...]]:
    """Replay one year under each policy, and return a row of the table for each."""
    rng, month = np.random.default_rng([seed, 1]), PAIRS_A_DAY * DAYS_A_MONTH
    parts = [panels.simulate(rng, month, **change) for _, change in zip(range(MONTHS), cycle(TRAFFIC))]
    scores, sides = map(np.concatenate, zip(*parts, strict=True))
    log = panels.log(np.arange(len(sides)) * DAY / PAIRS_A_DAY, scores, sides)
    results = []
    for name, policy in POLICIES.items():
        terms = AuditTerms(rate=1, per_day=150, boost=4)
        replayed = Replay(log, policy, terms, Reviewers(delay=DAY / 4), seed, warns=name == "mc3d").run(2 * 3600)
        calibrated_from = replayed.states[1][0]
        wrong, audits = replayed.verdict == -sides, replayed.audited.reshape(-1, PAIRS_A_DAY).sum(axis=1)
        results.append(
            (
                wrong[calibrated_from:].mean(),
                wrong.reshape(MONTHS, -1).mean(axis=1).max(),
                np.mean(replayed.verdict[calibrated_from:] != 0),
                audits.mean(),
                audits.max(),
                sum(isinstance(event.action, Alarm) for event in replayed.events),
                24 * calibrated_from / PAIRS_A_DAY,
            )
        )
    return results


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 10)
    with Pool() as pool:
        years = np.array(pool.map(one_year, seeds, chunksize=1))
    print("| monitor | risk | worst month | acceptance | labels a day | most in a day | alarms | cold start, hours |")
    print("| --- " * 8 + "|")
    for name, runs in zip(POLICIES, years.swapaxes(0, 1), strict=True):
        risk, worst, acceptance, labels, _, alarms, hours = runs.mean(axis=0)
        print(
            f"| {name} | {risk:.4f} ± {runs[:, 0].std(ddof=1) / len(runs) ** 0.5:.4f} | {worst:.3f} | {acceptance:.3f} "
            f"| {labels:.0f} | {runs[:, 4].max():.0f} | {alarms:.1f} | {hours:.0f} |"
        )
