"""The base of the networks that read token by token, from learnt or pretrained embeddings."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet
from fenlei.features.sequences import SINGLE_TOKENS, UNKNOWN, Lexicon
from fenlei.features.vectors import read_lines
from fenlei.features.vocabulary import BINARY
from fenlei.features.windows import Windows
from fenlei.messages import Message, Template, model_errors
from fenlei.models.neural.batches import Network, WindowReader
from fenlei.models.neural.network import NetworkModel, TrainingSettings, epochs_for, usual_batch
from fenlei.models.neural.parameters import restore_weights, save_weights
from fenlei.models.neural.trainer import Plan
from fenlei.models.ngrams import TokenSettings
from fenlei.models.settings import NAME, integer, number, setting
from fenlei.runtime import checks
from fenlei.text.texts import Texts

WIDEST = 4096
"""The most units in any layer."""
DEEPEST = 16
"""The most layers of any one kind."""

MAXIMUM = Message("maximum over the text")

_USUAL_DIM = 128
_MOST_TOKENS = 30_000
_LONGEST_WINDOW = 16_384
_EMBEDDING_SPREAD = 0.1

Shape = dict[str, Any]
"""A reader's sizes as JSON values: what it is built from, in fitting and in loading alike."""


@dataclass(frozen=True)
class TokenNetworkSettings(TrainingSettings, TokenSettings):
    dim: int | None = setting(None, integer(1, WIDEST), "Size of each embedding.", (64, 128, 256))
    vectors: str | None = setting(None, NAME, "A word2vec text file to start the embeddings from.")
    length: int = setting(400, integer(2, _LONGEST_WINDOW), "Most tokens in one window.")
    token_dropout: float | None = setting(
        None, number(0, 0.9), "Share of the tokens hidden in training.", (0.0, 0.1, 0.2, 0.3)
    )

    def token_set(self, texts: Texts) -> FeatureSet:
        by_character = texts.mostly_chinese() and not self.dictionary
        grams = SINGLE_TOKENS[self.tokens or ("char" if by_character else "word")]
        return FeatureSet(grams, BINARY, self.limits(_MOST_TOKENS), self.segmenter)


class TokenReader(WindowReader):
    room = 16_384
    token_dropout = 0.0

    def __init__(self, vocabulary: int, shape: Shape, dropout: float) -> None:
        super().__init__()
        self.dim = units(shape["dim"])
        self.embeddings = nn.Parameter(torch.empty(vocabulary, self.dim))

    def embed(self, tokens: Tensor, inside: Tensor) -> Tensor:
        """Windows by tokens by `dim`, with zeros for the padding."""
        if self.training and self.token_dropout:
            hidden = torch.rand(tokens.shape, device=tokens.device) < self.token_dropout
            tokens = tokens.masked_fill(hidden, UNKNOWN)
        return nn.functional.embedding(tokens, self.embeddings) * inside[..., None]

    def layers(self) -> list[str]:
        raise NotImplementedError


def units(value: Any) -> int:
    return checks.integer(value, 1, WIDEST)


class TokenNetwork(NetworkModel):
    usual_dropout = 0.3
    usual_lr: ClassVar[float] = 3e-3

    settings: TokenNetworkSettings
    lexicon: Lexicon
    shape: Shape
    reader: TokenReader

    @abstractmethod
    def reader_shape(self, data: Examples) -> Shape:
        """The reader's sizes, apart from `dim`."""

    @classmethod
    @abstractmethod
    def reader_type(cls, shape: Shape) -> type[TokenReader]: ...

    def usual_plan(self, data: Examples) -> Plan:
        batch = self.settings.batch or usual_batch(len(data))
        epochs = epochs_for(2500, len(data), batch, fewest=3, most=30)
        return Plan(
            epochs, batch, self.usual_lr, patience=max(3, epochs // 2), smoothing=0.1, clip=5.0
        )

    def prepare(self, data: Examples) -> None:
        for grams in self.settings.token_set(data.texts).grams:
            grams.count(data.texts, self.settings.segmenter)

    def build(self, data: Examples) -> Network:
        settings = self.settings
        self.lexicon = Lexicon(settings.token_set(data.texts).fit(data))
        embeddings = self._first_embeddings()
        self.shape = {"dim": embeddings.shape[1], "length": settings.length}
        self.shape |= self.reader_shape(data)
        network = self._network(self.dropout, len(data.classes))
        self.reader.embeddings = nn.Parameter(embeddings)
        hidden = settings.token_dropout
        self.reader.token_dropout = (
            (0.1 if len(data) > 20_000 else 0.2) if hidden is None else hidden
        )
        return network

    def _network(self, dropout: float, classes: int) -> Network:
        self.reader = self.reader_type(self.shape)(len(self.lexicon), self.shape, dropout)
        return Network(self.reader, self.reader.width, dropout, classes)

    def _first_embeddings(self) -> Tensor:
        dim, file = self.settings.dim, self.settings.vectors
        if file is None:
            return torch.randn(len(self.lexicon), dim or _USUAL_DIM) * _EMBEDDING_SPREAD
        vectors = read_vectors(file, self.lexicon)
        known = torch.from_numpy(np.stack(list(vectors.values())))
        if dim not in (None, known.shape[1]) or known.shape[1] > WIDEST:
            raise model_errors.VECTOR_WIDTH(
                file=file, width=known.shape[1], wanted=dim or f"≤ {WIDEST}"
            )
        embeddings = torch.randn(len(self.lexicon), known.shape[1])
        # Brought to the scale of the random ones, which the learning rate is chosen for.
        embeddings[list(vectors)] = known / known.square().mean().sqrt().clamp(min=1e-12)
        return embeddings * _EMBEDDING_SPREAD

    def inputs(self, texts: Texts) -> Windows:
        return Windows(self.lexicon.sequences(texts), self.shape["length"], self.reader.room)

    def layers(self) -> list[str]:
        embedding = Template("embedding {dim} of {tokens}")
        return [
            embedding(dim=self.reader.dim, tokens=self.lexicon.describe()),
            *self.reader.layers(),
        ]

    @property
    def features(self) -> int:
        return len(self.lexicon) - 1

    def state(self) -> checks.State:
        return super().state() | {
            "features": self.lexicon.state(),
            "shape": dict(self.shape),
            "weights": save_weights(self.network),
        }

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.lexicon, model.shape = Lexicon.restore(state["features"]), dict(state["shape"])
        checks.integer(model.shape["length"], 2, _LONGEST_WINDOW)
        network = restore_weights(lambda: model._network(0, classes), state["weights"])
        model.restore_network(network, state)
        return model


def masked_maximum(states: Tensor, inside: Tensor, along: int) -> Tensor:
    return states.masked_fill(~inside, -torch.inf).max(along).values


def read_vectors(name: str, lexicon: Lexicon) -> dict[int, np.ndarray]:
    """The vector of each token number that the file has."""
    table = read_lines(name, lambda tokens: (lexicon.numbers(tokens) != UNKNOWN).any(axis=0))
    if not table.words:
        raise model_errors.NO_KNOWN_VECTOR(name=name, tokens=lexicon.describe())
    vectors: dict[int, np.ndarray] = {}
    for numbers in lexicon.numbers(table.words):
        for row in np.flatnonzero(numbers != UNKNOWN).tolist():
            # Of "the" and "The", the commoner comes first.
            vectors.setdefault(int(numbers[row]), table.vectors[row])
    return vectors
