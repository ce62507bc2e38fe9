"""A model's scores are used only for the text that it scored."""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest

from mc3d.files.exports import write_rows
from mc3d.judges.expert import fingerprint_of

from harness import text_pair, write_lines, write_settings

TEXT = ("context", "response_a", "response_b", "system", "reference")
REFUSAL = "row 3: its text has changed since expert read scored it. Run `mc3d score`"


@pytest.fixture
def experts(tiny):
    return [{"name": "read", "model": tiny("gpt2"), "score": "logprob"}, {"name": "other", "model": tiny("llama")}]


@pytest.fixture
def rows(mc3d, experts):
    """Return rows that two models have scored, with `own` supplied. The calibration on them is in saved.json."""
    write_settings("panel.yaml", experts=[*experts, {"name": "own", "score": "supplied", "version": "2"}])
    beside = {"system": "Be brief.", "reference": "Yes.", "model_a": "old", "model_b": "new"}
    pairs = [
        text_pair(f"Reply\r\n{n}.", id=f"p{n}", group=f"g{n}", label="AB"[n % 2], scores={"own": n - 9.5}) | beside
        for n in range(24)
    ]
    pairs[0] |= {"response_a": "<think>Hm.</think>Yes.", "response_b": ""}
    scored = mc3d("score", write_lines("p.jsonl", pairs), "-c", "panel.yaml", "--no-checkpoint", "--json")["pairs"]
    mc3d("calibrate", write_lines("s.jsonl", scored), "--out", "saved.json")
    return scored


def edited(rows, **changes):
    return write_lines("edited.jsonl", [*rows[:2], rows[2] | (changes or {"response_b": "Other."}), *rows[3:]])


def without(rows, *columns):
    return [{name: value for name, value in row.items() if name not in columns} for row in rows]


def as_released(row, n):
    """Return a row with the scores and the hash that the last release wrote."""
    shown = {name: row[name] for name in ("context", "response_a", "response_b")}
    seen = shown | {"supplied": {}, "writers": [row["model_a"]]}
    supplied = fingerprint_of({"score": "supplied", "name": "own", "version": ""})
    return row | {
        "id": f"p{n}",
        "label": "AB"[n % 2],
        "scores": {"read": n - 1.5, "own": 1.5 - n},
        "fingerprints": {"read": "f00d", "own": supplied},
        "scored_text": hashlib.sha256(json.dumps(seen, sort_keys=True).encode()).hexdigest()[:24],
    }


RELEASED = [
    as_released(text_pair(model_a="old") | fields, n)
    for n, fields in enumerate(
        [
            {"response_a": "<think>Hm.</think>[Tool call] go()", "system": "Be brief.", "reference": "Yes."},
            {"context": [{"role": "user", "content": "Né?"}], "history": [["Hi.", "Good day."]]},
            {"response_b": ""},
            {"response_a": '{"role": "assistant", "content": "Yes."}'},
        ]
    )
]


def test_no_command_uses_a_models_score_of_other_text(mc3d, rows):
    for field in TEXT:
        assert REFUSAL in mc3d("calibrate", edited(rows, **{field: "Other."}), status=1).err
    swapped = edited(rows, response_a=rows[2]["response_b"], response_b=rows[2]["response_a"])
    write_settings("supplied.yaml", experts=[{"name": "read", "score": "supplied"}])
    for command in (
        ["evaluate"],
        ["replay"],
        ["judge", "--calibration", "saved.json"],
        ["judge", "--calibration", "saved.json", "-c", "supplied.yaml"],
        ["score", "-c", "supplied.yaml"],
    ):
        assert REFUSAL in mc3d(*command, swapped, status=1).err
    assert mc3d("calibrate", swapped, "--expert", "own", "--json")["n"] == 24


def test_a_daemon_is_not_supplied_with_scores_of_other_text(mc3d, rows, start):
    api = start(experts=[{"name": "read", "score": "supplied"}])
    for command in ("import", "judge"):
        assert REFUSAL in mc3d(command, edited(rows), "--url", api.url, status=1).err
    assert api.count("pairs") == 0
    assert mc3d("import", "s.jsonl", "--url", api.url, "--json")["added"] == 24


