"""What status says is wrong with a stream, through a real daemon."""

import pytest

from mc3d.daemon.records.calibrations import Calibration, why_all_deferred
from mc3d.daemon.records.errors import StoreDown
from mc3d.daemon.store import review_queue
from mc3d.monitor.audits import DAY

import panels
from reviewing import unsure

AUDIT_ALL = {"audit": {"rate": 1}}


@pytest.fixture
def calibrated(start):
    def start_and_import(**settings):
        api = start(**AUDIT_ALL | settings)
        api.import_pairs(panels.pairs(500))
        return api

    return start_and_import


def condition(api):
    status = api.status()
    return status["promise_in_force"], [concern["kind"] for concern in status["concerns"]]


def message(api, kind):
    [text] = [concern["message"] for concern in api.status()["concerns"] if concern["kind"] == kind]
    return text


def summary(api, part):
    return " ".join(api.status()["summary"][part])


def wrongly_labelled(pairs, **fields):
    return [pair | {"label": "AB"[pair["label"] == "A"]} | fields for pair in pairs]


def test_a_healthy_stream_has_no_concern(calibrated):
    api = calibrated()
    api.traffic(panels.pairs(400, 1))
    api.check()
    assert (condition(api), api.status()["headline"]) == ((True, []), "calibrated")
    assert api.status()["summary"]["promise"].startswith("On average at most 10%")
    assert summary(api, "next_steps").startswith("Nothing now")


def test_a_stream_above_alpha_says_so_first_and_keeps_its_state(calibrated):
    api = calibrated()
    api.traffic(panels.pairs(400, 1, flip=0.3))
    status = api.status()
    assert list(status.items())[:2] == [("headline", "risk above α"), ("promise_in_force", False)]
    assert (status["state"], status["concerns"][0]["severity"]) == ("calibrated", "breach")
    assert f"{status['risk']['lower']:.1%} to {status['risk']['upper']:.1%}" in message(api, "above_alpha")
    assert status["summary"]["promise"].startswith("NOT IN FORCE (risk above α)")
    api.post("/v1/pause")
    assert api.status()["headline"] == "risk above α; paused, defers every pair"


def test_a_warning_takes_the_promise_out_of_force(calibrated):
    api = calibrated()
    api.judge(panels.pairs(500, 1, stretch=(6, 1, 1)))
    api.check()
    assert condition(api) == (False, ["warning"])
    assert "expert narrow" in message(api, "warning")


def test_a_calibration_with_no_threshold_defers_everything(calibrated):
    api = calibrated(alpha=0.001)
    assert (api.status()["state"], condition(api)) == ("calibrated", (False, ["defers_all"]))
    assert "takes 999 labels" in message(api, "defers_all")


def test_a_calibration_that_accepts_none_of_twenty_pairs_defers_everything(calibrated):
    api = calibrated()
    api.judge(unsure(19))
    assert condition(api) == (True, [])
    api.judge(unsure(1))
    assert condition(api) == (False, ["defers_all"])


def test_the_deferrals_of_a_cold_start_or_a_pause_do_not_count_against_a_calibration(start):
    api = start()
    api.traffic(panels.pairs(200))
    assert condition(api) == (False, ["defers_all"])
    api.check()
    api.post("/v1/pause")
    api.judge(panels.pairs(100, 1))
    api.post("/v1/resume")
    assert (api.status()["traffic"]["acceptance"], condition(api)) == (0, (True, []))
    assert "That includes 300 from a time when the stream deferred every pair" in summary(api, "standing")


@pytest.mark.parametrize(
    ("in_doubt", "kind", "after_a_change", "when_stale"),
    [
        ("ramp", "defers_all", "deferred until newer pairs have 9 labels", "then calibrates on those alone"),
        ("defer", "defers_all", "deferred until the stream can recalibrate on 100", "deferred until recent pairs"),
        ("carry_on", "no_promise", "Calibration 1 decides, with no promise", "decides, with no promise"),
    ],
)
@pytest.mark.parametrize("doubt", ["marked", "stale"])
def test_a_stream_in_doubt_says_what_it_does_meanwhile(calibrated, doubt, in_doubt, kind, after_a_change, when_stale):
    api = calibrated(in_doubt=in_doubt)
    if doubt == "marked":
        api.post("/v1/changes")
    else:
        api.check(later=31 * DAY)
    assert condition(api) == (False, [kind])
    assert (after_a_change if doubt == "marked" else when_stale) in message(api, kind)
    verdicts = {decision["verdict"] for decision in api.judge(panels.pairs(30, 1))}
    assert (verdicts == {"defer"}) == (kind == "defers_all")


def test_a_climbing_stream_has_its_promise_and_one_after_an_alarm_has_none(calibrated):
    api = calibrated()
    api.post("/v1/changes")
    api.traffic(panels.pairs(40, 1))
    api.check()
    assert (api.status()["headline"], condition(api)) == ("climbing", (True, []))
    assert "until it has 100" in api.status()["summary"]["promise"]
    for seed, flip in ((2, 0), (3, 0.5)):
        api.traffic(panels.pairs(100, seed, flip=flip))
        api.check()
    assert "the audits showed too many errors" in message(api, "no_promise")


def test_a_stream_that_was_stale_says_why_older_labels_are_left_out(calibrated):
    api = calibrated()
    api.check(later=31 * DAY)
    api.traffic(panels.pairs(120, 1))
    api.check(later=31 * DAY)
    assert condition(api) == (True, [])
    assert "the labels had grown too old" in summary(api, "standing")


