"""Gathering texts of like length into batches, and running a network over them."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import nn

from fenlei.models.neural.devices import our_threads
from fenlei.models.neural.parameters import count_parameters
from fenlei.runtime.progress import Advance

_MOST_BATCHES_SORTED = 50
_FEWEST_POOLS = 8


class Inputs(Protocol):
    """Texts as one network reads them."""

    sizes: np.ndarray
    """How much room each text takes in a batch."""
    room: int
    """How much goes through the network at once, which bounds the memory used."""

    def batch(
        self, rows: np.ndarray, random: np.random.Generator | None = None
    ) -> tuple[np.ndarray, ...]:
        """The network's arguments for these rows. `random` is given only in training."""


def shuffled_batches(
    sizes: np.ndarray, batch: int, random: np.random.Generator
) -> list[np.ndarray]:
    """One epoch. Rows are sorted only within pools, so that each epoch mixes them anew."""
    order = random.permutation(len(sizes))
    count = -(-len(sizes) // batch)
    pool = batch * int(np.clip(count // _FEWEST_POOLS, 2, _MOST_BATCHES_SORTED))
    order = order[np.lexsort([sizes[order], np.arange(len(order)) // pool])]
    return [order[number * batch :][:batch] for number in random.permutation(count)]


def pieces(inputs: Inputs, rows: np.ndarray) -> Iterator[np.ndarray]:
    """The rows, largest first, in runs that fit the room once padded."""
    rows = rows[np.argsort(-inputs.sizes[rows], kind="stable")]
    while len(rows):
        count = max(1, inputs.room // int(inputs.sizes[rows[0]]))
        yield rows[:count]
        rows = rows[count:]


def forward(network: nn.Module, arrays: tuple[np.ndarray, ...]) -> torch.Tensor:
    device = device_of(network)
    return network(*(torch.from_numpy(array).to(device) for array in arrays)).float()


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def outputs(network: nn.Module, inputs: Inputs, width: int, advance: Advance) -> np.ndarray:
    """What a network in evaluation mode gives for each text. Progress counts `sizes`."""
    result = np.empty((len(inputs.sizes), width), np.float32)
    work = min(inputs.room, int(inputs.sizes.sum())) * count_parameters(network)
    with our_threads(work), torch.no_grad():
        for rows in pieces(inputs, np.arange(len(result))):
            result[rows] = forward(network, inputs.batch(rows)).cpu().numpy()
            advance(float(inputs.sizes[rows].sum()))
    return result


def padded(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A row for each run of `values`, filled up with zeros; at least one column wide."""
    columns = np.arange(max(1, lengths.max()))
    inside = columns < lengths[:, None]
    rows = np.zeros(inside.shape, values.dtype)
    rows[inside] = values[(starts[:, None] + columns)[inside]]
    return rows
