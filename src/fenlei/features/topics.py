"""Latent topics: the directions in which many texts' n-grams vary together."""

import numpy as np

from fenlei.features.projection import Projection
from fenlei.runtime.late import Sparse, late


def topics_of(matrix: Sparse, count: int) -> Projection:
    """A randomised SVD: exact components would take several times as long, and be no better."""
    svd = late("sklearn.utils.extmath").randomized_svd
    axes = svd(matrix, min(count, *matrix.shape), n_iter=3, random_state=0)[2].T
    axes = np.ascontiguousarray(axes, np.float32)
    return Projection(axes, -matrix.mean(axis=0) @ axes)
