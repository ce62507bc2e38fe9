"""Exporting pairs to other tools and reading their labels back; outcomes and win rates."""

import csv
import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pytest

from mc3d.config.review import DIMENSION_NAME, TAKEN_NAMES
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.labels import NewLabel
from mc3d.files import layouts
from mc3d.files.answers import read_labels
from mc3d.files.conversation_columns import COLUMNS
from mc3d.files.exports import write_rows
from mc3d.files.fields import KNOWN
from mc3d.files.formats import flat, format_of
from mc3d.files.readers import read_as_written, read_rows
from mc3d.files.source import source_of
from mc3d.files.unseen_columns import LOOK_ALIKES

import panels
from harness import write_lines, write_settings
from reviewing import BETTER, Reviewer, record_of, spoken, unsure

FORMULAS = ["=1+1", "+SUM(A1)", "-2", "@cmd", "'=quoted", "\t=1", 'a,"b"\r\nc', "007"]
AWKWARD_IDS = [
    "7",
    "7 ",
    " 7",
    "T9 ",
    " ",
    '"7 "',
    '"7"',
    "007",
    "1e5",
    "1.5e+10",
    "NA",
    "TRUE",
    "=1",
    "=1 ",
    "'a",
    "'=1",
]


@pytest.fixture
def api(start, monkeypatch):
    api = start(audit={"rate": 0.2}, text={"keep": "all"}, review={"dimensions": ["empathy"]})
    monkeypatch.setenv("MC3D_URL", api.url)
    api.import_pairs(panels.pairs(200))
    return api


def rows_in(name):
    return [fields for _, fields in read_rows(source_of(Path(name)))]


def fill_in(name, rows):
    """Save a sheet's cells as they are, as a program that knows nothing of mc3d's quoting would."""
    with patch.object(flat, "_by_column", dict.items):
        write_rows(Path(name), rows)


@pytest.mark.parametrize("shuffle", [[], ["--shuffle"]])
@pytest.mark.parametrize("name", ["q.csv", "q.jsonl", "q.xlsx"])
def test_an_export_is_blind_and_its_labels_come_back(mc3d, api, name, shuffle):
    api.judge(pairs := unsure(40, model_a="bot"))
    assert mc3d("export", "--out", name, *shuffle, "--json")["pairs"] == 40
    rows = rows_in(name)
    assert set(rows[0]) <= {"id", "context", "response_a", "response_b", "empathy", "label", "both_bad", "note"}
    assert ({row["id"] for row in rows} == {pair["id"] for pair in pairs}) == (not shuffle)
    assert ({row["response_a"] for row in rows} == {pair["response_a"] for pair in pairs}) == (not shuffle)
    for row in rows:
        better = "a" if row["response_a"].startswith(BETTER) else "b"
        row |= {"label": better, "empathy": better, "both_bad": "Yes", "note": "=hm"}
    write_rows(Path(name), rows)
    assert [mc3d("label", name, "--reviewer", "ann", "--json")["stored"] for _ in range(2)] == [40, 0]
    for pair in pairs:
        [stored] = record_of(api, pair)["labels"]
        assert (stored["label"], stored["dimensions"], stored["both_bad"]) == (
            pair["label"],
            {"empathy": pair["label"]},
            1,
        )
    [note] = mc3d("outcomes", "--text", "--json")["outcomes"][0]["notes"]
    assert (note["reviewer"], note["note"], note["reply_1"] is not None) == ("ann", "=hm", bool(shuffle))
    assert mc3d("export", "--out", f"next-{name}", "--json")["pairs"] == 0


