"""The base of models whose scores are the feature vector times a matrix, plus a bias."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.weights import Weights
from fenlei.messages import Message
from fenlei.models.base import Description, Model
from fenlei.runtime import checks
from fenlei.text.texts import Texts


class WeightsModel(Model):
    weights: Weights
    bias: np.ndarray

    @abstractmethod
    def feature_set(self, data: Examples) -> FeatureSet: ...

    def prepare(self, data: Examples) -> None:
        self.feature_set(data).fit_matrix(data)

    def keep(
        self, featuriser: Featuriser, weights: np.ndarray, bias: np.ndarray, scale: float = 1
    ) -> Self:
        """Become the model with `scale` times these weights and this bias."""
        self.weights = Weights.of(featuriser, weights, scale)
        self.bias = (scale * bias).astype(np.float32)
        return self

    def kin(self) -> Hashable:
        return self.weights.featuriser

    @classmethod
    def folded(cls, shares: Sequence[tuple["WeightsModel", float]]) -> tuple[Model, float]:
        first = shares[0][0]
        weights = np.zeros(first.weights.levels.shape, np.float32)
        bias = np.zeros_like(first.bias)
        for model, share in shares:
            weights += np.float32(share) * model.weights.matrix()
            bias += share * model.bias
        return cls(first.settings).keep(first.weights.featuriser, weights, bias), 1.0

    def scores(self, texts: Texts) -> np.ndarray:
        return self.weights.apply(texts, self.bias)

    def describe(self) -> Description:
        featuriser = self.weights.featuriser
        last = Message("linear map to {count} classes", count=len(self.bias))
        parameters = self.weights.levels.size + len(self.bias)
        return Description([featuriser.describe(), last], featuriser.width, parameters)

    def state(self) -> checks.State:
        return self.weights.state() | {"bias": self.bias}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.weights = Weights.restore(state, classes)
        model.bias = checks.array(state["bias"], np.float32, classes)
        return model
