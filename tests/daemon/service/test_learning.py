"""A daemon with a learned expert teaches heads by itself, and keeps their lessons apart, private and accounted for."""

import json
import secrets

import numpy as np
import pytest

from harness import eventually, in_the_files, query
from pupils import EXPERTS, Other, Pupil, as_text, figures, serve, start_learning, taught, world

SMALL = {"calibration": {"window": 200, "minimum": 50}}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def imported(rng):
    return as_text(world(rng, 60))


@pytest.fixture
def api(start, imported):
    api = start_learning(start, **SMALL)
    api.import_pairs(imported)
    assert taught(api)["head"]
    return api


def groups_by_role(api, calibration):
    """Return the conversations that taught a calibration's head, and those that set its threshold."""
    [(lessons,)] = query(api.store, f"select lessons from heads where id = {calibration['head']['id']}")
    groups = dict(query(api.store, "select seq, group_id from pairs"))
    used = f"select pair from calibration_labels join labels on id = label_id where calibration = {calibration['id']}"
    lessons = json.loads(lessons) if isinstance(lessons, str) else lessons
    return {groups[seq] for seq in lessons}, {groups[seq] for (seq,) in query(api.store, used)}


def verifies(api, calibration):
    return api.http.get(f"/v1/calibrations/{calibration['id']}/verification").json()["differences"] == []


def features_of(pair):
    return np.array(json.loads(pair["response_a"])["features"], "<f4").tobytes()


@pytest.mark.both_stores
def test_an_import_is_divided_and_the_head_then_decides_far_more_at_the_same_risk(api, rng):
    before, after = reversed(api.history())
    assert (before["trigger"], list(before["lambda0"]), before["head"]) == ("import", ["other"], None)
    assert (after["trigger"], after["strategy"], after["threshold_labels"]) == ("learning", "weighted", None)
    teaching, calibrating = groups_by_role(api, after)
    assert teaching.isdisjoint(calibrating)
    assert min(len(teaching), len(calibrating)) > 20
    assert [event["detail"]["id"] for event in api.events("head")] == [after["head"]["id"]]
    assert verifies(api, before)
    assert verifies(api, after)

    acceptance, risk = figures(pairs := as_text(world(rng, 150)), api.judge(pairs))
    assert after["head"]["acceptance"] == pytest.approx(acceptance, abs=0.1)
    assert acceptance > after["head"]["acceptance_without"] + 0.5
    assert risk < 0.15


def test_from_an_empty_start_it_learns_from_deferrals_and_no_calibration_shares_a_conversation_with_its_head(
    start, rng
):
    api = start_learning(start, **SMALL)
    decisions = serve(api, pairs := as_text(world(rng, 260)))
    acceptance, risk = figures(pairs[-500:], decisions[-500:])
    assert acceptance > 0.65
    assert risk < 0.16
    with_heads = [calibration for calibration in api.history() if calibration["head"]]
    assert len({calibration["head"]["id"] for calibration in with_heads}) > 1
    for calibration in with_heads:
        assert set.isdisjoint(*groups_by_role(api, calibration))
        assert verifies(api, calibration)


def test_with_recurring_prompts_those_that_taught_neither_calibrate_nor_measure_the_risk(start, rng):
    api = start_learning(start, audit={"rate": 0.5}, **SMALL)
    pairs = [pair | {"group": f"prompt {rng.integers(40)}"} for pair in as_text(world(rng, 200))]
    decisions = serve(api, pairs)
    by_id = {calibration["id"]: calibration for calibration in api.history() if calibration["head"]}
    lessons = {number: groups_by_role(api, calibration) for number, calibration in by_id.items()}
    assert lessons
    assert all(teaching.isdisjoint(calibrating) for teaching, calibrating in lessons.values())

    returned = {
        each["id"]
        for pair, each in zip(pairs, decisions, strict=True)
        if each["audit"] and pair["group"] in lessons.get(each["calibration_id"], [()])[0]
    }
    with api.service.monitor.editing(None) as editor:
        measuring = editor.view.pair_seqs(editor.view.window.evidence)
    ids = dict(query(api.store, "select seq, id from pairs"))
    assert min(len(returned), len(measuring)) > 100
    assert returned.isdisjoint(ids[seq] for seq in measuring)


def test_beside_a_good_judge_a_head_with_nothing_to_learn_costs_nothing(start, rng):
    pairs = as_text(world(rng, 60, signal=0, skill=4))
    alone = start([Other()], store="sqlite:///alone.db", **SMALL)
    [expected] = alone.import_pairs(pairs)["calibrations"]
    api = start_learning(start, **SMALL)
    api.import_pairs(pairs)
    assert taught(api).items() >= {"head": None, "n": expected["n"], "t": expected["t"]}.items()
    assert list(api.judge(as_text(world(rng, 1)))[0]["scores"]) == ["other"]


