"""Alarms, warnings and states, through a real daemon."""

import random
import time

import numpy as np
import pytest

from mc3d.monitor.actions import Recalibrate
from mc3d.monitor.audits import DAY, AuditTerms, day_of
from mc3d.monitor.replay import Replay, Reviewers

import panels
from harness import query

pytestmark = pytest.mark.both_stores

AUDIT_ALL = {"audit": {"rate": 1}}


def calibrated(start, **settings):
    api = start(**settings)
    api.import_pairs(panels.pairs(500))
    return api


def states(api):
    """In the status, in the metrics, and on a decision."""
    shown = api.status()["state"]
    assert api.metric("mc3d_state", state=shown) == 1
    [decision] = api.judge(panels.pairs(1, 99, stretch=(50, 50, 50)))
    assert decision["state"] == shown
    return shown, decision["reason"]


@pytest.mark.parametrize(("in_doubt", "reason"), [("carry_on", "confident"), ("defer", "recovering")])
def test_errors_raise_an_alarm_and_the_stream_recovers_across_a_restart(start, in_doubt, reason):
    api = calibrated(start, **AUDIT_ALL, in_doubt=in_doubt)
    api.traffic(panels.pairs(200, 1) + panels.pairs(120, 2, flip=0.4))
    assert api.status()["risk_drift"]["value"] > api.metric("mc3d_risk_drift_threshold")
    made = api.check()
    assert (made.trigger, api.metric("mc3d_alarms_total", cause="risk")) == ("risk", 1)
    assert 100 <= made.n < 160
    assert all(made.thresholds[name] > old for name, old in api.history()[1]["thresholds"].items())
    api = start(**AUDIT_ALL, in_doubt=in_doubt)
    assert states(api) == ("recovering", reason)
    served = api.status()["risk"]["labels"]
    api.traffic(panels.pairs(110, 3, flip=0.4))
    assert api.check().trigger == "recovery"
    assert (api.status()["risk"]["labels"] == served) == (in_doubt == "defer")
    assert states(api) == ("calibrated", "confident")


def test_correcting_labels_takes_their_errors_out_of_the_cusum(start):
    api, pairs = calibrated(start, **AUDIT_ALL), panels.pairs(100, 1)
    api.judge(pairs)
    api.label([pair | {"label": "BA"[pair["label"] == "B"]} for pair in pairs])
    assert api.status()["risk_drift"]["value"] > 7
    api.label(pairs)
    assert (api.check(), api.status()["state"]) == (None, "calibrated")


@pytest.mark.parametrize(("in_doubt", "reason"), [("carry_on", "confident"), ("defer", "stale")])
def test_a_stream_whose_labels_are_old_is_stale_until_new_ones_come(start, in_doubt, reason):
    api = calibrated(start, **AUDIT_ALL, in_doubt=in_doubt)
    api.check(later=29 * DAY)
    assert api.status()["state"] == "calibrated"
    api.check(later=31 * DAY)
    api.traffic(panels.pairs(50, 1))
    assert states(api) == ("stale", reason)
    api.traffic(panels.pairs(150, 2))
    assert states(api) == ("calibrated", "confident")


def test_a_shift_in_scores_warns_with_no_label_and_boosts_audits_for_a_while(start):
    api = calibrated(start, audit={"boost_for": "1h"})
    api.judge(panels.pairs(500, 1, stretch=(3, 1, 1)))
    api.check()
    assert {"kind": "score_shift", "subject": "narrow"}.items() <= api.status()["warnings"][0].items()
    assert [api.metric(name, kind="score_shift") for name in ("mc3d_warning", "mc3d_warnings_total")] == [1, 1]
    decisions = api.traffic(panels.pairs(1000, 2, stretch=(3, 1, 1)))
    assert np.mean([decision["audit"] for decision in decisions]) == pytest.approx(0.2, abs=0.04)
    [(base,)] = query(
        api.store, "select count(*) from pairs join outcomes on pair = seq where source = 'live' and draw < 0.05"
    )
    assert api.status()["risk"]["labels"] <= base < 80
    api.check(later=3601)
    assert api.metric("mc3d_audit_probability") == 0.05