def test_a_command_that_has_the_models_scores_an_edited_row_again(mc3d, rows):
    panel = ["-c", "panel.yaml"]
    assert "46 of 48 scores were known" in mc3d("evaluate", edited(rows), *panel, "--no-checkpoint").err
    mc3d("score", "edited.jsonl", *panel, "--out", "fresh.jsonl", "--no-checkpoint")
    before, after, fresh = (
        mc3d("judge", file, "--calibration", "saved.json", *panel, "--json")["decisions"][2]["scores"]
        for file in ("s.jsonl", "edited.jsonl", "fresh.jsonl")
    )
    assert after == pytest.approx(fresh, abs=1e-4)
    assert after != pytest.approx(before, abs=1e-4)


def test_scoring_an_edited_row_removes_other_models_results_and_keeps_supplied_ones(mc3d, rows, experts):
    write_settings("half.yaml", experts=experts[1:])
    said = mc3d("score", edited(rows), "-c", "half.yaml", "--out", "half.jsonl").err
    assert "Expert read had scored other text in 1 of 24 pairs" in said
    half = [json.loads(line) for line in Path("half.jsonl").read_text().splitlines()]
    assert "read" not in json.dumps(half[2])
    assert (half[2]["scores"]["own"], half[3]) == (rows[2]["scores"]["own"], rows[3])
    both = ["--expert", "read", "--expert", "other"]
    assert REFUSAL in mc3d("evaluate", "edited.jsonl", "-c", "half.yaml", *both, status=1).err


def test_text_that_was_removed_or_only_converted_keeps_its_scores(mc3d, rows, experts):
    def threshold(name):
        return mc3d("calibrate", name, "--alpha", 0.3, "--json")["t"]

    variants = [rows, without(rows, *TEXT), without(rows, "context"), without(rows, "model_a", "model_b")]
    variants.append([row | dict.fromkeys(TEXT, "") for row in rows])
    for variant in variants:
        for name in ("v.jsonl", "v.csv", "v.xlsx", "v.parquet"):
            write_rows(Path(name), variant)
            assert threshold(name) == threshold("s.jsonl")

    write_rows(Path("s.csv"), rows)
    pd.read_csv("s.csv").to_parquet("pandas.parquet")
    Path("unix.csv").write_bytes(Path("s.csv").read_bytes().replace(b"\r\n", b"\n"))
    write_settings("thoughts.yaml", experts=experts, keep_thoughts=True)
    mc3d("score", "s.jsonl", "-c", "thoughts.yaml", "--out", "thoughts.jsonl")
    assert [threshold("pandas.parquet"), threshold("unix.csv")] == pytest.approx(2 * [threshold("s.jsonl")])
    assert mc3d("calibrate", "thoughts.jsonl", "--json")["n"] == 24


@pytest.mark.parametrize("name", ["r.jsonl", "r.csv"])
def test_a_file_that_the_last_release_scored_decides_until_it_is_edited(mc3d, name):
    def save(rows):
        if name == "r.jsonl":
            return write_lines(name, rows)
        pd.json_normalize(rows).to_csv(name, index=False)
        return name

    mc3d("calibrate", save(RELEASED), "--out", "saved.json")
    rounded_by_a_spreadsheet = [RELEASED[0] | {"scored_text": "1.23457E+23"}, *RELEASED[1:]]
    for rows in (RELEASED, without(RELEASED, *TEXT), rounded_by_a_spreadsheet):
        assert len(mc3d("judge", save(rows), "--calibration", "saved.json", "--json")["decisions"]) == 4
    write_settings("own.yaml", experts=[{"name": "own", "score": "supplied"}])
    mc3d("score", save(RELEASED), "-c", "own.yaml", "--out", "again.csv")
    assert mc3d("calibrate", "again.csv", "--expert", "read", "--json")["n"] == 4

    save([*RELEASED[:2], RELEASED[2] | {"response_b": "Other."}, RELEASED[3]])
    assert "changed since expert read scored it" in mc3d("judge", name, "--calibration", "saved.json", status=1).err
    assert mc3d("calibrate", name, "--expert", "own", "--json")["n"] == 4
