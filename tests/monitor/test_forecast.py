from dataclasses import replace

import numpy as np
import pytest

from mc3d.crc.terms import Terms
from mc3d.monitor.audits import DAY, AuditTerms, Demand, Ledger
from mc3d.monitor.forecast import Supply, audit_supply, first_calibration
from mc3d.monitor.policy import Policy
from mc3d.monitor.replay import Replay, Reviewers
from mc3d.monitor.state import State

import panels

POLICY = Policy(experts=panels.EXPERTS, terms=Terms(), window=500, minimum=100, drift_threshold="auto")
PLENTY = Supply(1000)


def forecast(arrived_at, labelled_at, now, supply=PLENTY, policy=POLICY, side=None):
    """Return the forecast, in days, for audits that arrived and were labelled on these days."""
    scores, sides = panels.simulate(np.random.default_rng(0), len(arrived_at))
    sample = panels.sample(
        scores,
        sides if side is None else np.full(len(sides), side),
        arrived_at=DAY * np.array(arrived_at, float),
        labelled_at=DAY * np.array(labelled_at, float),
    )
    at, basis = first_calibration(policy, policy.select(sample, State(), now * DAY), supply, now * DAY)
    return at and at / DAY, basis


@pytest.mark.parametrize(
    ("pairs_per_day", "per_day", "delay", "ties", "asked_on"),
    [
        (1000, 10, 0, 0, 3.5),
        (1000, 10, 0.5, 0.25, 6.5),
        (20, None, 0.2, 0, 0.6),
        (12, 50, 0, 0, 3.2),
        (500, 8, 3, 0, 9),
    ],
    ids=["a budget", "ties and a delay", "the first day", "thin traffic", "a long delay"],
)
def test_the_date_is_near_the_one_on_which_a_replay_calibrates(pairs_per_day, per_day, delay, ties, asked_on):
    errors, terms = [], AuditTerms(rate=1, per_day=per_day)
    for seed in range(5):
        rng = np.random.default_rng([seed, 1])
        scores, sides = panels.simulate(rng, 20 * pairs_per_day)
        sides[rng.random(len(sides)) < ties] = 0
        log = panels.log(np.arange(len(sides)) * DAY / pairs_per_day, scores, sides)
        replay = Replay(log, POLICY, terms, Reviewers(delay=delay * DAY), seed, warns=False)
        asked, ledger = int(asked_on * pairs_per_day), Ledger()
        while replay.done < asked:
            replay.advance(min(asked, replay.done + 20))
        now = log.arrived_at[asked]
        ledger.pairs.update((log.arrived_at[:asked] // DAY).astype(int).tolist())
        ledger.audits.update((log.arrived_at[replay.history.audited] // DAY).astype(int).tolist())
        supply = audit_supply(ledger, ledger.rates(terms, Demand(500, cold=True), now), now)
        expected = first_calibration(POLICY, replay.check(now), supply, now).at
        actual = log.arrived_at[replay.run(3600).states[1][0]]
        errors.append((expected - actual) / actual)
    assert abs(np.mean(errors)) < 0.1


def test_a_spent_budget_waits_for_midnight():
    supply = Supply(daily=30, most_daily=30, left_today=0)
    assert forecast([0.1] * 40, [0.1] * 40, 0.2, supply) == (3, "audit_pace")


def test_with_no_label_yet_the_date_assumes_that_audits_are_labelled_as_they_come():
    supply = Supply(daily=30, most_daily=30, left_today=0)
    assert forecast([0.1] * 40, [np.nan] * 40, 0.2, supply) == (3, "if_labelled")


def test_a_backlog_is_worked_off_at_the_pace_of_the_labels():
    labelled_at = [*np.linspace(0.1, 4, 40), *[np.nan] * 460]
    assert forecast([0] * 500, labelled_at, 4) == (10, "label_pace")


def test_a_date_by_which_the_first_labels_are_stale_says_so():
    days = np.repeat(np.arange(5), 3)
    assert forecast(days, days, 4.5, Supply(3, 3, 0)) == (pytest.approx(5 + 85 / 3), "too_slow")


@pytest.mark.parametrize(
    ("basis", "arguments"),
    [
        ("no_traffic", {"arrived_at": [], "labelled_at": [], "supply": Supply(0)}),
        ("enough_labels", {"arrived_at": [19] * 100, "labelled_at": [19] * 100}),
        ("too_early", {"arrived_at": [19.9] * 3, "labelled_at": [19.9] * 3, "supply": Supply(3)}),
        ("no_labelling", {"arrived_at": [19.9] * 200, "labelled_at": [np.nan] * 200}),
        ("no_labelling", {"arrived_at": [18] * 20, "labelled_at": [np.nan] * 20}),
        ("no_labelling", {"arrived_at": [1] * 20, "labelled_at": [np.nan] * 20}),
        ("no_labelling", {"arrived_at": [10] * 200, "labelled_at": [10] * 50 + [np.nan] * 150}),
        ("unfit_labels", {"arrived_at": [19] * 100, "labelled_at": [19] * 100, "side": 1}),
        ("unfit_labels", {"arrived_at": [19] * 20, "labelled_at": [19] * 20, "side": 0}),
        (
            "window_too_small",
            {"arrived_at": [], "labelled_at": [], "policy": replace(POLICY, terms=Terms(alpha=0.001))},
        ),
    ],
)
def test_there_is_no_date_when_nothing_supports_one(basis, arguments):
    assert forecast(now=20, **arguments) == (None, basis)
