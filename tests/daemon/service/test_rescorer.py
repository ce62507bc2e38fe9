"""A change of panel costs no labels."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import panels
from harness import SETTINGS, StandIn, eventually, query, text_pair, text_pairs

pytestmark = pytest.mark.both_stores

SMALL = {"calibration": {"window": 40, "minimum": 20}, "audit": {"rate": 0}}


def local(*names, shadow=()):
    return [{"name": name, "model": "stand-in", "shadow": name in shadow} for name in (*names, *shadow)]


def scored(expert):
    return sum(map(len, expert.calls))


def erase_text(store, condition):
    query(store, f"delete from texts where pair in (select pair from sample where {condition})")


def test_a_new_expert_scores_the_window_alone_while_the_stream_defers_and_asks_for_no_label(start):
    old, new = StandIn("old"), StandIn("new")
    api = start([old, new], experts=local("old"), **SMALL)
    api.import_pairs(text_pairs(100))
    new.gate.clear()
    assert api.reload(experts=local("old", "new")).status_code == 200
    new.entered.wait()
    status = api.status()
    assert (status["state"], status["labels"]["rescoring"], status["audit"]["probability"]) == ("rescoring", 40, 0)
    assert api.http.post("/v1/calibrations").status_code == 409
    with ThreadPoolExecutor() as pool:
        live = pool.submit(api.judge, [text_pair("live")])
        eventually(lambda: api.metric("mc3d_queue_depth"))
        new.gate.set()
    assert live.result()[0].items() >= {"verdict": "defer", "state": "rescoring", "audit": False}.items()
    eventually(lambda: api.status()["state"] == "calibrated")
    assert (api.triggers(), api.history()[0]["n"], scored(new), scored(old)) == (["import", "panel"], 40, 41, 101)


def test_rescoring_a_window_that_is_not_full_asks_for_no_label_either(start):
    start([StandIn("old")], **SMALL).import_pairs(text_pairs(25))
    new = StandIn("new")
    new.gate.clear()
    status = start([new], **SMALL).status()
    new.gate.set()
    assert (status["state"], status["audit"]["probability"]) == ("rescoring", 0)


def test_a_new_prompt_on_a_real_model_recalibrates_after_a_restart(start, tiny):
    expert = {"name": "llama", "model": tiny("llama")}
    [first] = start(experts=[expert], **SMALL).import_pairs(text_pairs(40))["calibrations"]
    api = start(experts=[expert | {"prompt": "{context} A: {a} B: {b} Which?"}], **SMALL)
    second = eventually(lambda: api.status()["calibration"])
    assert (second["trigger"], second["n"], second["lambda0"] != first["lambda0"]) == ("panel", 40, True)
    assert api.http.get("/v1/calibrations/2/verification").json()["matches"]


@pytest.mark.parametrize(
    ("gone", "n"), [("position <= 15", 25), ("position % 20 = 0 and position < 40", 39), ("position % 2 = 0", None)]
)
def test_where_too_much_text_is_gone_it_says_so_and_starts_cold(start, gone, n):
    api = start([StandIn("old")], **SMALL)
    api.import_pairs(text_pairs(40))
    erase_text(api.store, gone)
    api = start([StandIn("new")], **SMALL)
    status = eventually(lambda: (found := api.status())["state"] == ("calibrated" if n else "uncalibrated") and found)
    assert (status["calibration"] or {}).get("n") == n
    assert f"{40 - (n or 0)} stored labels cannot be rescored" in " ".join(status["summary"]["next_steps"])
    assert api.judge([text_pair()])[0]["audit"] == (n is None)


def test_an_audit_that_met_an_outage_counts_once_the_expert_is_back(start):
    expert = StandIn()
    api = start([expert])
    expert.fault = RuntimeError()
    api.traffic(text_pairs(5))
    eventually(lambda: api.status()["labels"].items() >= {"usable": 0, "unscored": 5, "rescoring": 0}.items())
    expert.fault = None
    api.check(later=601)
    eventually(lambda: api.status()["labels"]["usable"] == 5)


def test_an_audit_of_the_old_panel_counts_when_its_label_comes(start):
    pairs = text_pairs(30)
    start([StandIn("old")], **SMALL).judge(pairs)
    api = start([StandIn("new")], **SMALL)
    assert api.status()["labels"]["pending"] == 30
    api.label(pairs)
    assert eventually(lambda: api.status()["calibration"])["n"] == 30


def test_a_supplied_expert_joins_on_the_scores_that_the_pairs_carried_and_leaves_at_once(start):
    api = start(experts=SETTINGS["experts"][:2])
    api.import_pairs(panels.pairs(300))
    api.reload(experts=SETTINGS["experts"])
    assert eventually(lambda: api.status()["calibration"])["n"] == 300
    api.reload(experts=SETTINGS["experts"][1:])
    assert api.triggers() == ["import", "panel", "panel"]


def test_a_supplied_score_that_only_picked_pairs_carried_earns_nothing(start):
    api, pairs = start(experts=SETTINGS["experts"][:2]), panels.pairs(600)
    for pair in pairs:
        if abs(pair["scores"]["middle"]) > 0.1:
            del pair["scores"]["wide"]
    api.import_pairs(pairs)
    api.reload(experts=SETTINGS["experts"])
    eventually(lambda: api.status()["state"] == "uncalibrated")
    assert api.status()["labels"]["usable"] < 10


def test_a_new_panel_keeps_the_pause_and_the_change(start):
    api = start()
    api.import_pairs(panels.pairs(300))
    api.post("/v1/changes")
    api.post("/v1/pause")
    api.reload(experts=SETTINGS["experts"][1:])
    assert (api.status()["state"], api.status()["calibration"]) == ("paused", None)


def test_a_shadow_scores_audits_only_and_neither_delays_nor_breaks_a_decision(start):
    voter, shadow = StandIn("voter"), StandIn("shadow")
    shadow.device = "cuda"
    shadow.gate.clear()
    api = start(
        [voter, shadow], experts=local("voter", shadow=["shadow"]), audit={"rate": 0.3}, calibration={"minimum": 20}
    )
    api.import_pairs(text_pairs(20))
    decisions = api.traffic(text_pairs(100))
    assert {name for decision in decisions for name in decision["scores"]} == {"voter"}
    shadow.gate.set()
    labels = 20 + sum(decision["audit"] for decision in decisions)
    eventually(lambda: api.status()["shadows"]["shadow"]["labels"] == labels)
    assert scored(shadow) == labels < 70
    shadow.fault = RuntimeError()
    api.traffic(text_pairs(20))
    eventually(lambda: api.metric("mc3d_expert_failures_total", expert="shadow", reason="error"))
    assert api.http.get("/-/healthy").status_code == 200
    assert [api.metric("mc3d_expert_up", expert=name) for name in ("voter", "shadow")] == [1, None]


def test_a_shadows_gain_is_what_promoting_it_gives(start):
    def experts(shadow):
        return [{"name": "narrow", "score": "supplied"}, {"name": "oracle", "score": "supplied", "shadow": shadow}]

    def pairs(n, seed):
        found = panels.pairs(n, seed)
        return [
            p | {"scores": p["scores"] | {"oracle": p["scores"]["wide"] + 0.2 * (-1) ** (p["label"] == "B")}}
            for p in found
        ]

    def acceptance(api):
        return sum(decision["verdict"] != "defer" for decision in api.judge(pairs(4000, 1))) / 4000

    api = start(experts=experts(True), strategy="average")
    api.import_pairs(pairs(500, 0))
    gain = eventually(lambda: api.status()["shadows"]["oracle"]["gain"])
    assert api.judge(panels.pairs(1))[0]["scores"].keys() == {"narrow"}
    before = acceptance(api)
    api.reload(experts=experts(False))
    assert 0.1 < gain["added_lower"] < acceptance(api) - before < gain["added_upper"]
    assert query(api.store, "select count(*) from labels") == [(500,)]
