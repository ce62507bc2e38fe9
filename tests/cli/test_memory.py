import pytest
import torch
import transformers as hf

from mc3d.judges.runners import devices

from harness import write_settings


@pytest.fixture
def large(tmp_path):
    """Return an expert whose folder has only the config.json of Qwen2.5-7B, a model of 7.62 billion weights."""
    shape = {"hidden_size": 3584, "intermediate_size": 18944, "num_hidden_layers": 28, "vocab_size": 152064}
    hf.Qwen2Config(**shape, num_attention_heads=28, num_key_value_heads=4).save_pretrained(tmp_path / "large")
    return {"name": "large", "model": str(tmp_path / "large"), "device": "cpu"}


@pytest.mark.parametrize(("gib", "fits"), [(16, False), (24, True)])
def test_it_says_whether_the_panel_fits_and_counts_a_shared_model_once(mc3d, large, monkeypatch, gib, fits):
    monkeypatch.setattr(devices, "total_memory", lambda _: gib * 2**30)
    write_settings(experts=[large | {"dtype": "bfloat16", "copies": 3}])
    output = mc3d("check-config")
    assert f"of {gib}.0 GiB (weights 14.2, prefix caches 0.2," in output.out
    assert ("may not fit on cpu" in output.err) != fits


def test_a_device_of_another_machine_and_a_missing_model_are_no_errors(mc3d, large, tmp_path):
    elsewhere = f"cuda:{torch.cuda.device_count()}"
    (tmp_path / "empty").mkdir()
    experts = [large | {"device": elsewhere}, {"name": "lost", "model": str(tmp_path / "empty"), "device": elsewhere}]
    write_settings(experts=experts, limits={"prefix_cache_bytes": 2**32})
    output = mc3d("check-config")
    assert f"memory on {elsewhere}: over " in output.out
    assert "this machine lacks (weights 14.2, prefix caches 4.0," in output.out
    assert "empty is not known" in output.err
    assert "memory on" not in mc3d("check-config", "--no-memory").out
