"""Estimating how much memory a panel will take, from its models' configurations alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
import transformers

from mc3d.judges.expert import JudgeError
from mc3d.judges.prefixes import OUTPUT_COST
from mc3d.judges.runners import devices, weights
from mc3d.judges.runners.cache import cache_size, token_shape
from mc3d.judges.runners.checkpoints import Checkpoint
from mc3d.judges.runners.limits import DEFAULT_LENGTH_LIMIT
from mc3d.judges.runners.loader import explain
from mc3d.judges.runners.local import WRITERS_AT_ONCE
from mc3d.judges.runners.shared import can_share
from mc3d.judges.scores.causal import CLASSIFIERS
from mc3d.judges.specs import LocalSpec, ModelSpec

RUNTIME_BYTES = 2**30
"""The fixed overhead: Python and torch on a CPU, or the driver's context and the kernels on a GPU."""
LIVE_COPIES = 6
"""How many tensors of a layer's widest size exist at once, counting those that the allocator has not released."""
READS_WHOLE_VOCABULARY = ("logprob", "self_certainty", "deepconf", "learned")
"""The scores that need the logits of the whole vocabulary for each token of a reply."""
WRITES = ("verbalized", "rubric", "consistency")
"""The scores that generate text, and so keep the keys and values of a whole batch."""


@dataclass
class Estimate:
    """The memory that a panel needs on one device, in bytes."""

    capacity: int | None
    """The device's memory, or None if this machine lacks the device."""
    weights: int = 0
    caches: int = 0
    working: int = 0
    """The working memory of the model that needs most. The models take turns, so it is not a sum."""
    unknown: dict[str, str] = field(default_factory=dict)
    """The models that could not be estimated, each with the reason."""

    @property
    def total(self) -> int:
        """The sum of the weights, the prefix caches, the working memory and the fixed overhead."""
        return self.weights + self.caches + self.working + RUNTIME_BYTES


def estimate_memory(specs: Sequence[LocalSpec], batch_tokens: int, cache_bytes: int | None) -> dict[str, Estimate]:
    """Return the memory that the experts need on each device, by its name. No weights are downloaded."""
    transformers.logging.set_verbosity_error()
    estimates: dict[str, Estimate] = {}
    counted = set()
    for spec in specs:
        for model, classifier in _models(spec):
            on_devices, dtype, capacity = _placement(model)
            name = model.device if len(on_devices) > 1 else str(on_devices[0])
            estimate = estimates.setdefault(name, Estimate(capacity))
            if model.source in estimate.unknown:
                continue
            try:
                checkpoint = Checkpoint.of(model)
                config = checkpoint.config()
                key = (checkpoint, classifier, on_devices, dtype, model.quantize)
                if key not in counted:
                    counted.add(key)
                    estimate.weights += weights.size_of(config, dtype, model.quantize, classifier=classifier)
                    if not classifier and len(on_devices) == 1 and can_share(config):
                        estimate.caches += cache_size(cache_bytes, on_devices[0])
                working = _working_memory(config, None if classifier else spec, batch_tokens, dtype)
                estimate.working = max(estimate.working, working)
            except Exception as error:
                estimate.unknown[model.source] = explain(error)
    return estimates


def _models(spec: LocalSpec) -> Iterator[tuple[ModelSpec, bool]]:
    """Yield each model that the expert loads, with whether it is a classifier."""
    if spec.score == "causal":
        for name in CLASSIFIERS:
            yield replace(spec.model, source=str(Path(spec.model.source) / name)), True
    else:
        yield spec.model, spec.score == "classifier"
    if spec.nli:
        yield spec.nli, True


def _placement(model: ModelSpec) -> tuple[tuple[torch.device, ...], torch.dtype, int | None]:
    """Return a model's devices, its dtype and the devices' memory, which is None if this machine lacks one."""
    try:
        found = devices.choose_devices(model.device)
    except JudgeError:
        dtype = getattr(torch, "bfloat16" if model.dtype == "auto" else model.dtype)
        return devices.named_devices(model.device), dtype, None
    return found, devices.choose_dtype(model.dtype, found[0]), sum(map(devices.total_memory, found))


def _working_memory(config: Any, spec: LocalSpec | None, batch_tokens: int, dtype: torch.dtype) -> int:
    """Return the bytes for a full batch or for the longest prompt, which runs alone, whichever is more.

    `spec` is None for a classifier.
    """
    text_config = config.get_text_config()
    longest = min(getattr(text_config, "max_position_embeddings", None) or batch_tokens, DEFAULT_LENGTH_LIMIT)
    if spec and spec.max_tokens:
        longest = spec.max_tokens
    reasoning = WRITERS_AT_ONCE * spec.reasoning_tokens if spec else 0
    tokens = max(batch_tokens, longest, reasoning)
    score = spec.score if spec else None
    widest = getattr(text_config, "intermediate_size", None) or 4 * text_config.hidden_size
    size = LIVE_COPIES * tokens * widest * dtype.itemsize
    if score in WRITES or reasoning:
        size += tokens * math.prod(token_shape(config)) * dtype.itemsize
    if score in READS_WHOLE_VOCABULARY:
        size += 3 * batch_tokens // OUTPUT_COST * text_config.vocab_size * torch.float32.itemsize
    return int(size)
