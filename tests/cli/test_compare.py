"""The release gate, from files alone and with a daemon that has people label its pairs."""

import csv
import json
import os
import random
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from markdown_it import MarkdownIt

from mc3d.client import Client, Problem
from mc3d.files.pairs import read_pairs

import panels
from harness import MC3D, StandIn, bearer, free_port, query, secret_of, tokens, write_lines
from reviewing import BETTER, WORSE, Reviewer, id_of, record_of, review_of, spoken

MODELS = ("--baseline", "v1", "--candidate", "v2")


def duels(n, wins, **fields):
    """Return n labelled pairs. v2 wins those whose number is in `wins`, modulo 10."""
    pairs = []
    for number, pair in enumerate(spoken(n, **fields)):
        is_a = (pair["label"] == "A") == (number % 10 in wins)
        pairs.append(pair | {"model_a": "v2" if is_a else "v1", "model_b": "v1" if is_a else "v2"})
    return pairs


def without_labels(pairs):
    return [pair | {"label": None} for pair in pairs]


def order_of(mc3d, file):
    """Return the ids of a file's pairs in the comparison's order."""
    mc3d("compare", file, *MODELS, "--offline", "--out", "order.jsonl", "--force", status=4)
    return [row.id for row in read_pairs(Path("order.jsonl"))]


@pytest.fixture
def api(start, monkeypatch):
    api = start(audit={"rate": 0.1})
    monkeypatch.setenv("MC3D_URL", api.url)
    api.import_pairs(panels.pairs(200))
    return api


@pytest.mark.parametrize(
    ("wins", "options", "status", "headline"),
    [
        (range(7), (), 0, "Pass: v2 is better than v1."),
        (range(3), (), 3, "Fail: v2 is worse than v1."),
        (range(5), (), 4, "Undecided"),
        (range(5), ("--tolerance", 0.1), 0, "Pass: v2 is no worse than v1, within 10 points."),
        (range(2), ("--tolerance", 0.1), 3, "Fail: v2 is worse than v1 by more than 10 points."),
    ],
)
def test_a_labelled_file_needs_no_daemon_and_uses_every_label(mc3d, wins, options, status, headline):
    others = [pair | {"model_a": "v0"} for pair in duels(7, wins)]
    file = write_lines("pairs.jsonl", duels(400, wins) + others)
    command = ("compare", file, *MODELS, *options, "--url", f"127.0.0.1:{free_port()}")
    assert mc3d(*command, status=status).out.startswith(headline)
    result = mc3d(*command, "--json", status=status)
    assert (result["labels_used"], result["other_pairs"], result["passed"]) == (400, 7, status == 0)
    assert result["lower"] < result["win_rate"] == pytest.approx(len(wins) / 10)


def test_the_order_is_the_same_whatever_the_order_of_the_file_and_keeps_conversations_together(mc3d):
    pairs = [pair | {"group": f"talk {n // 3}"} for n, pair in enumerate(without_labels(duels(60, range(5))))]
    order = order_of(mc3d, write_lines("pairs.jsonl", pairs))
    assert order == order_of(mc3d, write_lines("reversed.jsonl", pairs[::-1]))
    groups = [next(pair["group"] for pair in pairs if pair["id"] == pair_id) for pair_id in order]
    assert groups[::3] == groups[1::3] == groups[2::3] != [pair["group"] for pair in pairs[::3]]


def test_a_sheet_that_is_filled_in_from_the_top_counts_and_labels_further_down_do_not(mc3d):
    pairs = duels(500, range(2))
    labels = {pair["id"]: pair["label"] for pair in pairs}
    file = write_lines("pairs.jsonl", without_labels(pairs))
    mc3d("compare", file, *MODELS, "--offline", "--out", "sheet.csv", status=4)
    sheet = pd.read_csv("sheet.csv", dtype=str)
    rows = [*range(1, 80), 300, 400]
    sheet.loc[rows, "label"] = sheet.id[rows].map(labels)
    sheet.to_csv("sheet.csv", index=False)
    result = mc3d("compare", "sheet.csv", *MODELS, "--offline", "--json", status=3)
    assert (result["labels_used"], result["gaps"], result["labels_out_of_turn"]) == (79, 1, 2)
    assert "holds labels" in mc3d("compare", file, *MODELS, "--offline", "--out", "sheet.csv", status=1).err


