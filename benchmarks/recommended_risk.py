"""True risk and acceptance when a file is evaluated and then imported, for the recommendation and the tables' best row.

python benchmarks/recommended_risk.py [SCORED_FILE ...]

With files, the pairs are drawn from them, with replacement, in place of the simulated judges.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import use_test_support  # noqa: F401

from mc3d.cli.offline.calibrate import decisive_rows, experts_in
from mc3d.cli.offline.score_table import labelled_columns
from mc3d.files.pairs import read_pairs

from recommending import Judges, after_import, recommendation_for, terms_of

FILES, SPLITS, FRESH_PAIRS = 300, 6, 10_000
SIMULATED = [
    ("12 equal", Judges((0.7,) * 12), 100),
    ("12 equal", Judges((0.7,) * 12), 300),
    ("12 equal", Judges((0.7,) * 12), 1000),
    ("3 good, 9 guessing", Judges((0, 0, 0, 0.7) * 3), 100),
    ("3 equal, whole numbers", Judges((0.7,) * 3, whole_numbers=True), 100),
    ("3 barely above chance", Judges((0.25,) * 3), 100),
    ("3 barely above chance", Judges((0.14,) * 3), 300),
    ("3 weaker still", Judges((0.09,) * 3), 300),
]


def drawn_from(path: Path):
    """Return a function that draws independent pairs from a scored file."""
    rows = decisive_rows(read_pairs(path))
    pairs = labelled_columns(rows, list(experts_in(rows).values()))

    def draw(rng, n):
        keys = rng.integers(2**62, size=n)
        return replace(pairs.take(rng.integers(len(pairs), size=n)), key=keys, group=keys)

    return draw


def print_row(name: str, draw, labels: int) -> None:
    """Evaluate and import many files of that many labels, and print a row of the table."""
    rng, best, recommended, reported = np.random.default_rng(0), [], [], []
    for _ in range(FILES):
        pairs, fresh = draw(rng, labels), draw(rng, FRESH_PAIRS)
        advice = recommendation_for(pairs, SPLITS)
        if result := advice.best_in_tables:
            best.append(after_import(result.experts, terms_of(result), pairs, fresh))
        if result := advice.result:
            terms, window = terms_of(result, advice.settings["alpha"]), advice.settings["calibration"]["window"]
            recommended.append(after_import(result.experts, terms, pairs, fresh, window))
            reported.append((result.risk, result.acceptance))
    cells = ["{:.3f} / {:.3f}".format(*np.mean(figures, axis=0)) for figures in (best, recommended, reported)]
    error = np.std(recommended, axis=0)[0] / len(recommended) ** 0.5
    print(f"| {name} | {labels:,} | {len(recommended) / FILES:.0%} | {' | '.join(cells)} | {error:.4f} |", flush=True)


if __name__ == "__main__":
    print("| judges | labels | get settings | best row | recommended | as reported | error |\n" + "| --- " * 7 + "|")
    from_files = [(path.name, drawn_from(path), 100) for path in map(Path, sys.argv[1:])]
    for case in from_files or SIMULATED:
        print_row(*case)
