import math

import numpy as np
import pytest

from mc3d.crc.terms import Terms
from mc3d.monitor.risk import measure_risk
from mc3d.monitor.window import HORIZON, select_window

import panels
from panels import fitted, true_risk, verdicts


def select(sides, *, size=100, now=10.0, **changes):
    sample = panels.sample(np.ones((len(sides), 3)), sides, **changes)
    return select_window(sample, now, size=size, minimum=1, terms=Terms(), expire_after=5)


def test_the_window_is_the_newest_arrivals_whenever_their_labels_came():
    window = select([1] * 5, size=2, labelled_at=[9, 8, 7, 2, 1])
    assert window.usable.label_id.tolist() == [3, 4]


def test_ties_are_counted_and_take_no_place():
    window = select([1, 0, -1, 0, 0], size=2)
    assert (window.usable.label_id.tolist(), window.ties) == ([0, 2], 3)


def test_what_happens_after_now_is_not_seen():
    window = select([1, 1, 1], arrived_at=[9, 9, 11], labelled_at=[9, 11, 12])
    assert (len(window.usable), window.vacancies) == (1, 98)


def test_an_audit_that_met_an_outage_measures_risk_but_does_not_calibrate():
    window = select([1, 1], scored=[True, False], calibration=1, verdict=1)
    assert (window.usable.label_id.tolist(), len(window.served), window.unscored) == ([0], 2, 1)


def test_risk_rests_only_on_verdicts_served_under_todays_promise():
    window = select([1, 1, 1], calibration=[0, 1, 2], same_promise=[True, False, True])
    assert (len(window.usable), window.served.label_id.tolist()) == (3, [2])


def test_unlabelled_audits_hold_their_places_until_they_expire():
    window = select([1, 0, 0], size=5, arrived_at=[0, 4, 6], labelled_at=[1, math.nan, math.nan])
    assert window.vacancies == 3


def test_a_calibration_whose_accepted_audits_have_no_label_waits_and_others_do_not():
    window = select(
        [1, 0, 1, 1, 1, 0],
        calibration=[1, 1, 2, 2, 0, 0],
        verdict=[0, 1, 0, 1, 0, 0],
        labelled_at=[0, math.nan, 0, 0, 0, math.nan],
    )
    assert window.usable.label_id.tolist() == [2, 3, 4]


def test_a_tie_counts_as_labelled_when_thinning():
    assert len(select([1, 0], calibration=1, verdict=[0, 1]).usable) == 1


def test_nothing_before_the_horizon_matters_once_no_audit_is_pending():
    rng, size = np.random.default_rng(0), 10
    labelled = rng.random(300) < np.linspace(0.1, 0.9, 300)
    sample = panels.sample(
        *panels.simulate(rng, 300),
        calibration=1,
        verdict=rng.integers(2, size=300),
        labelled_at=np.where(labelled, 0, math.nan),
    )
    recent = sample.take(slice(np.flatnonzero(labelled)[-HORIZON * size], None))
    whole, part = (
        select_window(rows, 6, size=size, minimum=1, terms=Terms(), expire_after=5) for rows in (sample, recent)
    )
    assert (whole.usable.label_id.tolist(), whole.vacancies) == (part.usable.label_id.tolist(), part.vacancies)


@pytest.mark.parametrize(
    "accepted_labelled",
    [lambda rng: rng.random(1500) < 1 / 3, lambda _: np.arange(1500) < 690],
    ids=["a third of accepted audits", "accepted audits far behind"],
)
def test_labelling_deferred_audits_first_fools_neither_calibration_nor_the_risk_shown(accepted_labelled):
    rng, true_risks, shown_error, unthinned = np.random.default_rng(0), [], [], []
    for _ in range(300):
        first = fitted(*panels.simulate(rng, 500))
        scores, sides = panels.simulate(rng, 1500)
        served = verdicts(first, scores)
        labelled = (served == 0) | accepted_labelled(rng)
        sample = panels.sample(
            scores, sides * labelled, calibration=1, verdict=served, labelled_at=np.where(labelled, 0, math.nan)
        )
        window = select_window(sample, 6, size=500, minimum=1, terms=Terms(), expire_after=5)
        true_risks.append(true_risk(rng, fitted(window.usable.scores, window.usable.side)))
        shown_error.append(measure_risk(window.served).estimate - true_risk(rng, first))
        unthinned.append(true_risk(rng, fitted(scores[labelled][-500:], sides[labelled][-500:])))
    assert np.mean(true_risks) < 0.103 < 0.108 < np.mean(unthinned)
    assert abs(np.mean(shown_error)) < 0.003
