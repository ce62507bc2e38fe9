"""Attention over a prefix tree. A token sees itself and its ancestors, cached or in this pass, and nothing else."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from mc3d.judges.prefixes import Plan

TREE_ATTENTION = "mc3d_tree"
"""The name under which this attention is registered with transformers."""

CPU_BLOCK = range(32, 128)
"""The query tokens in one call of the attention kernel on a CPU.

A block ends at `stop` tokens, or after `start` where a new branch begins. The kernel also computes what the mask hides,
so a CPU is given about one branch at a time.
"""
GPU_BLOCK = range(2048, 2048)
"""The same for a GPU, which loses more time to many calls than to a sparse mask."""


class Block(NamedTuple):
    """One call of the attention kernel: its query tokens, the table rows that they may see, and the mask."""

    queries: slice | Tensor
    keys: Tensor
    mask: Tensor


class Tree:
    """A plan as tensors. Each layer has a table of states: the cached ones that are needed, then the new ones."""

    def __init__(self, plan: Plan, cache: Tensor, fill: Mapping[int, int]) -> None:
        """Convert the plan to tensors.

        `cache` is layers × slots × (key, value) × heads × width. `fill` maps each cache slot that the pass must fill to
        the place of its token.
        """
        self._cache, self._owners = cache, plan.owners
        lengths = torch.tensor([len(path) for path in plan.paths])
        places = torch.tensor([place for path in plan.paths for place in path])
        # Every new token is on a path and every cached one is negative, so sorting gives the table's order.
        table, rows = torch.unique(places, return_inverse=True)
        self._cached_count = len(table) - len(plan.tokens)
        self._read_slots = (~table[: self._cached_count]).to(cache.device)
        self._fill_slots = torch.tensor(list(fill), dtype=torch.long, device=cache.device)
        fill_places = torch.tensor(list(fill.values()), dtype=torch.long)
        self._fill_rows = torch.searchsorted(table, fill_places).to(cache.device)
        self._on_path = torch.zeros(len(lengths), len(table), dtype=torch.bool)
        self._on_path[torch.repeat_interleave(lengths), rows] = True
        self._positions = torch.empty_like(table)
        self._positions[rows] = torch.cat([torch.arange(length) for length in lengths.tolist()])
        self._outputs = torch.unique(torch.tensor(plan.outputs))
        self._blocks: dict[tuple[int | None, bool], list[Block]] = {}

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float, window: int | None) -> Tensor:
        """Compute one layer's attention, and store the layer's new states in the cache.

        The inputs are heads × tokens × width, and the result is tokens × heads × width.
        """
        cache = self._cache[layer]
        new = torch.stack((key.transpose(0, 1), value.transpose(0, 1)), dim=1)
        # Read before writing: a slot that this pass reads may be one that it has just been given to fill.
        table = torch.cat((cache.index_select(0, self._read_slots), new))
        cache.index_copy_(0, self._fill_slots, table.index_select(0, self._fill_rows))
        is_last_layer = layer == len(self._cache) - 1
        if (window, is_last_layer) not in self._blocks:
            self._blocks[window, is_last_layer] = [
                self._block(queries, window) for queries in self._query_blocks(is_last_layer)
            ]
        grouped = torch.unflatten(query, 0, (len(key), -1))  # The query heads that share a key head.
        allocate = torch.zeros_like if is_last_layer else torch.empty_like
        attended = allocate(query.transpose(0, 1))
        for queries, keys, mask in self._blocks[window, is_last_layer]:
            states = table.index_select(0, keys).permute(1, 2, 0, 3)
            states = states.unsqueeze(2).expand(-1, -1, grouped.shape[1], -1, -1)
            part = scaled_dot_product_attention(grouped[:, :, queries], states[0], states[1], mask, scale=scale)
            attended[queries] = part.flatten(0, 1).transpose(0, 1)
        return attended

    def _query_blocks(self, is_last_layer: bool) -> Iterator[slice | Tensor]:
        sizes = CPU_BLOCK if self._cache.device.type == "cpu" else GPU_BLOCK
        if is_last_layer:  # No layer follows that would read the other tokens.
            yield from torch.split(self._outputs, sizes.stop)
            return
        start = 0
        for token, (previous_owner, owner) in enumerate(pairwise(self._owners), 1):
            limit = sizes.stop if owner == previous_owner else sizes.start
            if token - start >= limit:
                yield slice(start, token)
                start = token
        yield slice(start, len(self._owners))

    def _block(self, queries: slice | Tensor, window: int | None) -> Block:
        device = self._cache.device
        query_positions = self._positions[self._cached_count :][queries].unsqueeze(1)
        owners, owner_rows = torch.unique(torch.tensor(self._owners)[queries], return_inverse=True)
        keys = self._on_path[owners].any(dim=0) & (self._positions <= query_positions.max())
        if window:
            keys &= self._positions > query_positions.min() - window
        key_positions = self._positions[keys].to(device)
        query_positions = query_positions.to(device)
        on_same_path = self._on_path[owners][:, keys].to(device)[owner_rows.to(device)]
        visible = on_same_path & (key_positions <= query_positions)
        if window:
            visible &= key_positions > query_positions - window
        mask = torch.zeros_like(visible, dtype=self._cache.dtype).masked_fill_(~visible, -torch.inf)
        if not isinstance(queries, slice):
            queries = queries.to(device)
        return Block(queries, keys.nonzero()[:, 0].to(device), mask)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _: None, *, tree: Tree, scaling: float, **options: Any
) -> tuple[Tensor, None]:
    layer: Any = module.layer_idx
    return tree.attend(layer, query[0], key[0], value[0], scaling, options.get("sliding_window")).unsqueeze(0), None


AttentionInterface.register(TREE_ATTENTION, _attend)