def test_one_topic_that_is_worse_fails_the_gate_and_names_stay_text_in_markdown(mc3d):
    hostile = "a|b `c` <img src=x> [link](http://x) @all\n# **big**"
    file = write_lines("pairs.jsonl", duels(600, range(8), topic="billing") + duels(80, range(1), topic=hostile))
    mc3d("compare", file, *MODELS)
    result = mc3d("compare", file, *MODELS, "--by", "Topic", "--json", status=3)
    assert {name: part["decision"] for name, part in result["parts"].items()} == {"billing": "better", hostile: "worse"}
    markdown = mc3d("compare", file, *MODELS, "--by", "topic", "--markdown", status=3).out
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    assert html.count("<code>a|b `c` &lt;img src=x&gt; [link](http://x) @all # **big**</code>") == 2
    assert (html.count("<td>"), html.count("<h3>"), html.count("<h1>")) == (10, 1, 0)


def test_a_topic_needs_more_evidence_the_more_topics_there_are(mc3d):
    poor = duels(70, range(3), topic="poor")
    mc3d("compare", write_lines("one.jsonl", poor), *MODELS, "--by", "topic", status=3)
    fine = [pair | {"topic": n // 10} for n, pair in enumerate(duels(400, range(8)))]
    result = mc3d("compare", write_lines("many.jsonl", poor + fine), *MODELS, "--by", "topic", "--json")
    assert result["parts"]["poor"]["decision"] == "undecided"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("--baseline", "v1"), 2, "name both models"),
        (("--baseline", "v1", "--candidate", "v3"), 1, "No pair has the model v3. They have v"),
        (("--baseline", "v1", "--candidate", "V1"), 1, "the same name"),
        ((*MODELS, "--tolerance", 5), 1, "With 0.05"),
        ((*MODELS, "--tolerance", "nan"), 1, "With 0.05"),
        ((*MODELS, "--by", "topic"), 1, "has a field topic"),
    ],
)
def test_a_mistake_is_named_and_never_passes(mc3d, options, status, message):
    assert message in mc3d("compare", write_lines("pairs.jsonl", duels(20, range(9))), *options, status=status).err


def test_a_daemon_that_was_named_and_does_not_answer_is_an_error(mc3d):
    file = write_lines("pairs.jsonl", without_labels(duels(20, range(9))))
    assert "No daemon answers" in mc3d("compare", file, *MODELS, "--url", f"127.0.0.1:{free_port()}", status=1).err


@pytest.mark.both_stores
def test_the_desk_deals_the_pairs_in_order_until_there_is_a_decision(mc3d, api):
    pairs = duels(300, range(1))
    file = write_lines("pairs.jsonl", without_labels(pairs))
    order, ann = order_of(mc3d, file), Reviewer(api, "Ann")
    first = mc3d("compare", file, *MODELS, "--json", status=4)
    assert (first["in_review"], first["win_rate"], first["without_text"]) == (True, None, 0)
    cards = ann.cards(41)
    assert list(map(id_of, cards)) == order[:41]
    ann.skip(cards[0])
    for card in cards[1:]:
        ann.answer(card)

    result = mc3d("compare", file, *MODELS, "--json", status=3)
    assert (result["labels_used"], result["gaps"], result["in_review"]) == (40, 1, False)
    waiting = {pair["id"] for pair in pairs if record_of(api, pair)["needs_label"]}.difference(order[1:41])
    assert {pair["id"] for pair in api.post("/v1/review/exports", {})["pairs"]} == waiting
    assert review_of(api)["backlog"]["compared"] == 0
    assert mc3d("compare", file, *MODELS, "--json", status=3) == result


