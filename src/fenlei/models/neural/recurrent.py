"""The bidirectional LSTM under `textrnn` and `textrcnn`."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fenlei.data.examples import Examples
from fenlei.messages import Message
from fenlei.models.neural.tokens import (
    DEEPEST,
    WIDEST,
    Shape,
    TokenNetwork,
    TokenNetworkSettings,
    TokenReader,
    units,
)
from fenlei.models.settings import integer, setting
from fenlei.runtime import checks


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
