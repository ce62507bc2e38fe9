"""The default `in_doubt`, late labels and the error debt, through a real daemon whose clock is moved on."""

import numpy as np
import pytest

from mc3d.monitor.audits import DAY

import panels
from harness import query
from reviewing import Reviewer, spoken

pytestmark = pytest.mark.both_stores

AUDIT_ALL = {"audit": {"rate": 1}}


@pytest.fixture
def api(start):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(500))
    return api


def reasons(decisions):
    return {(decision["state"], decision["reason"]) for decision in decisions}


def agreeing(api, pairs):
    """Return the pairs as easy ones, on which people agree with any verdict."""
    verdicts = [decision["verdict"] for decision in api.judge(pairs)]
    return [pair if side == "defer" else pair | {"label": side} for pair, side in zip(pairs, verdicts, strict=True)]


def verifies(api, calibration):
    return api.http.get(f"/v1/calibrations/{calibration.id}/verification").json()["matches"]


def test_after_a_marked_change_acceptance_climbs_back_on_later_labels_alone(api, start):
    api.post("/v1/changes")
    later = panels.pairs(100, 1, flip=0.2)
    assert reasons(api.traffic(later[:8])) == {("recovering", "recovering")}
    assert (api.check(), api.status()["promise_in_force"]) == (None, False)

    api.traffic(later[8:30])
    made = api.check()
    assert (made.trigger, made.n, verifies(api, made), api.check()) == ("climb", 30, True, None)
    api = start(**AUDIT_ALL)
    assert reasons(api.traffic(later[30:60])) == {("climbing", "confident"), ("climbing", "uncertain")}
    assert (api.check().n, api.status()["promise_in_force"]) == (60, True)

    api.traffic(later[60:])
    assert (api.check().trigger, api.status()["state"], api.events("alarm")) == ("recovery", "calibrated", [])


def test_a_new_model_stops_warning_once_the_stream_has_calibrated_on_its_pairs(api):
    api.judge([panels.pairs(1)[0] | {"model_a": "v2"}])
    api.check()
    assert [warning["kind"] for warning in api.status()["warnings"]] == ["new_model"]
    api.post("/v1/changes")
    api.traffic([pair | {"model_a": "v2"} for pair in panels.pairs(100, 1)])
    assert (api.check().trigger, api.check(), api.status()["promise_in_force"]) == ("recovery", None, True)


def test_a_second_marked_change_drops_the_climbing_rule_too(api):
    api.post("/v1/changes")
    api.traffic(panels.pairs(30, 1))
    api.check()
    api.post("/v1/changes")
    assert reasons(api.judge(panels.pairs(5, 2))) == {("recovering", "recovering")}


def test_the_dropped_rules_errors_raise_no_alarm_that_would_bring_old_labels_back(api):
    api.post("/v1/changes")
    api.traffic(panels.pairs(90, 1, flip=0.5))
    assert (api.check().n, api.check(), api.events("alarm")) == (90, None, [])


@pytest.mark.parametrize("by_import", [False, True])
def test_a_stale_stream_defers_until_it_has_calibrated_on_recent_labels_alone(api, by_import):
    api.check(later=29.9 * DAY)
    assert api.status()["state"] == "calibrated"
    api.check(later=30.1 * DAY)
    assert reasons(api.traffic(panels.pairs(99, 1, flip=0.2))) == {("stale", "stale")}
    assert api.check(later=31 * DAY) is None

    if by_import:
        api.import_pairs(panels.pairs(21, 2, flip=0.2))
    else:
        api.traffic(panels.pairs(21, 2, flip=0.2))
        assert api.status()["state"] == "stale"  # The old rule must not decide again in the meantime.
        api.check(later=31 * DAY)
    status = api.status()
    assert (status["state"], status["calibration"]["n"], status["change"]["cause"]) == ("calibrated", 120, "stale")


def test_labels_on_deferred_verdicts_alone_do_not_end_a_stale_spell(api):
    api.check(later=31 * DAY)
    pairs = panels.pairs(900, 1)
    api.judge(pairs)
    deferred = query(api.store, "select id from pairs join decisions on pair = seq where panel_verdict = 'defer'")
    api.label([pair for pair in pairs if (pair["id"],) in deferred])
    assert (len(deferred) > 100, api.check(later=31 * DAY), api.status()["state"]) == (True, None, "stale")


