"""Sharing prefixes: every token is computed once, and no logit changes."""

import random
import threading
from itertools import permutations

import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

from mc3d.judges.loader import model_loader
from mc3d.judges.prefixes import PrefixIndex
from mc3d.judges.runner import Continuation, Decoding, Draw
from mc3d.judges.runners import attention, shared
from mc3d.judges.specs import ModelSpec
from mc3d.judges.text_caches import forget_text

import tiny_models

SHARING = ["llama", "qwen2", "mistral", "gemma3", "gpt2", *tiny_models.FURTHER]
SHARING.remove("llama_stretched")
LETTERS = [40, 41]
TOKEN_BYTES = 2 * 2 * 2 * 8 * 4


def words(count, seed):
    return [10 + seed, *random.Random(seed).choices(range(100, 400), k=count - 1)]


def conversation(seed, context=150):
    """Return twelve prompts that share a context, each far longer than the tiny models' window of 16."""
    start, replies = words(5, 0) + words(context, seed), [words(20, 50 + n) for n in range(4)]
    return [start + a + b + words(3, 60) for a, b in permutations(replies, 2)]


class Watched:
    def __init__(self, source, budget=2048, cache=None, device="cpu"):
        self.runner = model_loader(budget, cache).runner(ModelSpec(source=source, device=device, dtype="float32"))
        self.plain = hf.AutoModelForCausalLM.from_pretrained(source, attn_implementation="eager").eval()
        self.passes = []
        self.runner._model.register_forward_pre_hook(self._count, with_kwargs=True)

    def _count(self, _, __, inputs):
        self.passes.append(inputs["input_ids"].numel())

    @torch.no_grad()
    def read(self, prompts):
        """Check the prompts' logits against plain transformers, and return how many tokens the runner computed."""
        self.passes.clear()
        logits = self.runner.next_token_logits(prompts, LETTERS)
        expected = [self.plain(torch.tensor([prompt])).logits[0, -1, LETTERS].tolist() for prompt in prompts]
        torch.testing.assert_close(logits, expected, atol=1e-3, rtol=0)
        return sum(self.passes)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("architecture", SHARING)
def test_each_prefix_is_computed_once_and_no_logit_changes(tiny, architecture, device):
    if device == "gpu" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    model = Watched(tiny(architecture), device={"gpu": "cuda"}.get(device, device))
    assert model.read(conversation(1)) == 5 + 150 + 4 * 20 + 12 * 23
    assert sum(model.read([prompt]) for prompt in conversation(2)[:4]) == 150 + 2 * 20 + 4 * 23
    assert model.read(conversation(1)[:2]) == 2


def test_every_architecture_that_shares_is_tested():
    configs = tiny_models.CONFIGS | tiny_models.FURTHER
    assert {configs[name]().get_text_config().model_type for name in SHARING} == shared.ARCHITECTURES


@pytest.mark.parametrize("architecture", ["gemma2", "llama_stretched"])
def test_a_model_whose_attention_is_of_another_kind_is_read_whole(tiny, architecture):
    prompts = conversation(1)[:2]
    assert Watched(tiny(architecture)).read(prompts) == sum(map(len, prompts))


def test_the_blocks_of_a_gpu_give_the_same_logits(tiny, monkeypatch):
    monkeypatch.setattr(attention, "CPU_BLOCK", attention.GPU_BLOCK)
    model = Watched(tiny("gemma3"))
    assert model.read(conversation(1)[:5] + conversation(2, 9)) > model.read(conversation(1)) > 0


@pytest.mark.parametrize("slots", [0, 1, 40, 200, 10_000])
def test_any_cache_size_and_any_order_of_requests_gives_the_same_logits(tiny, slots):
    model, rng = Watched(tiny("gemma3"), budget=120, cache=slots * TOKEN_BYTES), random.Random(slots)
    prompts = [prompt for seed in (1, 2, 3) for prompt in conversation(seed, 30 * seed)]
    for _ in range(8):
        model.read([prompt[: rng.choice([1, 7, 60, None, None])] for prompt in rng.choices(prompts, k=5)])
    assert model.runner._reader._cache.states.nbytes == slots * TOKEN_BYTES


