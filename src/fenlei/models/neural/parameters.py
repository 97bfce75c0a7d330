"""A network's weights as arrays, and back."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.runtime import checks

Module = TypeVar("Module", bound=nn.Module)


def round_to_half(network: nn.Module) -> None:
    """Round the weights to float16 values, so that a file half the size holds them exactly."""
    with torch.no_grad():
        for weights in network.parameters():
            rounded = weights.half()
            if rounded.isfinite().all():
                weights.copy_(rounded)


def count_parameters(network: nn.Module) -> int:
    return sum(weights.numel() for weights in network.parameters())


def save_weights(network: nn.Module) -> list[checks.State]:
    return [
        {"name": name, "values": _smallest(values.cpu()).contiguous().numpy().reshape(-1)}
        for name, values in network.state_dict().items()
    ]


def _smallest(values: Tensor) -> Tensor:
    exact = values.is_floating_point() and torch.equal(values.half().float(), values)
    return values.half() if exact else values


def checked_weights(outline: nn.Module, stored: list[checks.State]) -> dict[str, Tensor]:
    """The stored weights, if they are exactly those that `outline` has room for."""
    arrays = {each["name"]: each["values"] for each in stored}
    wanted = outline.state_dict()
    checks.require(arrays.keys() == wanted.keys(), "the weights do not fit the network")
    weights = {}
    for name, like in wanted.items():
        values = arrays[name]
        checks.require(isinstance(values, np.ndarray), "a weight is not an array")
        checks.array(values, values.dtype.type, like.numel())
        is_float = values.dtype in (np.float16, np.float32)
        checks.require(is_float == like.is_floating_point(), "an array has the wrong type")
        weights[name] = torch.tensor(values, dtype=like.dtype).reshape(like.shape)
    return weights


def outline_of(build: Callable[[], Module]) -> Module:
    """The network's shapes without its memory, so that a forged size costs nothing."""
    with torch.device("meta"):
        return build()


def restore_weights(build: Callable[[], Module], stored: list[checks.State]) -> Module:
    network = outline_of(build)
    network.load_state_dict(checked_weights(network, stored), assign=True)
    return network.eval()
