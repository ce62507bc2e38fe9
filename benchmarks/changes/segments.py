"""How soon a segment above α is deferred and then cleared, and how much is deferred when no segment differs.

python benchmarks/changes/segments.py [RUNS]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The runs are spread over processes.

import math
import sys
from dataclasses import replace
from functools import partial
from multiprocessing import Pool

import numpy as np
import use_test_support  # noqa: F401

from mc3d.monitor.actions import SegmentSwitch
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.replay import Replay, Reviewers

import panels
from monitors import default_policy

SHARES = {"topic=crisis": 0.05, "topic=billing": 0.15, "topic=other": 0.8}
LABELS, CHECK_EVERY = 10_000, 50
BAD_FLIP = 0.26
"""The share of flipped labels that gives the crisis topic a risk of about 0.25."""


def one_run(flip: float, seed: int) -> tuple[float, ...]:
    """Return the labels until the crisis topic is first deferred, and the share of the time that each topic is."""
    rng = np.random.default_rng([seed, 1])
    topic = rng.choice(len(SHARES), LABELS, p=list(SHARES.values()))
    scores, sides = panels.simulate(rng, LABELS, flip=flip * (topic == 0))
    log = panels.log(np.arange(LABELS, dtype=float), scores, sides, segments=topic[:, None] == range(len(SHARES)))
    policy = replace(default_policy(0.1), segments=tuple(SHARES))
    history = Replay(log, policy, AuditTerms(rate=1), Reviewers(), seed, warns=False).run(CHECK_EVERY)
    deferred = {name: np.zeros(LABELS, bool) for name in SHARES}
    for pair, _, action in history.events:
        if isinstance(action, SegmentSwitch):
            deferred[action.segment][pair:] = action.deferred
    crisis = np.flatnonzero(deferred["topic=crisis"])
    first = crisis[0] if len(crisis) else math.inf
    return first, np.mean((history.verdict == -sides)[topic == 0]), *(flags.mean() for flags in deferred.values())


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    print("| crisis | median labels to defer it | its risk as served | time deferred: crisis | billing | other |")
    print("| --- " * 6 + "|")
    with Pool() as pool:
        for name, flip in (("has a risk of 0.25", BAD_FLIP), ("is like the rest", 0.0)):
            first, risk, *shares = np.transpose(pool.map(partial(one_run, flip), seeds))
            median = np.quantile(first, 0.5, method="higher")
            cells = [f"{median:.0f}" if median < math.inf else "never", f"{risk.mean():.3f}"]
            print(f"| {name} | {' | '.join(cells + [f'{share.mean():.1%}' for share in shares])} |", flush=True)
