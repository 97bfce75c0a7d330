"""A region embedding, then residual blocks that each halve the length (Johnson and Zhang 2017)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fenlei.data.examples import Examples
from fenlei.messages import Message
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
from fenlei.models.settings import integer, setting
from fenlei.runtime import checks

_REACH_OF_A_BLOCK = 5  # The tokens that two convolutions of width 3 see.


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