@pytest.mark.parametrize("name", ["q.csv", "q.tsv", "q.xlsx", "q.parquet", "q.jsonl", "q.json"])
def test_every_id_comes_back_from_an_export_as_it_was_sent(mc3d, api, name):
    api.judge(pairs := [unsure(1, id=pair_id, context=f"Is it {pair_id}?")[0] for pair_id in AWKWARD_IDS])
    mc3d("export", "--out", name)
    rows = read_as_written(source_of(Path(name)), format_of(Path(name)))
    fill_in(name, [fields | {"label": "A", "reviewer": f"for {fields['context']}"} for _, fields in rows])
    assert mc3d("label", name, "--json")["stored"] == len(pairs)
    assert [(label.id, label.reviewer) for label in read_labels(Path(name), None, None)[0]] == [
        (fields["context"][6:-1], f"for {fields['context']}") for _, fields in rows
    ]


def test_a_space_typed_after_an_id_is_ignored_but_not_one_that_label_studio_carried():
    Path("typed.csv").write_text('id,label\n7 ,A\n"""8 "" ",B\n"""9""",B\n')
    Path("studio.csv").write_text("id,mc3d_id,label\n1,7 ,A\n")
    ids = [label.id for name in ("typed.csv", "studio.csv") for label in read_labels(Path(name), None, None)[0]]
    assert ids == ["7", "8 ", '"9"', "7 "]


@pytest.mark.parametrize("name", ["p.csv", "p.xlsx", "p.parquet"])
def test_names_that_a_table_would_alter_survive_it_and_their_labels_are_not_taken_for_lost(mc3d, name):
    write_settings(experts=[{"name": "x", "score": "supplied"}])
    names = {"id": "7 ", "group": " g", "model_a": "1.5e+10", "model_b": "bot "}
    write_lines("p.jsonl", [names | {"scores": {"x": 1}, "label": "A"}, {"id": "total", "scores": {"x": 2}}])
    for _ in range(2):
        mc3d("score", "p.jsonl", "--out", name)
    first, last = rows_in(name)
    assert ({field: first[field] for field in names}, last["id"]) == (names, "total")


def test_no_text_becomes_a_formula_and_all_of_it_survives(mc3d, api):
    pairs = [unsure(1, id=f"={n}", context=text, response_a=text, response_b="")[0] for n, text in enumerate(FORMULAS)]
    api.judge(pairs)
    mc3d("export", "--out", "q.csv")
    with Path("q.csv").open(newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    assert {row["id"]: (row["context"], row["response_a"]) for row in rows_in("q.csv")} == {
        pair["id"]: (pair["context"], pair["response_a"]) for pair in pairs
    }


@pytest.mark.parametrize("shuffle", [[], ["--shuffle"]])
def test_one_person_who_forgets_their_name_does_not_pass_for_two(mc3d, api, shuffle):
    api.reload(review={"reviewers": 2})
    [pair] = unsure(1)
    api.judge([pair])
    for name, flags in {"anyone.csv": [], "ann.csv": ["--reviewer", "ann"]}.items():
        mc3d("export", "--out", name, *shuffle, *flags)
        write_rows(Path(name), [row | {"label": "tie"} for row in rows_in(name)])
    assert "--reviewer" in mc3d("label", "anyone.csv", status=1).err
    assert [mc3d("label", "ann.csv", *flags, "--json")["stored"] for flags in ([], ["--reviewer", "ann"])] == [1, 0]
    assert [label["reviewer"] for label in record_of(api, pair)["labels"]] == ["ann"]
    assert record_of(api, pair)["outcome"] is None


def test_a_limit_takes_three_audits_in_four(mc3d, api):
    audits = {decision["id"] for decision in api.judge(unsure(300)) if decision["audit"]}
    mc3d("export", "--out", "q.jsonl", "--limit", 20)
    assert sum(row["id"] in audits for row in rows_in("q.jsonl")) == 15


@pytest.mark.parametrize("form", ["json", "pairwise csv", "choices csv"])
def test_label_studio_tasks_come_back_with_each_annotator(mc3d, api, form):
    api.judge(pairs := unsure(5))
    mc3d("export", "--out", "tasks.json", "--label-studio", "--shuffle")
    done, flat = [], []
    for number, task in enumerate(json.loads(Path("tasks.json").read_text())):
        left = task["data"]["answer1"].startswith(BETTER)
        value = {"selected": "left" if left else "right"}
        annotations = [{"completed_by": user, "result": [{"value": value}]} for user in (1, 2)]
        done.append({"id": number, **task, "annotations": annotations})
        answer = {"pick": json.dumps([value])} if form == "pairwise csv" else {"label": "BA"[left]}
        flat += [task["data"] | {"id": number, "annotation_id": 9, "annotator": user} | answer for user in (1, 2)]
    write_rows(file := Path(f"done.{form.split()[-1]}"), done if form == "json" else flat)
    mc3d("label", file)
    for pair in pairs:
        votes = [(label["reviewer"], label["label"]) for label in record_of(api, pair)["labels"]]
        assert votes == [("label-studio-1", pair["label"]), ("label-studio-2", pair["label"])]
    assert "label-studio-2" in mc3d("review").out


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"label": "A", "both_bad": "maybe"}, "both_bad"),
        ({"label": "A", "empathy": "warm"}, "empathy"),
        ({"both_bad": "x"}, "but no label"),
    ],
)
def test_a_bad_cell_is_named(mc3d, api, row, message):
    assert message in mc3d("label", write_lines("l.jsonl", [{"id": "p", **row}]), status=1).err


