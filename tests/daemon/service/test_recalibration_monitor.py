import time

import pytest

from mc3d.daemon.service import scheduler
from mc3d.daemon.store import events

import panels
from harness import SETTINGS, StandIn, eventually, query, text_pair

pytestmark = pytest.mark.both_stores

AUDIT_ALL = {"audit": {"rate": 1}}


@pytest.mark.parametrize("threshold", ["auto", 0.7])
def test_the_scheduler_calibrates_and_follows_drift_by_itself(start, threshold):
    api = start(**AUDIT_ALL, drift={"check_every": "50ms", "threshold": threshold})
    api.traffic(panels.pairs(500))
    eventually(api.history)
    api.traffic(panels.pairs(500, 1, stretch=(6, 1, 1)))
    eventually(lambda: api.metric("mc3d_recalibrations_total", trigger="drift"))
    new, old = api.history()
    assert (old["trigger"], new["trigger"]) == ("initial", "drift")
    assert new["drift"] > new["drift_threshold"]
    assert new["lambda0"]["narrow"] > 3 * old["lambda0"]["narrow"]
    assert (api.status()["drift"]["value"], api.judge(panels.pairs(1))[0]["calibration_id"]) == (0, new["id"])


@pytest.mark.parametrize(("every", "refreshes"), [("off", 0), ("auto", 3), (100, 10)])
def test_steady_traffic_only_refreshes_its_calibration(start, every, refreshes):
    api = start(**AUDIT_ALL, calibration={"refresh_every": every})
    api.import_pairs(panels.pairs(500))
    for seed in range(1, 11):
        api.traffic(panels.pairs(100, seed))
        api.check()
    assert api.triggers() == ["import"] + ["refresh"] * refreshes
    assert 0 < api.metric("mc3d_drift") < api.metric("mc3d_drift_threshold")


def test_a_restart_resumes_where_it_was(start):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(500))
    api.traffic(panels.pairs(200, 1))
    api.judge(panels.pairs(7))
    before = api.status()
    api = start(**AUDIT_ALL)
    assert api.status() == before
    assert before["drift"]["value"] > 0
    assert api.judge(panels.pairs(1))[0]["calibration_id"] == before["calibration"]["id"]


def test_drift_that_came_just_before_a_stop_is_acted_on_at_the_start(start):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(500))
    api.traffic(panels.pairs(500, 1, stretch=(6, 1, 1)))
    assert start(**AUDIT_ALL).triggers() == ["import", "drift"]


def test_a_new_alpha_is_never_served_or_measured_by_the_old_calibration(start):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(200))
    api.traffic(panels.pairs(50, 1))
    starved = start(alpha=0.05, calibration={"minimum": 400})
    assert starved.judge(panels.pairs(1))[0]["reason"] == "uncalibrated"
    status = start(alpha=0.05).status()
    assert (status["calibration"]["trigger"], status["calibration"]["alpha"], status["risk"]) == (
        "settings",
        0.05,
        None,
    )


def test_a_calibration_never_serves_another_panel(start):
    pairs = panels.pairs(100)
    api = start(**AUDIT_ALL)
    api.import_pairs(pairs)
    api.traffic(panels.pairs(2100, 1))
    api.judge(panels.pairs(5))
    api = start(experts=[*SETTINGS["experts"][:2], SETTINGS["experts"][2] | {"version": "2"}])
    assert (api.status()["changed_experts"], api.status()["labels"]["pending"]) == (["wide"], 0)
    assert api.judge(panels.pairs(1))[0]["reason"] == "uncalibrated"
    assert api.import_pairs(pairs)["calibrations"][0]["n"] == 100
    restored = start(experts=SETTINGS["experts"][::-1], calibration={"window": 100}, drift={"threshold": 99})
    assert restored.judge(panels.pairs(1))[0]["calibration_id"] == 1


def test_recalibrating_on_too_few_labels_says_how_many_it_takes(start):
    api = start()
    api.import_pairs(panels.pairs(63))
    answer = api.http.post("/v1/calibrations", json={})
    assert answer.status_code == 409
    assert "63 usable labels: it takes 100" in answer.json()["detail"]
    assert api.status()["summary"]["promise"].startswith("Not calibrated: 63 of 100 usable labels.")


def test_a_switch_that_fails_halfway_leaves_the_old_calibration_whole(start, monkeypatch):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(500))
    api.traffic(panels.pairs(500, 1, stretch=(6, 1, 1)))
    before = query(api.store, "select * from streams")
    monkeypatch.setattr(events, "record", lambda *_, **__: 1 / 0)
    api.service.scheduler.tick(time.monotonic() + 7200)
    assert (query(api.store, "select * from streams"), api.count("calibration_labels")) == (before, 500)
    assert (api.triggers(), api.metric("mc3d_monitor_failures_total")) == (["import"], 1)
    assert api.metric("mc3d_recalibration_failures_total") == 1
    assert api.judge(panels.pairs(1))[0]["calibration_id"] == 1


def test_the_gauges_follow_traffic_between_checks(start):
    api = start()
    api.import_pairs(panels.pairs(500))
    verdicts = [decision["verdict"] for decision in api.judge(panels.pairs(700, 1))]
    assert eventually(lambda: api.metric("mc3d_deferral_ratio")) == verdicts[-500:].count("defer") / 500
    assert api.metric("mc3d_acceptance_ratio") == pytest.approx(1 - api.metric("mc3d_deferral_ratio"))


def health(api):
    return api.http.get("/-/healthy").status_code


def test_a_dead_scheduler_fails_the_health_check(start):
    api = start()
    assert health(api) == 200
    api.service.scheduler.stop()
    assert health(api) == 503


def test_a_scheduler_whose_every_job_throws_fails_the_health_check(start, monkeypatch):
    api = start(drift={"check_every": "20ms"})
    monkeypatch.setattr(api.service.monitor, "check", lambda *_: 1 / 0)
    eventually(lambda: api.metric("mc3d_monitor_failures_total"))
    monkeypatch.setattr(scheduler, "LONGEST_SILENCE", 0.5)
    eventually(lambda: health(api) == 503)
    assert "monitor has stopped" in api.http.get("/v1/status").json()["problems"][0]


def test_a_dead_model_worker_fails_the_health_check(start):
    expert = StandIn()
    api = start([expert])
    expert.fault = SystemExit()
    assert api.post("/v1/pairs", text_pair())["scores"] == {"judge": None}
    assert health(api) == 503


def test_an_expert_that_fails_on_every_pair_fails_the_health_check_but_one_bad_pair_does_not(start):
    expert = StandIn()
    api, found = start([expert]), []
    for reply, expert.fault in (("poison", None), ("fine", RuntimeError()), ("fine", None)):
        api.post("/v1/pairs", text_pair(reply))
        found.append(health(api))
    assert found == [200, 503, 200]
    assert "judge gave no score on 2 of the last 3 pairs" in api.status()["summary"]["next_steps"][0]
