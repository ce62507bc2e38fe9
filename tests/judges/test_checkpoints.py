"""Quantised checkpoints, adapters and multimodal models score as transformers itself runs them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from mc3d.config.loader import ready_settings
from mc3d.daemon.assembly import expert_specs
from mc3d.judges.expert import JudgeError, Pair
from mc3d.judges.loader import load_experts
from mc3d.judges.runners import weights
from mc3d.judges.runners.estimate import estimate_memory
from mc3d.judges.runners.shared import SharingReader
from mc3d.judges.specs import LocalSpec, ModelSpec

import tiny_models

pytestmark = pytest.mark.slow

GIB = 2**30
OFFLINE = {"HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "YES"}
PAIRS = [Pair("Which is it?", f"Reply {n}.", "Another.") for n in range(100, 104)]
WIDE = tiny_models.SHAPE | {"hidden_size": 128, "intermediate_size": 256, "head_dim": 32, "initializer_range": 0.1}


def spec(source, score="preference", **model):
    return LocalSpec(name="x", score=score, model=ModelSpec(source=str(source), device="cpu", **model))


def expert_for(source, **options):
    return load_experts([spec(source, **options)], 2048)[0]


def logits_of(expert):
    return [result.logit for result in expert.score(PAIRS)]


def plain_logits(expert, model):
    """Return what a plain pass through a transformers model gives for the expert's prompts."""
    a, b = expert._letters
    with torch.no_grad():
        rows = [model(torch.tensor(expert.prepare(pair).inputs)).logits[0, -1].float() for pair in PAIRS]
    return [float(row[a] - row[b]) for row in rows]


def saved(model, folder):
    model.save_pretrained(folder)
    tiny_models.tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    torch.manual_seed(0)
    return saved(hf.LlamaForCausalLM(hf.LlamaConfig(**WIDE)), tmp_path_factory.mktemp("base"))


def with_lora(model, folder, seed=0, **options):
    """Give a model a random LoRA adapter, save that, and return the adapted model."""
    import peft

    torch.manual_seed(seed)
    options = {"target_modules": ["q_proj", "down_proj"]} | options
    adapted = peft.get_peft_model(model, peft.LoraConfig(init_lora_weights=False, lora_alpha=32, **options)).eval()
    adapted.save_pretrained(folder)
    return adapted


@pytest.mark.parametrize("layout", ["named", "alone", "beside its base"])
def test_an_adapter_is_applied_and_fingerprinted_wherever_it_lies(base, tmp_path, layout):
    folder = shutil.copytree(base, tmp_path / "adapter") if layout == "beside its base" else tmp_path / "adapter"
    source = {"source": base, "adapter": str(folder)} if layout == "named" else {"source": folder}
    fingerprints = {(untuned := expert_for(base)).fingerprint}
    for seed in range(2):
        adapted = with_lora(hf.AutoModelForCausalLM.from_pretrained(base), folder, seed)
        expert = expert_for(**source)
        assert logits_of(expert) == pytest.approx(plain_logits(expert, adapted), abs=1e-3)
        assert logits_of(expert) != pytest.approx(logits_of(untuned), abs=0.01)
        assert isinstance(expert.runner._reader, SharingReader)
        fingerprints.add(expert.fingerprint)
    assert len(fingerprints) == 3


@pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
def test_an_adapter_on_the_output_layer_counts_too(base, tmp_path):
    adapted = with_lora(hf.AutoModelForCausalLM.from_pretrained(base), tmp_path, target_modules=["lm_head"])
    expert = expert_for(base, adapter=str(tmp_path))
    assert logits_of(expert) == pytest.approx(plain_logits(expert, adapted), abs=1e-3)


def test_a_reward_models_adapter_brings_its_own_head(base, tmp_path):
    model = hf.AutoModelForSequenceClassification.from_pretrained(base, num_labels=1)
    adapted = with_lora(model, tmp_path, task_type="SEQ_CLS")
    classifier = expert_for(tmp_path, score="classifier")._model
    passage = classifier.passage("A reply.")
    expected = adapted(torch.tensor([passage.tokens])).logits[0].tolist()
    assert classifier.logits([passage])[0] == pytest.approx(expected, abs=1e-4)