def test_preferences_leave_out_ties_both_bad_and_what_has_no_text_or_verdict(mc3d, api):
    turns = [{"role": "user", "content": "Hello?"}]
    good, tied, bad, erased, waiting = unsure(5)
    [sure] = spoken(1, context=turns, scores=dict.fromkeys(panels.EXPERTS, -9.0))
    api.judge([good, tied, bad, erased, waiting, sure])
    api.label([good | {"label": "tie"}, tied | {"label": "tie"}, erased])
    api.label([good])
    api.label([bad], both_bad=True)
    api.post("/v1/erasures", {"ids": [erased["id"]]})
    exported = mc3d("outcomes", "--preferences", "--json")
    assert [(row["prompt"], row["chosen"], row["source"]) for row in exported["preferences"]] == [
        (turns, [{"role": "assistant", "content": sure["response_b"]}], "panel"),
        (good["context"], f"{BETTER} {good['id']}", "person"),
    ]
    assert len(mc3d("outcomes", "--preferences", "--people", "--json")["preferences"]) == 1
    messages = [mc3d("outcomes", "--preferences", "--out", "p.jsonl", *only).err for only in ([], ["--people"])]
    assert ["lists of messages" in message for message in messages] == [True, False]
    api.label([waiting])
    assert [outcome["id"] for outcome in mc3d("outcomes", "--after", exported["cursor"], "--json")["outcomes"]] == [
        waiting["id"]
    ]


def test_the_leaderboard_corrects_the_panel_by_audits_and_by_no_other_label(mc3d, api):
    assert "names two models" in mc3d("leaderboard").out
    flatterer = {"scores": dict.fromkeys(panels.EXPERTS, 9.0), "model_a": "flatterer", "model_b": "honest"}
    pairs = [pair | {"label": "BBBA"[n % 4]} for n, pair in enumerate(spoken(2000, **flatterer))]
    decisions = api.judge(pairs)
    assert "Too few of the audits" in mc3d("leaderboard").out
    api.label(
        [pair for pair, decision in zip(pairs, decisions, strict=True) if decision["audit"] or pair["label"] == "A"]
    )
    board = mc3d("leaderboard", "--json")
    honest, other = board["models"]
    assert (honest["model"], honest["panel_alone"], other["panel_alone"]) == ("honest", 0, 1)
    assert 0.65 < honest["win_rate"]["lower"] < 0.75 < honest["win_rate"]["upper"] < 0.85
    assert (board["pairs"], board["labels"]) == (2000, sum(decision["audit"] for decision in decisions))
    assert "flatterer" in mc3d("leaderboard", "--since", "1h", "--last", 500).out
    picked = sum(pair["label"] == "A" and not each["audit"] for pair, each in zip(pairs, decisions, strict=True))
    assert f"Labels left out: {picked} on pairs that are not audits" in mc3d("leaderboard").out


