import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from mc3d.config.loader import load_settings

import panels
from harness import text_pairs, write_lines, write_settings

QUICK = ("--splits", 10)
STRATEGIES = ["single", "average", "voting", "mc3", "pooled", "weighted", "test_time_voting"]


def by_name(results):
    return {result["name"]: result for result in results}


def with_scores(pairs, change):
    return [pair | {"scores": change(pair["scores"])} for pair in pairs]


def test_both_tables_and_settings_that_can_be_served(mc3d):
    rows = [*panels.pairs(600), *(pair | {"label": "tie"} for pair in panels.pairs(7))]
    file = write_lines("pairs.jsonl", [*rows, *(pair | {"label": None} for pair in panels.pairs(2))])
    evaluation = mc3d("evaluate", file, *QUICK, "--json")
    assert (evaluation["pairs"], evaluation["ties"], evaluation["unlabelled"], evaluation["tie_breaking"]) == (
        600,
        7,
        2,
        [],
    )
    assert [(result["strategy"], result["guaranteed"]) for result in evaluation["results"]] == [
        (name, name != "test_time_voting") for name in STRATEGIES
    ]
    assert list(by_name(evaluation["experts"])) == list(panels.EXPERTS)
    assert all(
        abs(result["risk"] - 0.1) < 2 * result["risk_se"] for result in evaluation["results"] if result["guaranteed"]
    )
    assert (
        evaluation == mc3d("evaluate", file, *QUICK, "--json") != mc3d("evaluate", file, *QUICK, "--seed", 1, "--json")
    )

    printed = mc3d("evaluate", file, *QUICK).out
    assert re.search(r"test_time_voting †(.|\n)*No guarantee", printed)
    Path("mc3d.yaml").write_text(printed[printed.index("# Recommended") :])
    settings = load_settings(Path("mc3d.yaml"))
    chosen = evaluation["recommendation"]["result"]
    assert (settings.strategy, {expert.name for expert in settings.experts}) == (
        chosen["strategy"],
        set(chosen["experts"]),
    )
    assert (
        chosen["acceptance"]
        >= max(result["acceptance"] for result in evaluation["results"] if result["guaranteed"]) - 0.005
    )


def test_the_top_experts_leave_out_one_that_knows_nothing_and_one_that_is_backwards(mc3d):
    rng = np.random.default_rng(0)
    pairs = with_scores(
        panels.pairs(400), lambda scores: {"noise": rng.normal(), "backwards": -scores["wide"]} | scores
    )
    evaluation = mc3d("evaluate", write_lines("pairs.jsonl", pairs), *QUICK, "--json")
    assert set(by_name(evaluation["results"])["mc3"]["experts"]) == set(panels.EXPERTS)
    assert "backwards is worse than chance" in evaluation["recommendation"]["reasons"][0]


@pytest.mark.slow
@pytest.mark.parametrize("score", [lambda rng: rng.normal(), lambda _: 1.0])
def test_judges_that_know_nothing_get_no_settings(mc3d, score):
    rng = np.random.default_rng(0)
    file = write_lines(
        "pairs.jsonl", with_scores(panels.pairs(400), lambda scores: {name: score(rng) for name in scores})
    )
    printed = mc3d("evaluate", file, *QUICK, "--report", "report.html").out
    assert "no better than chance" in printed.splitlines()[-1]
    assert "strategy:" not in printed + Path("report.html").read_text()


def test_too_few_labels_for_the_promise_are_named(mc3d):
    printed = mc3d("evaluate", write_lines("pairs.jsonl", panels.pairs(150)), *QUICK, "--alpha", 0.01).out
    assert "takes at least 99 labels" in printed.splitlines()[-1]


def test_whole_numbers_are_also_tried_with_tie_breaking(mc3d):
    pairs = with_scores(panels.pairs(600), lambda scores: {name: int(np.sign(score)) for name, score in scores.items()})
    evaluation = mc3d("evaluate", write_lines("pairs.jsonl", pairs), *QUICK, "--json")
    plain, broken = by_name(evaluation["results"])["voting"], by_name(evaluation["tie_breaking"])["voting + tie_break"]
    assert (plain["acceptance"], broken["acceptance"] > 0.4) == (0, True)


def test_the_guarantee_is_evaluated_and_recommended_with_its_terms(mc3d):
    file = write_lines("pairs.jsonl", panels.pairs(3000))
    evaluation = mc3d("evaluate", file, *QUICK, "--guarantee", "accepted_error", "--delta", 0.1, "--json")
    assert 0.04 < evaluation["recommendation"]["result"]["accepted_error"] < 0.1
    assert evaluation["recommendation"]["settings"].items() >= {"guarantee": "accepted_error", "delta": 0.1}.items()