def test_a_picked_calibration_has_no_promise_in_force(calibrated):
    api = calibrated()
    api.post("/v1/calibrations/1/rollback")
    assert condition(api) == (False, ["picked"])


def test_a_bad_segment_and_a_bad_model_are_cautions(start):
    api = start(**AUDIT_ALL, segments={"topic": ["crisis"]}, drift={"check_every": "1h", "risk": False})
    api.import_pairs([pair | {"model_a": "sly", "model_b": "plain"} for pair in panels.pairs(500)])
    api.traffic(wrongly_labelled(panels.pairs(15, 1), topic="crisis", model_a="sly"))
    api.traffic([pair | {"model_a": "plain"} for pair in panels.pairs(485, 2)])
    assert condition(api) == (True, ["segment_above_alpha", "flagged_models"])
    assert "with a reply by sly" in message(api, "flagged_models")
    api.check()
    assert condition(api) == (True, ["segment_deferred", "flagged_models"])
    assert "topic=crisis" in message(api, "segment_deferred")


def test_segments_that_leave_nothing_defer_everything(calibrated):
    api = calibrated(segments={"topic": ["crisis"]}, drift={"check_every": "1h", "risk": False})
    api.traffic(wrongly_labelled(panels.pairs(15, 1), topic="crisis"))
    api.check()
    assert "defers_all" not in condition(api)[1]
    api.judge([pair | {"topic": "crisis"} for pair in panels.pairs(500, 2)])
    assert "deferred segments" in message(api, "defers_all")


def test_the_deferrals_of_a_recovery_do_not_count_against_the_segments_that_are_left(calibrated):
    api = calibrated(segments={"topic": ["crisis"]}, drift={"check_every": "1h", "risk": False})
    api.traffic(wrongly_labelled(panels.pairs(15, 1), topic="crisis"))
    api.check()
    api.post("/v1/changes")
    api.traffic(panels.pairs(500, 2))
    api.check()
    kinds = condition(api)[1]
    assert (api.status()["state"], "segment_deferred" in kinds, "defers_all" in kinds) == ("calibrated", True, False)
    assert "Calibrations now leave out older labels" in summary(api, "standing")


def test_status_says_why_no_risk_is_shown(calibrated):
    api, pairs = calibrated(), unsure(400)  # None is wrong, so the labels that wait cannot tell against the panel.
    api.judge(pairs)
    assert "not measured yet: that takes labelled audits" in summary(api, "standing")
    api.label([pair for number, pair in enumerate(pairs) if number % 4])
    assert "not measured yet: its labels wait for 100 earlier audits" in summary(api, "standing")


def test_audits_that_are_put_off_hold_labels_up_and_then_expire(calibrated):
    api, pairs = calibrated(), panels.pairs(400, 1)
    api.judge(pairs)
    api.label([pair for number, pair in enumerate(pairs) if number % 4])
    assert condition(api) == (True, ["labels_held_up"])
    assert "a shorter audit.expire_after ends the wait" in summary(api, "next_steps")
    api.check(later=15 * DAY)
    assert condition(api) == (True, ["audits_expired"])
    assert message(api, "audits_expired").startswith("100 audits have expired")


def test_the_debt_and_the_level_that_pays_it_are_put_into_words(calibrated):
    api = calibrated()
    api.traffic(panels.pairs(300, 1, flip=0.2))
    made, debt = api.post("/v1/calibrations"), api.status()["debt"]
    assert f"an error debt of {debt['errors']:.0f}" in summary(api, "standing")
    assert f"aims at {100 * made['level']:.3g}% in place of 10%, to pay back" in summary(api, "standing")
    assert "pays off some debt" in why_all_deferred(Calibration(**made | {"t": None}))
    assert "put off (7)" in why_all_deferred(Calibration(**made | {"t": None, "missing_labels": 7}))


def test_next_steps_name_the_deferred_pairs_and_the_disputes_that_wait(calibrated):
    api, pairs = calibrated(audit={"rate": 0}), unsure(12)
    api.judge(pairs)
    api.label(pairs[:2], reviewer="ann")
    api.label(wrongly_labelled(pairs[:2]), reviewer="bo")
    steps = summary(api, "next_steps")
    assert ("deferred pairs that wait (10)" in steps, "disputes between reviewers (2)" in steps) == (True, True)
    assert condition(api) == (True, ["no_audits"])


def test_status_gives_the_last_count_of_the_backlog_while_the_store_is_down(calibrated, monkeypatch):
    api = calibrated(audit={"rate": 0})
    api.judge(unsure(12))
    api.service.review_queue.expire_overdue()

    def fail(_):
        raise StoreDown("The store is down.")

    monkeypatch.setattr(review_queue, "backlogs", fail)
    assert api.status()["backlog"]["deferred"] == 12


def test_a_preview_shows_the_served_risk_as_now_even_on_the_calibrations_own_labels(calibrated):
    api = calibrated()
    preview = api.post("/v1/calibrations/preview")
    assert (preview["old"]["risk"], preview["changes_verdicts"]) == (None, False)
    api.traffic(panels.pairs(500, 1, flip=0.3))
    assert api.post("/v1/calibrations/preview")["changes_verdicts"]
    api.post("/v1/calibrations")
    old, risk = api.post("/v1/calibrations/preview")["old"], api.status()["risk"]
    assert (old["risk"], old["risk_lower"], old["risk_upper"]) == (risk["estimate"], risk["lower"], risk["upper"])
    assert old["risk_lower"] > 0.1