def test_the_leaderboard_ranks_only_connected_models_and_uses_all_labels_where_all_pairs_have_one(mc3d, api):
    def met(first, second, labels):
        pairs = spoken(200, model_a=first, model_b=second)
        return [pair | {"label": labels[n % len(labels)]} for n, pair in enumerate(pairs)]

    def ranks(pairs):
        api.judge(pairs)
        api.label(pairs)
        board = mc3d("leaderboard", "--json")
        return board, [(record["league"], record["rank"], record["model"]) for record in board["models"]]

    api.import_pairs(spoken(5, model_a="new", model_b="ancient"))
    board, order = ranks(met("old", "new", "BBA") + met("mid", "weak", "AAAAAAAAAB"))
    assert order == [(1, 1, "mid"), (1, 2, "weak"), (2, 1, "new"), (2, 2, "old")]
    assert (board["labels"], board["labels_left_out"]) == (400, {"not_audits": 0, "sparse_periods": 0, "imported": 5})
    assert "cannot be ranked together" in mc3d("leaderboard").out
    assert "League 2" in api.http.get("/").text

    board, order = ranks(met("mid", "old", "BBBA"))
    assert order == [(1, 1, "new"), (1, 2, "old"), (1, 3, "mid"), (1, 4, "weak")]
    rates = {(row["model"], row["opponent"]): row["win_rate"]["estimate"] for row in board["head_to_head"]}
    assert rates == pytest.approx({("new", "old"): 0.67, ("old", "mid"): 0.75, ("mid", "weak"): 0.9})


def test_a_sheet_and_label_studio_show_the_system_prompt_the_calls_and_the_reference_but_no_thoughts(mc3d, api):
    booked = {"content": "<think>Hm.</think>", "tool_calls": [{"name": "book", "arguments": {"hour": 9}}]}
    api.judge(unsure(1, context="Book it.", system="Be brief.", response_a=booked, reference=["Nine.", "Ten."]))
    context, reply = "System: Be brief.\nUser: Book it.", '[Tool call] book({"hour": 9})'
    mc3d("export", "--out", "q.csv")
    with Path("q.csv").open(encoding="utf-8-sig", newline="") as sheet:
        [row] = csv.DictReader(sheet)
    assert (row["context"], row["reference"], row["response_a"]) == (context, "Nine.\n\nTen.", reply)
    mc3d("export", "--out", "tasks.json", "--label-studio")
    [task] = json.loads(Path("tasks.json").read_text())
    assert (task["data"]["prompt"], task["data"]["answer1"]) == (f"{context}\n\nReference:\nNine.\n\nTen.", reply)


def save_sheet(name, pairs, label, *, age=0):
    """Write a sheet in which ann gives each pair this label, as if it was saved `age` seconds ago."""
    write_lines(name, [{"id": pair["id"], "label": label, "reviewer": "ann", "note": name} for pair in pairs])
    if age:
        os.utime(name, (time.time() - age,) * 2)


def labels_and_notes(api):
    outcomes = {outcome["id"]: outcome for outcome in api.http.get("/v1/outcomes/with-text").json()["outcomes"]}
    return [(outcome["verdict"], outcome["notes"][-1]["note"]) for outcome in outcomes.values()]


@pytest.mark.both_stores
def test_a_sheet_that_is_sent_again_does_not_bring_back_a_replaced_label(mc3d, api):
    api.judge(pairs := unsure(2))
    save_sheet("old.jsonl", pairs[:1], "A")
    mc3d("label", "old.jsonl")
    api.label(pairs[:1], label="B", reviewer="Ann", note="corrected")
    save_sheet("old.jsonl", pairs, "A")  # She has gone on filling it in.
    again = mc3d("label", "old.jsonl")
    assert labels_and_notes(api) == [("B", "corrected"), ("A", "old.jsonl")]
    assert again.out == "Labels stored: 1; outdated: 1.\n"
    assert pairs[0]["id"] in again.err
    mc3d("label", "old.jsonl", "--force")
    assert labels_and_notes(api) == [("A", "old.jsonl")] * 2


