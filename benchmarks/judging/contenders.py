"""The ways of judging pairs that are compared. Each runs in a separate process, so that its memory can be measured."""

import asyncio
import logging
import re
import time
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import torch
import transformers as hf

from mc3d.judges.builtin_prompts import PREFERENCE
from mc3d.judges.expert import PROBE, Pair
from mc3d.judges.panel import Panel
from mc3d.judges.runners import devices
from mc3d.judges.runners.local import LocalRunner
from mc3d.judges.scores.preference import PreferenceExpert
from mc3d.judges.specs import LocalSpec, ModelSpec
from mc3d.judges.text_caches import forget_text

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CRITERION = "the more relevant, coherent and helpful next turn"
DIMENSIONS = (
    "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads head_dim"
)
SHAPES = {
    "gemma-3-12b": (hf.Gemma3TextConfig, (262208, 3840, 15360, 48, 16, 8, 256), {"sliding_window": 1024}),
    "qwen2.5-7b": (hf.Qwen2Config, (152064, 3584, 18944, 28, 28, 4, 128), {}),
    "mistral-nemo": (hf.MistralConfig, (131072, 5120, 14336, 40, 32, 8, 128), {"sliding_window": None}),
}


class Setup(NamedTuple):
    """The model that both contenders load: a name on the hub, or one of SHAPES with random weights."""

    model: str
    tokenizer: str
    dtype: str
    layers: int | None


class Run(NamedTuple):
    """The measurements from judging one list of pairs."""

    seconds: float
    latencies: list[float]
    logits: list[float]
    operations: float
    """The floating-point operations in the layers' matrix products, padding included."""
    peak_bytes: int


class Contender:
    """A loaded model. Subclasses add methods that judge pairs and return each pair's latency and logit."""

    def __init__(self, setup: Setup) -> None:
        logging.disable(logging.WARNING)
        hf.logging.disable_progress_bar()
        self.device = devices.choose_device("auto")
        dtype = devices.choose_dtype(setup.dtype, self.device)
        if setup.model in SHAPES:
            kind, sizes, rest = SHAPES[setup.model]
            shape = dict(zip(DIMENSIONS.split(), sizes, strict=True)) | rest
            shape["num_hidden_layers"] = setup.layers or shape["num_hidden_layers"]
            torch.manual_seed(0)
            with self.device:
                self.model = hf.AutoModelForCausalLM.from_config(kind(**shape), dtype=dtype).eval()
        else:
            self.model = hf.AutoModelForCausalLM.from_pretrained(setup.model, dtype=dtype).to(self.device)
        self.tokenizer = hf.AutoTokenizer.from_pretrained(setup.tokenizer, padding_side="left")
        self._operations = 0
        for layer in self.model.get_decoder().modules():
            if isinstance(layer, torch.nn.Linear):
                layer.register_forward_hook(self._count)

    def run(self, method: str, pairs: list[Pair], *arguments) -> Run:
        """Judge the pairs with the named method, and measure its time, work and peak memory."""
        on_gpu = self.device.type == "cuda"
        self._operations = 0
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        else:
            Path("/proc/self/clear_refs").write_text("5")  # Resets the peak resident size, VmHWM.
        began = time.perf_counter()
        latencies, logits = getattr(self, method)(pairs, *arguments)
        seconds = time.perf_counter() - began
        resident = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        return Run(
            seconds, latencies, logits, self._operations, torch.cuda.max_memory_allocated() if on_gpu else resident
        )

    def matmul_rate(self) -> float:
        """Return the device's operations a second, from the fastest of ten products of square matrices."""
        size = 2048 if self.device.type == "cpu" else 8192
        matrix, best = torch.randn(size, size, dtype=self.model.dtype, device=self.device), float("inf")
        for _ in range(10):
            began = time.perf_counter()
            (matrix @ matrix)[0, 0].item()
            best = min(best, time.perf_counter() - began)
        return 2 * size**3 / best

    def _count(self, layer, _, output) -> None:
        self._operations += 2 * layer.in_features * output.numel()


class Transformers(Contender):
    """The baselines: plain loops over a transformers model."""

    def one_at_a_time(self, pairs):
        """Run each prompt alone."""
        latencies, margins = [], []
        for pair in pairs:
            began = time.perf_counter()
            margins += [self._margins([prompt])[0] for prompt in self._prompts([pair])]
            latencies.append(time.perf_counter() - began)
        return latencies, _swapped(margins)

    def batched(self, pairs, size):
        """Run the prompts in padded batches, sorted by length."""
        began, prompts = time.perf_counter(), self._prompts(pairs)
        order = sorted(range(len(prompts)), key=lambda row: len(prompts[row]))
        margins, done = [0.0] * len(prompts), [0.0] * len(pairs)
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            for row, margin in zip(rows, self._margins([prompts[row] for row in rows]), strict=True):
                margins[row], done[row // 2] = margin, time.perf_counter() - began
        return done, _swapped(margins)

    def _prompts(self, pairs):
        chats = [
            [{"role": "user", "content": PREFERENCE[0].format(context=pair.context, a=a, b=b, criterion=CRITERION)}]
            for pair in pairs
            for a, b in pair.orders(swap=True)
        ]
        return self.tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]

    @torch.inference_mode()
    def _margins(self, prompts):
        inputs = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(self.device)
        positions = (inputs.attention_mask.cumsum(dim=1) - 1).clamp(min=0)
        logits = self.model(**inputs, position_ids=positions, logits_to_keep=1, use_cache=False).logits[:, -1].float()
        a, b = self.tokenizer.convert_tokens_to_ids(["A", "B"])
        return (logits[:, a] - logits[:, b]).tolist()


class Mc3d(Contender):
    """mc3d's panel with its device thread and default limits, as in the daemon."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        runner = LocalRunner(self.model, self.tokenizer, "", 2048, None)
        spec = LocalSpec(name="judge", model=ModelSpec(source=setup.model), swap=True, criterion=CRITERION)
        self._panel = Panel([PreferenceExpert(spec, SimpleNamespace(runner=lambda _: runner))])

    def run(self, method: str, pairs: list[Pair], *arguments) -> Run:
        """Measure a run that starts with only the prompt's instruction cached, and no text of earlier runs."""
        forget_text()
        self.together([PROBE])
        return super().run(method, pairs, *arguments)

    def together(self, pairs):
        """Send all the pairs to the panel in one call."""
        began = time.perf_counter()
        rows = asyncio.run(self._panel.score(pairs))
        return [time.perf_counter() - began] * len(pairs), [row["judge"].logit for row in rows]

    def in_turn(self, pairs):
        """Send the pairs to the panel one after another."""
        latencies, logits = zip(*(self.together([pair]) for pair in pairs), strict=True)
        return [latency for [latency] in latencies], [logit for [logit] in logits]


def _swapped(margins: list[float]) -> list[float]:
    """Return the logit of the mean probability over each pair's two orders."""
    both = torch.tensor(margins, dtype=torch.float64).view(-1, 2) * torch.tensor([1, -1])
    return both.sigmoid().mean(dim=1).logit().tolist()