@pytest.mark.parametrize("shuffle", [(), ("--shuffle",)])
def test_an_export_keeps_the_order_and_leaves_half_its_room_to_other_pairs(mc3d, api, shuffle):
    file = write_lines("pairs.jsonl", without_labels(duels(200, range(5))))
    order = order_of(mc3d, file)
    mc3d("compare", file, *MODELS, status=4)
    api.judge(spoken(400, seed=1))
    mc3d("export", "--out", "sheet.csv", "--limit", 60, *shuffle)
    with Path("sheet.csv").open(encoding="utf-8-sig") as sheet:
        exported = [row["response_a"].split()[1] for row in csv.DictReader(sheet)]
    assert (len(exported), [pair_id for pair_id in exported if pair_id in order]) == (60, order[:30])
    api.service.review_dealer.random = random.Random(0)
    dealt = [pair_id for pair_id in map(id_of, Reviewer(api, "Ann").cards(60)) if pair_id in order]
    assert 20 < len(dealt) < 40
    assert dealt == order[: len(dealt)]


def test_sending_pairs_to_a_comparison_does_not_make_its_audits_look_put_off(mc3d, api):
    mc3d("compare", write_lines("pairs.jsonl", without_labels(duels(200, range(5)))), *MODELS, status=4)
    assert query(api.store, "select distinct started from tasks where audit") == [(0,)]


def test_disputed_labels_are_counted_apart_and_erased_text_does_not_come_back(mc3d, api):
    pairs = duels(50, range(5))
    file = write_lines("pairs.jsonl", without_labels(pairs))
    mc3d("compare", file, *MODELS, status=4)
    api.label([pairs[0] | {"label": "A"}], reviewer="Ann")
    api.label([pairs[0] | {"label": "B"}], reviewer="Bo")
    api.post("/v1/erasures", {"ids": [pairs[1]["id"]]})
    result = mc3d("compare", file, *MODELS, "--json", status=4)
    assert (result["disputed"], result["without_text"], result["labels_used"]) == (1, 1, 0)
    assert pairs[1]["id"] not in map(id_of, Reviewer(api, "Cy").cards(100))


@pytest.mark.both_stores
def test_a_comparison_that_was_stopped_or_has_expired_goes_on_when_it_is_run_again(mc3d, api):
    file = write_lines("pairs.jsonl", without_labels(duels(50, range(5))))
    mc3d("compare", file, *MODELS, status=4)
    waiting = review_of(api)["backlog"]["compared"]
    mc3d("compare", file, *MODELS, "--stop", status=4)
    assert review_of(api)["backlog"]["compared"] == 0 < waiting
    api.check(later=100 * 86_400)
    api.service.review_queue.expire_overdue()
    mc3d("compare", file, *MODELS, status=4)
    assert list(map(id_of, Reviewer(api, "Ann").cards(100))) == order_of(mc3d, file)


def test_labels_that_wait_for_a_second_reviewer_are_counted_apart(mc3d, start):
    api = start(review={"reviewers": 2})
    file = write_lines("pairs.jsonl", without_labels(pairs := duels(30, range(5))))
    command = ("compare", file, *MODELS, "--url", api.url, "--json")
    mc3d(*command, status=4)
    api.label(pairs, reviewer="Ann")
    assert mc3d(*command, status=4).items() >= {"labels_used": 0, "awaiting_reviewers": 30}.items()
    api.label(pairs, reviewer="Bo")
    assert mc3d(*command, status=4).items() >= {"labels_used": 30, "awaiting_reviewers": 0}.items()


def test_runs_with_no_scores_are_told_how_to_get_past_a_daemon_that_needs_some(mc3d, api):
    files = write_lines("old.jsonl", run_of(WORSE)), write_lines("new.jsonl", run_of(BETTER))
    assert "--offline --out" in mc3d("compare", *files, status=1).err
    hint = mc3d("compare", *files, "--offline", "--out", "my pairs.csv", status=4).err.split("`")[-2]
    assert "Pairs: 60" in mc3d(*shlex.split(hint)[1:], "--offline", status=4).out