def test_a_boost_draws_no_more_than_a_window_of_extra_audits(start):
    settings = {"calibration": {"window": 100}}
    api = calibrated(start, **settings)
    api.post("/v1/changes")
    api.judge(panels.pairs(300, 1))
    start(**settings).judge(panels.pairs(3000, 2))
    assert query(api.store, "select count(*) from sample join pairs on seq = pair where draw >= base_rate") == [(100,)]


def test_a_new_model_warns_for_a_day_and_its_name_reaches_no_metric_event_or_log(start, caplog):
    api = start()
    api.judge([panels.pairs(1)[0] | {"model_a": "first-bot"}])
    api.import_pairs([pair | {"model_a": "imported-bot"} for pair in panels.pairs(200)])
    api.judge([panels.pairs(1)[0] | {"model_a": "first-bot", "model_b": name} for name in ("imported-bot", "zq-7")])
    api.check()
    assert [(warning["kind"], warning["subject"]) for warning in api.status()["warnings"]] == [("new_model", "zq-7")]
    assert "new_model" in caplog.text
    assert "zq-7" not in caplog.text + "".join(
        api.http.get(path).text for path in ("/metrics", "/v1/events", "/v1/report")
    )
    api.check(later=DAY + 1)
    assert api.status()["warnings"] == []


def test_a_budget_binds_in_a_cold_start_and_a_restart_does_not_renew_it(start):
    if (left := DAY - time.time() % DAY) < 120:
        time.sleep(left)
    api = start(audit={"per_day": 40})
    audits = sum(api.judge([pair])[0]["audit"] for pair in panels.pairs(60))
    api = start(audit={"per_day": 40})
    audits += sum(decision["audit"] for decision in api.judge(panels.pairs(340, 1)))
    assert (audits, *map(api.status()["audit"].get, ("probability", "today", "per_day"))) == (40, 0, 40, 40)
    api.check(later=(day_of(time.time()) + 1) * DAY - time.time())
    assert api.metric("mc3d_audit_probability") == 40 / 400


def test_a_skipped_audit_stays_in_the_queue_and_the_metrics_show_the_backlog(start):
    api, pairs = calibrated(start, **AUDIT_ALL), panels.pairs(100, 1)
    decisions = api.judge(pairs)
    accepted = [decision["id"] for decision in decisions if decision["verdict"] != "defer"]
    api.label([pair for pair in pairs if pair["id"] not in accepted[:10]])
    queue = api.http.get("/v1/audits").json()["audits"]
    assert ([audit["id"] for audit in queue], set(queue[0])) == (accepted[:10], {"id", "stream", "arrived_at"})
    api.check()
    assert api.metric("mc3d_label_coverage_ratio") == 0.9
    sides = [api.metric("mc3d_label_side_coverage_ratio", side=side) for side in ("accepted", "deferred")]
    assert sides == [pytest.approx(1 - 10 / len(accepted)), 1]
    [(arrived,)] = query(api.store, "select max(arrived_at) from pairs")
    assert api.metric("mc3d_labels_oldest_pending_timestamp_seconds") == pytest.approx(arrived, abs=1e-5)


def test_second_reviews_of_the_errors_alone_do_not_lower_the_risk(start):
    api, pairs = calibrated(start, **AUDIT_ALL), panels.pairs(200, 1)
    served = [pair | {"label": decision["verdict"]} for pair, decision in zip(pairs, api.judge(pairs), strict=True)]
    api.label(pairs, reviewer="first")
    before = api.status()["risk"]
    for reviewer in ("second", "third"):
        api.label(
            [new for new, pair in zip(served, pairs, strict=True) if new["label"] not in ("defer", pair["label"])],
            reviewer=reviewer,
        )
    assert api.status()["risk"] == before
    api.label(pairs, reviewer="fourth")
    api.label(
        [new if new["label"] != "defer" else pair for new, pair in zip(served, pairs, strict=True)], reviewer="fifth"
    )
    assert api.status()["risk"]["errors"] == 0 < before["errors"]


