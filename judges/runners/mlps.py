"""Replacements for a decoder's MLPs, which give the same results for less work."""

from typing import Any

import torch
from torch import Tensor, nn

GATED_MLP_PARTS = ("gate_proj", "up_proj", "down_proj", "act_fn")


class LastMlp(nn.Module):
    """The last layer's MLP, computed only at the places whose logits are wanted. No later layer reads the others."""

    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp = mlp
        self.places: Tensor | None = None

    def forward(self, hidden: Tensor) -> Tensor:
        """Return the MLP's output at `places` and zeros elsewhere, or its whole output if `places` is None."""
        if self.places is None:
            output: Tensor = self.mlp(hidden)
            return output
        output = self.mlp(hidden[:, self.places])
        return torch.zeros_like(hidden).index_copy_(1, self.places, output)


class _InPlaceMlp(nn.Module):
    """A gated MLP that works in place.

    Its widest tensors are the model's largest, and on a CPU each new one costs page faults.
    """

    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.gate, self.up, self.down = mlp.gate_proj, mlp.up_proj, mlp.down_proj
        self.activation = nn.SiLU(inplace=True) if type(mlp.act_fn).__name__.startswith("SiLU") else mlp.act_fn

    def forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.down(self.activation(self.gate(hidden)).mul_(self.up(hidden)))
        return output


def trim_mlps(model: Any) -> LastMlp:
    """Replace the decoder's MLPs with cheaper ones, and return the last layer's."""
    layers = [module for module in model.get_decoder().modules() if hasattr(module, "mlp")]
    for layer in layers:
        if all(hasattr(layer.mlp, part) for part in GATED_MLP_PARTS):
            layer.mlp = _InPlaceMlp(layer.mlp)
    layers[-1].mlp = last = LastMlp(layers[-1].mlp)
    return last