def test_the_daemon_takes_no_turn_for_a_pair_that_it_has_not_decided_or_with_other_text(api):
    [pair] = spoken(1)
    assert api.http.post("/v1/comparisons/turns", json={"pairs": [{"pair": pair, "turn": 0}]}).status_code == 422
    api.judge([pair])
    changed = {"pair": pair | {"response_a": "Other"}, "turn": 0}
    assert api.http.post("/v1/comparisons/turns", json={"pairs": [changed]}).status_code == 409


def run_of(quality, n=60):
    return [{"id": n, "prompt": f"Question {n}?", "response": f"{quality} {n}", "topic": "tax"} for n in range(n)]


def test_two_runs_are_joined_judged_and_labelled_blind(mc3d, start):
    api = start([StandIn()])
    files = write_lines("old.jsonl", run_of(WORSE)), write_lines("new.jsonl", run_of(BETTER)[::-1])
    mc3d("compare", *files, "--url", api.url, status=4)
    ann = Reviewer(api, "Ann")
    for card in ann.cards(20):
        assert card["context"] == f"Question {id_of(card)}?"
        ann.answer(card)
    assert mc3d("compare", *files, "--url", api.url, "--by", "topic").out.startswith("Pass: new is better than old.")
    assert mc3d("compare", *files[::-1], "--url", api.url, "--json", status=3)["labels_used"] == 20


def test_rows_that_the_candidate_failed_to_answer_count_against_it_and_identical_replies_are_ties(mc3d):
    old = write_lines("old.jsonl", run_of("Same", 100))
    command = ("compare", old, "new.jsonl", "--offline", "--tolerance", 0.1, "--json")
    write_lines("new.jsonl", run_of("Same", 99))
    assert mc3d(*command).items() >= {"lacking_a_reply": 1, "labels_used": 0, "decision": "no_worse"}.items()
    write_lines("new.jsonl", run_of("Same", 70))
    assert mc3d(*command, status=4)["lacking_a_reply"] == 30


def test_the_client_compares_frames_as_the_command_does(mc3d, api):
    pairs = duels(100, range(5))
    frame = pd.json_normalize(without_labels(pairs))
    with Client() as client:
        assert client.compare(frame, baseline="v1", candidate="v2").in_review
        client.label([pair for pair in pairs if pair["id"] != pairs[7]["id"]])
        comparison = client.compare(frame, baseline="v1", candidate="v2")
        runs = pd.DataFrame(run_of("Same")), pd.DataFrame(run_of("Same"))
        assert client.compare(*runs, tolerance=0.1)
        assert not comparison
        with pytest.raises(Problem, match="Name both"):
            client.compare(frame)
    command = ("compare", write_lines("pairs.jsonl", without_labels(pairs)), *MODELS, "--json")
    assert mc3d(*command, status=4) == json.loads(comparison.model_dump_json())
    assert comparison.labels_used + comparison.labels_out_of_turn == 99


@pytest.mark.slow
def test_the_github_actions_step_in_the_docs_fails_until_people_have_shown_the_candidate_to_pass(start, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "compare.md").read_text()
    _, step = yaml.safe_load(page.split("```yaml\n")[1].split("```")[0])
    api = start([StandIn()], tokens=tokens(tmp_path, ci=["submit"], ann=["review"]))
    api.http.headers.update(bearer("ann"))
    write_lines("baseline.jsonl", run_of(WORSE))
    write_lines("candidate.jsonl", run_of(BETTER))
    values = {"${{ vars.MC3D_URL }}": api.url, "${{ secrets.MC3D_TOKEN }}": secret_of("ci")}
    runner = {"GITHUB_STEP_SUMMARY": "summary.md", "PATH": f"{Path(MC3D).parent}:{os.environ['PATH']}"}
    environment = os.environ | runner | {name: values[value] for name, value in step["env"].items()}

    def run_step():
        return subprocess.run(["bash", "-e", "-c", step["run"]], env=environment).returncode

    assert run_step() == 4
    ann = Reviewer(api, "Ann")
    for card in ann.cards(20):
        ann.answer(card)
    assert run_step() == 0
    assert "### Pass: `candidate` is better than `baseline`." in Path("summary.md").read_text()
