"""Gathering texts of like length into batches, and running a network over them."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.models.neural.devices import our_threads, room_on, scoring_precision
from fenlei.models.neural.parameters import count_parameters
from fenlei.runtime.progress import Advance

_MOST_BATCHES_SORTED = 50
_FEWEST_POOLS = 8


class Inputs(Protocol):
    """Texts as one network reads them."""

    sizes: np.ndarray
    """How much room each text takes in a batch."""
    room: int
    """How much goes through the network at once on a CPU, which bounds the memory used."""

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


def pieces(inputs: Inputs, rows: np.ndarray, device: torch.device) -> Iterator[np.ndarray]:
    """The rows, largest first, in runs that fit the room once padded."""
    rows, room = rows[np.argsort(-inputs.sizes[rows], kind="stable")], room_on(device, inputs.room)
    while len(rows):
        count = max(1, room // int(inputs.sizes[rows[0]]))
        yield rows[:count]
        rows = rows[count:]


def sent_to(device: torch.device, array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def forward(network: nn.Module, arrays: tuple[np.ndarray, ...], device: torch.device) -> Tensor:
    return network(*(sent_to(device, array) for array in arrays)).float()


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def outputs(network: nn.Module, inputs: Inputs, width: int, advance: Advance) -> np.ndarray:
    """What a network in evaluation mode gives for each text. Progress counts `sizes`."""
    device, result = device_of(network), np.empty((len(inputs.sizes), width), np.float32)
    work = min(inputs.room, int(inputs.sizes.sum())) * count_parameters(network)

    def fill(rows: np.ndarray, advance: Advance) -> None:
        found = []  # Fetched at the end, so that a GPU works while the next piece is made.
        for piece in pieces(inputs, rows, device):
            found.append((piece, forward(network, inputs.batch(piece), device)))
            advance(float(inputs.sizes[piece].sum()))
        for piece, values in found:
            result[piece] = values.cpu().numpy()

    with our_threads(work), torch.no_grad():
        with scoring_precision(device):
            fill(np.arange(len(result)), advance)
        if device.type == "cuda":  # Some encoders overflow in float16.
            fill(np.flatnonzero(~np.isfinite(result).all(axis=1)), lambda size: None)
    return result


class WindowReader(nn.Module):
    """Turns each window into `width` features, and a text's windows into one vector."""

    width: int
    room: int
    takes_maximum = True
    """Whether a text has the maximum of its windows' features, or else their mean."""

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        """Each window's features. They may not depend on the padding, where `inside` is false."""
        raise NotImplementedError

    def forward(self, tokens: Tensor, lengths: Tensor, counts: Tensor) -> Tensor:
        inside = torch.arange(tokens.shape[1], device=tokens.device) < lengths[:, None]
        at_once = max(1, room_on(tokens.device, self.room) // tokens.shape[1])
        features = torch.cat(list(map(self.read, tokens.split(at_once), inside.split(at_once))))
        if len(features) == len(counts):
            return features
        join = torch.amax if self.takes_maximum else torch.mean
        return torch.stack([join(windows, 0) for windows in features.split(counts.tolist())])


class Network(nn.Module):
    """A reader that gives each text a vector, then dropout and one linear layer."""

    def __init__(self, reader: nn.Module, width: int, dropout: float, classes: int) -> None:
        super().__init__()
        self.reader = reader
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, classes)

    def forward(self, *batch: Tensor) -> Tensor:
        return self.output(self.dropout(self.reader(*batch)))
