import logging
import subprocess

import pytest

from mc3d.daemon.telemetry.logs import PrivateFormatter

import panels
from harness import StandIn, text_pair


def measured(start):
    api, pairs = start(audit={"rate": 1}, segments={"topic": ["crisis"]}, streams={"idle": {}}), panels.pairs(200, 1)
    api.import_pairs(panels.pairs(500))
    decisions = api.judge(pairs)
    api.label(pairs[:150])
    api.check()
    return api, decisions


def test_promtool_finds_nothing_wrong(start, promtool):
    scrape = measured(start)[0].http.get("/metrics").text
    result = subprocess.run([promtool, "check", "metrics"], input=scrape, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_metrics_say_what_happened(start):
    api, decisions = measured(start)
    status = api.status()
    calibration, risk, drift = status["calibration"], status["risk"], status["drift"]
    deferred = sum(decision["verdict"] == "defer" for decision in decisions)
    expected = {
        "acceptance_ratio": (200 - deferred) / 200,
        "deferral_ratio": deferred / 200,
        "risk": risk["errors"] / risk["labels"],
        "risk_lower": risk["lower"],
        "risk_upper": risk["upper"],
        "risk_labels": risk["labels"],
        "risk_target": 0.1,
        "accepted_error_ratio": risk["accepted_error"],
        "drift": drift["value"],
        "drift_threshold": drift["threshold"],
        "labels_total": 650,
        "labels_pending": 50,
        "promise_in_force": 1,
        "debt_errors": pytest.approx(risk["errors"] - 0.1 * 150),
        "debt_level": status["debt"]["level"],
        "calibration_level": 0.1,
        "flagged_models": 0,
        "decision_duration_seconds_count": 200,
    }
    assert {name: api.metric(f"mc3d_{name}") for name in expected} == expected
    assert api.metric("mc3d_decisions_total", verdict="defer", reason="uncertain") == deferred
    assert api.metric("mc3d_recalibrations_total", trigger="import") == 1
    assert api.metric("mc3d_calibration_timestamp_seconds") < api.metric("mc3d_risk_oldest_timestamp_seconds")
    for name, values in {
        "lambda0": calibration["lambda0"],
        "threshold": calibration["thresholds"],
        "ratio": drift["ratios"],
    }.items():
        assert {expert: api.metric(f"mc3d_expert_{name}", expert=expert) for expert in panels.EXPERTS} == values


def test_labels_that_wait_for_put_off_audits_are_counted(start):
    api, pairs = start(audit={"rate": 1}), panels.pairs(400, 1)
    api.import_pairs(panels.pairs(500))
    api.judge(pairs)
    api.label([pair for number, pair in enumerate(pairs) if number % 5])
    api.check()
    assert [api.metric(f"mc3d_labels_{name}") for name in ("unsettled", "put_off", "expired")] == [320, 80, 0]
    assert api.metric("mc3d_concern", kind="labels_held_up") == 1
    api.check(later=15 * 86_400)
    assert [api.metric(f"mc3d_labels_{name}") for name in ("unsettled", "put_off", "expired")] == [0, 0, 80]


def test_a_model_above_alpha_is_counted_and_no_name_from_a_pair_reaches_a_metric(start):
    api = start(audit={"rate": 1}, segments={"topic": ["crisis"]})
    api.import_pairs(panels.pairs(500))
    api.traffic([pair | {"model_a": "zq-bot", "topic": "zq-topic"} for pair in panels.pairs(40, 1, flip=0.5)])
    assert api.status()["flagged_models"]
    assert api.metric("mc3d_flagged_models") == 1
    assert api.metric("mc3d_segment_risk_labels", segment="topic=other") == 40
    assert api.metric("mc3d_segment_risk_labels", segment="topic=crisis") == 0
    assert api.metric("mc3d_segment_risk", segment="topic=crisis") is None
    assert "zq-" not in api.http.get("/metrics").text


def test_a_calibrated_stream_above_alpha_has_no_promise_in_force(start):
    api = start(audit={"rate": 1}, drift={"risk": False, "threshold": 99, "check_every": "1h"})
    api.import_pairs(panels.pairs(500))
    api.traffic(panels.pairs(200, 1, flip=0.3))
    api.check()
    assert (api.metric("mc3d_state", state="calibrated"), api.metric("mc3d_promise_in_force")) == (1, 0)
    assert api.metric("mc3d_concern", kind="above_alpha") == 1


def test_counters_start_at_zero_and_what_is_unmeasured_is_absent(start):
    api = start()
    assert api.metric("mc3d_decisions_total", verdict="A", reason="confident") == 0
    assert api.metric("mc3d_recalibrations_total", trigger="drift") == api.metric("mc3d_labels_total") == 0
    for name in ("risk", "risk_lower", "risk_upper", "accepted_error_ratio", "acceptance_ratio", "drift"):
        assert api.metric(f"mc3d_{name}") is None


def test_an_exception_that_quotes_users_text_is_logged_without_it(start, caplog):
    caplog.handler.setFormatter(PrivateFormatter())
    api, secret = start([StandIn()]), "-".join(["poison", "zq", "7"])
    with caplog.at_level(logging.DEBUG, "mc3d"):
        api.post("/v1/pairs", text_pair(secret, id=secret, model_a=secret))
    assert "Expert judge failed" in caplog.text
    assert "ValueError" in caplog.text
    assert secret not in caplog.text + api.http.get("/metrics").text
