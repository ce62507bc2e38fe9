"""Several daemons on one PostgreSQL."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from mc3d.daemon.records.errors import Outdated
from mc3d.daemon.service import replicas, retention

import harness
import panels
import pupils
from harness import StandIn, eventually, query, text_pairs

QUICK = {"drift": {"check_every": "100ms"}}


@pytest.fixture
def replica(postgres_url, tmp_path):
    """Starts one more. Its `stop` ends it."""
    numbers = itertools.count()
    with ExitStack() as all_of_them:

        def start(stand_ins=None, **settings):
            this_one = all_of_them.enter_context(ExitStack())
            api = this_one.enter_context(
                harness.daemon(tmp_path / str(next(numbers)), stand_ins, store=postgres_url, **settings)
            )
            api.stop = this_one.close
            return api

        yield start


def deciding_with(api, pairs=panels.pairs):
    """Status is not asked, since that would make it look."""
    return api.judge(pairs(1))[0]


def leads(api):
    return api.http.get("/v1/status").json()["replicas"][0]["leads"]


def test_one_runs_the_monitor_and_another_takes_over(replica):
    first, second = replica(calibration={"window": 100}), replica(calibration={"window": 100})
    second.traffic(panels.pairs(100))
    assert (second.check(), second.history()) == (None, [])
    assert first.check().trigger == "initial"
    assert [row["leads"] for row in second.http.get("/v1/status").json()["replicas"]] == [False, True]
    first.stop()
    eventually(lambda: leads(second))
    second.import_pairs(panels.pairs(1))
    assert len(second.http.get("/v1/status").json()["replicas"]) == 1


def test_every_replica_follows_a_calibration_a_pause_and_a_withdrawal_that_any_made(replica):
    apis = [replica() for _ in range(3)]
    apis[1].import_pairs(panels.pairs(200))
    made = apis[2].post("/v1/calibrations")["id"]
    eventually(lambda: {deciding_with(api)["calibration_id"] for api in apis} == {made})
    apis[2].post("/v1/pause")
    eventually(lambda: {deciding_with(api)["reason"] for api in apis} == {"paused"})
    apis[1].post("/v1/imports/1/withdraw")
    eventually(lambda: {deciding_with(api)["calibration_id"] for api in apis} == {None})


def test_every_replica_decides_with_the_head_that_the_leader_taught_and_follows_a_rollback(replica):
    settings = {"experts": pupils.EXPERTS, "calibration": {"window": 200, "minimum": 50}}
    leader, follower = (replica([pupils.Pupil(), pupils.Other()], **settings) for _ in range(2))
    rng, numbers = np.random.default_rng(0), itertools.count()
    follower.import_pairs(pupils.as_text(pupils.world(rng, 50)))
    calibration, pair = pupils.taught(leader), pupils.as_text(pupils.world(rng, 1))[0]

    def decide(api):
        return api.judge([pair | {"id": f"again {next(numbers)}"}])[0]

    eventually(lambda: decide(follower)["calibration_id"] == calibration["id"])
    assert decide(follower)["margin"] == decide(leader)["margin"]
    assert follower.status()["learning"]["head"]["id"] == calibration["head"]["id"]
    follower.post("/v1/calibrations/1/rollback")
    eventually(lambda: list(decide(leader)["scores"]) == ["other"])
    assert len(follower.events("head")) == 1


def test_gauges_are_right_summed_or_maxed_and_status_is_the_same_on_each(replica):
    apis = [replica(audit={"rate": 1}) for _ in range(3)]
    apis[0].import_pairs(panels.pairs(500))
    apis[1].status(), apis[2].status()
    for seed, api in enumerate(apis):
        api.judge(pairs := panels.pairs(50, seed))
        apis[seed - 1].label(pairs[:40])
    statuses = [api.status() for api in apis]
    assert statuses[0] == statuses[1] == statuses[2]
    for name, value in {"labels_pending": 30, "risk": statuses[0]["risk"]["estimate"], "risk_target": 0.1}.items():
        assert [api.metric(f"mc3d_{name}") for api in apis] == [value, None, None]
    assert sum(api.metric("mc3d_decision_duration_seconds_count") for api in apis) == 150


def test_the_same_pair_sent_to_two_replicas_at_once_is_decided_once(replica):
    apis, pairs = [replica(), replica()], panels.pairs(60)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda api: [api.post("/v1/pairs", pair) for pair in pairs], apis)
    assert first == second
    assert apis[0].count("decisions") == 60


def test_a_budget_is_shared_and_never_overspent(replica):
    apis = [replica(audit={"per_day": 100}) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda api: api.judge(panels.pairs(90)), apis))
    assert sum(told["audit"] for answer in answers for told in answer) == apis[0].count("sample") == 100
    for api in apis:
        assert api.status()["audit"].items() >= {"probability": 0, "today": 100, "per_day": 100}.items()


def test_streams_on_different_replicas_share_one_total(replica):
    apis = [replica(audit={"per_day": 100}, streams={name: {} for name in "abc"}) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda api, name: api.judge(panels.pairs(90, stream=name)), apis, "abc"))
    assert sum(told["audit"] for answer in answers for told in answer) == apis[0].count("sample") <= 100
    apis[0].judge(panels.pairs(2000))
    assert 80 < apis[0].count("sample") <= 100


def test_two_panels_in_a_rolling_update_each_use_their_own_calibration(replica):
    old = replica([StandIn("old")], calibration={"window": 100}, **QUICK)
    [first] = old.import_pairs(text_pairs(100))["calibrations"]
    experts = [StandIn("new"), StandIn("new")]
    new = [replica([expert], calibration={"window": 100}, **QUICK) for expert in experts]
    eventually(lambda: len(old.history()) == 2)
    second = old.history()[0]
    assert (second["trigger"], list(second["fingerprints"])) == ("panel", ["new"])
    assert [sum(map(len, expert.calls)) for expert in experts] == [100, 0]  # Only the leader rescored.
    assert [leads(api) for api in (old, *new)] == [True, True, False]
    expected = [first["id"], second["id"], second["id"]]
    eventually(lambda: [deciding_with(api, text_pairs)["calibration_id"] for api in (old, *new)] == expected)

    old.judge(text_pairs(100))  # They have no score of the new expert, which has not fallen silent for that.
    assert (new[0].check(), old.check(), old.events("warning")) == (None, None, [])


def test_a_replica_knows_what_the_leader_could_not_rescore(replica):
    old = replica([StandIn("old")], calibration={"window": 100}, text={"keep": "none"})
    old.import_pairs(text_pairs(100))
    _, follower = (replica([StandIn("new")], calibration={"window": 100}) for _ in range(2))
    eventually(lambda: follower.status()["state"] == "uncalibrated")
    assert deciding_with(follower, text_pairs)["audit"]


def test_a_replica_with_another_alpha_defers_until_it_leads(replica):
    old = replica(**QUICK)
    old.import_pairs(panels.pairs(200))
    new = replica(alpha=0.05, **QUICK)
    assert deciding_with(new)["reason"] == "uncalibrated"
    assert "other settings" in new.status()["summary"]["promise"]
    assert old.triggers() == ["import"]
    old.stop()
    eventually(lambda: deciding_with(new)["calibration_id"])
    assert new.status()["calibration"]["alpha"] == 0.05


def test_a_calibration_on_labels_that_were_withdrawn_meanwhile_is_refused(replica):
    leader, other = replica(), replica()
    leader.import_pairs(panels.pairs(200))
    with leader.service.monitor.editing("default") as editor:
        view = editor.view
        other.post("/v1/imports/1/withdraw")
        state, actions = view.policy.recalibrate(view.window, view.stored.state, "refresh", view.at)
        with pytest.raises(Outdated):
            editor.apply(state, actions)
    assert query(leader.store, "select * from streams") == []


def test_a_report_counts_no_downtime_while_any_replica_serves(replica):
    first = replica()
    first.import_pairs(panels.pairs(200))
    since = first.events("import")[0]["at"]
    second = replica()
    replica().stop()
    first.stop()

    def stopped(api):
        return (
            api.http.get("/v1/report", params={"from": since})
            .json()["streams"]["default"]["seconds_in_state"]
            .get("stopped")
        )

    assert stopped(second) is None
    second.stop()
    time.sleep(0.2)
    assert stopped(replica()) >= 0.2


def test_an_erasure_empties_the_prefix_caches_of_every_replica(replica, monkeypatch):
    first, emptied = replica(), []
    first.judge([pair := panels.pairs(1)[0]])
    second = replica()
    monkeypatch.setattr(replicas, "forget_text", lambda: emptied.append("told"))
    monkeypatch.setattr(retention, "forget_text", lambda: emptied.append("asked"))
    second.post("/v1/erasures", {"ids": [pair["id"]]})
    eventually(lambda: emptied == ["asked", "told", "told"])
