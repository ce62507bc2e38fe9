"""Experts on a real llama-server, with the tiny Llama as a GGUF."""

import json
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mc3d.cli.main import app
from mc3d.daemon.records.errors import Problem
from mc3d.judges.expert import JudgeError, Pair
from mc3d.judges.runner import Decoding, Draw

import llama_cpp
import tiny_models
from harness import eventually, free_port, text_pair, text_pairs, write_lines, write_settings

PAIRS = [Pair(f"User: Question {n}?\nAssistant: Well.", "Yes " * n, "No, <|end|> never.") for n in range(1, 9)]
EXACT = ("--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")
LLAMA = {"kind": "llamacpp"}


@pytest.fixture(scope="module")
def ggufs(tiny, tmp_path_factory):
    """Two GGUF files with the same name and size, and different weights."""

    def halved(name, weight):
        return weight / 2 if name == "output" else weight

    changes = {"model": lambda _, weight: weight, "other": halved}
    return {
        name: llama_cpp.write_gguf(tiny("llama"), tmp_path_factory.mktemp(name) / "judge.gguf", change=change)
        for name, change in changes.items()
    }


@pytest.fixture(scope="module")
def url(ggufs):
    """The URL of a llama-server that computes in float32."""
    with llama_cpp.server(ggufs["model"], *EXACT) as (url, _):
        yield url


def test_its_scores_are_the_local_ones_wherever_the_letters_rank(url, expert):
    served, local = expert(url, LLAMA, swap=True).score(PAIRS), expert(swap=True).score(PAIRS)
    assert [score.logit for score in served] == pytest.approx([score.logit for score in local], abs=1e-3)


def test_its_openai_route_gives_them_too(ggufs, expert):
    # The grammar keeps a random model from drawing part of a character, which the server refuses to send.
    with llama_cpp.server(ggufs["model"], *EXACT, "--grammar", 'root ::= "A"') as (url, _):
        served = expert(url, {"kind": "openai", "top_logprobs": 400}).score(PAIRS[:3])
    assert [score.logit for score in served] == pytest.approx(
        [score.logit for score in expert().score(PAIRS[:3])], abs=1e-3
    )


def test_it_writes_what_the_local_model_writes(url, expert):
    local, served, decoding = expert(), expert(url, LLAMA)._judge, Decoding(max_new_tokens=2)
    draws = [Draw(local.encoder.prompt("Yes " * n)) for n in range(30)]
    # A random model also writes parts of characters, which the server refuses to send.
    generated = zip(draws, local.runner.generate(draws, decoding), strict=True)
    whole = [(draw, written) for draw, written in generated if written.text and written.text.isascii()]
    assert len(whole) > 2
    assert served.runner.generate([draw for draw, _ in whole], decoding) == [written for _, written in whole]


def test_prompts_that_each_fill_its_context_are_all_scored(url, expert):
    pairs = [Pair(f"Line {n}.\n" * 200, "Yes.", "No.") for n in range(3)]
    served, local = expert(url, LLAMA, swap=True).score(pairs), expert(swap=True, max_tokens=511).score(pairs)
    assert [score.logit for score in served] == pytest.approx([score.logit for score in local], abs=1e-3)


def test_another_tokenizer_or_kind_is_refused(url, expert, tmp_path):
    tiny_models.tokenizer(corpus=["Zebras quietly judged naïve replies. A B"] * 2).save_pretrained(tmp_path / "other")
    with pytest.raises(JudgeError, match="another tokenizer"):
        expert(url, LLAMA, model=str(tmp_path / "other"))
    with pytest.raises(JudgeError, match="is not as `kind: vllm` expects"):
        expert(url)


def test_a_daemon_outlives_a_frozen_a_killed_and_a_swapped_server(ggufs, start, tiny):
    port, key = free_port(), Path("server.key")
    key.write_text("the-key\n")
    with ExitStack() as servers:

        def serve(name):
            servers.close()
            return servers.enter_context(llama_cpp.server(ggufs[name], "--api-key-file", key, port=port))

        url, child = serve("model")
        server = LLAMA | {"url": url, "timeout": "2s", "key": {"file": key.name}}
        api = start(experts=[{"name": "e", "model": tiny("llama"), "server": server}], calibration={"window": 20})
        api.import_pairs(text_pairs(20))

        def decided():
            return api.post("/v1/pairs", text_pair())

        def scored():
            decision = decided()
            return decision["scores"]["e"] is not None and decision["calibration_id"] and decision

        before = eventually(scored)
        child.send_signal(signal.SIGSTOP)
        assert (decided()["verdict"], api.metric("mc3d_expert_up", expert="e")) == ("defer", 0)
        assert api.http.get("/-/healthy").is_success
        serve("model")
        assert eventually(scored)["calibration_id"] == before["calibration_id"]

        serve("other")
        after = eventually(scored)
        assert after["calibration_id"] != before["calibration_id"]
        assert after["scores"]["e"] != pytest.approx(before["scores"]["e"], abs=0.01)
        assert api.triggers()[-1] == "panel"


def test_files_are_scored_and_judged_only_by_the_model_that_was_calibrated(ggufs, tiny):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).output

    port, pairs = free_port(), write_lines("pairs.jsonl", text_pairs(20))
    write_settings(
        experts=[{"name": "e", "model": tiny("llama"), "server": LLAMA | {"url": f"http://127.0.0.1:{port}"}}]
    )
    judge = ("judge", pairs, "--calibration", "calibration.json", "--config", "mc3d.yaml", "--out", "out.jsonl")
    with llama_cpp.server(ggufs["model"], port=port):
        run("score", pairs, "--out", "scored.jsonl")
        run("calibrate", "scored.jsonl", "--out", "calibration.json")
        run(*judge)
    assert len(Path("out.jsonl").read_text().splitlines()) == 20
    with pytest.raises(JudgeError, match="cannot be reached"):
        run(*judge)
    with llama_cpp.server(ggufs["other"], port=port):
        with pytest.raises(Problem, match="not the one that was calibrated"):
            run(*judge)
        run("score", pairs, "--out", "again.jsonl")
    first, again = (json.loads(Path(name).read_text().splitlines()[0]) for name in ("scored.jsonl", "again.jsonl"))
    assert first["probabilities"] != again["probabilities"]
