"""Each strategy's true risk and acceptance over many calibrations, on the tests' simulated panel.

PYTHONPATH=tests/support python benchmarks/simulated_risk.py
"""

from typing import get_args

import numpy as np

from mc3d.crc import Strategy, calibrate

import panels

CALIBRATIONS, LABELS, TEST_PAIRS = 2000, 500, 20_000

print("| strategy | mean risk | nine in ten between | above α | acceptance |\n| --- | --- | --- | --- | --- |")
for strategy in get_args(Strategy):
    rng, risks, acceptances = np.random.default_rng(0), [], []
    experts = panels.EXPERTS[:1] if strategy == "single" else panels.EXPERTS
    for _ in range(CALIBRATIONS):
        scores, sides = panels.simulate(rng, LABELS)
        rule = calibrate(
            {name: panels.columns(scores)[name] for name in experts}, panels.letters(sides), strategy=strategy
        )
        scores, sides = panels.simulate(rng, TEST_PAIRS)
        margins = rule.margin(panels.columns(scores))
        risks.append(np.mean(-sides * margins > rule.t))
        acceptances.append(np.mean(abs(margins) > rule.t))
    low, high = np.quantile(risks, [0.05, 0.95])
    above = np.mean(np.array(risks) > rule.alpha)
    print(
        f"| `{strategy}` | {np.mean(risks):.4f} | {low:.3f} and {high:.3f} | {above:.0%} | {np.mean(acceptances):.3f} |"
    )