def test_an_adapter_that_cannot_be_applied_whole_is_refused(base, tmp_path):
    with_lora(hf.AutoModelForCausalLM.from_pretrained(base), folder := tmp_path / "adapter")
    tensors = load_file(file := folder / "adapter_model.safetensors")
    save_file({name.replace("layers.1", "layers.7"): tensor for name, tensor in tensors.items()}, file)
    with pytest.raises(JudgeError, match="for another model"):
        expert_for(folder)
    save_file({name: tensor for name, tensor in tensors.items() if "layers.1" not in name}, file)
    with pytest.raises(JudgeError, match="is not whole"):
        expert_for(folder)
    save_file({name: tensor[:3, :3].contiguous() for name, tensor in tensors.items()}, file)
    with pytest.raises(JudgeError, match="other sizes"):
        expert_for(folder)
    with pytest.raises(JudgeError, match="not a PEFT adapter"):
        expert_for(base, adapter=str(base))
    config = folder / "adapter_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"base_model_name_or_path": "/trainers/folder"}))
    with pytest.raises(JudgeError, match="Name the base as the `model`"):
        expert_for(folder)


@pytest.mark.parametrize(("quantize", "share"), [("4bit", 0.4), ("8bit", 0.5)])
def test_a_model_is_quantised_as_it_loads_and_a_saved_one_loads_as_it_is(base, tmp_path, quantize, share):
    options = weights._quantization_options(None, quantize, torch.float32)
    model = hf.AutoModelForCausalLM.from_pretrained(base, device_map="cpu", **options)
    folder = saved(model, tmp_path / "quantised")
    whole, on_load, stored = expert_for(base), expert_for(base, quantize=quantize), expert_for(folder)
    expected = plain_logits(on_load, hf.AutoModelForCausalLM.from_pretrained(folder, device_map="cpu"))
    assert logits_of(on_load) == pytest.approx(expected, abs=0.1)
    assert logits_of(stored) == pytest.approx(expected, abs=0.1)
    assert len({whole.fingerprint, on_load.fingerprint, stored.fingerprint}) == 3
    for expert, one in ((on_load, spec(base, quantize=quantize)), (stored, spec(folder))):
        size = expert.runner.footprint.total()
        assert size < share * whole.runner.footprint.total()
        assert estimate_memory([one], 2048, 0)["cpu"].weights == pytest.approx(size, rel=0.03)
        assert isinstance(expert.runner._reader, SharingReader)
    with pytest.raises(JudgeError, match="quantised already"):
        expert_for(folder, quantize=quantize)


def test_an_adapter_is_applied_to_a_quantised_model(base, tmp_path):
    adapted = with_lora(hf.AutoModelForCausalLM.from_pretrained(base), tmp_path)
    tuned, untuned = expert_for(tmp_path, quantize="8bit"), expert_for(base, quantize="8bit")
    expected = torch.tensor(plain_logits(tuned, adapted))
    assert 3 * (torch.tensor(logits_of(tuned)) - expected).norm() < (torch.tensor(logits_of(untuned)) - expected).norm()


@pytest.mark.parametrize("method", ["fp8", "compressed-tensors"])
def test_a_checkpoint_in_fp8_scores_as_its_unpacked_weights(base, tmp_path, method):
    folder, unpacked = (shutil.copytree(base, tmp_path / name) for name in ("packed", "unpacked"))
    packed_tensors, tensors = {}, load_file(base / "model.safetensors")
    for name in [name for name in tensors if name.endswith("_proj.weight")]:
        scale = tensors[name].abs().max() / 448
        packed_tensors[name] = (tensors[name] / scale).to(torch.float8_e4m3fn)
        tensors[name] = packed_tensors[name].float() * scale
        if method == "fp8":
            packed_tensors[f"{name}_scale_inv"] = scale.expand([size // 64 for size in tensors[name].shape]).clone()
        else:
            packed_tensors[f"{name}_scale"] = scale.reshape(1)
    save_file(tensors | packed_tensors, folder / "model.safetensors")
    save_file(tensors, unpacked / "model.safetensors")
    group = {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "float", "strategy": "tensor"}}
    quantization = {
        "fp8": {"weight_block_size": [64, 64], "activation_scheme": "dynamic"},
        "compressed-tensors": {
            "format": "float-quantized",
            "quantization_status": "compressed",
            "ignore": ["lm_head"],
            "config_groups": {"group_0": group},
        },
    }[method] | {"quant_method": method}
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"quantization_config": quantization}))
    expert = expert_for(folder)
    assert logits_of(expert) == pytest.approx(logits_of(expert_for(unpacked)), abs=1e-3)
    assert estimate_memory([spec(folder)], 2048, 0)["cpu"].weights == expert.runner.footprint.total()


