"""The share of expert calls that skipping saves on a file of labelled scores, with each expert as the dearest.

python benchmarks/skipped_calls.py SCORES.jsonl
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import use_test_support  # noqa: F401

from mc3d.cli.offline.calibrate import calibrate_rows, experts_in
from mc3d.crc.terms import Terms
from mc3d.daemon import verdicts
from mc3d.files.pairs import read_pairs

from recorded import in_stages

SPLITS, AUDIT_RATE = 100, 0.05


def main(file: Path) -> None:
    """Calibrate on half of the conversations, decide the rest with and without skipping, and print the savings."""
    rows, rng = read_pairs(file), random.Random(0)
    experts, groups = list(experts_in(rows).values()), sorted({row.pair.group for row in rows})
    skipped, changed, pairs = Counter(), Counter(), 0
    for _ in range(SPLITS):
        half = set(rng.sample(groups, len(groups) // 2))
        calibration = calibrate_rows([row for row in rows if row.pair.group in half], experts, Terms())
        traffic = [row.pair.for_experts().supplied for row in rows if row.pair.group not in half]
        pairs += len(traffic)
        ids, audits = [str(number) for number in range(len(traffic))], [False] * len(traffic)
        in_full = verdicts.decide(calibration, "default", ids, traffic, audits)
        for dearest in experts:
            by_cost = [*(name for name in experts if name != dearest), dearest]
            results = in_stages(calibration.rule, traffic, by_cost)
            with_skipping = verdicts.decide(calibration, "default", ids, list(results.values()), audits)
            for decision, reference in zip(with_skipping, in_full, strict=True):
                skipped[dearest] += len(decision.skipped)
                changed[dearest] += (decision.verdict, decision.reason) != (reference.verdict, reference.reason)
    print(
        f"| the dearest expert | calls saved | with {AUDIT_RATE:.0%} audits | verdicts changed |\n" + "| --- " * 4 + "|"
    )
    for name in experts:
        saved = skipped[name] / pairs / len(experts)
        print(f"| {name} | {saved:.1%} | {saved * (1 - AUDIT_RATE):.1%} | {changed[name]} of {pairs:,} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Labelled pairs with scores.")
    main(parser.parse_args().file)
