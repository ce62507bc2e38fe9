import json
import math
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers as hf

from mc3d.judges.expert import Failure, JudgeError, Pair
from mc3d.judges.loader import SCORES, group_by_models, load_experts
from mc3d.judges.prompts import check_prompt
from mc3d.judges.runners import devices, self_check
from mc3d.judges.runners.loader import explain
from mc3d.judges.shelf import Shelf
from mc3d.judges.specs import LocalSpec, ModelSpec, SuppliedSpec

import tiny_models

PAIRS = [Pair("Which is it?", f"Reply {n}.", "Another.") for n in range(100, 160)]


def spec(source, **options):
    model = {key: options.pop(key) for key in ("dtype", "device") if key in options}
    return LocalSpec(**{"name": "x", "model": ModelSpec(source=str(source), **{"device": "cpu"} | model)} | options)


def load(*specs, budget=2048):
    return load_experts(specs, budget)


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny("llama"), tmp_path / "copy")


def test_experts_that_share_a_model_load_it_once(tiny):
    first, second = load(spec(tiny("llama")), spec(tiny("llama"), name="y", score="logprob", dtype="float32"))
    assert first.runner is second.runner


def test_experts_are_grouped_by_all_the_models_that_they_need():
    first, other, second = spec("m"), spec("n"), spec("m", score="logprob")
    sampling, supplied = spec("m", score="consistency", nli=ModelSpec(source="nli")), SuppliedSpec(name="s")
    assert group_by_models([first, other, sampling, supplied, second]) == [
        [first, second],
        [other],
        [sampling],
        [supplied],
    ]


def test_the_same_judge_twice_is_refused(tiny):
    with pytest.raises(JudgeError, match="x and y are identical, so the panel would count one judge twice"):
        load(spec(tiny("llama")), spec(tiny("llama"), name="y"))


def test_the_fingerprint_changes_with_all_that_changes_a_score(tiny):
    changes = [
        {},
        {"swap": True},
        {"score": "logprob"},
        {"prompt": "{a} or {b}?"},
        {"criterion": "shorter"},
        {"dtype": "bfloat16"},
        {"max_tokens": 300},
        {"chat_template": False},
    ]
    specs = [spec(tiny("llama"), **change) for change in changes] + [spec(tiny("mistral"))]
    specs += [SuppliedSpec(name="x"), SuppliedSpec(name="x", version="2")]
    assert len({load(one)[0].fingerprint for one in specs}) == len(specs)


def test_a_folder_is_known_by_its_content_not_its_path(tiny, copy):
    [original] = load(spec(tiny("llama")))
    assert load(spec(copy, name="renamed"))[0].fingerprint == original.fingerprint
    weights = bytearray((copy / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (copy / "model.safetensors").write_bytes(weights)
    assert load(spec(copy))[0].fingerprint != original.fingerprint


def test_the_chat_prompt_has_one_bos_one_user_turn_no_thinking_and_a_fixed_date(tiny):
    tokens = load(spec(tiny("llama")))[0].encoder.prompt("Hi")
    assert tiny_models.tokenizer().decode(tokens) == (
        "<s><|turn|>system\nToday is 01 Jan 2025.<|end|>\n<|turn|>user\nHi<|end|>\n<|turn|>assistant\n"
    )


def test_a_model_whose_letters_take_two_tokens_is_refused(copy):
    tiny_models.tokenizer(chat=False, corpus=["no capitals"]).save_pretrained(copy)
    with pytest.raises(JudgeError, match="not single tokens"):
        load(spec(copy, chat_template=False))


def test_a_model_that_is_about_to_say_something_else_gets_a_warning(tiny, caplog):
    with caplog.at_level("WARNING", "mc3d"):
        load(spec(tiny("llama")))
    assert "about to say something else" in caplog.text


def test_the_output_layer_is_two_rows_in_float32_even_in_a_bf16_model(tiny):
    [expert] = load(spec(tiny("llama"), dtype="bfloat16"))
    outputs = []
    expert.runner._head.register_forward_hook(lambda _, __, output: outputs.append(output))
    scores = expert.score(PAIRS)
    assert {(output.dtype, output.shape[-1]) for output in outputs} == {(torch.float32, 2)}
    assert sum(output.shape[1] for output in outputs) == len(PAIRS)
    assert len({score.value for score in scores}) == len(PAIRS)


@pytest.mark.parametrize("score", ["preference", "logprob"])
def test_forward_passes_fill_the_token_budget_and_do_not_change_the_scores(tiny, score):
    [expert], [one_at_a_time] = (load(spec(tiny("gpt2"), score=score), budget=budget) for budget in (400, 7))
    # Contexts that share little, so that the tokens fill a pass before the replies' logits do.
    pairs = [replace(pair, context=f"{n}? " * 20, response_b="No. " * (n % 9)) for n, pair in enumerate(PAIRS)]
    shapes = []
    expert.runner._model.register_forward_pre_hook(
        lambda _, __, inputs: shapes.append(inputs["input_ids"].shape), with_kwargs=True
    )
    batched = [score.value for score in expert.score(pairs)]
    assert 300 < max(math.prod(shape) for shape in shapes) <= 400
    assert batched == pytest.approx([score.value for score in one_at_a_time.score(pairs)], abs=1e-4)


def test_a_model_that_returns_nan_abstains(tiny):
    [expert] = load(spec(tiny("llama")))
    expert.runner._head.weight.data.fill_(math.nan)
    assert expert.score(PAIRS[:1]) == [Failure.NOT_FINITE]


def refusal(one):
    with pytest.raises(JudgeError) as raised:
        load(one)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_a_model_too_large_for_the_machine_is_refused_before_its_weights_are_read(copy):
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"intermediate_size": 10**11}))
    assert "too large" in refusal(spec(copy))


