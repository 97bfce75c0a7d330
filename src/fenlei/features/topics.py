"""Latent topics: the directions in which many texts' n-grams vary together."""

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet
from fenlei.features.projection import Projection
from fenlei.runtime.late import late


def topics_of(features: FeatureSet, data: Examples, count: int) -> Projection:
    """A randomised SVD: exact components would take several times as long, and be no better."""
    if (features, count) not in data.cache:
        matrix = features.fit_matrix(data)[1]
        svd = late("sklearn.utils.extmath").randomized_svd
        axes = svd(matrix, min(count, *matrix.shape), n_iter=3, random_state=0)[2].T
        axes = np.ascontiguousarray(axes, np.float32)
        data.cache[features, count] = Projection(axes, -matrix.mean(axis=0) @ axes)
    return data.cache[features, count]
