"""Dense directions in a sparse matrix: its principal components, and its latent topics."""

from dataclasses import dataclass

import numpy as np

from fenlei.runtime import checks
from fenlei.runtime.imports import Sparse, late
from fenlei.runtime.kernels import kernel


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
        pca = late("sklearn.decomposition").PCA(components, svd_solver="arpack", random_state=seed)
        pca.fit(matrix)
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


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-6))


def dense_product(left: Sparse, right: Sparse) -> np.ndarray:
    """`(left @ right).toarray()` for float32 matrices by rows, several times as fast."""
    product = np.zeros((left.shape[0], right.shape[1]), np.float32)
    _add_product(unsigned(left), unsigned(right), product)
    return product


def unsigned(matrix: Sparse) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its starts, indexes and values. No unsigned index is checked for counting from the end."""
    starts, indexes = (each.view(f"u{each.itemsize}") for each in (matrix.indptr, matrix.indices))
    return starts, indexes, matrix.data


@kernel
def _add_product(left: tuple, right: tuple, product: np.ndarray) -> None:
    (starts, inner, values), (firsts, columns, weights) = left, right
    for row in range(len(product)):
        own = product[row]
        for entry in range(starts[row], starts[row + 1]):
            for at in range(firsts[inner[entry]], firsts[inner[entry] + 1]):
                own[columns[at]] += values[entry] * weights[at]


def topics_of(matrix: Sparse, count: int) -> Projection:
    """A randomised SVD: exact components would take several times as long, and be no better."""
    svd = late("sklearn.utils.extmath").randomized_svd
    axes = svd(matrix, min(count, *matrix.shape), n_iter=3, random_state=0)[2].T
    axes = np.ascontiguousarray(axes, np.float32)
    return Projection(axes, -matrix.mean(axis=0) @ axes)