def test_risk_by_model_agreement_and_position_bias_are_what_a_count_gives(start):
    api = calibrated(start, **AUDIT_ALL)
    good = [pair | {"model_a": "good", "model_b": "both"} for pair in panels.pairs(300, 1)]
    bad = [pair | {"model_a": "both", "model_b": "bad"} for pair in panels.pairs(200, 2, flip=0.4)]
    for pair in good + bad:
        pair["scores"]["middle"] += 0.1
    verdicts, labels = (
        np.array([d["verdict"] for d in api.traffic(good + bad)]),
        np.array([p["label"] for p in good + bad]),
    )
    accepted, status = verdicts != "defer", api.status()
    wrong = accepted & (verdicts != labels)
    for name, rows in {"good": slice(300), "bad": slice(300, None), "both": slice(None)}.items():
        risk = status["risk_by_model"][name]
        assert [risk["estimate"], risk["accepted_error"]] == pytest.approx(
            [wrong[rows].mean(), wrong[rows].sum() / accepted[rows].sum()]
        )
        assert risk["accepted_error_lower"] < risk["accepted_error"] < risk["accepted_error_upper"]
    says_a = np.array([pair["scores"]["middle"] > 0 for pair in good + bad])
    assert api.metric("mc3d_expert_agreement_ratio", expert="middle") == np.mean(says_a == (labels == "A"))
    assert api.metric("mc3d_expert_position_bias", expert="middle") == says_a.mean() - np.mean(labels == "A") > 0.2


@pytest.mark.parametrize(
    ("spoil", "obstacle", "words"),
    [
        ({"label": "tie"}, "all_ties", "every label is a tie"),
        ({"label": "B"}, "one_sided", "name the same side"),
        ({"scores": dict.fromkeys(panels.EXPERTS, 0)}, "constant_scores", "the same score"),
    ],
)
def test_labels_that_earn_no_threshold_get_a_reason(start, spoil, obstacle, words):
    api = start()
    assert api.import_pairs([pair | spoil for pair in panels.pairs(200)])["calibrations"] == []
    status, refusal = api.status(), api.http.post("/v1/calibrations")
    assert (status["state"], status["obstacle"], refusal.status_code) == ("uncalibrated", obstacle, 409)
    assert words in status["summary"]["next_steps"][0]
    assert words in refusal.json()["detail"]


def test_one_constant_expert_is_named_and_has_no_vote(start):
    api = start()
    [made] = api.import_pairs([p | {"scores": p["scores"] | {"wide": 0.3}} for p in panels.pairs(200)])["calibrations"]
    assert (made["thresholds"]["wide"], api.status()["constant_experts"]) == (None, ["wide"])
    assert api.http.get("/v1/calibrations/1/verification").json()["matches"]


@pytest.mark.slow
def test_a_replay_does_what_the_daemon_did(start):
    pairs = panels.pairs(1500) + panels.pairs(1500, 1, stretch=(1, 1, 9)) + panels.pairs(2000, 2, flip=0.3)
    api = start(audit={"rate": 0.2}, calibration={"window": 200})
    scores = np.array([list(pair["scores"].values()) for pair in pairs])
    sides = np.array([1.0 if pair["label"] == "A" else -1.0 for pair in pairs])
    policy = api.runtime.snapshot.policy("default")
    log = panels.log(np.arange(5000.0), scores, sides)
    replay = Replay(log, policy, AuditTerms(rate=0.2, boost=4), Reviewers(), 0)
    api.runtime.auditor.random = draws = random.Random()
    draws.random = np.random.default_rng(0).random
    decisions = []
    for end in range(100, 5001, 100):
        decisions += api.traffic(pairs[end - 100 : end])
        api.check()
        replay.advance(end)
        replay.check(end - 1)
    made = [event.action for event in replay.history.events if isinstance(event.action, Recalibrate)]
    assert [(c["trigger"], c["n"], c["t"]) for c in api.history()[::-1]] == [
        (a.trigger, a.rule.n, a.rule.t) for a in made
    ]
    assert [decision["audit"] for decision in decisions] == replay.history.audited.tolist()
    assert [{"A": 1, "B": -1, "defer": 0}[d["verdict"]] for d in decisions] == replay.history.verdict.tolist()
    assert {"recovery", "refresh"} <= set(api.triggers())
    assert api.events("alarm")
    assert api.events("warning")
