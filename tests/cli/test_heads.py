"""What operators and auditors are shown of a learned expert and its heads."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.head_wording import describe_gain

import panels
from harness import eventually, query, write_settings
from pupils import EXPERTS, Other, Pupil, as_text, start_learning, taught, world

SMALL = {"calibration": {"window": 200, "minimum": 50}}
GAUGES = ("mc3d_head_gain", "mc3d_head_labels", "mc3d_head_timestamp_seconds", "mc3d_labels_taught")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def imported(rng):
    return as_text(world(rng, 50))


@pytest.fixture
def learning(start, imported):
    """Return a function that starts a daemon whose calibration 1 has no head, and whose calibration 2 has head 1."""

    def start_with_head(stand_ins=None, **settings):
        api = start(stand_ins or [Pupil(), Other()], **{"experts": EXPERTS} | SMALL | settings)
        api.import_pairs(imported)
        assert taught(api)["head"]["id"] == 1
        return api

    return start_with_head


@pytest.fixture
def shown(mc3d, monkeypatch):
    """Return a function that runs a command against a daemon, and returns its output on one line."""
    monkeypatch.setenv("COLUMNS", "250")
    return lambda api, *arguments: " ".join(mc3d(*arguments, "--url", api.url).out.split())


def overview(api):
    answer = api.http.get("/")
    assert answer.status_code == 200
    return answer.text.replace("&#39;", "'")


def named(stand_in, name):
    stand_in.name = stand_in.fingerprint = name
    return stand_in


def in_lessons(api, pairs):
    """Return those of the pairs whose conversations are missing from the active calibration's labels."""
    number = api.status()["calibration"]["id"]
    used = "select group_id from calibration_labels join labels on labels.id = label_id join pairs on seq = pair"
    calibrating = {group for (group,) in query(api.store, f"{used} where calibration = {number}")}
    return [pair for pair in pairs if pair["group"] not in calibrating]


def test_status_the_overview_and_the_gauges_show_the_gain_and_account_for_every_label(learning, shown, imported):
    api = learning()
    status = api.status()
    head, labels = status["learning"]["head"], status["labels"]
    assert head == status["calibration"]["head"]
    assert labels["taught"] == head["labels"] == len(in_lessons(api, imported))
    assert labels["usable"] + labels["taught"] == len(imported)
    gain = head["acceptance"] - head["acceptance_without"]
    for text in (shown(api, "status"), overview(api)):
        assert f"pupil scores with head 1, which was taught on {head['labels']} labels" in text
        assert f"{head['acceptance']:.1%} with it and {head['acceptance_without']:.1%} without a head" in text
        assert f"+{100 * gain:.1f} points" in text
        assert f"went to teach the head: {labels['taught']}." in text
    taught_at = Calibration(**status["calibration"]).head.taught_at.timestamp()
    assert [api.metric(name) for name in GAUGES] == [gain, head["labels"], taught_at, labels["taught"]]


def test_without_a_head_status_says_who_decides_and_what_a_head_waits_for(start, shown, rng):
    api = start_learning(start, **SMALL)
    waiting = "Expert pupil has no head, so the rest of the panel decides without it."
    assert f"{waiting} No head is taught until the stream is calibrated." in shown(api, "status")
    api.import_pairs(as_text(world(rng, 10)))
    assert taught(api)["head"] is None
    for text in (shown(api, "status"), overview(api)):
        assert waiting in text
        assert "A head needs 40 labels or more" in text
    assert [api.metric(name) for name in GAUGES] == [None] * len(GAUGES)


def test_a_panel_without_a_learned_expert_is_shown_nothing_of_heads(start, shown):
    api = start()
    api.import_pairs(panels.pairs(200))
    [decision] = api.judge(panels.pairs(1, 1))
    commands = [["status"], ["history"], ["events"], ["verify", 1], ["explain", decision["id"]], ["report"]]
    texts = [shown(api, *command) for command in [*commands, ["recalibrate", "--dry-run"], ["rollback", 1]]]
    pages = [re.sub(r"<[^>]*>", " ", page) for page in (overview(api), Path("mc3d-report.html").read_text())]
    assert not re.search(r"(?i)\bheads?\b|learn|taught|teach", " ".join(texts + pages))
    assert (api.status()["learning"], [api.metric(name) for name in GAUGES]) == (None, [None] * len(GAUGES))


