"""Operators' commands, through a real daemon."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from mc3d.crc import calibrate

import panels
from harness import SETTINGS, StandIn, eventually, query, text_pair

pytestmark = pytest.mark.both_stores

AUDIT_ALL = {"audit": {"rate": 1}}
SIGNED = {"by": "on-call", "reason": "release 12"}


@pytest.fixture
def api(start):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(500))
    return api


def now():
    return datetime.now(UTC).isoformat()


def threshold_of(pairs, calibration):
    """Return the threshold of these pairs, at the level of one of the daemon's calibrations."""
    scores = {name: [pair["scores"][name] for pair in pairs] for name in panels.EXPERTS}
    return calibrate(scores, [pair["label"] for pair in pairs], alpha=calibration["level"] or 0.1).t


def signatures(api, *kinds):
    return [{"by": event["by"], "reason": event["reason"]} for event in api.events(*kinds)]


def test_a_dry_run_shows_what_the_real_one_makes_and_stores_nothing(api):
    api.traffic(panels.pairs(200, 1, flip=0.2))
    before = query(api.store, "select * from stream_states"), api.count("events")
    preview = api.post("/v1/calibrations/preview")
    assert (query(api.store, "select * from stream_states"), api.count("events"), api.triggers()) == (
        *before,
        ["import"],
    )
    assert preview["old"]["calibration"]["id"] == 1
    assert preview["old"]["risk"] > 0.1 > preview["new"]["risk"]
    assert preview["new"]["calibration"]["t"] == api.post("/v1/calibrations", SIGNED)["t"]
    assert signatures(api, "calibration")[-1] == SIGNED


def test_since_picks_the_labels_marks_the_calibration_and_older_labels_stay_out(api):
    since, pairs = now(), panels.pairs(400, 1, stretch=(2, 2, 2))
    api.traffic(pairs[:99])
    assert "99 usable labels" in api.http.post("/v1/calibrations", json={"since": since}).json()["detail"]
    assert api.status()["labels"]["usable"] == 500
    api.traffic(pairs[99:150])
    made = api.post("/v1/calibrations", {"since": since})
    assert (made["n"], made["t"], made["picked"], api.check()) == (150, threshold_of(pairs[:150], made), True, None)
    assert "operator picked" in api.status()["summary"]["promise"]
    api.traffic(pairs[150:])
    assert (api.check().t, api.history()[0]["picked"]) == (threshold_of(pairs, api.history()[0]), False)
    assert api.http.post("/v1/calibrations", json={"since": "2999-01-01"}).status_code == 422


@pytest.mark.parametrize("change", [{}, {"flip": 0.3}, {"stretch": (6, 1, 1)}])
def test_no_check_or_restart_undoes_a_rollback_but_new_labels_do(start, change):
    api = start(**AUDIT_ALL)
    [first] = api.import_pairs(panels.pairs(100))["calibrations"]
    api.traffic(panels.pairs(600, 1, **change))
    api.check()
    api.traffic(panels.pairs(300, 2, **change))
    back = api.post("/v1/calibrations/1/rollback", SIGNED)
    assert back.items() >= {"t": first["t"], "trigger": "rollback", "restores": 1, "picked": True}.items()
    api.traffic(panels.pairs(3, 3))
    assert api.check() is None
    api = start(**AUDIT_ALL)
    assert (api.status()["state"], api.judge(panels.pairs(1))[0]["calibration_id"]) == ("calibrated", back["id"])
    assert api.http.get(f"/v1/calibrations/{back['id']}/verification").json()["matches"]
    api.traffic(panels.pairs(300, 4, **change))
    assert not api.check().picked


@pytest.mark.parametrize("change", [{"alpha": 0.05}, {"strategy": "voting"}, {"experts": SETTINGS["experts"][1:]}])
def test_a_rollback_never_restores_another_promise(api, change):
    api.reload(**change)
    assert [api.http.post(f"/v1/calibrations/{number}/rollback").status_code for number in (1, 9)] == [409, 404]


def test_a_marked_change_starts_recovery_at_once_and_ends_on_new_labels_alone(api):
    late = panels.pairs(200, 1)
    api.judge(late)
    assert api.post("/v1/changes", SIGNED)["streams"]["default"]["state"] == "recovering"
    api.label(late)
    api.traffic((new := panels.pairs(100, 2, stretch=(2, 2, 2)))[:99])
    assert (api.check().n, api.status()["change"]["labels_after"], api.status()["state"]) == (99, 99, "climbing")
    api.traffic(new[99:])
    assert (api.check().t, api.status()["state"]) == (threshold_of(new, api.history()[0]), "calibrated")
    assert signatures(api, "mark_change") == [SIGNED]


def test_a_change_that_is_marked_late_uses_the_labels_since(api):
    since, pairs = now(), panels.pairs(120, 1)
    api.traffic(pairs)
    status = api.post("/v1/changes", {"since": since})["streams"]["default"]
    assert (status["state"], status["calibration"]["t"]) == ("calibrated", threshold_of(pairs, status["calibration"]))


