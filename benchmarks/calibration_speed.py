"""How long calibrating takes, and how that compares with MAPIE's risk controller on the same rows.

python benchmarks/calibration_speed.py

The comparison is left out unless MAPIE is installed: pip install -e '.[benchmarks]'
"""

import statistics
from functools import partial
from importlib.util import find_spec

import numpy as np
import use_test_support  # noqa: F401

from mc3d.crc import calibrate

import panels
from timing import timed

REPEATS = 7
TERMS = [
    *({"strategy": strategy} for strategy in ("average", "voting", "mc3", "pooled", "weighted")),
    {"tie_break": True},
    {"guarantee": "high_probability"},
    {"guarantee": "accepted_error"},
    {"guarantee": "cost_sensitive", "deferral_cost": 0.2},
]


def median_time(work) -> float:
    """Return the median seconds of a call, after one untimed call that does any imports."""
    work()
    return statistics.median(timed(work) for _ in range(REPEATS))


def mapie_threshold(scores: np.ndarray, sides: np.ndarray) -> float:
    """Return the threshold on the mean score that MAPIE picks from its default grid of 100.

    Class 1 means that the panel is right, and predicting class 1 accepts the pair.
    """
    from mapie.risk_control import BinaryClassificationController, BinaryRisk

    margin = scores.mean(axis=1)
    confidence = abs(margin) / abs(margin).max()
    controller = BinaryClassificationController(
        lambda rows: np.column_stack([1 - rows[:, 0], rows[:, 0]]),
        BinaryRisk(lambda right, accepted: (accepted == 1) & (right == 0), lambda right, _: right >= 0, False),
        target_level=0.1,
        confidence_level=0.95,
        best_predict_param_choice=BinaryRisk(lambda _, accepted: accepted == 1, lambda right, _: right >= 0, True),
    )
    controller.calibrate(confidence[:, None], (margin * sides > 0).astype(int))
    return controller.best_predict_param * abs(margin).max()


def main() -> None:
    """Print the time of a calibration under each of the terms."""
    scores, sides = panels.simulate(np.random.default_rng(0), 1_000_000)
    calibrate_large = partial(calibrate, panels.columns(scores), panels.letters(sides))
    scores, sides = scores[:10_000], sides[:10_000]
    calibrate_small = partial(calibrate, panels.columns(scores), panels.letters(sides))
    mapie_seconds = median_time(partial(mapie_threshold, scores, sides)) if find_spec("mapie") else None
    print("| terms | a million rows | 10,000 rows | MAPIE's time over that |\n" + "| --- " * 4 + "|")
    for terms in TERMS:
        name = ", ".join(f"{key}: {value}".lower() for key, value in terms.items())
        large = median_time(partial(calibrate_large, **terms))
        small = median_time(partial(calibrate_small, **terms))
        ratio = f"{mapie_seconds / small:.0f}×" if mapie_seconds else "–"
        print(f"| `{name}` | {large:.2f} s | {1000 * small:.1f} ms | {ratio} |", flush=True)
    if mapie_seconds is None:
        print("MAPIE is not installed. To compare with it, run: pip install -e '.[benchmarks]'")
        return
    threshold = calibrate_small(strategy="average", guarantee="high_probability").t
    print(f"MAPIE takes {1000 * mapie_seconds:.0f} ms, and finds t = {mapie_threshold(scores, sides):.4f}.")
    print(f"For the same promise, `average` with `high_probability` finds {threshold:.4f}.")


if __name__ == "__main__":
    main()
