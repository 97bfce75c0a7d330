"""Principal components of a sparse matrix, found without making it dense."""

from dataclasses import dataclass

import numpy as np

from fenlei.runtime import checks
from fenlei.runtime.late import Sparse, late


@dataclass(frozen=True, eq=False)
class Projection:
    """A row's components are `row @ axes + offset`."""

    axes: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, matrix: Sparse, components: int, seed: int) -> "Projection | None":
        """None when `components` is 0, or the matrix is too small to reduce."""
        components = min(components, min(matrix.shape) - 1)
        if components < 1 or not (matrix.max(axis=0) - matrix.min(axis=0)).count_nonzero():
            return None
        pca = (
            late("sklearn.decomposition")
            .PCA(components, svd_solver="arpack", random_state=seed)
            .fit(matrix)
        )
        axes = np.ascontiguousarray(pca.components_.T, np.float32)
        return cls(axes, (-pca.mean_ @ axes).astype(np.float32))

    def state(self) -> checks.State:
        return {"axes": self.axes, "offset": self.offset}

    @classmethod
    def restore(cls, state: checks.State, width: int) -> "Projection":
        axes = checks.array(state["axes"], np.float32, width, None)
        return cls(axes, checks.array(state["offset"], np.float32, axes.shape[1]))


def project(matrix: Sparse, projection: Projection | None) -> Sparse:
    """The components of each row, in the sparse layout that every learner here takes."""
    if projection is None:
        return matrix
    return type(matrix)(matrix @ projection.axes + projection.offset)
