"""Gathering texts of like length into batches, and running a network over them."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.features.sequences import Sequences
from fenlei.models.neural.devices import our_threads
from fenlei.models.neural.parameters import count_parameters
from fenlei.runtime.progress import Advance

_MOST_BATCHES_SORTED = 50
_FEWEST_POOLS = 8

Frame = tuple[list[int], list[int]]
"""The tokens that go before and after every window."""

_MOST_WINDOWS_TRAINED = 2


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


# Reading a long text in windows of equal length, and joining what each window shows.


class Windows:
    """Sequences cut into windows of at most `length` tokens, the frame included."""

    def __init__(
        self, sequences: Sequences, length: int, room: int, frame: Frame = ([], [])
    ) -> None:
        self.sequences, self.room, self.frame = sequences, room, frame
        framing = len(frame[0]) + len(frame[1])
        self.counts = np.maximum(1, -(-sequences.lengths // (length - framing)))
        self.sizes = np.maximum(1, sequences.lengths + framing * self.counts)
        self.most_trained = int(np.clip(room // length, 1, _MOST_WINDOWS_TRAINED))

    def batch(
        self, rows: np.ndarray, random: np.random.Generator | None = None
    ) -> tuple[np.ndarray, ...]:
        """Every window's tokens, every window's length, and how many windows each text has."""
        counts = self.counts[rows]
        texts = np.repeat(np.arange(len(rows)), counts)
        places = np.arange(len(texts)) - np.repeat(np.cumsum(counts) - counts, counts)
        if random is not None and counts.max() > self.most_trained:
            drawn = np.lexsort([random.random(len(texts)), texts])[places < self.most_trained]
            texts, places = texts[drawn], places[drawn]
        first, last = self.sequences.spans[rows[texts]].T
        starts = first + (last - first) * places // counts[texts]
        lengths = first + (last - first) * (places + 1) // counts[texts] - starts
        tokens, lengths = self._framed(padded(self.sequences.tokens, starts, lengths), lengths)
        return tokens, np.maximum(lengths, 1), np.bincount(texts)

    def _framed(self, tokens: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, after = self.frame
        framed = np.pad(tokens.astype(np.int64), ((0, 0), (len(before), len(after))))
        framed[:, : len(before)] = before
        ends = len(before) + lengths
        framed[np.arange(len(ends))[:, None], ends[:, None] + np.arange(len(after))] = after
        return framed, ends + len(after)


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
        at_once = max(1, self.room // tokens.shape[1])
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
