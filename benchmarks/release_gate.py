"""How often `mc3d compare` is wrong when it is run after every ten labels, and how many labels it needs.

python benchmarks/release_gate.py [SCORES.jsonl BASELINE CANDIDATE]
"""

import sys
from pathlib import Path

import numpy as np
import use_test_support  # noqa: F401

from gates import duels, false_decisions, first_decision, orders_of_file

RUNS = 1000
EQUAL_MODELS = {
    "a panel at chance": {"pairs": 1000},
    "a good panel that favours the candidate": {"pairs": 5000, "agreement": 0.9, "flattery": 0.3},
    "five pairs a conversation, all with one winner": {"pairs": 1000, "size": 5},
}

if __name__ == "__main__":
    for name, simulation in EQUAL_MODELS.items():
        better, worse = false_decisions(np.random.default_rng(0), RUNS, **simulation)
        print(f"equal models, {name}: better in {better:.1%} of runs, worse in {worse:.1%}", flush=True)
    for agreement in (0, 0.8):
        rng = np.random.default_rng(0)
        labels = [first_decision(duels(rng, 5000, 0.4, agreement=agreement))[0] for _ in range(RUNS)]
        print(f"a win rate of 40%, a panel that is right {(1 + agreement) / 2:.0%}: {np.median(labels):.0f} labels")
    if sys.argv[1:]:
        file, baseline, candidate = sys.argv[1:]
        ends = list(
            map(first_decision, orders_of_file(np.random.default_rng(0), Path(file), baseline, candidate, RUNS))
        )
        worse = np.mean([decision == "worse" for _, decision in ends])
        print(
            f"{candidate}: worse in {worse:.1%} of runs, after a median of {np.median([n for n, _ in ends]):.0f} labels"
        )
