"""A bidirectional LSTM, summed up by attention or by its last states."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fenlei.data.examples import Examples
from fenlei.messages import Message
from fenlei.models.neural.recurrent import RecurrentNetwork, RecurrentReader, RecurrentSettings
from fenlei.models.neural.tokens import Shape, TokenReader
from fenlei.models.settings import choice, setting

_POOLINGS = ("attention", "last")


@dataclass(frozen=True)
class TextRnnSettings(RecurrentSettings):
    pooling: str = setting(
        "attention", choice(*_POOLINGS), "Weigh every state, or take the last.", _POOLINGS
    )


class _LastStates(RecurrentReader):
    takes_maximum = False

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        onward, backward = self.states(self.embed(tokens, inside), inside).chunk(2, 2)
        windows = torch.arange(len(tokens), device=tokens.device)
        return torch.cat([onward[windows, inside.sum(1) - 1], backward[:, 0]], 1)

    def layers(self) -> list[str]:
        return [*super().layers(), Message("the last state of each direction")]


class _Attention(RecurrentReader):
    takes_maximum = False

    def __init__(self, vocabulary: int, shape: Shape, dropout: float) -> None:
        super().__init__(vocabulary, shape, dropout)
        self.query = nn.Linear(self.width, 1, bias=False)

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        states = self.states(self.embed(tokens, inside), inside)
        weights = self.query(states).masked_fill(~inside[..., None], -torch.inf).softmax(1)
        return (weights * states).sum(1)

    def layers(self) -> list[str]:
        return [*super().layers(), Message("attention over the states")]


class TextRnn(RecurrentNetwork):
    name = "textrnn"
    settings: TextRnnSettings

    def reader_shape(self, data: Examples) -> Shape:
        return super().reader_shape(data) | {"pooling": self.settings.pooling}

    @classmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]:
        return {"attention": _Attention, "last": _LastStates}[shape["pooling"]]
