import gc
import json
import math
import weakref
from collections import Counter
from pathlib import Path

import pytest

from mc3d.cli.offline.score import score_file
from mc3d.config.loader import load_settings
from mc3d.files.pairs import read_pairs
from mc3d.judges.scores.logprob import LogprobExpert
from mc3d.judges.scores.preference import PreferenceExpert

import panels
from harness import text_pair, write_lines, write_settings


@pytest.fixture
def experts(tiny):
    both = [{"name": "Ask", "model": tiny("llama")}, {"name": "read", "model": tiny("gpt2"), "score": "logprob"}]
    write_settings(experts=both)
    return both


@pytest.fixture
def asked(monkeypatch):
    """Count the pairs that each expert is asked to score, leaving out the probes that it scores as it loads."""
    counts = Counter()
    for kind in (PreferenceExpert, LogprobExpert):

        def score(self, pairs, real=kind.score):
            counts.update(self.name for pair in pairs if pair.context == "Hello?")
            return real(self, pairs)

        monkeypatch.setattr(kind, "score", score)
    return counts


def pairs(n):
    return [text_pair(f"Secret {number}.", id=f"p{number}") for number in range(n)]


def test_a_model_loads_once_and_only_when_the_one_before_is_gone(mc3d, experts, monkeypatch):
    from transformers import AutoModelForCausalLM

    weights, alive_at_each_load, real = [], [], AutoModelForCausalLM.from_pretrained

    def load(*arguments, **options):
        alive_at_each_load.append(sum(weight() is not None for weight in weights))
        model, report = real(*arguments, **options)
        weights.extend(map(weakref.ref, model.parameters()))
        return model, report

    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", load)
    write_settings(experts=[*experts, experts[0] | {"name": "again", "swap": True}])
    gc.disable()
    try:
        [row] = mc3d("score", write_lines("p.jsonl", pairs(1)), "--json")["pairs"]
    finally:
        gc.enable()
    assert alive_at_each_load == [0, 0]
    assert list(row["fingerprints"]) == ["Ask", "read", "again"]


def test_an_interrupted_run_resumes_to_the_same_scores(mc3d, experts, asked, monkeypatch):
    file, counting = write_lines("p.jsonl", pairs(96)), LogprobExpert.score
    unbroken = mc3d("score", file, "--no-checkpoint", "--json")["pairs"]
    assert not Path(".mc3d_cache").exists()

    def interrupted(self, batch):
        if asked["read"] == 64:
            raise KeyboardInterrupt
        return counting(self, batch)

    asked.clear()
    with monkeypatch.context() as patch:
        patch.setattr(LogprobExpert, "score", interrupted)
        mc3d("score", file, "--out", "s.jsonl", status=130)
    assert not Path("s.jsonl").exists()
    assert "160 of 192 scores were known" in mc3d("score", file, "--out", "s.jsonl").err
    assert asked == {"Ask": 96, "read": 96}
    for row, same in zip(map(json.loads, Path("s.jsonl").read_text().splitlines()), unbroken, strict=True):
        assert row["scores"] | row["logits"] == pytest.approx(same["scores"] | same["logits"], abs=1e-5)
    assert not any(b"Secret" in kept.read_bytes() for kept in Path(".mc3d_cache").iterdir())


def test_the_checkpoint_never_serves_other_text_or_another_prompt(mc3d, experts, asked):
    mc3d("score", write_lines("p.jsonl", rows := pairs(3)))
    asked.clear()
    edited = [rows[0] | {"response_b": "other"}, rows[1] | {"id": "renamed", "label": "A"}, rows[2]]
    write_settings(experts=experts, criterion="shorter")
    mc3d("score", write_lines("p.jsonl", edited))
    assert asked == {"Ask": 3, "read": 1}


@pytest.mark.parametrize("name", ["s.jsonl", "s.csv"])
def test_a_files_own_scores_are_kept_unless_its_text_has_changed(mc3d, experts, asked, name):
    first = mc3d("score", write_lines("p.jsonl", pairs(3)), "--out", name, "--no-checkpoint", "--json")
    asked.clear()
    assert mc3d("score", name, "--no-checkpoint", "--json") == first
    assert not asked

    Path(name).write_text(Path(name).read_text().replace("Secret 1", "Edited"))
    write_settings(experts=experts[:1])
    mc3d("score", name, "--out", "half.jsonl", "--no-checkpoint")
    write_settings(experts=experts)
    mc3d("score", "half.jsonl", "--no-checkpoint")
    assert asked == {"Ask": 1, "read": 1}


def test_scored_pairs_are_what_reading_the_written_file_gives(experts):
    scored = score_file(read_pairs(Path(write_lines("p.jsonl", pairs(2)))), load_settings(Path("mc3d.yaml")))
    for row, read in zip(scored.pairs, read_pairs(Path(write_lines("s.jsonl", scored.rows))), strict=True):
        assert (row.id, row.as_json(), row.logits) == (read.id, read.as_json(), read.logits)
        assert row.pair.probabilities["Ask"] == pytest.approx(1 / (1 + math.exp(-row.logits["ask"])))