def test_each_command_names_the_head(learning, shown, rng):
    api = learning()
    labels = api.status()["learning"]["head"]["labels"]
    [decision] = api.judge(as_text(world(rng, 1))[:1])
    assert f"took up head 1, taught on {labels} labels" in shown(api, "events")
    assert "calibration 2 (learning), with head 1" in shown(api, "events")
    assert "learning, head 1 weighted" in shown(api, "history")
    assert "learning, head 1" in overview(api)
    assert "pupil scores with head 1" in shown(api, "explain", decision["id"])
    assert "None of them is of a conversation that taught its head, head 1." in shown(api, "verify", 2)
    assert "head" not in shown(api, "verify", 1)
    assert "head 1 1 labels" in shown(api, "recalibrate", "--dry-run")

    assert "pupil has no head in this calibration, and so no say." in shown(api, "rollback", 1)
    assert "waits for half a window of new labels" in shown(api, "status")
    assert "pupil scores with head 1" in shown(api, "explain", decision["id"])
    assert "pupil scores with head 1" in shown(api, "rollback", 2)
    assert "calibration 4 (rollback to 2), with head 1" in shown(api, "events")


def test_a_dropped_head_is_named_in_the_log_an_incident_and_the_report(learning, shown, imported, rng):
    api = learning()
    api.judge([pair | {"model_a": "new"} for pair in as_text(world(rng, 1))])
    taught(api)
    assert [warning["kind"] for warning in api.status()["warnings"]] == ["new_model"]
    api.post("/v1/erasures", {"groups": sorted({pair["group"] for pair in imported})})
    assert taught(api)["head"] is None
    assert "dropped the head, so the panel decides without one" in shown(api, "events")
    assert "learning, head dropped" in shown(api, "history")
    assert "Dropped the head, and recalibrated without one" in overview(api)
    assert "Recalibrated (learning)" not in overview(api)

    shown(api, "report")
    report, page = json.loads(Path("mc3d-report.json").read_text()), Path("mc3d-report.html").read_text()
    assert [event["detail"]["id"] for event in report["head_changes"]] == [1, None]
    for words in ("<h3>Heads</h3>", "learning, head 1", "learning, head dropped", "took up head 1", "dropped the head"):
        assert words in page


def test_the_report_does_not_measure_the_risk_on_conversations_that_taught_the_head(learning, shown, imported, rng):
    api = learning(audit={"rate": 1})
    returned = [pair | {"id": f"again {pair['id']}"} for pair in in_lessons(api, imported)]
    api.traffic(returned)
    assert "from conversations that did not teach its head" in shown(api, "status")
    api.traffic(fresh := as_text(world(rng, 30)))
    assert f"does not cover, {len(returned)} were of conversations that had gone to teach the head" in shown(
        api, "report"
    )
    [promise] = json.loads(Path("mc3d-report.json").read_text())["streams"]["default"]["promises"]
    assert promise["risk"]["labels"] == api.status()["risk"]["labels"] == len(fresh)
    assert [promise[key] for key in ("pairs_covered", "pairs_taught", "audits_left_out")] == [180, len(returned), 0]
    assert f"about {len(returned)} pairs whose conversations" in Path("mc3d-report.html").read_text()


def test_two_heads_do_not_decide_alike_and_a_loss_is_shown_as_one(learning):
    calibration = Calibration(**learning().status()["calibration"])

    def with_head(**changes):
        return calibration.model_copy(update={"head": calibration.head.model_copy(update=changes)})

    assert calibration.decides_as(with_head(since=calibration.created_at.replace(year=2000)))
    assert not calibration.decides_as(with_head(fingerprint="another"))
    assert not calibration.decides_as(calibration.model_copy(update={"head": None}))
    worse = with_head(acceptance=0.5, acceptance_without=0.525).head
    assert describe_gain(worse).endswith("50.0% with it and 52.5% without a head (-2.5 points).")