def test_a_pause_defers_one_stream_outlasts_a_restart_and_does_not_flatter_the_risk(start):
    settings = AUDIT_ALL | {"streams": {"other": {}}}
    api = start(**settings)
    api.import_pairs(panels.pairs(500) + panels.pairs(500, stream="other"))
    for _ in range(2):
        api.post("/v1/pause", SIGNED)
    api = start(**settings)
    decisions = api.traffic(panels.pairs(100, 1))
    assert {(d["verdict"], d["reason"], d["state"], d["needs_label"]) for d in decisions} == {
        ("defer", "paused", "paused", True)
    }
    assert (api.status()["risk"], api.status("other")["state"]) == (None, "calibrated")
    assert set(query(api.store, "select panel_verdict from decisions")) == {("A",), ("B",), ("defer",)}
    assert api.post("/v1/resume")["streams"]["default"]["state"] == "calibrated"
    assert signatures(api, "pause", "resume") == [SIGNED, {"by": "operator", "reason": None}]


def test_withdrawing_an_import_restores_the_window_and_bars_what_rested_on_it(api):
    api.post("/v1/changes", {"since": "2020-01-01"})
    [first] = api.history()[-1:]
    bad = api.import_pairs(pairs := panels.pairs(300, 1, flip=0.5))
    result = api.post(f"/v1/imports/{bad['id']}/withdraw", SIGNED)
    assert (result["removed"], result["retired"]) == (300, [bad["calibrations"][0]["id"]])
    assert [(made["trigger"], made["t"]) for made in result["calibrations"]] == [("withdrawal", first["t"])]
    assert api.http.post(f"/v1/calibrations/{result['retired'][0]}/rollback").status_code == 409
    assert api.http.post(f"/v1/imports/{bad['id']}/withdraw").status_code == 409
    found = api.http.get(f"/v1/pairs/{pairs[0]['id']}").json()
    assert (found["label"], [label["withdrawn"] for label in found["labels"]]) == (None, [True])
    verified = api.http.get(f"/v1/calibrations/{result['retired'][0]}/verification").json()
    assert (verified["matches"], verified["withdrawn_since"], signatures(api, "withdrawal")) == (True, 300, [SIGNED])


def test_withdrawing_the_only_import_goes_cold_for_every_panel_and_it_can_come_again(start):
    api, pairs = start(), panels.pairs(200)
    api.import_pairs(pairs)
    api.reload(experts=SETTINGS["experts"][1:])
    assert api.post("/v1/imports/1/withdraw") == {"removed": 200, "retired": [1, 2], "calibrations": []}
    api = start()
    assert api.judge(panels.pairs(1))[0]["reason"] == "uncalibrated"
    [made] = api.import_pairs(pairs)["calibrations"]
    assert made["t"] == threshold_of(pairs, made)


def test_a_withdrawal_spares_what_another_import_or_a_reviewer_also_said(api):
    pairs = panels.pairs(30, 1)
    api.judge(pairs[:10])
    api.import_pairs(pairs)
    api.import_pairs(pairs[10:20])
    api.label(pairs[:5])
    assert api.post("/v1/imports/2/withdraw")["removed"] == 10
    kept = [api.http.get(f"/v1/pairs/{pair['id']}").json()["label"] is not None for pair in pairs]
    assert (kept, api.status()["labels"]["pending"]) == ([True] * 5 + [False] * 5 + [True] * 10 + [False] * 10, 5)


def test_a_reload_changes_alpha_streams_and_limits_with_no_gap(api):
    changed = api.reload(alpha=0.05, streams={"new": {}}, limits={"batch_pairs": 3}).json()["changed"]
    assert changed == ["alpha from 0.1 to 0.05", "streams.new", "limits.batch_pairs from 10000 to 3"]
    assert (api.triggers(), [e["detail"]["state"] for e in api.events("state") if e["stream"] == "default"]) == (
        ["import", "settings"],
        ["uncalibrated", "calibrated"],
    )
    assert api.metric("mc3d_labels_total", "new") == 0
    assert api.judge(panels.pairs(1, stream="new"))[0]["audit"]
    assert api.http.post("/v1/pairs/batch", json={"pairs": panels.pairs(4)}).status_code == 413
    api.reload(streams={})
    assert api.metric("mc3d_risk_target", "new") is api.metric("mc3d_monitor_success_timestamp_seconds", "new") is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"alpah": 0.2}, "The nearest is alpha"),
        ({"listen": "127.0.0.1:1"}, "takes a restart"),
        ({"experts": [{"name": "x", "model": "./missing"}]}, "Expert x cannot use"),
    ],
)
def test_bad_settings_leave_the_old_in_force(api, change, words):
    answer = api.reload(**change)
    assert (answer.status_code, api.metric("mc3d_settings_reload_failed")) == (422, 1)
    assert words in answer.json()["detail"]
    assert words in api.http.get("/v1/status").json()["reload_error"]
    assert api.judge(panels.pairs(1))[0]["calibration_id"] == 1