@pytest.mark.both_stores
@pytest.mark.parametrize("shuffle", [[], ["--shuffle"]])
def test_a_row_that_was_never_sent_does_not_replace_a_label_given_since_the_export(mc3d, api, shuffle):
    api.judge(unsure(2))
    mc3d("export", "--out", "q.jsonl", *shuffle)
    Reviewer(api, "ann").label_next(note="at the desk")
    mc3d("export", "--out", "other.jsonl")
    save_sheet("q.jsonl", rows_in("q.jsonl"), "tie")
    assert mc3d("label", "q.jsonl").out == "Labels stored: 1; outdated: 1.\n"
    assert [(verdict == "tie", note) for verdict, note in labels_and_notes(api)] == [
        (False, "at the desk"),
        (True, "q.jsonl"),
    ]


def test_a_new_file_corrects_a_label_from_the_desk(mc3d, api):
    api.judge(pairs := unsure(1))
    Reviewer(api, "ann").label_next(note="at the desk")
    save_sheet("fix.jsonl", pairs, "tie", age=-1)
    mc3d("label", "fix.jsonl")
    [outcome] = mc3d("outcomes", "--text", "--json")["outcomes"]
    assert [note["label"] for note in outcome["notes"]] == [pairs[0]["label"], outcome["verdict"]]
    assert outcome["verdict"] == "tie"


@pytest.mark.parametrize("old_label", ["A", "B"])
@pytest.mark.parametrize("order", [("old.jsonl", "new.jsonl"), ("new.jsonl", "old.jsonl")])
def test_the_sheet_that_was_saved_last_counts_in_whichever_order_they_are_sent(mc3d, api, order, old_label):
    api.judge(pairs := unsure(1))
    save_sheet("old.jsonl", pairs, old_label, age=7200)
    save_sheet("new.jsonl", pairs, "B", age=3600)
    for name in order:
        mc3d("label", name)
    assert labels_and_notes(api) == [("B", "new.jsonl")]


@pytest.mark.parametrize("name", ["q.csv", "q.jsonl", "q.xlsx"])
def test_a_teams_own_dimension_goes_through_a_sheet_and_is_kept_from_a_new_export(mc3d, api, name):
    api.reload(review={"dimensions": [{"safety": "Which is safer?"}]})
    api.judge(pairs := unsure(1))
    assert "In the column safety, ask: Which is safer?" in mc3d("export", "--out", name).out
    [row] = rows_in(name)
    fill_in(name, [row | {"safety": "b"}])
    assert "--force" in mc3d("export", "--out", name, status=1).err
    fill_in(name, [row | {"safety": "b", "label": "A"}])
    mc3d("label", name)
    assert record_of(api, pairs[0])["labels"][0]["dimensions"] == {"safety": "B"}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_dimension_may_have_any_name_that_the_settings_allow(suffix):
    def reads_back(name):
        row = {"id": "1", "context": "Hi", "response_a": "a", "response_b": "b", name: "B", "label": "A"}
        write_rows(path := Path(f"q{suffix}"), [row])
        with suppress(Problem):
            return read_labels(path, None, None, [name])[0] == [NewLabel(id="1", label="A", dimensions={name: "B"})]

    meaningful = {*KNOWN, *layouts.FIELDS, *COLUMNS, *LOOK_ALIKES, "voters", "votes", "annotator", "shortened"}
    allowed = [name for name in sorted(meaningful - TAKEN_NAMES) if re.match(DIMENSION_NAME, name)]
    assert " ".join(name for name in allowed if not reads_back(name)) == ""
