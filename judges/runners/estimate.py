"""How much memory a panel will take, from its models' configurations alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
import transformers

from mc3d.judges.expert import JudgeError
from mc3d.judges.prefixes import OUTPUT_COST
from mc3d.judges.runners import devices
from mc3d.judges.runners.cache import cache_size, token_shape
from mc3d.judges.runners.limits import DEFAULT_LENGTH_LIMIT
from mc3d.judges.runners.loader import auto_class, count_weights, explain
from mc3d.judges.runners.shared import can_share
from mc3d.judges.scores.causal import CLASSIFIERS
from mc3d.judges.specs import LocalSpec, ModelSpec

RUNTIME_BYTES = 2**30
"""Python and torch on a CPU; the driver's context and the kernels on a GPU."""
LIVE_COPIES = 6
"""How many tensors of a layer's widest size exist at once, with what the allocator has not given back."""
READS_WHOLE_VOCABULARY = ("logprob", "self_certainty", "deepconf")
WRITES = ("verbalized", "rubric", "consistency")


@dataclass
class Estimate:
    """For one device, in bytes."""

    capacity: int | None
    """None if this machine lacks the device."""
    weights: int = 0
    caches: int = 0
    working: int = 0
    """Of the hungriest model: they take turns."""
    unknown: dict[str, str] = field(default_factory=dict)
    """The models that are left out, each with the reason."""

    @property
    def total(self) -> int:
        return self.weights + self.caches + self.working + RUNTIME_BYTES


def estimate_memory(specs: Sequence[LocalSpec], batch_tokens: int, cache_bytes: int | None) -> dict[str, Estimate]:
    transformers.logging.set_verbosity_error()
    found: dict[str, Estimate] = {}
    counted = set()
    for spec in specs:
        for model, classifier in _models(spec):
            device, dtype, capacity = _place(model)
            own = found.setdefault(str(device), Estimate(capacity))
            if model.source in own.unknown:
                continue
            try:
                config = transformers.AutoConfig.from_pretrained(
                    model.source, revision=model.revision, trust_remote_code=False
                )
                if (key := (model.source, model.revision, classifier, device, dtype)) not in counted:
                    counted.add(key)
                    own.weights += count_weights(auto_class(config, classifier=classifier), config) * dtype.itemsize
                    own.caches += cache_size(cache_bytes, device) * (not classifier and can_share(config))
                own.working = max(own.working, _working(config, None if classifier else spec, batch_tokens, dtype))
            except Exception as error:
                own.unknown[model.source] = explain(error)
    return found


def _models(spec: LocalSpec) -> Iterator[tuple[ModelSpec, bool]]:
    """Each with whether it is a classifier."""
    if spec.score == "causal":
        yield from ((replace(spec.model, source=str(Path(spec.model.source) / name)), True) for name in CLASSIFIERS)
    else:
        yield spec.model, spec.score == "classifier"
    if spec.nli:
        yield spec.nli, True


def _place(model: ModelSpec) -> tuple[torch.device, torch.dtype, int | None]:
    try:
        device = devices.choose_device(model.device)
    except JudgeError:
        absent = torch.device(model.device if ":" in model.device else f"{model.device}:0")
        return absent, getattr(torch, "bfloat16" if model.dtype == "auto" else model.dtype), None
    return device, devices.choose_dtype(model.dtype, device), devices.total_memory(device)


def _working(config: Any, spec: LocalSpec | None, batch_tokens: int, dtype: torch.dtype) -> int:
    """For a full batch, or for the longest prompt, which runs alone."""
    text = config.get_text_config()
    longest = min(getattr(text, "max_position_embeddings", None) or batch_tokens, DEFAULT_LENGTH_LIMIT)
    tokens, score = max(batch_tokens, (spec and spec.max_tokens) or longest), spec and spec.score
    widest = getattr(text, "intermediate_size", None) or 4 * text.hidden_size
    size = LIVE_COPIES * tokens * widest * dtype.itemsize
    if score in WRITES:
        size += tokens * math.prod(token_shape(config)) * dtype.itemsize
    if score in READS_WHOLE_VOCABULARY:
        size += 3 * batch_tokens // OUTPUT_COST * text.vocab_size * torch.float32.itemsize
    return int(size)