def test_alone_it_decides_by_its_untaught_score_until_it_has_a_head(start, imported):
    api = start([Pupil()], experts=EXPERTS[:1], **SMALL)
    [first] = api.import_pairs(imported)["calibrations"]
    assert (list(first["lambda0"]), first["head"]) == (["pupil"], None)
    assert taught(api)["head"]["acceptance_without"] < 0.3


def test_joining_a_panel_it_reads_the_stored_text_and_learns_from_it(start, imported):
    start([Other()], **SMALL).import_pairs(imported)
    assert taught(start_learning(start, **SMALL))["head"]["labels"] > 100


@pytest.mark.both_stores
def test_a_restart_and_a_new_alpha_keep_the_head(api, start, rng):
    head, pairs = api.status()["calibration"]["head"], as_text(world(rng, 2))
    margins = [decision["margin"] for decision in api.judge(pairs)]
    api = start_learning(start, alpha=0.05, **SMALL)
    assert taught(api).items() >= {"alpha": 0.05, "trigger": "settings", "head": head}.items()
    again = api.judge([pair | {"id": f"again {pair['id']}"} for pair in pairs])
    assert [decision["margin"] for decision in again] == margins


def test_an_abstention_of_the_learned_expert_defers_and_is_calibrated_as_one(start, imported, rng):
    api = start_learning(start, **SMALL)
    api.import_pairs([pair | {"response_b": "long"} if n % 5 == 0 else pair for n, pair in enumerate(imported)])
    calibration = taught(api)
    assert calibration["head"]["acceptance"] < 0.85
    assert (api.status()["labels"]["unscored"], verifies(api, calibration)) == (0, True)
    assert api.judge([as_text(world(rng, 1))[0] | {"response_b": "long"}])[0]["reason"] == "too_long"


def test_a_rollback_brings_back_the_old_head_or_none_and_is_not_undone_at_once(api, rng):
    first, with_head = reversed(api.history())
    pairs = as_text(world(rng, 2))
    margins = [decision["margin"] for decision in api.judge(pairs)]
    api.post(f"/v1/calibrations/{first['id']}/rollback")
    assert taught(api).items() >= {"head": None, "restores": first["id"]}.items()
    assert list(api.judge(as_text(world(rng, 1)))[0]["scores"]) == ["other"]

    api.post(f"/v1/calibrations/{with_head['id']}/rollback")
    assert taught(api)["head"]["id"] == with_head["head"]["id"]
    again = api.judge([pair | {"id": f"again {pair['id']}"} for pair in pairs])
    assert [decision["margin"] for decision in again] == margins
    assert verifies(api, api.status()["calibration"])


def test_explain_gives_the_heads_part_in_the_margin(api, rng):
    [decision] = api.judge(as_text(world(rng, 1))[:1])
    votes = api.http.get(f"/v1/explanations/{decision['id']}").json()["votes"]
    assert sum(vote["contribution"] for vote in votes) == pytest.approx(decision["margin"])


@pytest.mark.both_stores
def test_a_head_that_an_erased_pair_taught_is_replaced_and_forgotten(api, imported):
    old = api.status()["calibration"]
    teaching, _ = groups_by_role(api, old)
    erased = next(pair for pair in imported if pair["group"] in teaching)
    api.post("/v1/erasures", {"ids": [erased["id"]]})
    new = taught(api)
    assert new["head"]["id"] != old["head"]["id"]
    assert query(api.store, "select id from heads where coefficients is null") == [(old["head"]["id"],)]
    assert "erased" in api.http.post(f"/v1/calibrations/{old['id']}/rollback").json()["detail"]
    assert verifies(api, old)


def test_when_too_few_lessons_are_left_after_an_erasure_the_others_decide_again(api):
    teaching, _ = groups_by_role(api, api.status()["calibration"])
    others = [group for (group,) in query(api.store, "select distinct group_id from pairs") if group not in teaching]
    api.post("/v1/erasures", {"groups": [*teaching, *others]})
    assert taught(api).items() >= {"head": None, "trigger": "learning"}.items()
    assert query(api.store, "select count(*) from heads where coefficients is not null") == [(0,)]