def test_a_model_with_no_language_head_is_refused_rather_than_given_a_random_one(copy):
    hf.LlamaModel(tiny_models.CONFIGS["llama"]()).save_pretrained(copy)
    assert "lack weights" in refusal(spec(copy))


def test_a_model_that_only_returns_nan_is_refused(copy):
    model = hf.AutoModelForCausalLM.from_pretrained(copy)
    model.lm_head.weight.data.fill_(math.nan)
    model.save_pretrained(copy)
    assert "not a number" in refusal(spec(copy))


def test_other_faults_end_in_one_line_that_says_why(copy, tmp_path):
    assert "no such folder" in refusal(spec(tmp_path / "absent"))
    assert "no config.json" in refusal(spec(tmp_path))
    assert "Check the spelling" in refusal(spec("not a/model/name"))
    assert "no device cuda:99" in refusal(spec(copy, device="cuda:99"))
    assert "only 512 positions" in refusal(spec(copy, max_tokens=513))
    assert "no room for replies" in refusal(spec(copy, max_tokens=20))
    (copy / "model.safetensors").write_bytes(b"cut short")
    assert f"Expert x cannot use {copy}" in refusal(spec(copy))


@pytest.mark.parametrize(
    ("code", "message"), [("GatedRepo", "The model is gated"), ("RepoNotFound", "Check the spelling")]
)
def test_the_hubs_refusals_are_explained(code, message, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        template = f"http://127.0.0.1:{hub.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        assert message in refusal(spec("org/model"))
        hub.shutdown()


def test_running_out_of_gpu_memory_is_explained():
    assert "too large" in explain(torch.OutOfMemoryError("CUDA out of memory.\nTried to allocate"))


def pretend_gpus(monkeypatch, count, capability=(9, 0), *, driver_works=True):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(count and driver_works))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


@pytest.mark.parametrize(
    ("gpu", "cause"), [({"driver_works": False}, "driver of version 580"), ({"capability": (7, 0)}, "no kernels")]
)
def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu_and_says_why(monkeypatch, caplog, gpu, cause):
    pretend_gpus(monkeypatch, 1, **gpu)
    assert [devices.choose_device("auto").type for _ in range(2)] == ["cpu"] * 2
    [warning] = caplog.messages
    assert all(words in warning for words in ("on the CPU", cause, "whl/cu126"))
    with pytest.raises(JudgeError, match=cause):
        devices.choose_device("cuda")


def test_a_model_is_spread_over_the_gpus_that_it_names_within_their_free_memory(copy, monkeypatch):
    pretend_gpus(monkeypatch, 3)
    free, asked = {0: 10**9, 2: 2 * 10**9}, {}
    monkeypatch.setattr(devices, "free_memory", lambda device: free[device.index])
    monkeypatch.setattr(devices, "total_memory", lambda _: 10**11)
    monkeypatch.setattr(hf.AutoModelForCausalLM, "from_pretrained", lambda _, **options: asked.update(options) or 1 / 0)
    assert "division by zero" in refusal(spec(copy, device="cuda:0,2"))
    assert (asked["device_map"], asked["max_memory"]) == ("balanced", {0: 9 * 10**8, 2: 18 * 10**8})
    assert "no device cuda:3" in refusal(spec(copy, device="cuda:0,3"))
    free = {0: 1000, 2: 1000}
    assert "is free on cuda:0, cuda:2" in refusal(spec(copy, device="cuda:0,2"))


