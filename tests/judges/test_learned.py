"""The features of a `learned` expert, against the hidden states that plain transformers returns."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf

from mc3d.judges.expert import JudgeError, Pair
from mc3d.judges.loader import load_experts
from mc3d.judges.runners.local import LocalRunner
from mc3d.judges.scores.learned import LearnedExpert
from mc3d.judges.specs import LocalSpec, ModelSpec

REPLIES = ["Yes, until six.", "I like trains, and buses too. " * 3, "", "No."]
PAIRS = [
    Pair(context, a, b) for context in ("Is the shop open?", "Why?") for a, b in itertools.combinations(REPLIES, 2)
]
SPEC = LocalSpec(name="x", model=ModelSpec(source="", device="cpu"), score="learned")


def load(source, batch_tokens=2048):
    return load_experts([replace(SPEC, model=replace(SPEC.model, source=source))], batch_tokens)[0]


def features(expert, pairs):
    return np.array([np.frombuffer(result.difference, "<f4") for result in expert.score(pairs)])


@torch.no_grad()
def plain_features(model, item):
    """Return a reply's features from one plain pass over six layers, of which the third and the fourth count."""
    output = model(torch.tensor([item.prompt + item.reply]), output_hidden_states=True)
    states = [output.hidden_states[layer][0, len(item.prompt) :].mean(dim=0) for layer in (3, 4)]
    logprobs = output.logits[0, len(item.prompt) - 1 : -1].log_softmax(dim=1)[range(len(item.reply)), item.reply]
    return np.array([*torch.cat(states), logprobs.mean(), math.log(len(item.reply))])


@pytest.fixture(scope="module", params=["llama", "gemma2", "gpt2"], ids=["shared prefixes", "padded", "gpt2"])
def deep(request, tiny, tmp_path_factory):
    """A model of six layers, and its folder."""
    config, folder = hf.AutoConfig.from_pretrained(tiny(request.param)), tmp_path_factory.mktemp("deep")
    config.num_hidden_layers = 6
    if getattr(config, "layer_types", None):
        config.layer_types *= 3
    torch.manual_seed(0)
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(tiny(request.param)).save_pretrained(folder)
    return hf.AutoModelForCausalLM.from_pretrained(folder).eval(), str(folder)


@pytest.mark.parametrize("path", ["fast", "small batches", "plain"])
def test_features_equal_those_of_a_plain_pass_on_every_path(deep, path):
    model, folder = deep
    if path == "plain":
        runner = LocalRunner(model, hf.AutoTokenizer.from_pretrained(folder), "", 2048, None, plain=True)
        expert = LearnedExpert(SPEC, type("Models", (), {"runner": lambda *_: runner})())
    else:
        expert = load(folder, 2048 if path == "fast" else 16)
        assert "path" not in expert.runner.identity
    expected = [np.subtract(*(plain_features(model, item) for item in expert.fitted(pair).inputs)) for pair in PAIRS]
    for _ in ("cold", "with cached contexts"):
        assert features(expert, PAIRS) == pytest.approx(np.array(expected), abs=2e-3)


def test_each_reply_is_read_once_and_neither_order_nor_models_names_matter(tiny, monkeypatch):
    expert, read = load(tiny("llama")), []
    reply_states = expert.runner.reply_states
    monkeypatch.setattr(
        expert.runner, "reply_states", lambda items, depths: read.extend(items) or reply_states(items, depths)
    )
    swapped = [Pair(pair.context, pair.response_b, pair.response_a, writers=("famous", "unknown")) for pair in PAIRS]
    both = features(expert, PAIRS + swapped)
    assert len(read) == 2 * len(REPLIES)
    assert both[: len(PAIRS)].any(axis=1).all()
    assert (both[: len(PAIRS)] == -both[len(PAIRS) :]).all()


def test_features_are_in_no_repr(tiny):
    assert len(repr(load(tiny("llama")).score(PAIRS[:1]))) < 150


def test_an_encoder_decoder_is_refused(tiny):
    with pytest.raises(JudgeError, match="needs a decoder-only model"):
        load(tiny("t5"))