def test_abstentions_are_counted_by_expert_and_reason(mc3d, experts):
    write_settings(experts=[experts[0] | {"self_judge": False}, experts[1]])
    file = write_lines("p.jsonl", [text_pair(), text_pair("word " * 900), text_pair(model_a="llama")])
    counts = {"Ask": {"too_long": 1, "own_reply": 1}, "read": {"too_long": 1}}
    assert mc3d("score", file, "--json")["abstentions"] == counts
    assert "Expert Ask abstained on 2 of 3 pairs: 1 too_long, 1 own_reply." in mc3d("score", file).err


def test_a_pair_that_breaks_a_model_is_named_by_its_row_and_not_quoted(mc3d, experts, monkeypatch):
    def score(self, batch, real=LogprobExpert.score):
        if any(pair.response_a == "Secret 2." for pair in batch):
            raise ValueError(batch[0].response_a)
        return real(self, batch)

    monkeypatch.setattr(LogprobExpert, "score", score)
    message = mc3d("score", write_lines("p.jsonl", pairs(5)), status=1).err
    assert "row 3: expert read failed" in message
    assert "Secret" not in message


def test_one_judge_under_two_paths_is_refused(mc3d, experts):
    Path("link").symlink_to(experts[0]["model"])
    write_settings(experts=[experts[0], {"name": "twin", "model": "./link"}])
    assert "one judge twice" in mc3d("score", write_lines("p.jsonl", pairs(1)), status=1).err


def test_a_sample_is_whole_conversations_and_grows_without_changing(mc3d):
    write_settings()
    rows = [pair | {"group": f"g{number % 20}"} for number, pair in enumerate(panels.pairs(100))]
    file, backwards = write_lines("p.jsonl", rows), write_lines("q.jsonl", rows[::-1])

    def sampled(name, *options):
        return {(row["group"], row["id"]) for row in mc3d("score", name, "--sample", *options, "--json")["pairs"]}

    assert sorted(Counter(group for group, _ in sampled(file, 12)).values()) == [2, 5, 5]
    assert sampled(file, 12) == sampled(backwards, 12) < sampled(file, 31)
    assert len(set.union(*(sampled(file, 10, "--seed", seed) for seed in range(20)))) > 60
    for size, message in ((12, "2 whole conversations and part of another"), (3, "part of one"), (101, "all of it")):
        assert message in mc3d("score", file, "--sample", size).err


@pytest.mark.parametrize("name", ["scored.jsonl", "scored.csv", "scored.xlsx", "scored.parquet"])
def test_rows_and_commands_say_which_experts_saw_a_shortened_context(mc3d, experts, name):
    long = {"context": "Some talk. " * 70, "response_a": "Yes.", "response_b": "No."}
    rows = [pair | (long if n < 3 else {}) | {"group": n, "label": "AB"[n % 2]} for n, pair in enumerate(pairs(30))]
    sentence = "Expert Ask saw a shortened context in 3 of 30 pairs"
    assert sentence in mc3d("score", write_lines("p.jsonl", rows), "--out", name).err
    from_checkpoint = mc3d("score", "p.jsonl", "--json")
    from_file = mc3d("score", name, "--json", "--no-checkpoint")
    for scored in (from_checkpoint, from_file):
        assert scored["shortened"] == {"Ask": 3}
        assert [row.get("shortened") for row in scored["pairs"]] == 3 * [["Ask"]] + 27 * [None]

    assert [mc3d("evaluate", file, "--json")["shortened"] for file in (name, "p.jsonl")] == 2 * [{"Ask": 3}]
    mc3d("calibrate", name, "--out", "saved.json")
    for file in (name, "p.jsonl"):
        assert sentence in mc3d("judge", file, "--calibration", "saved.json", "--out", "decided.jsonl").err
        assert json.loads(Path("decided.jsonl").read_text().splitlines()[0])["shortened"] == ["Ask"]

    write_settings(experts=[experts[0] | {"model": experts[1]["model"]}])
    assert not any(row.get("shortened") for row in mc3d("score", name, "--json")["pairs"])


def test_thoughts_move_a_score_only_if_the_settings_keep_them(mc3d, experts):
    write_lines("p.jsonl", [text_pair("No."), text_pair("<think>Hm.</think>No.")])
    plain, thoughtful = (row["scores"]["read"] for row in mc3d("score", "p.jsonl", "--json")["pairs"])
    assert plain == thoughtful
    write_settings(experts=experts, keep_thoughts=True)
    still_plain, thoughtful = (row["scores"]["read"] for row in mc3d("score", "p.jsonl", "--json")["pairs"])
    assert still_plain == pytest.approx(plain, abs=1e-5) != thoughtful


@pytest.mark.parametrize(
    ("row", "supplied", "cause", "way_out"),
    [
        ({"id": 1, "scores": {"reward": None}}, True, "scores.reward: is missing or empty", "abstentions.reward"),
        ({"id": 1, "scores": {"reward": None}}, False, "context: is required", "`score: supplied`"),
        (text_pair(None), False, "response_a: is required", 'give ""'),
        (text_pair(context=None), False, "context: is required", "Put the question or the messages there"),
    ],
)
def test_a_row_that_lacks_what_an_expert_needs_is_refused_with_the_way_out(mc3d, row, supplied, cause, way_out):
    write_settings(experts=[{"name": "reward"} | ({"score": "supplied"} if supplied else {"model": "never-loaded"})])
    said = mc3d("score", write_lines("p.jsonl", [row]), status=1).err
    assert (cause in said, way_out in said) == (True, True), said
