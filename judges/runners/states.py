"""Catching a decoder's hidden states as it runs, whichever reader runs it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn

from mc3d.judges.expert import JudgeError


@contextmanager
def catching_states(model: Any, depths: Sequence[float], pick: Callable[[Tensor], Tensor]) -> Iterator[list[Tensor]]:
    """Yield a list that holds, after each pass, what `pick` takes from the hidden states at each share of the depth."""
    layers = _layers(model)
    caught = [Tensor() for _ in depths]

    def catch(index: int, _layer: nn.Module, _inputs: object, output: Any) -> None:
        caught[index] = pick(output[0] if isinstance(output, tuple) else output).float().to(model.device)

    with ExitStack() as hooks:
        for index, depth in enumerate(depths):
            layer = layers[max(round(depth * len(layers)), 1) - 1]
            hooks.enter_context(layer.register_forward_hook(partial(catch, index)))
        yield caught


def _layers(model: Any) -> nn.ModuleList:
    if model.config.is_encoder_decoder:
        raise JudgeError("`score: learned` needs a decoder-only model, such as a chat model.")
    depth = model.config.get_text_config().num_hidden_layers
    for module in model.get_decoder().modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise JudgeError("`score: learned` cannot find the model's layers. Use another model.")
