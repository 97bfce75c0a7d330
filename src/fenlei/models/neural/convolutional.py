"""`textcnn` and `dpcnn`, the networks that convolve token embeddings."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fenlei.data.examples import Examples
from fenlei.messages import Message, Template, model_errors
from fenlei.models.neural.tokens import (
    DEEPEST,
    MAXIMUM,
    WIDEST,
    Shape,
    TokenNetwork,
    TokenNetworkSettings,
    TokenReader,
    masked_maximum,
    units,
)
from fenlei.models.settings import choice, integer, integers, setting, show_value
from fenlei.runtime import checks

_WIDEST_KERNEL = 64
_USUAL = {
    "parallel": {"widths": (1, 2, 3, 4), "filters": (128,), "dense": 0},
    "stacked": {"widths": (3,), "filters": (128, 128), "dense": 128},
}

_REACH_OF_A_BLOCK = 5  # The tokens that two convolutions of width 3 see.


# Convolutions over token embeddings: side by side (Kim 2014), or in stacked blocks.


@dataclass(frozen=True)
class TextCnnSettings(TokenNetworkSettings):
    layout: str = setting(
        "parallel", choice(*_USUAL), "Convolutions side by side, or one after another."
    )
    widths: tuple[int, ...] | None = setting(
        None,
        integers(1, _WIDEST_KERNEL, "2-3-4"),
        "Tokens that each convolution spans; one number serves all.",
        ("1-2-3", "2-3-4", "3-4-5"),
    )
    filters: tuple[int, ...] | None = setting(
        None,
        integers(1, WIDEST, "32-64"),
        "Filters of each convolution; one number serves all.",
        ("64", "128", "256"),
    )
    pool: int = setting(2, integer(1, _WIDEST_KERNEL), "Width of the pooling in a stacked block.")
    dense: int | None = setting(
        None, integer(0, WIDEST), "Units of a last hidden layer; 0 is none."
    )


class _Convolutions(TokenReader):
    stacked: bool

    def __init__(self, vocabulary: int, shape: Shape, dropout: float) -> None:
        super().__init__(vocabulary, shape, dropout)
        checks.integer(len(shape["widths"]), 1, DEEPEST)
        self.widths = [checks.integer(width, 1, _WIDEST_KERNEL) for width in shape["widths"]]
        self.filters = list(map(units, shape["filters"]))
        self.pool = checks.integer(shape["pool"], 1, _WIDEST_KERNEL)
        self.dropout = nn.Dropout(dropout)
        sources = [self.dim, *self.filters[:-1]] if self.stacked else [self.dim] * len(self.widths)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(source, filters, width, padding=width // 2)
            for source, filters, width in zip(sources, self.filters, self.widths, strict=True)
        )
        self.width = self.filters[-1] if self.stacked else sum(self.filters)
        self.dense = nn.Linear(self.width, units(shape["dense"])) if shape["dense"] else None
        self.width = shape["dense"] or self.width

    def forward(self, tokens: Tensor, lengths: Tensor, counts: Tensor) -> Tensor:
        features = super().forward(tokens, lengths, counts)
        return self.dense(features).relu() if self.dense else features

    def _shapes(self) -> list[str]:
        pairs = zip(self.filters, self.widths, strict=True)
        return [Message("{count} of width {width}", count=n, width=w) for n, w in pairs]

    def _last_layers(self) -> list[str]:
        return [MAXIMUM, *[Message("dense {size}, ReLU", size=self.width)] * bool(self.dense)]


def _convolve(convolution: nn.Module, states: Tensor, inside: Tensor) -> Tensor:
    """No value is negative, so the zeros left for the padding never win a maximum."""
    return (convolution(states)[..., : states.shape[2]] * inside[:, None]).relu_()


class _Parallel(_Convolutions):
    stacked = False

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        states = self.embed(tokens, inside).transpose(1, 2).contiguous()
        found = [_convolve(each, states, inside).max(2).values for each in self.convolutions]
        return torch.cat(found, 1)

    def layers(self) -> list[str]:
        sides = Message("convolutions side by side: {sides}", sides=self._shapes())
        return [sides, *self._last_layers()]


class _Stacked(_Convolutions):
    stacked = True

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        states = self.embed(tokens, inside).transpose(1, 2)
        for convolution in self.convolutions:
            states = _convolve(convolution, states, inside)
            states = self.dropout(functional.max_pool1d(states, self.pool, ceil_mode=True))
            inside = inside[:, :: self.pool]
        return states.max(2).values

    def layers(self) -> list[str]:
        block = Template("convolution {shape}, max-pool {pool}")
        blocks = [block(shape=shape, pool=self.pool) for shape in self._shapes()]
        return [*blocks, *self._last_layers()]


class TextCnn(TokenNetwork):
    name = "textcnn"
    settings: TextCnnSettings

    def reader_shape(self, data: Examples) -> Shape:
        settings = self.settings
        given = {key: getattr(settings, key) for key in ("widths", "filters", "dense")}
        shape: Shape = _USUAL[settings.layout] | {k: v for k, v in given.items() if v is not None}
        widths, filters = shape["widths"], shape["filters"]
        # A list that the user gave decides how many convolutions there are.
        if given["widths"] is None and len(filters) not in (1, len(widths)):
            widths = widths if len(widths) == 1 else tuple(range(1, len(filters) + 1))
        if given["filters"] is None and len(widths) > 1:
            filters = filters[:1]
        count = max(len(widths), len(filters))
        if count > DEEPEST or not {len(widths), len(filters)} <= {1, count}:
            raise model_errors.WIDTHS_AND_FILTERS(
                widths=show_value(widths), filters=show_value(filters), limit=DEEPEST
            )
        return shape | {
            "layout": settings.layout,
            "widths": list(widths) * (count // len(widths)),
            "filters": list(filters) * (count // len(filters)),
            "pool": settings.pool,
        }

    @classmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]:
        return {"parallel": _Parallel, "stacked": _Stacked}[shape["layout"]]


# A region embedding, then residual blocks that each halve the length (Johnson and Zhang 2017).


@dataclass(frozen=True)
class DpcnnSettings(TokenNetworkSettings):
    filters: int = setting(128, integer(1, WIDEST), "Filters of every layer.", (64, 128, 250))
    blocks: int | None = setting(
        None, integer(1, DEEPEST), "Residual blocks; by default, enough to span a text.", (1, 2, 4)
    )


class _Block(nn.Module):
    def __init__(self, filters: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(filters, filters, 3, padding=1)
        self.second = nn.Conv1d(filters, filters, 3, padding=1)
        # Each block starts as the identity, so depth does no harm on little data.
        nn.init.zeros_(self.second.weight)

    def forward(self, states: Tensor, inside: Tensor) -> Tensor:
        return states + self.second(self.first(states.relu() * inside).relu() * inside)


class _Pyramid(TokenReader):
    def __init__(self, vocabulary: int, shape: Shape, dropout: float) -> None:
        super().__init__(vocabulary, shape, dropout)
        self.width = units(shape["filters"])
        self.region = nn.Conv1d(self.dim, self.width, 3, padding=1)
        count = checks.integer(shape["blocks"], 1, DEEPEST)
        self.blocks = nn.ModuleList(_Block(self.width) for _ in range(count))

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        states = self.region(self.embed(tokens, inside).transpose(1, 2))
        inside = inside[:, None]
        for depth, block in enumerate(self.blocks):
            if depth:
                states = functional.max_pool1d(states.masked_fill(~inside, -torch.inf), 3, 2, 1)
                inside = inside[..., ::2]
                states = states.masked_fill(~inside, 0)
            states = block(states, inside)
        return masked_maximum(states, inside, 2)

    def layers(self) -> list[str]:
        block = Message("residual block of two convolutions, {count} of width 3", count=self.width)
        halved = Message("max-pool to half the length; {block}", block=block)
        region = Message("region embedding {count} of width 3", count=self.width)
        return [region, block, *[halved] * (len(self.blocks) - 1), MAXIMUM]


class Dpcnn(TokenNetwork):
    name = "dpcnn"
    settings: DpcnnSettings
    usual_lr = 2e-3

    def reader_shape(self, data: Examples) -> Shape:
        usual = min(np.median(self.lexicon.sequences(data.texts).lengths), self.settings.length)
        enough = max(2, math.ceil(math.log2(1 + usual / _REACH_OF_A_BLOCK)))
        return {"filters": self.settings.filters, "blocks": self.settings.blocks or enough}

    @classmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]:
        return _Pyramid
