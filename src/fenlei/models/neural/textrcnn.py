"""Each embedding joined with its LSTM context on both sides, then max-pooled (Lai et al. 2015)."""

import torch
from torch import Tensor, nn

from fenlei.messages import Message
from fenlei.models.neural.recurrent import RecurrentNetwork, RecurrentReader
from fenlei.models.neural.tokens import MAXIMUM, Shape, TokenReader, masked_maximum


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
    name = "textrcnn"

    @classmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]:
        return _ContextMaximum
