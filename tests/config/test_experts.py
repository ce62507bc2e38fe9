"""Tests of an expert's settings, from the file to the loaded expert's fingerprint."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
import yaml

from mc3d.cli.commands.setup import pull
from mc3d.config.experts import KEYS_BY_SCORE, WORDINGS, ExpertSettings, ScoreName
from mc3d.config.loader import load_settings
from mc3d.config.section import SettingsError
from mc3d.daemon.assembly import expert_specs
from mc3d.judges import builtin_prompts
from mc3d.judges.loader import SCORES, load_experts
from mc3d.judges.runners import downloads

NLI_LABELS = ("contradiction", "neutral", "entailment")


def settings(*experts):
    Path("mc3d.yaml").write_text(
        yaml.safe_dump({"experts": [{"name": f"e{n}"} | expert for n, expert in enumerate(experts)]})
    )
    return load_settings(Path("mc3d.yaml"))


def loaded(*experts):
    return load_experts(expert_specs(settings(*experts)), 2048)


def test_every_score_has_a_module_and_keys_and_every_key_a_score():
    assert set(get_args(ScoreName)) == KEYS_BY_SCORE.keys() == {*SCORES, "supplied"}
    assert {"name", "score", "shadow"}.union(*KEYS_BY_SCORE.values()) == ExpertSettings.model_fields.keys()
    for family in (
        builtin_prompts.PREFERENCE,
        builtin_prompts.VERBALIZED,
        builtin_prompts.RUBRIC,
        builtin_prompts.NEXT_TURN_PLAIN,
    ):
        assert len(set(family)) == WORDINGS


def test_copies_are_experts_with_their_own_wordings_and_one_model(tiny):
    copies = loaded({"name": "llama", "model": tiny("llama"), "copies": 3, "swap": True})
    assert [copy.name for copy in copies] == ["llama-1", "llama-2", "llama-3"]
    assert [copy.template for copy in copies] == list(builtin_prompts.PREFERENCE[:3])
    assert len({id(copy.runner) for copy in copies}) == 1
    assert copies[0].fingerprint == loaded({"model": tiny("llama"), "swap": True})[0].fingerprint


def test_copies_that_sample_have_their_own_seeds():
    copies = settings({"model": "m", "score": "consistency", "copies": 7, "seed": 10, "wording": 2}).experts
    assert [(copy.seed, copy.wording) for copy in copies] == [*zip(range(10, 17), [2, 3, 4, 5, 1, 2, 3], strict=True)]
    copies = settings({"model": "m", "score": "rubric", "copies": 2, "temperature": 0.7, "prompt": "{a}{b}"}).experts
    assert [(copy.seed, copy.prompt) for copy in copies] == [(0, "{a}{b}"), (1, "{a}{b}")]


def test_a_list_of_prompts_makes_a_copy_of_each():
    copies = settings({"model": "m", "prompts": ["{a} or {b}?", "{b} or {a}?"]}).experts
    assert [(copy.name, copy.prompt) for copy in copies] == [("e0-1", "{a} or {b}?"), ("e0-2", "{b} or {a}?")]


def test_a_copys_name_cannot_be_taken_twice():
    with pytest.raises(SettingsError, match="two are named e0-2"):
        settings({"model": "m", "copies": 2}, {"name": "e0-2", "model": "n"})


@pytest.mark.parametrize(
    ("expert", "message"),
    [
        ("copies: 2, prompt: '{a}{b}'", "its copies would be identical"),
        ("prompts: ['{a}{b}', '{a}{b}']", "its copies would be identical"),
        ("copies: 6", "its copies beyond 5 would be identical"),
        ("copies: 2, score: classifier", "its copies would be identical"),
        ("copies: 3, prompts: ['{a}{b}', '{b}{a}']", "has 3 `copies` but 2 `prompts`"),
        ("copies: 0", "copies: must be greater than or equal to 1"),
        ("prompt: p, prompts: [q]", "`prompt` has no meaning beside `prompts`"),
        ("prompt: p, wording: 2", "`wording` has no meaning beside a prompt"),
        ("seed: 1", "`seed` has no meaning with `score: preference`"),
        ("score: rubric, seed: 1", "`seed` has no meaning without a `temperature`"),
        ("score: rubric, constrained: true, max_new_tokens: 2", "`max_new_tokens` has no meaning"),
        ("score: deepconf, window: 4", "`window` has no meaning with `aggregate: mean`"),
        ("score: consistency, temperature: 0", "`temperature` must be above 0"),
        ("score: logprob, nli_model: n", "`nli_model` has no meaning"),
        ("score: classifier, prompt: p, chat_template: true", "`chat_template` has no meaning"),
        ("aliases: [n]", "`aliases` has no meaning without `self_judge: false`"),
        ("score: self-certainty", "The nearest is self_certainty."),
    ],
)
def test_a_mistake_is_named(expert, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        settings(yaml.safe_load(f"{{model: m, {expert}}}"))


@pytest.mark.parametrize("score", sorted(SCORES.keys() - {"causal"}))
def test_every_setting_of_a_score_is_in_its_fingerprint(tiny, tiny_classifier, score):
    build = (lambda kind: tiny_classifier(kind, ("bad", "good"))) if score == "classifier" else tiny
    changes = {
        "model": {"model": build("mistral")},
        "prompt": {
            "prompt": {"classifier": "{reply}"}.get(score, "{a}{b}" if "swap" in KEYS_BY_SCORE[score] else "?{context}")
        },
        "window": {"aggregate": "tail", "window": 3},
        "seed": {"temperature": 0.5, "seed": 1},
        "aliases": {"self_judge": False, "aliases": ["other"]},
        "nli_model": {"nli_model": tiny_classifier("roberta", NLI_LABELS)},
    }
    plain = {"wording": 2, "swap": True, "self_judge": False, "subtract_prior": True, "top_k": 3, "aggregate": "tail"}
    plain |= {"constrained": True, "temperature": 0.5, "max_new_tokens": 3, "samples": 2, "agreement": "equivalent"}
    plain |= {"good_label": "bad", "chat_template": False, "max_tokens": 450, "dtype": "bfloat16"}
    plain |= {"quantize": "8bit", "reasoning_tokens": 2, "answer_prefix": "Answer:"}
    changes |= {key: {key: value} for key, value in plain.items()}
    base = {"score": score, "model": build("llama"), "device": "cpu"} | {
        "classifier": {"good_label": "good"},
        "consistency": {"nli_model": tiny_classifier("bert", NLI_LABELS), "max_new_tokens": 4, "agreement": "entailed"},
    }.get(score, {})
    # A revision counts as the weights that it names, and copies are experts of their own. Adapters have their test.
    apart = {"device", "server", "revision", "nli_revision", "copies", "prompts", "adapter", "adapter_revision"}
    keys = KEYS_BY_SCORE[score] - apart
    variants = [base, *(base | changes[key] for key in keys)]
    experts = load_experts([spec for each in variants for spec in expert_specs(settings(each))], 2048)
    assert len({expert.fingerprint for expert in experts}) == len(keys) + 1


def test_fingerprints_change_only_on_purpose(hub):
    """A change has every daemon score its windows again. Supplied scores cannot be, so the last must never change."""
    t5 = {"model": hub("google/flan-t5-small"), "revision": "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"}
    smol = {"model": hub("HuggingFaceTB/SmolLM2-135M-Instruct"), "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}
    kinds = [{}, {"swap": True, "prompt": "{a} or {b}?", "max_tokens": 300}, {"score": "logprob"}]
    experts = [model | kind for model in (t5, smol) for kind in kinds] + [smol | kinds[2] | {"chat_template": False}]
    panel = loaded(*(entry | {"device": "cpu"} for entry in experts), {"name": "x", "score": "supplied", "version": 2})
    assert [expert.fingerprint for expert in panel] == [
        "cbe74e337b10a060",
        "adadbeec0ad64910",
        "b02d7b47d6e47cd4",
        "0fe70e6a0b0767f4",
        "2ca23992f5ca0729",
        "f1a137c3b2750977",
        "3573d9381bd5d837",
        "eb37e948455576cc",
    ]


def test_an_nli_folder_is_found_beside_the_settings(tmp_path):
    (tmp_path / "nli").mkdir()
    assert settings({"model": "m", "score": "consistency", "nli_model": "nli"}).experts[0].nli_model == str(
        tmp_path / "nli"
    )


def test_pull_fetches_every_model_that_an_expert_needs_once(monkeypatch, capsys):
    monkeypatch.setattr(downloads, "pull_model", lambda source, revision, _: downloads.Pulled(source, revision, 0))
    settings({"model": "org/m", "score": "consistency", "copies": 2, "nli_revision": "v2"}, {"model": "org/m"})
    pull(config=Path("mc3d.yaml"), as_json=True)
    pulled = json.loads(capsys.readouterr().out)["models"]
    commits = [(model["source"], model["commit"]) for model in pulled]
    assert commits == [("org/m", None), ("facebook/bart-large-mnli", "v2")]
