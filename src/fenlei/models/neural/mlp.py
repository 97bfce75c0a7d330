"""Dense ReLU layers over a bag of n-grams."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet
from fenlei.features.windows import padded
from fenlei.messages import Message, model_errors
from fenlei.models.neural.batches import Network
from fenlei.models.neural.network import NetworkModel, TrainingSettings, epochs_for, usual_batch
from fenlei.models.neural.parameters import restore_weights, save_weights
from fenlei.models.neural.tokens import DEEPEST, WIDEST, units
from fenlei.models.neural.trainer import Plan
from fenlei.models.ngrams import ReducibleSettings, RowsModel
from fenlei.models.settings import integers, setting
from fenlei.runtime import checks
from fenlei.runtime.imports import Sparse
from fenlei.text.texts import Texts

_MOST_FEATURES = 30_000
_FIRST_LAYER_SPREAD = 0.02


@dataclass(frozen=True)
class MlpSettings(TrainingSettings, ReducibleSettings):
    layers: tuple[int, ...] = setting(
        (128,), integers(1, WIDEST, "64-64"), "Units of each layer.", ("64", "128", "256", "128-64")
    )


class _Bags:
    """Each row of a sparse matrix as its columns and their values."""

    room = 65_536

    def __init__(self, matrix: Sparse) -> None:
        self.matrix, self.lengths = matrix, np.diff(matrix.indptr)
        self.sizes = np.maximum(self.lengths, 1)

    def batch(
        self, rows: np.ndarray, random: np.random.Generator | None = None
    ) -> tuple[np.ndarray, ...]:
        runs = self.matrix.indptr[rows], self.lengths[rows]
        return padded(self.matrix.indices, *runs), padded(self.matrix.data, *runs)


class _Layers(nn.Module):
    def __init__(self, features: int, sizes: list[int], dropout: float) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.empty(features, sizes[0]).normal_(0, _FIRST_LAYER_SPREAD))
        self.bias = nn.Parameter(torch.zeros(sizes[0]))
        self.rest = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.dropout = nn.Dropout(dropout)

    def forward(self, columns: Tensor, values: Tensor) -> Tensor:
        # The sparse product, from the rows of weights that the text uses; padding has value 0.
        used = nn.functional.embedding(columns, self.first)
        states = ((values[:, None] @ used)[:, 0] + self.bias).relu()
        for layer in self.rest:
            states = layer(self.dropout(states)).relu()
        return states


class Mlp(NetworkModel, RowsModel):
    name = "mlp"
    settings: MlpSettings
    usual_dropout = 0.5

    sizes: list[int]

    def feature_set(self, data: Examples) -> FeatureSet:
        return self.settings.feature_set(data.texts, most=_MOST_FEATURES)

    def usual_plan(self, data: Examples) -> Plan:
        batch = self.settings.batch or 2 * usual_batch(len(data))
        epochs = epochs_for(1000, len(data), batch, fewest=3, most=40)
        return Plan(epochs, batch, 4e-3, patience=max(3, epochs // 4), smoothing=0.1)

    def build(self, data: Examples) -> Network:
        self.sizes = list(self.settings.layers)
        if len(self.sizes) > DEEPEST:
            raise model_errors.TOO_MANY_LAYERS(layers=len(self.sizes), limit=DEEPEST)
        self.fit_rows(data, torch.initial_seed() % 2**32)
        return self._network(self.dropout, len(data.classes))

    def _network(self, dropout: float, classes: int) -> Network:
        return Network(_Layers(self.width, self.sizes, dropout), self.sizes[-1], dropout, classes)

    def inputs(self, texts: Texts) -> _Bags:
        return _Bags(self.rows(texts))

    def layers(self) -> list[str]:
        return [
            *self.input_layers(),
            *(Message("dense {size}, ReLU", size=size) for size in self.sizes),
        ]

    @property
    def features(self) -> int:
        return self.featuriser.width

    def state(self) -> checks.State:
        own = {"layers": list(self.sizes), "weights": save_weights(self.network)}
        return NetworkModel.state(self) | RowsModel.state(self) | own

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.restore_rows(state)
        checks.integer(len(state["layers"]), 1, DEEPEST)
        model.sizes = list(map(units, state["layers"]))
        network = restore_weights(lambda: model._network(0, classes), state["weights"])
        model.restore_network(network, state)
        return model
