"""Naive Bayes, which is linear in the features."""

from dataclasses import dataclass

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet
from fenlei.features.weights import MOST_WEIGHTS
from fenlei.models.emphasis import class_totals
from fenlei.models.ngram_settings import NgramSettings
from fenlei.models.settings import Between, choice, number, setting
from fenlei.models.weights_model import WeightsModel

_VARIANTS = ("multinomial", "complement")


@dataclass(frozen=True)
class BayesSettings(NgramSettings):
    variant: str = setting(
        "multinomial", choice(*_VARIANTS), "Model each class, or all the others.", _VARIANTS
    )
    smoothing: float | None = setting(
        None, number(1e-6, 1e3), "Added to each feature's total in a class.", Between(0.003, 3)
    )


class Bayes(WeightsModel):
    name = "bayes"
    settings: BayesSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        return self.settings.feature_set(data.texts, most=MOST_WEIGHTS // len(data.classes))

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, matrix = self.feature_set(data).fit_matrix(data)
        totals = class_totals(matrix, data, weighted=True).toarray(order="C")
        sizes = data.targets.sizes(data.weights)
        bias = np.log((sizes + 1e-3) / len(data))
        complement = self.settings.variant == "complement"
        if complement:
            totals, bias = totals.sum(axis=1, keepdims=True) - totals, np.zeros_like(bias)
        # A quarter of a typical entry suits counts and TF-IDF alike.
        totals += self.settings.smoothing or (float(matrix.data.mean()) / 4 if matrix.nnz else 1)
        totals /= totals.sum(axis=0)
        weights = np.log(totals, out=totals)
        weights -= weights.mean(axis=1, keepdims=True)  # Changes no probability; quantises finer.
        self.keep(featuriser, weights, bias, -1 if complement else 1)
