"""`textrnn` and `textrcnn`, and the bidirectional LSTM under both."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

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
from fenlei.models.settings import choice, integer, setting
from fenlei.runtime import checks

_POOLINGS = ("attention", "last")


@dataclass(frozen=True)
class RecurrentSettings(TokenNetworkSettings):
    hidden: int = setting(128, integer(1, WIDEST), "LSTM units in each direction.", (64, 128, 256))
    depth: int = setting(1, integer(1, DEEPEST), "Number of LSTM layers.", (1, 2))


class RecurrentReader(TokenReader):
    """Two one-way LSTMs a layer, the second reading each window reversed.

    Padding then always comes last. Packed sequences would do the same, but miss the CPU's
    fused LSTM.
    """

    def __init__(self, vocabulary: int, shape: Shape, dropout: float) -> None:
        super().__init__(vocabulary, shape, dropout)
        self.hidden = units(shape["hidden"])
        self.width = 2 * self.hidden
        sources = [self.dim] + [self.width] * (checks.integer(shape["depth"], 1, DEEPEST) - 1)
        self.onward = nn.ModuleList(_lstm(source, self.hidden) for source in sources)
        self.backward = nn.ModuleList(_lstm(source, self.hidden) for source in sources)
        self.dropout = nn.Dropout(dropout)

    def states(self, states: Tensor, inside: Tensor) -> Tensor:
        """Both directions' states at each token. Those at the padding mean nothing."""
        places = torch.arange(inside.shape[1], device=inside.device)
        mirror = torch.where(inside, inside.sum(1, keepdim=True) - 1 - places, places)[..., None]

        def reverse(values: Tensor) -> Tensor:
            return values.gather(1, mirror.expand_as(values))

        for onward, backward in zip(self.onward, self.backward, strict=True):
            states = self.dropout(states)
            states = torch.cat([onward(states)[0], reverse(backward(reverse(states))[0])], 2)
        return states

    def layers(self) -> list[str]:
        return [Message("bidirectional LSTM, {size} each way", size=self.hidden)] * len(self.onward)


def _lstm(source: int, hidden: int) -> nn.LSTM:
    lstm = nn.LSTM(source, hidden, batch_first=True)
    # An open forget gate lets the first steps of training see far back.
    nn.init.ones_(lstm.get_parameter("bias_hh_l0")[hidden : 2 * hidden])
    return lstm


class RecurrentNetwork(TokenNetwork):
    settings: RecurrentSettings
    usual_lr = 5e-3

    def reader_shape(self, data: Examples) -> Shape:
        return {"hidden": self.settings.hidden, "depth": self.settings.depth}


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
    """Sums up the states by attention, or takes the last ones."""

    name = "textrnn"
    settings: TextRnnSettings

    def reader_shape(self, data: Examples) -> Shape:
        return super().reader_shape(data) | {"pooling": self.settings.pooling}

    @classmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]:
        return {"attention": _Attention, "last": _LastStates}[shape["pooling"]]


class _ContextMaximum(RecurrentReader):
    def __init__(self, vocabulary: int, shape: Shape, dropout: float) -> None:
        super().__init__(vocabulary, shape, dropout)
        self.mix = nn.Linear(self.dim + self.width, self.width)

    def read(self, tokens: Tensor, inside: Tensor) -> Tensor:
        embedded = self.embed(tokens, inside)
        joined = torch.cat([embedded, self.states(embedded, inside)], 2)
        # tanh only rises, so it can come after the maximum, where there is less to compute.
        return masked_maximum(self.mix(joined), inside[..., None], 1).tanh()

    def layers(self) -> list[str]:
        mix = Message("dense {n}, tanh, over each token's states and embedding", n=self.width)
        return [*super().layers(), mix, MAXIMUM]


class TextRcnn(RecurrentNetwork):
    """Each embedding joined with its context on both sides, then max-pooled (Lai et al. 2015)."""

    name = "textrcnn"

    @classmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]:
        return _ContextMaximum
