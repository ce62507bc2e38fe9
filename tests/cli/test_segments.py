"""A file's columns as the fields of segments."""

import json
from pathlib import Path

import pytest

from mc3d.files.exports import write_rows

import panels
from harness import query, write_lines, write_settings

SEGMENTS = {"topic": ["crisis"], "tags": ["minor"], "tier": [3], "metadata.paid": [True]}


def matched(api):
    """Return how many of the listed values each audit had."""
    stored = query(api.store, "select matches from segment_matches order by pair")
    return [sum(json.loads(matches).values()) for (matches,) in stored]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
def test_a_files_columns_reach_the_daemon_in_every_format(mc3d, start, suffix):
    api = start(segments=SEGMENTS, audit={"rate": 1})
    listed, unlisted = panels.pairs(2)
    listed |= {"Topic": "Crisis", "tags": ["urgent", "minor"], "tier": 3, "metadata": {"paid": True}}
    unlisted |= {"Topic": "sales", "tags": [], "tier": None, "metadata": {"paid": False}}
    write_rows(file := Path(f"pairs.{suffix}"), [listed, unlisted])
    mc3d("judge", file, "--url", api.url)
    assert matched(api) == [4, 0]


def test_another_tools_layout_keeps_its_other_columns(mc3d, start):
    api = start(segments=SEGMENTS, audit={"rate": 1})
    question = {"role": "user", "content": "Hello?"}
    row = {f"conversation_{side}": [question, {"role": "assistant", "content": side}] for side in "ab"}
    row |= {"winner": "model_a", "topic": "crisis", "scores": panels.pairs(1)[0]["scores"]}
    mc3d("judge", write_lines("arena.jsonl", [row]), "--url", api.url)
    assert matched(api) == [1]


def test_judging_by_a_saved_calibration_says_that_it_defers_no_segment(mc3d):
    file = write_lines("labelled.jsonl", panels.pairs(200))
    mc3d("calibrate", file, "--out", "saved.json")
    assert "segment" not in mc3d("judge", file, "--calibration", "saved.json").err
    write_settings(segments=SEGMENTS)
    assert "defers no segment" in mc3d("judge", file, "--calibration", "saved.json").err
