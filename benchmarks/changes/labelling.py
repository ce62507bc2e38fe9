"""The risk that is served and the risk that is shown, when people label late, in batches, or not at all.

python benchmarks/changes/labelling.py [--runs 20] [--habit N]
"""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The runs are spread over processes.

import math
from collections.abc import Callable
from functools import partial
from multiprocessing import Pool
from typing import NamedTuple

import numpy as np
import use_test_support  # noqa: F401

from mc3d.monitor.audits import DAY, AuditTerms
from mc3d.monitor.replay import Replay, Reviewers
from mc3d.monitor.risk import measure_risk

import panels
from monitors import default_policy

HOUR, WEEK = DAY / 24, 7 * DAY
PAIRS_A_DAY, DAYS, CHECKS_A_DAY = 20_000, 30, 12


class Pairs(NamedTuple):
    """What decides when a pair is labelled."""

    at: np.ndarray
    hard: np.ndarray
    rng: np.random.Generator


class Habit(NamedTuple):
    """A way of labelling. People toss a coin on the hard pairs, whose scores look like those of the others."""

    name: str
    delay: Callable[[Pairs], np.ndarray]
    hard_share: float = 0.2
    run: int = 1
    """The number of pairs in a row that are all hard or all easy."""


def put_off(seconds: float) -> Callable[[Pairs], np.ndarray]:
    """Return the delays of people who label the easy pairs at once."""
    return lambda pairs: pairs.hard * seconds


def scattered(pairs: Pairs) -> np.ndarray:
    """Return log-normal delays, with a median of an hour for easy pairs and of ten for hard ones."""
    return np.where(pairs.hard, 10, 1) * HOUR * pairs.rng.lognormal(size=len(pairs.at))


def skipping(pairs: Pairs) -> np.ndarray:
    """Return the delays of people who never label a random tenth of the pairs."""
    return np.where(pairs.rng.random(len(pairs.at)) < 0.1, math.inf, 0)


HABITS = (
    Habit("every label at once", put_off(0)),
    Habit("every label 24 h late", lambda pairs: np.full(len(pairs.at), DAY)),
    Habit("a hard fifth 6 h late", put_off(6 * HOUR)),
    Habit("a hard fifth 24 h late", put_off(DAY)),
    Habit("a hard fifth 3 days late", put_off(3 * DAY)),
    Habit("a hard 4% 24 h late", put_off(DAY), hard_share=0.04),
    Habit("a hard fifth 24 h late, in runs of 20 audits", put_off(DAY), run=400),
    Habit("a hard fifth once a week", lambda pairs: pairs.hard * (WEEK - pairs.at % WEEK)),
    Habit("scattered delays, ten times longer if hard", scattered),
    Habit("on time, and a hard fifth 24 h late from day 10", lambda pairs: pairs.hard * DAY * (pairs.at > 10 * DAY)),
    Habit("a random tenth never", skipping),
    Habit("a random tenth never, and a hard fifth 24 h late", lambda pairs: skipping(pairs) + pairs.hard * DAY),
)


def one_run(habit: int, seed: int) -> tuple[float, ...]:
    """Return the risk served and the acceptance in each half of the days, and the risk shown in the second."""
    rng = np.random.default_rng([seed, 1])
    times = np.arange(DAYS * PAIRS_A_DAY) * DAY / PAIRS_A_DAY
    hard = np.repeat(rng.random(len(times) // HABITS[habit].run) < HABITS[habit].hard_share, HABITS[habit].run)
    log = panels.log(times, *panels.simulate(rng, len(times), flip=hard / 2))
    reviewers = Reviewers(delay=HABITS[habit].delay(Pairs(times, hard, rng)))
    replay = Replay(log, default_policy(0.1), AuditTerms(rate=0.05, boost=4), reviewers, seed, warns=False)
    shown = []
    for until in np.linspace(0, len(log), DAYS * CHECKS_A_DAY + 1, dtype=int)[1:]:
        replay.advance(until)
        window = replay.check(times[until - 1])
        if until > len(log) / 2:
            shown.append(measure_risk(window.served).estimate)
    verdicts, figures = replay.history.verdict, []
    for half in (slice(replay.history.states[1][0], len(log) // 2), slice(len(log) // 2, None)):
        figures += [np.mean(verdicts[half] == -log.side[half]), np.mean(verdicts[half] != 0)]
    return *figures, np.mean(shown)


def main() -> None:
    """Print a row for each habit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--habit", type=int, choices=range(len(HABITS)), action="append")
    options = parser.parse_args()
    print("| labels | days 1 to 15 | days 16 to 30 | risk shown | standard error |\n" + "| --- " * 5 + "|")
    with Pool() as pool:
        for habit in options.habit or range(len(HABITS)):
            runs = np.array(pool.map(partial(one_run, habit), range(options.runs), chunksize=1))
            cells = "{:.4f} / {:.3f} | {:.4f} / {:.3f} | {:.4f}".format(*runs.mean(axis=0))
            error = runs[:, [0, 2, 4]].std(axis=0).max() / len(runs) ** 0.5
            print(f"| {HABITS[habit].name} | {cells} | {error:.4f} |", flush=True)


if __name__ == "__main__":
    main()