def test_copies_of_one_expert_are_an_ensemble(mc3d):
    pairs = with_scores(
        panels.pairs(200), lambda scores: dict(zip(("a-1", "a-2", "gpt-4"), scores.values(), strict=True))
    )
    evaluation = mc3d("evaluate", write_lines("pairs.jsonl", pairs), *QUICK, "--json")
    assert {name: set(result["experts"]) for name, result in by_name(evaluation["ensembles"]).items()} == {
        "a-* average": {"a-1", "a-2"},
        "a-* voting": {"a-1", "a-2"},
    }


def test_by_a_field_shows_the_part_that_one_calibration_would_fail(mc3d):
    easy, hard = panels.pairs(900), panels.pairs(300, 1, flip=0.35)
    rows = [pair | {"meta": {"Topic": topic}} for topic, pairs in (("easy", easy), ("hard", hard)) for pair in pairs]
    file = write_lines("pairs.jsonl", [*rows, *panels.pairs(2)])
    parts = mc3d("evaluate", file, *QUICK, "--by", "meta.topic", "--json")["by"]["meta.topic"]
    assert {value: part["pairs"] for value, part in parts.items()} == {"easy": 900, "hard": 300, "(none)": 2}
    assert by_name(parts["hard"]["results"])["mc3"]["risk"] < 0.125 < 0.15 < parts["hard"]["shared"]["risk"]
    assert parts["(none)"]["results"] == []
    assert "Too few conversations" in mc3d("evaluate", file, "--splits", 1, "--by", "meta.topic").out


def test_the_report_is_one_page_with_three_plots_and_keeps_users_text_as_text(mc3d):
    hostile = "<script>$\\x$</script>"
    pairs = [pair | {"topic": hostile, "context": f"private {pair['id']}"} for pair in panels.pairs(200)]
    mc3d("evaluate", write_lines("pairs.jsonl", pairs), "--splits", 3, "--by", "topic", "--report", "report.html")
    page = Path("report.html").read_text()
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    pictures = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    assert [ElementTree.fromstring(svg).tag[-3:] for svg in pictures] == ["svg"] * 3
    assert ("<script" in page, "&lt;script" in page, "private" in page, "Table 2" in page) == (False, True, False, True)


def test_a_file_of_text_is_scored_first_and_only_once(mc3d, tiny):
    experts = [{"name": "t5", "model": tiny("t5"), "shadow": True}, {"name": "supplied", "score": "supplied"}]
    write_settings(experts=experts, criterion="longer")
    file = write_lines(
        "pairs.jsonl", [p | {"scores": {"supplied": 1 if p["label"] == "A" else -1}} for p in text_pairs(40)]
    )
    first = mc3d("evaluate", file, *QUICK, "--json")
    assert list(by_name(first["experts"])) == ["t5", "supplied"]
    again = mc3d("evaluate", file, *QUICK)
    assert "40 of 40 scores were known already" in again.err
    assert yaml.safe_load(again.out[again.out.index("# Recommended") :]) == first["recommendation"]["settings"]


@pytest.mark.parametrize(
    ("change", "options", "status", "message"),
    [
        ({"group": "one"}, (), 1, "needs at least 4 conversations"),
        ({"label": "A"}, (), 1, "Put the replies in random order"),
        ({"label": None}, (), 1, "has no labels"),
        ({"scores": {}, "response_a": "x", "response_b": "y"}, (), 1, "--panel cpu"),
        ({}, ("--by", "topic"), 1, "none of the pairs has a field topic"),
        ({}, ("--by", "id"), 1, "at most 50"),
        ({}, ("--expert", "nobody"), 1, "have nobody"),
        ({}, ("--delta", 0.1), 2, "no meaning"),
        ({}, ("--guarantee", "cost_sensitive"), 2, "needs --deferral-cost"),
        ({}, ("--report", "report.pdf"), 2, "must end in .html"),
    ],
)
def test_what_cannot_be_evaluated_is_named(mc3d, change, options, status, message):
    file = write_lines("pairs.jsonl", [pair | change for pair in panels.pairs(60)])
    assert message in mc3d("evaluate", file, *options, status=status).err


@pytest.mark.slow
def test_real_judges_give_what_an_independent_implementation_found(mc3d, dialogue_scores):
    evaluation = mc3d("evaluate", dialogue_scores, "--splits", 300, "--json")["results"]
    assert [result["acceptance"] for result in evaluation] == pytest.approx(
        [0.753, 0.642, 0.757, 0.754, 0.791, 0.805, 0.598], abs=0.01
    )
    assert [result["risk"] for result in evaluation] == pytest.approx([0.1] * 6 + [0.064], abs=0.005)