def test_features_are_stored_only_with_text_and_go_when_it_is_erased_or_expires(api, imported, rng):
    pairs = as_text(world(rng, 20))
    kept, dropped = ([], [])
    for pair, decision in zip(pairs, api.judge(pairs), strict=True):
        (kept if decision["needs_label"] else dropped).append(pair)
    assert [features_of(pair) in in_the_files() for pair in (kept[0], kept[1], dropped[0])] == [True, True, False]
    api.post("/v1/erasures", {"ids": [kept[0]["id"]]})
    assert features_of(kept[0]) not in in_the_files()
    teaching, _ = groups_by_role(api, api.status()["calibration"])
    api.check(later=40 * 86_400)
    api.service.retention.sweep()
    assert features_of(next(pair for pair in imported if pair["group"] in teaching)) not in in_the_files()


def test_features_are_encrypted_and_follow_a_change_of_key(start, imported, tmp_path):
    keys = [{"file": str(tmp_path / name)} for name in ("new.key", "old.key")]
    for name in ("new.key", "old.key"):
        (tmp_path / name).write_text(secrets.token_hex(32))
    api = start_learning(start, text={"keys": keys[1:]}, calibration={"minimum": 400})
    api.import_pairs(imported)
    assert features_of(imported[0]) not in in_the_files()
    start_learning(start, text={"keys": keys}, calibration={"minimum": 400}).service.retention.sweep()
    pupil = Pupil()
    assert taught(start([pupil, Other()], experts=EXPERTS, text={"keys": keys[:1]}, **SMALL))["head"]
    assert pupil.pairs_read == 0


def test_a_second_import_is_scored_by_the_head_and_calibrates_at_once(api, rng):
    head = api.status()["calibration"]["head"]
    [calibration] = api.import_pairs(as_text(world(rng, 40)))["calibrations"]
    assert (calibration["head"], calibration["n"], verifies(api, calibration)) == (head, 200, True)


def test_a_withdrawn_import_takes_its_head_with_it(api):
    api.post("/v1/imports/1/withdraw")
    eventually(lambda: api.service.teacher.idle)
    assert api.status().items() >= {"calibration": None, "changed_experts": []}.items()


def test_what_a_head_gained_is_measured_on_the_labels_of_its_calibration(api):
    calibration = api.status()["calibration"]
    preview = api.post("/v1/calibrations/preview", {})
    assert calibration["head"]["acceptance"] == preview["new"]["acceptance"]


@pytest.mark.both_stores
@pytest.mark.parametrize("meanwhile", ["withdrawal", "another panel", "a marked change"])
def test_an_erasure_deletes_what_was_learned_even_if_no_new_head_can_be_taught(api, start, imported, meanwhile):
    if meanwhile == "withdrawal":
        api.post("/v1/imports/1/withdraw")
    elif meanwhile == "another panel":
        api = start([Other()], **SMALL)
    else:
        api.post("/v1/changes", {})
    api.post("/v1/erasures", {"groups": list({pair["group"] for pair in imported})})
    taught(api)
    assert query(api.store, "select count(*) from heads where coefficients is not null") == [(0,)]
    assert not (taught(start_learning(start, **SMALL)) or {}).get("head")


def test_after_a_marked_change_an_import_of_the_new_traffic_teaches_it(api, rng):
    api.post("/v1/changes", {})
    api.import_pairs(as_text(world(rng, 70, taste=8)))
    taught(api)
    assert figures(pairs := as_text(world(rng, 100, taste=8)), api.judge(pairs))[0] > 0.55


def test_an_import_teaches_only_once_it_is_finished_and_is_then_divided(start, rng):
    api = start_learning(start, **SMALL)
    api.import_pairs(as_text(world(rng, 9)))
    path = f"/v1/imports/{api.post('/v1/imports', {'random': True})['id']}"
    api.post(f"{path}/pairs", {"pairs": as_text(world(rng, 70))})
    assert taught(api)["head"] is None
    api.post(f"{path}/finish")
    calibration = taught(api)
    assert min(calibration["n"], calibration["head"]["labels"]) > 150


def test_labels_that_gave_no_head_are_tried_again_under_other_settings(start, imported):
    api = start_learning(start, calibration={"minimum": 355})
    api.import_pairs(imported)
    assert taught(api)["head"] is None
    api.reload(**SMALL).raise_for_status()
    assert taught(api)["head"]


def test_after_a_rollback_to_no_head_the_pairs_that_a_head_decided_say_nothing_of_acceptance(start, rng):
    api = start_learning(start, **SMALL)
    [first] = api.import_pairs(as_text(world(rng, 60)))["calibrations"]
    taught(api)
    api.judge(as_text(world(rng, 20)))
    assert api.status()["traffic"]["calibration_accepts"] > 0.5
    api.post(f"/v1/calibrations/{first['id']}/rollback")
    assert api.status()["traffic"]["calibration_accepts"] is None
