"""Risk and acceptance under each monitor on human-labelled data, with the conversations in random orders.

python benchmarks/changes/real.py FILE [LATER_FILE] --expert NAME...

The files must hold scores. With two files, the second follows the first, and the figures are for the second alone.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from mc3d.cli.offline.replay.logs import log_of
from mc3d.files.pairs import read_pairs
from mc3d.monitor.actions import Alarm, Warn
from mc3d.monitor.audits import AuditTerms
from mc3d.monitor.replay import Log, Replay, Reviewers
from mc3d.monitor.sample import resampling_units

from monitors import policies


def shuffled(log: Log, boundary: int, rng: np.random.Generator) -> Log:
    """Return the log with its conversations in random order. Each stays together, and on its side of `boundary`."""
    conversation = resampling_units(log.group)
    order = np.lexsort((rng.random(conversation.max() + 1)[conversation], np.arange(len(log)) >= boundary))
    return replace(log.take(order), arrived_at=log.arrived_at)


def main() -> None:
    """Replay the files many times under each monitor, and print the means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--expert", action="append", required=True)
    parser.add_argument("--audit-rate", type=float, default=1)
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    parts = [read_pairs(path) for path in options.files]
    whole = log_of([row for part in parts for row in part], options.expert, None, 1000, segments={})
    boundary = len(whole) - len(parts[-1])
    print("| monitor | risk | acceptance | labels | runs with an alarm | runs with a warning |\n" + "| --- " * 6 + "|")
    terms = AuditTerms(rate=options.audit_rate, boost=4)
    for name, simulated_policy in policies(0.1).items():
        policy = replace(simulated_policy, experts=tuple(options.expert))
        results = []
        for seed in range(options.runs):
            log = shuffled(whole, boundary, np.random.default_rng([seed, 1]))
            replay = Replay(log, policy, terms, Reviewers(), seed, warns=name == "mc3d")
            replayed = replay.run(check_every=10 * log.arrived_at[1] / options.audit_rate)
            first = max(boundary, replayed.states[1][0])
            decisive = log.side[first:] != 0
            verdict, side = replayed.verdict[first:][decisive], log.side[first:][decisive]
            kinds = {type(event.action) for event in replayed.events if event.pair > first}
            labels = replayed.audited[first:].sum()
            results.append((np.mean(verdict == -side), np.mean(verdict != 0), labels, Alarm in kinds, Warn in kinds))
        risk, acceptance, labels, alarmed, warned = np.transpose(results)
        print(
            f"| {name} | {risk.mean():.4f} ± {risk.std(ddof=1) / len(risk) ** 0.5:.4f} | {acceptance.mean():.3f} "
            f"| {labels.mean():.0f} | {alarmed.mean():.0%} | {warned.mean():.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