def test_a_request_in_progress_finishes_on_the_panel_that_a_reload_replaces(start):
    old, new = StandIn("old"), StandIn("new")
    api = start([old, new], experts=[{"name": "old", "model": "stand-in"}])
    old.gate.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.judge, [text_pair()] * 40)
        old.entered.wait()
        reloading = pool.submit(api.reload, experts=[{"name": "new", "model": "stand-in"}])
        eventually(lambda: "new" in api.http.get("/v1/status").json()["experts"])
        assert api.judge([text_pair()])[0]["scores"] == {"new": 7}
        old.gate.set()
    assert ([decision["scores"] for decision in waiting.result()], reloading.result().status_code) == (
        [{"old": 7}] * 40,
        200,
    )


def test_a_web_page_cannot_steer_the_daemon_and_nobody_signs_as_it(api):
    for path in ("/v1/pause", "/-/reload", "/v1/imports/1/withdraw"):
        assert api.http.post(path, headers={"Origin": "https://example.com"}).status_code == 403
        assert api.http.post(path, json={"by": "daemon"}).status_code == 422
    assert api.status()["state"] == "calibrated"


@pytest.mark.parametrize("strategy", ["mc3", "voting"])
def test_the_votes_that_explain_a_pair_add_up_to_its_verdict_even_at_the_threshold(start, strategy):
    def coarse(pairs):
        return [p | {"scores": {name: round(30 * score) for name, score in p["scores"].items()}} for p in pairs]

    api = start(strategy=strategy)
    api.import_pairs(coarse(panels.pairs(300)))
    decisions = api.judge(coarse(panels.pairs(60, 1)))
    api.import_pairs(coarse(panels.pairs(300, 2, flip=0.3)))
    for decision in decisions:
        found = api.http.get(f"/v1/explanations/{decision['id']}").json()
        votes = [vote["vote"] for vote in found["votes"]]
        assert next((side for side in "AB" if votes.count(side) >= 2), "defer") == decision["verdict"]
        assert {vote["expert"]: vote["threshold"] for vote in found["votes"]} == api.history()[1]["thresholds"]


def test_importing_pairs_from_before_a_change_ends_neither_recovery_nor_staleness(start):
    api, old = start(audit={"rate": 0}), panels.pairs(300, 1)
    api.import_pairs(panels.pairs(500))
    api.judge(old)
    api.check(later=40 * 86_400)
    api.import_pairs(old[:150])
    assert api.status()["state"] == "stale"
    api.post("/v1/changes")
    api.import_pairs(old)
    assert (api.status()["state"], api.status()["labels"]["usable"]) == ("recovering", 0)
    assert api.import_pairs(panels.pairs(120, 2))["calibrations"][0]["n"] == 120


def test_marking_an_earlier_change_does_not_end_an_alarms_recovery(api):
    api.traffic(panels.pairs(300, 1, flip=0.5))
    api.check()
    assert api.post("/v1/changes", {"since": "2020-01-01"})["streams"]["default"]["state"] == "recovering"


def test_late_labels_from_before_a_marked_change_raise_no_alarm(api):
    api.judge(old := panels.pairs(300, 1, flip=0.6))
    api.post("/v1/changes")
    api.traffic(panels.pairs(60, 2))
    api.label(old)
    assert (api.check().trigger, api.status()["change"]["labels_after"], api.events("alarm")) == ("climb", 60, [])


@pytest.mark.parametrize(("path", "body"), [("", {"since": "2020-01-01"}), ("/1/rollback", {})])
def test_audits_that_were_pending_can_still_raise_an_alarm_on_a_picked_calibration(api, path, body):
    api.judge(pending := panels.pairs(100, 1, flip=0.6))
    api.post(f"/v1/calibrations{path}", body)
    api.label(pending)
    assert api.check().trigger == "risk"


def test_recalibrating_by_hand_does_not_launder_picked_labels(api):
    api.post("/v1/calibrations", {"since": "2020-01-01"})
    assert api.post("/v1/calibrations")["picked"]


def test_the_extra_audits_of_a_recovery_age_out_and_later_ones_never_enter(start):
    api = start(audit={"rate": 0.1}, calibration={"window": 200})
    api.import_pairs(panels.pairs(200))
    api.post("/v1/changes")
    sizes = []
    for seed in range(1, 7):
        api.traffic(panels.pairs(200, seed))
        api.check()
        sizes.append(api.status()["labels"]["usable"])
    assert (sizes == sorted(sizes), sizes[-3:]) == (True, [200] * 3)
    api.check(later=2 * 86_400)
    api.judge([panels.pairs(1)[0] | {"model_a": "new"}])
    api.check(later=2 * 86_400 + 1)
    decisions = api.traffic(panels.pairs(300, 9))
    api.post("/v1/calibrations")
    used = "calibration_labels join labels on labels.id = label_id join pairs on seq = pair"
    [(late, extra)] = query(
        api.store, f"select count(*), count(*) filter (where draw >= 0.1) from {used} where seq > 1401"
    )
    assert (extra, 0 < 2 * late < sum(decision["audit"] for decision in decisions)) == (0, True)
