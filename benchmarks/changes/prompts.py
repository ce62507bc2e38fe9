"""How soon the risk alarm fires when the same prompts come again and again, and how often it fires for nothing.

python benchmarks/changes/prompts.py [RUNS]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The runs are spread over processes.

import math
import sys
from functools import partial
from multiprocessing import Pool

import numpy as np
import use_test_support  # noqa: F401

from mc3d.monitor.actions import Alarm
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.replay import Replay, Reviewers

import panels
from monitors import default_policy

BEFORE, AFTER, CHECK_EVERY = 3000, 1500, 20
PROMPTS = {
    "all different": lambda rng, pairs: np.arange(pairs),
    "80, in random order": lambda rng, pairs: rng.integers(80, size=pairs),
    "20, in random order": lambda rng, pairs: rng.integers(20, size=pairs),
    "20, in turn, 30 pairs each": lambda rng, pairs: np.arange(pairs) // 30 % 20,
    "3, in random order": lambda rng, pairs: rng.integers(3, size=pairs),
    "1": lambda rng, pairs: np.zeros(pairs, int),
}


def one_run(prompts: str, seed: int) -> tuple[float, int, int]:
    """Return the labels from a 20% flip to the alarm, and the alarms and labels between calibration and the flip."""
    rng = np.random.default_rng([seed, 1])
    times = np.arange(BEFORE + AFTER, dtype=float)
    scores, sides = panels.simulate(rng, len(times), flip=0.2 * (times >= BEFORE))
    log = panels.log(times, scores, sides, group=PROMPTS[prompts](rng, len(times)))
    replay = Replay(log, default_policy(0.1), AuditTerms(rate=1), Reviewers(), seed, warns=False)
    history = replay.run(CHECK_EVERY)
    alarms = np.array([event.pair for event in history.events if isinstance(event.action, Alarm)], float)
    delay = alarms[alarms > BEFORE].min(initial=math.inf) - BEFORE
    return delay, int((alarms <= BEFORE).sum()), int(history.audited[history.states[1][0] : BEFORE].sum())


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    print("| prompts | alarm within 1,500 labels | median labels | false alarms in 10,000 labels |")
    print("| --- " * 4 + "|")
    with Pool() as pool:
        for name in PROMPTS:
            delay, false_alarms, labels = np.transpose(pool.map(partial(one_run, name), seeds))
            print(
                f"| {name} | {np.isfinite(delay).mean():.0%} | {np.quantile(delay, 0.5, method='higher'):.0f} "
                f"| {10_000 * false_alarms.sum() / labels.sum():.1f} |",
                flush=True,
            )
