"""True risk and acceptance over many calibrations, by strategy and by guarantee, on the tests' simulated panel.

python benchmarks/simulated_risk.py
"""

from typing import get_args

import numpy as np
import use_test_support  # noqa: F401

from mc3d.crc import Strategy, calibrate

import panels

CALIBRATIONS, TEST_PAIRS = 2000, 20_000
GUARANTEES = [
    (500, {"guarantee": "high_probability"}),
    (500, {"guarantee": "accepted_error"}),
    (5000, {"guarantee": "accepted_error"}),
    (500, {"guarantee": "cost_sensitive", "deferral_cost": 0.2}),
]


def print_row(labels: int, terms: dict) -> None:
    """Calibrate many times on that many labels, test each rule on fresh pairs, and print a row of the table."""
    rng, errors, acceptances = np.random.default_rng(0), [], []
    experts = panels.EXPERTS[:1] if terms.get("strategy") == "single" else panels.EXPERTS
    for _ in range(CALIBRATIONS):
        scores, sides = panels.simulate(rng, labels)
        rule = calibrate({name: panels.columns(scores)[name] for name in experts}, panels.letters(sides), **terms)
        scores, sides = panels.simulate(rng, TEST_PAIRS)
        verdicts = panels.verdicts(rule, scores)
        counted = np.count_nonzero(verdicts) if rule.guarantee == "accepted_error" else len(sides)
        errors.append(np.sum(verdicts == -sides) / max(counted, 1))
        acceptances.append(np.mean(verdicts != 0))
    low, high = np.quantile(errors, [0.05, 0.95])
    name = ", ".join(f"`{value}`" for value in terms.values())
    print(
        f"| {name} | {labels:,} | {np.mean(errors):.4f} | {low:.3f} and {high:.3f} "
        f"| {np.mean(np.array(errors) > rule.alpha):.1%} | {np.mean(acceptances):.3f} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| terms | labels | mean risk | nine in ten between | above α | acceptance |\n" + "| --- " * 6 + "|")
    for strategy in get_args(Strategy):
        print_row(500, {"strategy": strategy})
    for labels, terms in GUARANTEES:
        print_row(labels, terms)