def test_replies_share_their_context_and_keep_their_logprobs(tiny):
    model = Watched(tiny("mistral"))
    items = [Continuation(words(90, 1), reply) for reply in (words(20, 2), words(20, 2)[:9], words(30, 3), [7])]
    with torch.no_grad():
        logprobs = [
            model.plain(torch.tensor([item.prompt + item.reply])).logits[0, 89:].log_softmax(1) for item in items
        ]
    expected = [rows[range(len(item.reply)), item.reply].tolist() for rows, item in zip(logprobs, items, strict=True)]
    for _ in range(2):
        torch.testing.assert_close(model.runner.reply_logprobs(items), expected, atol=1e-3, rtol=0)
    assert model.passes == [90 + 19 + 29, 1 + 19 + 29]


def test_writing_between_reads_disturbs_neither(tiny):
    model, prompts = Watched(tiny("llama")), conversation(1)[:2]
    before = model.runner.generate([Draw(prompts[0])], Decoding(max_new_tokens=4))
    model.read(prompts)
    assert model.runner.generate([Draw(prompts[0])], Decoding(max_new_tokens=4)) == before
    assert model.read(prompts) == 2


def test_forgetting_leaves_no_state_and_does_not_wait_for_a_pass_or_spoil_it(tiny):
    model, prompts = Watched(tiny("llama")), conversation(1)[:1]
    cache = model.runner._reader._cache
    cache.states.zero_()
    model.read(prompts)
    assert cache.states.any()

    def forget_from_another_thread(*_):
        (thread := threading.Thread(target=forget_text)).start()
        thread.join()

    with model.runner._model.model.layers[1].register_forward_pre_hook(forget_from_another_thread):
        assert model.read(prompts) == 1
    assert not cache.states.any()
    assert model.read(prompts) == len(prompts[0])
    forget_text()
    assert not cache.states.any()
    assert not len(cache.index)


def test_one_prompt_that_overflows_spoils_no_other(tiny):
    model, [sound, other, *_] = Watched(tiny("llama")), conversation(1, 5)
    model.runner._model.get_input_embeddings().weight.data[9] = torch.nan
    [expected] = model.runner.next_token_logits([other], LETTERS)
    forget_text()
    _, spoilt, logits = model.runner.next_token_logits([sound, [*other[:-1], 9], other], LETTERS)
    assert torch.tensor(spoilt).isnan().all()
    assert logits == pytest.approx(expected, abs=1e-4)
    model.read([sound, other])


@pytest.mark.parametrize("architecture", ["llama", "gemma2"])
def test_running_out_of_memory_halves_the_batch_and_loses_nothing(tiny, architecture, caplog):
    model = Watched(tiny(architecture))
    layer = model.runner._model.model.layers[1]

    def allocate(_, inputs):
        if inputs[0].shape[:2].numel() > 300:
            raise torch.OutOfMemoryError

    layer.register_forward_pre_hook(allocate)
    model.read(conversation(1) + conversation(2))
    assert "at most 256 tokens" in caplog.text
    model.read(conversation(3))
    assert max(model.passes) <= 256
    with pytest.raises(torch.OutOfMemoryError):
        model.read([words(301, 4)])
    model.read([words(301, 4)[:100]])


@given(st.integers(0, 12), st.lists(st.lists(st.integers(0, 2), max_size=8), max_size=20))
def test_a_slot_that_is_found_holds_that_very_prefix(capacity, sequences):
    index, held = PrefixIndex(capacity), {}
    for sequence in sequences:
        held |= {slot: sequence[: position + 1] for slot, position in index.add(sequence).items()}
        assert len(index.find(sequence)) == min(len(sequence), capacity)
        assert set(held) <= set(range(capacity))
        for prefix in held.values():
            assert [held[slot] for slot in index.find(prefix)] == [prefix[: n + 1] for n in range(len(prefix))]


def test_what_was_used_last_stays():
    index = PrefixIndex(6)
    for sequence in ([1, 2], [3, 4], [5, 6], [1, 2], [7, 8, 9]):
        index.add(sequence)
    assert [len(index.find(sequence)) for sequence in ([1, 2], [3, 4], [5, 6])] == [2, 0, 1]
