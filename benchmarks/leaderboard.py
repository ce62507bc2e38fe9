"""How wide the leaderboard's intervals are, and how often they cover the win rates that all of a file's labels give.

python benchmarks/leaderboard.py SCORES.jsonl
"""

import argparse
from pathlib import Path

import use_test_support  # noqa: F401

from tournaments import trial_on_file

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Labelled pairs with scores and the names of their models.")
    figures = trial_on_file(parser.parse_args().file)
    for name, figure in figures.items():
        print(f"{name}: {figure:.4f}")
    print(f"narrower by {1 - figures['width'] / figures['width of audits alone']:.1%}")