def test_labels_wait_for_the_audits_that_were_put_off_also_across_a_restart(api, start):
    pairs = panels.pairs(2800, 1)
    api.label(agreeing(api, pairs[:100]))
    api.judge(pairs[100:])
    api.label(agreeing(api, [pair for number, pair in enumerate(pairs[100:]) if number % 10 > 1]))
    before, api = api.status(), start(**AUDIT_ALL)
    for status in (before, api.status()):
        assert status["labels"].items() >= {"usable": 500, "unsettled": 2160, "put_off": 540}.items()
        assert (status["risk"]["labels"], api.triggers()) == (100, ["import"])
    api.label(pairs)
    assert (api.check(later=DAY).trigger, api.status()["labels"]["unsettled"]) == ("refresh", 0)


def test_a_desk_that_cannot_keep_up_holds_no_label_up_until_someone_skips_pairs(api):
    ann = Reviewer(api, "ann")
    for seed in range(20):
        api.judge(spoken(3, seed))
        ann.label_next()
    assert api.status()["labels"].items() >= {"pending": 40, "unsettled": 0}.items()

    for seed in range(20, 23):
        api.judge(spoken(1, seed))
        api.check()
        ann.skip(*ann.cards(1))
    api.judge(spoken(1, 23))
    ann.label_next()
    assert api.status()["labels"].items() >= {"unsettled": 1, "put_off": 3}.items()


def test_audits_that_expire_stop_holding_labels_up_and_are_counted(api):
    pairs = panels.pairs(400, 1)
    api.judge(pairs)
    api.label(agreeing(api, [pair for number, pair in enumerate(pairs) if number % 5]))
    assert (api.check(later=13.9 * DAY), api.status()["risk"]) == (None, None)
    assert api.check(later=14.1 * DAY).trigger == "refresh"
    status = api.status()
    assert status["labels"].items() >= {"pending": 0, "unsettled": 0, "expired": 80}.items()
    assert status["risk"]["labels"] > 280


def test_a_first_calibration_with_labels_missing_says_so_and_verifies(start):
    api, pairs = start(), panels.pairs(300)
    api.judge(pairs)
    api.label([pair for number, pair in enumerate(pairs) if number % 10])
    made = api.check()
    assert (made.n, made.missing_labels, made.alpha, made.level < 0.07) == (270, 30, 0.1, True)
    assert verifies(api, made)


def test_the_text_of_unsettled_labels_outlasts_its_retention(start):
    api = start(**AUDIT_ALL | {"audit": {"rate": 1, "expire_after": "60d"}, "calibration": {"window": 100}})
    pairs = [pair | {"context": f"Question {number}?"} for number, pair in enumerate(panels.pairs(600))]
    api.traffic(pairs[:300])
    api.check()
    api.judge(pairs[300:])
    api.label([pair for number, pair in enumerate(pairs[300:]) if number % 5 > 1])
    api.check(later=31 * DAY)
    api.service.retention.sweep()
    kept = {pair_id for (pair_id,) in query(api.store, "select id from pairs join texts on pair = seq")}
    assert kept == {pair["id"] for pair in pairs[200:]}


def test_the_debt_tightens_the_next_calibration_and_outlasts_the_window_and_a_restart(start):
    settings = AUDIT_ALL | {"calibration": {"window": 100}, "drift": {"risk": False, "threshold": 99}}
    api = start(**settings)
    api.import_pairs(panels.pairs(100))
    wrong = []
    for seed, flip in enumerate([0.9, 0.3, 0.3, 0.3, 0.3, 0.3, 0.3], 1):
        pairs = panels.pairs(100, seed, flip=flip)
        verdicts = [decision["verdict"] for decision in api.traffic(pairs)]
        wrong += [verdict not in ("defer", pair["label"]) for verdict, pair in zip(verdicts, pairs, strict=True)]
        made = api.check()
    owed = np.sum(wrong) - 0.1 * len(wrong)
    assert owed > 5
    assert (made.level, made.alpha, verifies(api, made)) == (pytest.approx(0.1 - owed / 1000), 0.1, True)
    assert start(**settings).status()["debt"]["errors"] == pytest.approx(owed)
    assert start(**settings, alpha=0.2).status()["debt"] == {"errors": 0, "level": 0.2}


@pytest.mark.parametrize("boost", [4, 1.2])
def test_a_boost_that_is_spent_stays_spent_when_its_audits_leave_the_window(start, boost):
    api = start(
        audit={"rate": 0.25, "boost": boost}, calibration={"window": 25}, drift={"threshold": 99, "risk": False}
    )
    api.import_pairs(panels.pairs(25))
    api.post("/v1/changes")
    for seed in range(12):
        api.traffic(panels.pairs(150, seed))
        api.check()
    [(extras,)] = query(api.store, "select count(*) from sample join pairs on seq = pair where draw >= base_rate")
    assert 10 < extras <= 25
