"""A learned expert in the commands that need no daemon."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from mc3d.cli.offline import score
from mc3d.daemon import assembly
from mc3d.judges.scores.learned import LearnedExpert

import pupils
from harness import text_pair, write_lines, write_settings


@pytest.fixture
def experts(monkeypatch):
    """Write settings with the two stand-ins, have every command load them, and return them by name."""
    stand_ins = {"pupil": pupils.Pupil(), "other": pupils.Other()}
    for module in (score, assembly):
        monkeypatch.setattr(module, "load_experts", lambda specs, *_, **__: [stand_ins[spec.name] for spec in specs])
    write_settings(experts=pupils.EXPERTS)
    return stand_ins


def pairs(conversations, seed=0, **world):
    return pupils.as_text(pupils.world(np.random.default_rng(seed), conversations, **world))


def labelled(conversations, **world):
    return write_lines("pairs.jsonl", pairs(conversations, **world))


def evaluate(mc3d, file, *options):
    return mc3d("evaluate", file, "--splits", 5, "--json", *options)


def test_evaluate_recommends_a_head_beside_judges_that_guess_and_a_daemon_then_has_one(mc3d, experts, start):
    result = evaluate(mc3d, labelled(150))
    learned, no_head = result["results"][:2]
    assert (learned["name"], learned["taken_up"], no_head["experts"]) == ("learned", 1, ["other"])
    assert learned["acceptance"] > 0.7 > 0.3 > no_head["acceptance"]
    assert learned["risk"] < 0.1 + 2 * learned["risk_se"]
    assert [row["name"] for row in result["experts"]] == ["other"]
    points = result["learning"]["points"]
    assert [point["labels"] for point in points] == [100, 200, 450]
    assert points[0]["learned"]["acceptance"] < points[-1]["learned"]["acceptance"] == learned["acceptance"]
    assert experts["pupil"].pairs_read == 900

    recommendation = result["recommendation"]
    assert (recommendation["result"], recommendation["settings"]["experts"]) == (learned, pupils.EXPERTS)
    api = pupils.start_learning(start, **recommendation["settings"])
    mc3d("import", "pairs.jsonl", "--url", api.url)
    assert pupils.taught(api)["head"]
    fresh = pairs(100, seed=1)
    assert pupils.figures(fresh, api.judge(fresh))[0] == pytest.approx(learned["acceptance"], abs=0.15)


def test_a_head_with_nothing_to_learn_is_not_flattered_by_its_own_lessons(mc3d, experts):
    file = labelled(60, signal=0)
    result = evaluate(mc3d, file)
    assert result["results"][0]["acceptance"] < 0.3
    assert result["recommendation"]["settings"] is None
    assert "--panel learning" not in result["recommendation"]["reasons"][-1]
    assert "--panel learning" in evaluate(mc3d, file, "--expert", "other")["recommendation"]["reasons"][-1]


def test_a_learned_expert_that_adds_nothing_is_left_out_of_the_recommendation(mc3d, experts):
    recommendation = evaluate(mc3d, labelled(60, signal=0, skill=3))["recommendation"]
    assert recommendation["settings"]["experts"] == pupils.EXPERTS[1:]
    assert "The learned expert pupil is left out" in " ".join(recommendation["reasons"])


def test_a_lone_learned_expert_is_shown_apart_from_its_untaught_score(mc3d, experts):
    write_settings(experts=pupils.EXPERTS[:1])
    out = mc3d("evaluate", labelled(100), "--splits", 4, "--report", "report.html").out
    acceptance = dict(re.findall(r"^ ?(learned|no_head|pupil \(untaught\)) +(\.\d+)", out, re.MULTILINE))
    assert float(acceptance["learned"]) > 0.6 > float(acceptance["no_head"]) == float(acceptance["pupil (untaught)"])
    assert "Table 3. What pupil learns" in out
    assert yaml.safe_load(out.partition("# Recommended settings, for mc3d.yaml")[2])["experts"] == pupils.EXPERTS[:1]
    assert Path("report.html").read_text().count("<img") == 4


def test_by_teaches_each_value_alone_and_all_together(mc3d, experts):
    rows = [pair | {"kind": "usual"} for pair in pairs(240)]
    rows += [pair | {"kind": "contrary"} for pair in pairs(60, seed=1, signal=-1)]
    by_kind = evaluate(mc3d, write_lines("p.jsonl", rows), "--by", "kind")["by"]["kind"]
    usual, contrary = by_kind["usual"], by_kind["contrary"]
    assert usual["results"][0]["auc"] > 0.8
    assert contrary["results"][0]["auc"] > 0.6 > 0.4 > contrary["shared"]["auc"]
    assert usual["shared"]["auc"] > 0.6


def test_a_saved_head_decides_fresh_pairs_and_is_never_printed(mc3d, experts):
    printed = mc3d("calibrate", labelled(150), "--out", "c.json", "--json")
    saved = json.loads(Path("c.json").read_text())
    assert (printed["head"]["coefficients"], len(saved["head"]["coefficients"])) == (None, pupils.WIDTH)
    assert saved["head"]["labels"] + saved["n"] == 900
    fresh = pairs(200, seed=1)
    fresh[0]["response_b"] = "long"
    decisions = mc3d("judge", write_lines("new.jsonl", fresh), "--calibration", "c.json", "--json")["decisions"]
    acceptance, risk = pupils.figures(fresh, decisions)
    assert acceptance == pytest.approx(saved["head"]["acceptance"], abs=0.07)
    assert acceptance > 0.7
    assert risk < 0.15
    assert decisions[0]["reason"] == "too_long"

    mc3d("score", "new.jsonl", "--out", "scored.jsonl")
    del experts["other"]
    assert mc3d("judge", "scored.jsonl", "--calibration", "c.json", "--json")["decisions"] == decisions


@pytest.mark.parametrize(("conversations", "reason"), [(5, "teaching takes 40"), (60, "was not clearly better")])
def test_without_a_head_calibrate_says_why_and_the_others_decide(mc3d, experts, conversations, reason):
    file = labelled(conversations, signal=0, skill=3)
    assert reason in mc3d("calibrate", file, "--out", "c.json").err
    saved = json.loads(Path("c.json").read_text())
    assert (saved["head"], saved["n"], list(saved["lambda0"])) == (None, 6 * conversations, ["other"])
    del experts["pupil"]
    assert list(mc3d("judge", file, "--calibration", "c.json", "--json")["decisions"][0]["scores"]) == ["other"]


def test_judge_refuses_a_head_that_is_missing_damaged_or_for_another_model(mc3d, experts):
    file = labelled(60)
    mc3d("calibrate", file, "--out", "c.json")
    saved = json.loads(Path("c.json").read_text())
    head, coefficients = saved["head"], saved["head"]["coefficients"]
    for changed, message in [
        (None, "has no head for the learned expert"),
        (head | {"coefficients": None}, "does not hold it"),
        (head | {"coefficients": coefficients[1:]}, "damaged"),
        (head | {"coefficients": [-value for value in coefficients]}, "damaged"),
        (head | {"expert": "other"}, "damaged"),
    ]:
        Path("changed.json").write_text(json.dumps(saved | {"head": changed}))
        assert message in mc3d("judge", file, "--calibration", "changed.json", status=1).err
    experts["pupil"].fingerprint = "another model"
    assert "not the one that was calibrated" in mc3d("judge", file, "--calibration", "c.json", status=1).err
    Path("mc3d.yaml").unlink()
    assert "Pass --config" in mc3d("judge", file, "--calibration", "c.json", status=1).err


def test_nothing_that_a_learned_expert_reads_is_scored_or_checkpointed(mc3d, experts):
    file = labelled(20)
    assert "pupil is left out" in mc3d("score", file, "--out", "scored.jsonl").err
    assert "pupil" not in Path("scored.jsonl").read_text()
    for command in ("evaluate", "calibrate", "replay"):
        mc3d(command, file, *(["--splits", 2] if command == "evaluate" else []), "--checkpoint", command)
        assert {path.name for path in Path(command).iterdir()} == {".gitignore", "other"}
    write_settings(experts=pupils.EXPERTS[:1])
    assert "nothing to score" in mc3d("score", file, status=1).err


@pytest.mark.parametrize("command", ["evaluate", "calibrate", "replay"])
def test_a_file_without_text_is_refused_even_if_it_has_scores_under_the_experts_name(mc3d, experts, command):
    rows = [{"id": pair["id"], "label": pair["label"], "scores": {"pupil": 1, "other": 1}} for pair in pairs(5)]
    assert "no text for the learned expert pupil" in mc3d(command, write_lines("p.jsonl", rows), status=1).err


def test_a_model_reads_each_reply_of_a_conversation_once(mc3d, tiny, monkeypatch):
    read, real = [], LearnedExpert._read
    monkeypatch.setattr(LearnedExpert, "_read", lambda self, replies: read.extend(replies) or real(self, replies))
    write_settings(experts=[{"name": "pupil", "model": tiny("llama"), "score": "learned"}])
    replies = ["Yes.", "No, never.", "Perhaps so.", "I like trains a lot."]
    rows = [
        text_pair(replies[a], id=f"{talk}-{a}-{b}")
        | {"context": f"Is it {talk}?", "response_b": replies[b], "label": "AB"[(talk + a) % 2]}
        for a, b in pupils.PAIRINGS.tolist()
        for talk in range(12)
    ]
    mc3d("calibrate", write_lines("p.jsonl", rows), "--out", "c.json")
    assert len(read) == 12 * 4 + 2  # The model reads one sample pair as it loads.
    assert len(mc3d("judge", "p.jsonl", "--calibration", "c.json", "--json")["decisions"]) == 72


def test_replays_that_learn_keep_the_risk_near_alpha_on_average(mc3d, experts):
    # One replay rests on a hundred labels, and its risk has a standard deviation of about 0.02.
    files = [write_lines(f"{seed}.jsonl", pairs(250, seed)) for seed in range(6)]
    assert np.mean([mc3d("replay", file, "--json")["risk"] for file in files]) < 0.125


def test_a_replay_takes_up_heads_and_accepts_more(mc3d, experts):
    rows = [pair | {"time": 1_800_000_000 + 60 * number} for number, pair in enumerate(pairs(250))]
    run = mc3d("replay", write_lines("p.jsonl", rows[::-1]), "--time-field", "time", "--json")
    heads = run["learning"]["heads"]
    before = [period["acceptance"] for period in run["periods"] if period["first_pair"] + 100 <= heads[0]["pair"]]
    assert (
        max(share or 0 for share in before) < 0.5 < 0.7 < np.mean([each["acceptance"] for each in run["periods"][-5:]])
    )
    spare_audits = run["labels"] - 100  # Calibration keeps its minimum, so any further lessons were deferred pairs.
    assert spare_audits < heads[-1]["labels"] <= spare_audits + run["learning"]["deferred_labels"]

    write_settings(experts=pupils.EXPERTS, review={"deferred": "none"})
    out = mc3d("replay", "p.jsonl", "--audit-rate", 0.3, "--plot", "replay.svg").out
    assert "new head" in out
    assert "people also labelled 0 deferred pairs" in out
