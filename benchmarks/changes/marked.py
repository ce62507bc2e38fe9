"""Risk and acceptance from a marked change until the stream has recovered, under each `in_doubt`.

python benchmarks/changes/marked.py [RUNS]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The runs are spread over processes.

import sys
from dataclasses import replace
from functools import partial
from multiprocessing import Pool

import numpy as np
import use_test_support  # noqa: F401

from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.operations import mark_change
from mc3d.monitor.replay import Replay, Reviewers

import panels
from monitors import default_policy

BEFORE, AFTER, PAIRS_PER_CHECK = 1000, 1500, 10


def one_run(in_doubt: str, flip: float, seed: int) -> tuple[float, float]:
    """Return the risk and the acceptance of the pairs between the mark and the recovery."""
    times = np.arange(BEFORE + AFTER, dtype=float)
    log = panels.log(
        times, *panels.simulate(np.random.default_rng([seed, 1]), len(times), flip=flip * (times >= BEFORE))
    )
    policy = replace(default_policy(0.1), in_doubt=in_doubt)
    replay = Replay(log, policy, AuditTerms(rate=0.05, boost=4), Reviewers(), seed, warns=False)
    replay.advance(BEFORE)
    replay.state = mark_change(replay.check(BEFORE - 1), replay.state, None, BEFORE - 1)
    replay.check(BEFORE - 1)
    while replay.state.recovering:
        replay.advance(replay.done + PAIRS_PER_CHECK)
        replay.check(replay.done - 1)
    verdicts = replay.history.verdict[BEFORE : replay.done]
    return np.mean(verdicts == -log.side[BEFORE : replay.done]), np.mean(verdicts != 0)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    print("| change | `ramp` | `carry_on` | `defer` |\n" + "| --- " * 4 + "|")
    with Pool() as pool:
        for name, flip in (("20% of labels flip", 0.2), ("none", 0.0)):
            cells = [
                "{:.3f} / {:.3f}".format(*np.mean(pool.map(partial(one_run, in_doubt, flip), seeds), axis=0))
                for in_doubt in ("ramp", "carry_on", "defer")
            ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