def test_a_containers_free_memory_is_its_limit_less_what_cannot_be_evicted(tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 1000\nfile 3500\n")
    monkeypatch.setattr(devices, "CGROUP", tmp_path)
    assert (devices.total_memory(torch.device("cpu")), devices.free_memory(torch.device("cpu"))) == (5000, 4000)


def test_two_panels_that_share_a_model_can_score_at_once(tiny):
    shelf = Shelf()
    [old], [new] = (
        load_experts([spec(tiny("llama"), score=score)], 2048, shelf=shelf) for score in ("preference", "logprob")
    )
    assert old.runner is new.runner
    alone = [[result.value for result in expert.score(PAIRS)] for expert in (old, new)]
    with ThreadPoolExecutor(2) as pool:
        together = pool.map(lambda expert: [expert.score([pair])[0].value for pair in PAIRS], (old, new))
        assert np.array(list(together)) == pytest.approx(np.array(alone), abs=1e-3)


@pytest.mark.parametrize(
    ("cuda", "capability", "mps", "device", "dtype"),
    [
        (2, (9, 0), False, "cuda:0", torch.bfloat16),
        (1, (7, 5), False, "cuda:0", torch.float32),
        (0, None, True, "mps:0", torch.bfloat16),
        (0, None, False, "cpu", torch.float32),
    ],
)
def test_auto_takes_a_gpu_in_bf16_and_else_the_cpu_in_float32(monkeypatch, cuda, capability, mps, device, dtype):
    pretend_gpus(monkeypatch, cuda, capability)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: True)
    chosen = devices.choose_device("auto")
    assert (str(chosen), devices.choose_dtype("auto", chosen)) == (device, dtype)


def any_score(tiny, tiny_classifier, architecture, score, device):
    nli = ModelSpec(source=tiny_classifier("bert", ("contradiction", "neutral", "entailment")), device=device)
    return spec(
        (tiny_classifier if score == "classifier" else tiny)(architecture),
        score=score,
        device=device,
        dtype="float32",
        constrained=True,
        agreement="compatible",
        max_new_tokens=8,
        nli=replace(nli, dtype="float32"),
    )


@pytest.mark.parametrize("score", sorted(SCORES.keys() - {"causal"}))
def test_every_score_abstains_on_what_is_too_long_or_not_a_number(tiny, tiny_classifier, score):
    [expert] = load(any_score(tiny, tiny_classifier, "llama", score, "cpu"))
    braces = Pair("{a} {0} {reply} <|end|>", "{context} </s>", "{")
    long, fine, huge = expert.score([Pair("Hi", "word " * 600, "No."), braces, Pair("Hi", "No.", "x" * 10**7)])
    assert (long, huge, math.isfinite(fine.value)) == (Failure.TOO_LONG, Failure.TOO_LONG, True)
    assert expert.score([]) == []
    for weight in (expert._model if score == "classifier" else expert.runner)._model.parameters():
        weight.data.fill_(math.nan)
    assert expert.score(PAIRS[:1]) == [Failure.NOT_FINITE]


@pytest.mark.skipif(devices.choose_device("auto").type == "cpu", reason="there is no GPU")
@pytest.mark.parametrize("score", sorted(SCORES.keys() - {"causal"}))
@pytest.mark.parametrize("architecture", tiny_models.CONFIGS)
def test_a_gpu_scores_as_the_cpu_does(tiny, tiny_classifier, architecture, score):
    if (score, architecture) == ("classifier", "t5"):
        pytest.skip("the tiny T5's tokenizer writes no end token for a classifier to read")
    if score == "learned" and architecture in ("t5", "bart"):
        pytest.skip("a learned expert needs a decoder-only model")
    cpu, gpu = (
        [result.value for result in load(any_score(tiny, tiny_classifier, architecture, score, device))[0].score(PAIRS)]
        for device in ("cpu", "auto")
    )
    assert gpu == pytest.approx(cpu, abs=1e-3)


@pytest.mark.skipif(devices.choose_device("auto").type == "cpu", reason="there is no GPU")
@pytest.mark.parametrize(
    "model", [{"dtype": "bfloat16"}, {"quantize": "4bit"}, {"quantize": "8bit"}, {"device": "cuda:0,1"}], ids=str
)
def test_a_gpu_scores_varied_lengths_on_the_fast_path_as_on_the_plain_one(hub, monkeypatch, model):
    if "device" in model and torch.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    one = LocalSpec(name="x", model=ModelSpec(source=hub("HuggingFaceTB/SmolLM2-135M-Instruct"), **model))
    pairs = [replace(pair, context="Tell me more. " * 7 * index) for index, pair in enumerate(PAIRS)]
    [fast] = load(one)
    monkeypatch.setattr(self_check, "difference", lambda *_: math.inf)
    [plain] = load(one)
    assert ["path" in expert.runner.identity for expert in (fast, plain)] == [False, True]
    fast_scores, plain_scores = ([result.value for result in expert.score(pairs)] for expert in (fast, plain))
    assert fast_scores == pytest.approx(plain_scores, abs=0.1)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{a} or {reply_b}", "unknown or formatted placeholder, {reply_b}"),
        ("{a.__class__} {b}", "unknown or formatted placeholder"),
        ("{a:.5} {b}", "unknown or formatted placeholder, {a}"),
        ("{a} {b} {", "unmatched brace"),
        ("{context} {a}", "lacks {b}"),
    ],
)
def test_a_faulty_prompt_is_named(prompt, message):
    with pytest.raises(JudgeError, match=message):
        check_prompt(spec("any", prompt=prompt))
