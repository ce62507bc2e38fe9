"""The keys and values of tokens that a model has read, in a fixed amount of memory."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from mc3d.judges import text_caches
from mc3d.judges.prefixes import PrefixIndex

CPU_BYTES, GPU_BYTES = 2**28, 2**30


def token_shape(config: Any) -> tuple[int, int, int, int]:
    """Of one token's states: layers × (key, value) × heads × width."""
    text = config.get_text_config()
    heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
    width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    return text.num_hidden_layers, 2, heads, width


def cache_size(asked: int | None, device: torch.device) -> int:
    return (CPU_BYTES if device.type == "cpu" else GPU_BYTES) if asked is None else asked


class PrefixCache:
    def __init__(self, model: Any, size: int) -> None:
        layers, *rest = shape = token_shape(model.config)
        self._capacity = size // (math.prod(shape) * model.dtype.itemsize)
        self.states = torch.empty(layers, self._capacity, *rest, dtype=model.dtype, device=model.device)
        self.index = PrefixIndex(self._capacity)
        self._in_use = threading.Lock()
        self._condemned = False
        text_caches.register(self)

    @contextmanager
    def for_a_pass(self) -> Iterator[None]:
        try:
            with self._in_use:
                yield
        except BaseException:
            self._condemned = True  # The index names slots that were never filled.
            raise
        finally:
            self._wipe_if_condemned()

    def forget(self) -> None:
        """A pass that is under way does it as it ends."""
        self._condemned = True
        self._wipe_if_condemned()

    def _wipe_if_condemned(self) -> None:
        while self._condemned and self._in_use.acquire(blocking=False):
            try:
                self._condemned = False
                used, self.index = len(self.index), PrefixIndex(self._capacity)
                self.states[:, :used].zero_()
            finally:
                self._in_use.release()