def test_a_lone_expert_that_loses_its_head_is_not_watched_on_the_heads_scores(learning, shown, rng):
    api = learning([Pupil()], experts=EXPERTS[:1])
    api.judge(as_text(world(rng, 80)))
    assert "Expert pupil has no head, so it goes by its untaught score." in shown(api, "rollback", 1)
    taught(api)
    assert (api.status()["warnings"], api.status()["traffic"]["calibration_accepts"]) == ([], None)
    api.judge(as_text(world(rng, 10)))
    taught(api)
    assert api.status()["traffic"]["calibration_accepts"] < 0.4


def test_a_shadow_and_segments_are_measured_beside_a_head(learning, shown, rng, monkeypatch):
    monkeypatch.setattr("mc3d.monitor.experts.RESAMPLES", 5)
    experts = [*EXPERTS, {"name": "trial", "model": "stand-in", "shadow": True}]
    stand_ins = [Pupil(), Other(), named(Other(), "trial")]
    api = learning(stand_ins, experts=experts, segments={"topic": ["crisis"]}, audit={"rate": 1})
    api.traffic([pair | {"topic": "crisis"} for pair in as_text(world(rng, 5))])
    eventually(lambda: taught(api) and api.status()["shadows"]["trial"]["labels"] == api.status()["labels"]["usable"])
    status = api.status()
    assert status["shadows"]["trial"]["gain"]["acceptance"] > 0.6
    assert status["shadows"]["trial"]["gain"]["in_place_of"]["pupil"] < -0.4
    assert status["segments"]["topic=crisis"]["risk"]["labels"] == 30
    assert "A changed panel starts without a head" in shown(api, "status")


def test_skipping_experts_changes_no_verdict_with_a_head_or_without(learning, start, rng):
    experts = [*EXPERTS, {"name": "second", "model": "stand-in"}, {"name": "third", "model": "stand-in"}]
    stand_ins = [Pupil(), Other(), named(Other(), "second"), named(Other(), "third")]
    api, pairs = learning(stand_ins, experts=experts, audit={"rate": 0}), as_text(world(rng, 10))
    for number in (1, 2):
        api.post(f"/v1/calibrations/{number}/rollback")
        decisions = {}
        for skips in (False, True):
            assert api.reload(skip_experts=skips).is_success
            decisions[skips] = api.judge([pair | {"id": f"{number} {skips} {pair['id']}"} for pair in pairs])
        assert [each["verdict"] for each in decisions[True]] == [each["verdict"] for each in decisions[False]]
        assert any(each["skipped"] for each in decisions[True])


def test_check_config_says_that_a_head_overrides_the_strategy(mc3d):
    printed = mc3d("check-config", "--no-memory", "-c", write_settings(experts=EXPERTS)).out
    assert "once pupil has a head: weighted" in printed


@pytest.mark.both_stores
def test_a_restored_backup_has_the_head_and_the_features(learning, start, mc3d, rng):
    api, pairs = learning(), as_text(world(rng, 2))
    head, margins = api.status()["learning"]["head"], [each["margin"] for each in api.judge(pairs)]
    features = "select pair, features_of, features from texts where features is not null order by pair"
    stored = query(api.store, features)
    mc3d("db", "backup", "backup.db", "-c", api.config)
    mc3d("db", "copy", "backup.db", "restored.db")
    api = start_learning(start, store="sqlite:///restored.db", **SMALL)
    assert (api.status()["learning"]["head"], query(api.store, features)) == (head, stored)
    assert len(stored) >= 300
    assert [each["margin"] for each in api.judge([pair | {"id": f"again {pair['id']}"} for pair in pairs])] == margins