def test_a_70b_model_in_four_bits_is_estimated_at_what_it_takes(tmp_path):
    shape = {"hidden_size": 8192, "intermediate_size": 28672, "num_attention_heads": 64, "num_key_value_heads": 8}
    stored = {"quant_method": "bitsandbytes", "load_in_4bit": True}
    hf.LlamaConfig(vocab_size=128256, num_hidden_layers=80, **shape, quantization_config=stored).save_pretrained(
        tmp_path
    )
    assert 36 < estimate_memory([spec(tmp_path, dtype="bfloat16")], 2048, 0)["cpu"].weights / GIB < 39


def test_models_of_the_gpu24_panels_shapes_fit_in_24_gb(tmp_path):
    shapes = {
        "qwen": (hf.Qwen2Config, 152064, 3584, 18944, 28, 28, 4),
        "mistral": (hf.MistralConfig, 32768, 4096, 14336, 32, 32, 8),
        "granite": (hf.GraniteConfig, 49159, 4096, 12800, 40, 32, 8),
    }
    names = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
    specs = []
    for one in expert_specs(ready_settings("gpu24")):
        kind, *sizes = shapes[one.name]
        shape = dict(zip(names.split(), sizes, strict=True))
        kind(**shape, max_position_embeddings=32768).save_pretrained(folder := tmp_path / one.name)
        specs.append(replace(one, model=replace(one.model, source=str(folder), device="cuda:99")))
    [estimate] = estimate_memory(specs, 2048, None).values()
    assert (estimate.unknown, 17 < estimate.total / GIB < 21) == ({}, True)


def test_a_checkpoint_like_mistral_small_3s_loads_with_its_chat_template(tmp_path):
    vision = tiny_models.VISION | {"model_type": "pixtral", "head_dim": 8, "image_size": 28, "patch_size": 14}
    config = hf.Mistral3Config(text_config=WIDE | {"model_type": "mistral"}, vision_config=vision)
    (model := hf.Mistral3ForConditionalGeneration(config).eval()).save_pretrained(tmp_path)
    tiny_models.tokenizer(chat=False).save_pretrained(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": tiny_models.CHAT_TEMPLATE}))
    expert = expert_for(tmp_path)
    assert logits_of(expert) == pytest.approx(plain_logits(expert, model), abs=1e-3)
    assert (expert.encoder.uses_chat_template, type(expert.runner._reader)) == (True, SharingReader)


def test_no_kernel_is_fetched_from_the_hub_by_a_load_or_by_training(base):
    script = f"""
import importlib.util, sys
assert importlib.util.find_spec("kernels")
from mc3d.judges.runners import trainer
from mc3d.judges.loader import model_loader
from mc3d.judges.specs import ModelSpec
model = model_loader(2048).runner(ModelSpec(source={str(base)!r}, device="cpu", quantize="4bit"))._model
assert not model.use_kernels
assert not [name for name, module in sys.modules.items() if module and name.split(".")[0] == "kernels"]
from transformers.integrations.hub_kernels import get_kernel
get_kernel("any/kernel")
"""
    run = subprocess.run([sys.executable, "-c", script], env=os.environ | OFFLINE, capture_output=True, text=True)
    assert run.stderr.splitlines()[-1].startswith("ImportError"), run.stderr
