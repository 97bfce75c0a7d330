"""Two linear scorers that are weak alone but help `auto`'s blend, above all with rare classes."""

import numpy as np

from fenlei.data.examples import Examples
from fenlei.models.emphasis import class_totals
from fenlei.models.linear import Linear


class Centroids(Linear):
    """The cosine between a text and the mean text of each class."""

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, matrix = self.feature_set(data).fit_matrix(data)
        totals = class_totals(matrix, data, weighted=True).toarray(order="C")
        totals /= np.maximum(np.linalg.norm(totals, axis=0), 1e-9)
        self.keep(featuriser, totals, np.zeros(len(data.classes)))


class ClassNames(Linear):
    """The cosine between a text and each class's name and description."""

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, _ = self.feature_set(data).fit_matrix(data)
        names = featuriser.matrix(data.class_texts)
        self.keep(featuriser, names.T.toarray(), np.zeros(len(data.classes)))
