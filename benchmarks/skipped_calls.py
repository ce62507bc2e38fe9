"""The share of expert calls that skipping saves on a file of labelled scores, for each order of cost.

PYTHONPATH=tests/support python benchmarks/skipped_calls.py SCORES.jsonl
"""

import random
import sys
from collections import Counter
from pathlib import Path

from mc3d.cli.files.pairs import read_pairs
from mc3d.cli.offline.calibrate import calibrate_rows, experts_in
from mc3d.crc.terms import Terms
from mc3d.daemon import verdicts

from recorded import in_stages

SPLITS, AUDIT_RATE = 100, 0.05


def main(file: Path) -> None:
    rows, rng = read_pairs(file), random.Random(0)
    experts, groups = list(experts_in(rows).values()), sorted({row.pair.group for row in rows})
    skipped, changed, pairs = Counter(), Counter(), 0
    for _ in range(SPLITS):
        half = set(rng.sample(groups, len(groups) // 2))
        made = calibrate_rows([row for row in rows if row.pair.group in half], experts, Terms())
        traffic = [row.pair.for_experts().supplied for row in rows if row.pair.group not in half]
        pairs += len(traffic)
        ids, audits = [str(number) for number in range(len(traffic))], [False] * len(traffic)
        in_full = verdicts.decide(made, "default", ids, traffic, audits)
        for dearest in experts:
            found = in_stages(made.rule, traffic, sorted(experts, key=dearest.__eq__))
            for some, whole in zip(
                verdicts.decide(made, "default", ids, [*found.values()], audits), in_full, strict=True
            ):
                skipped[dearest] += len(some.skipped)
                changed[dearest] += (some.verdict, some.reason) != (whole.verdict, whole.reason)
    print(
        f"| the dearest expert | calls saved | with {AUDIT_RATE:.0%} audits | verdicts changed |\n" + "| --- " * 4 + "|"
    )
    for name in experts:
        saved = skipped[name] / pairs / len(experts)
        print(f"| {name} | {saved:.1%} | {saved * (1 - AUDIT_RATE):.1%} | {changed[name]} of {pairs:,} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
