"""The estimated share of wrong rows, against the truth of a simulation."""

import numpy as np
import pytest

from mc3d.monitor.period import Labelling, weigh
from mc3d.monitor.wrong_verdicts import Accepted, estimate_wrong

import panels

DAY = 86_400
PAIRS = 10_000
RUNS = 200


def simulate(rng, *, error=0.175, rate=0.05, ties=0.0, corrected=0.0, kept=True, put_off=0.0, conversation=1):
    """Return the estimate for the accepted verdicts that nobody labelled, and which of those are wrong.

    People label the audits, except for errors among the last `put_off` of them, and a share `corrected` of the other
    errors. `kept` says which pairs have text. The pairs of a `conversation` are all right or all wrong.
    """
    order = np.arange(PAIRS)
    group = order // conversation
    rate, error = np.broadcast_to(rate, PAIRS), np.broadcast_to(error, PAIRS)
    tie = rng.random(PAIRS) < ties
    wrong = (rng.random(PAIRS)[group] < error) & ~tie
    draw = rng.random(PAIRS) / rate
    audit = draw < 1
    waits = wrong & (order >= (1 - put_off) * PAIRS)
    labelled = np.where(audit, ~waits, wrong & (rng.random(PAIRS) < corrected))
    eligible = audit | kept
    accepted = Accepted(
        position=np.where(audit, order + 1, 0),
        calibration=np.ones(PAIRS, int),
        auditable=np.ones(PAIRS, bool),
        eligible=eligible,
        in_set=eligible & ~labelled,
        labelled=labelled,
        wrong=wrong & labelled,
    )
    audits = panels.sample(
        np.zeros((PAIRS, 0)),
        np.where(wrong, -1, 1) * ~tie * labelled,
        position=order + 1,
        group=group,
        calibration=1,
        verdict=1.0,
        base_rate=rate,
        draw=draw,
        labelled_at=np.where(labelled, 1.0, np.nan),
    ).take(audit)
    weighted = weigh(audits, Labelling(now=DAY, expire_after=14 * DAY, window=500, alpha=0.1))
    return estimate_wrong(accepted, weighted), wrong[accepted.in_set]


LATER = np.arange(PAIRS) >= PAIRS // 2
CASES = {
    "steady": {},
    "a third are ties": {"ties": 0.3},
    "half are audits": {"rate": 0.5},
    "nearly all are audits": {"rate": 0.98},
    "people correct half of the errors": {"corrected": 0.5},
    "the better half is audited more": {"error": np.where(LATER, 0.3, 0.05), "rate": np.where(LATER, 0.03, 0.2)},
    "only the worse half has text": {"error": np.where(LATER, 0.3, 0.05), "kept": LATER, "rate": 0.2},
    "conversations of 20": {"conversation": 20},
    "the newest errors are put off": {"put_off": 0.3},
}


@pytest.mark.parametrize("case", CASES)
def test_the_estimate_is_unbiased_and_its_interval_holds_the_truth(case):
    rng, misses, held = np.random.default_rng(0), [], []
    for _ in range(RUNS):
        found, wrong = simulate(rng, **CASES[case])
        truth = wrong[: found.covered].sum()  # What is not covered is the newest.
        misses.append((found.estimate - truth) / found.covered)
        held.append(found.lower <= truth <= found.upper)
        assert found.covered >= (0.68 if "put off" in case else 1) * len(wrong)
    print(f"{case}: bias {np.mean(misses):+.4f}, coverage {np.mean(held):.3f}")
    assert abs(np.mean(misses)) < 0.01
    assert np.mean(held) >= 0.92


def test_with_no_audit_nothing_is_covered():
    found, _ = simulate(np.random.default_rng(0), rate=1e-12)
    assert (found.covered, found.labels) == (0, 0)
