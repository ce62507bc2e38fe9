"""The team's budget and the spread of audits over conversations, through a real daemon."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from mc3d.monitor.audits import DAY, AuditTerms, day_of
from mc3d.monitor.replay import Replay, Reviewers

import panels
from harness import StandIn, query, text_pairs

pytestmark = pytest.mark.both_stores

TEAM = {"audit": {"per_day": 30}, "streams": {"large": {}, "small": {}}}


@pytest.fixture(autouse=True)
def _not_just_before_midnight():
    if (left := DAY - time.time() % DAY) < 120:
        time.sleep(left)


def audits(api, **pairs_by_stream):
    """Send these streams' pairs in one request, and count their audits."""
    pairs = [pair for stream, count in pairs_by_stream.items() for pair in panels.pairs(count, stream=stream)]
    return Counter(decision["stream"] for decision in api.judge(pairs) if decision["audit"])


def go_to_day(api, days_ahead):
    api.check(later=(day_of(time.time()) + days_ahead) * DAY - time.time() + 1)


def in_conversations(pairs, length):
    return [pair | {"group": f"conversation-{number // length}"} for number, pair in enumerate(pairs)]


def test_a_top_level_budget_is_one_total_that_midnight_renews(start):
    api = start(**TEAM)
    assert audits(api, large=30) + audits(api, large=970) + audits(api, small=10) == {"large": 30}
    assert [api.status(stream)["audit"]["probability"] for stream in ("default", "large", "small")] == [0, 0, 0]
    go_to_day(api, 1)
    drawn = sum((audits(api, large=1000) for _ in range(6)), Counter()) + audits(api, small=10)
    assert drawn == {"large": 20, "small": 10}


def test_a_check_while_audits_are_being_scored_does_not_forget_them(start):
    expert = StandIn()
    api = start([expert], audit={"per_day": 30})
    expert.gate.clear()
    with ThreadPoolExecutor() as pool:
        judging = pool.submit(api.judge, text_pairs(20))
        assert expert.entered.wait(60)
        api.check()
        spent = api.runtime.snapshot.streams["default"].facts.audit.today
        expert.gate.set()
    assert spent == sum(decision["audit"] for decision in judging.result()) == 20


def test_status_shows_the_teams_spending_and_the_streams_share(start):
    api = start(**TEAM)
    audits(api, large=30, small=10)
    go_to_day(api, 1)
    assert sum(audits(api, large=30)["large"] for _ in range(8)) == 20
    large, small, idle = (api.status(stream) for stream in ("large", "small", "default"))
    assert large["audit"]["budget"] == {"spent": 20, "left": 0, "share": 20, "shared_with": ["default", "small"]}
    assert small["audit"]["budget"] == {"spent": 20, "left": 10, "share": 10, "shared_with": ["default", "large"]}
    assert [status["audit"]["probability"] for status in (large, small)] == [0, 1]
    assert idle["audit"]["budget"]["share"] == 0
    assert "20 of 30 spent, 0 of them here" in " ".join(small["summary"]["standing"])
    assert "kept for other streams" in " ".join(large["summary"]["next_steps"])


def test_status_estimates_the_first_calibration_until_it_comes(start):
    api = start(audit={"per_day": 30})
    assert "No date for the first calibration: no pairs" in api.status()["summary"]["standing"][0]
    go_to_day(api, 1)
    api.traffic(panels.pairs(30))
    status = api.status()
    expected = datetime.fromisoformat(status["audit"]["first_calibration_at"])
    assert day_of(expected.timestamp()) == day_of(time.time()) + 4
    assert f"expected around {expected:%Y-%m-%d}" in status["summary"]["standing"][0]
    for day in (2, 3, 4):
        assert api.status()["state"] == "uncalibrated"
        go_to_day(api, day)
        api.traffic(panels.pairs(30, day))
        api.service.monitor.check("default")
    status = api.status()
    assert (status["state"], status["audit"]["first_calibration_basis"]) == ("calibrated", None)


def test_the_first_stream_of_a_request_does_not_take_the_others_share(start):
    drawn = audits(start(**TEAM), large=1000, small=12)
    assert (drawn["small"], drawn["large"] <= 18) == (12, True)


def test_a_restart_a_reload_and_a_new_name_do_not_renew_the_total(start):
    assert audits(start(**TEAM), large=12) == {"large": 12}
    api = start(**TEAM | {"streams": {"renamed": {}}})
    assert audits(api, renamed=12) == {"renamed": 12}
    assert api.reload(streams={"again": {}}).status_code == 200
    assert audits(api, again=12) == {"again": 6}
    assert api.reload(audit={"per_day": 35}).status_code == 200
    assert audits(api, default=12) == {"default": 5}


def test_a_streams_own_budget_is_beside_the_total(start):
    api = start(
        audit={"per_day": 30}, streams={"own": {"audit": {"per_day": 50}}, "free": {"audit": {"per_day": None}}}
    )
    assert audits(api, own=50, free=70, default=30) == {"own": 50, "free": 70, "default": 30}
    assert audits(api, own=500, free=70, default=500) == {"free": 70}


def test_a_cold_start_audits_one_pair_of_each_conversation_and_stores_its_chance(start):
    api, pairs = start(), in_conversations(panels.pairs(720), 6)
    decisions = api.traffic(pairs)
    drawn = [pair["group"] for pair, decision in zip(pairs, decisions, strict=True) if decision["audit"]]
    assert len(drawn) == len(set(drawn)) == 120
    stored = "select audit, draw < audit_probability, audit_probability from pairs join decisions on pair = seq"
    assert set(query(api.store, stored)) == {(True, True, 1 / 6), (False, False, 1 / 6)}
    assert api.status()["audit"]["probability"] == 1 / 6
    api.check()
    assert (api.status()["state"], api.status()["audit"]["probability"]) == ("calibrated", 0.05)


def test_a_replay_spreads_audits_as_the_daemon_does(start):
    api, pairs = start(audit={"rate": 0.5}), in_conversations(panels.pairs(900), 7)
    scores = np.array([list(pair["scores"].values()) for pair in pairs])
    sides = np.array([1.0 if pair["label"] == "A" else -1.0 for pair in pairs])
    log = replace(panels.log(np.arange(900.0), scores, sides), group=np.arange(900) // 7)
    replay = Replay(log, api.runtime.snapshot.policy("default"), AuditTerms(rate=0.5, boost=4), Reviewers(), 0)
    api.runtime.auditor.random = draws = random.Random()
    draws.random = np.random.default_rng(0).random
    decisions = []
    for end in range(60, 901, 60):
        decisions += api.traffic(pairs[end - 60 : end])
        api.check()
        replay.advance(end)
        replay.check(end - 1)
    assert [decision["audit"] for decision in decisions] == replay.history.audited.tolist()
    assert replay.history.states[1:] == [(720, "calibrated")]
