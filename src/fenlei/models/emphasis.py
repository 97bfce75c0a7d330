"""Ways to let some features matter more to a linear model, as gains for its solver."""

from collections.abc import Callable

import numpy as np

from fenlei.data.examples import Examples
from fenlei.models.svm import Gains
from fenlei.runtime.late import Sparse

_IMAGINED_ROWS = 2  # Drawn from the class prior, so that a rare feature says little.


def class_totals(matrix: Sparse, data: Examples, weighted: bool = False) -> Sparse:
    """Each feature's sum over the rows of each class."""
    members = data.targets.matrix().T * (data.weights if weighted else 1)
    return (members.tocsr().astype(np.float32) @ matrix).T


def column_energies(matrix: Sparse) -> np.ndarray:
    return _column_sums(matrix, matrix.data**2)


def common(matrix: Sparse, data: Examples) -> np.ndarray:
    """Favour common features, which partly undoes IDF."""
    idf = 1 + np.log((1 + len(data)) / (1 + _frequencies(matrix)))
    return _same_for_all(matrix, 1 / idf)


def specific(matrix: Sparse, data: Examples) -> np.ndarray:
    """Favour features whose rows have an unusual mix of classes (KL divergence from the prior)."""
    counts = class_totals(_presence(matrix), data).tocoo()
    prior = data.targets.sizes() / len(data)
    rows = _frequencies(matrix) + _IMAGINED_ROWS
    shares = (counts.data + _IMAGINED_ROWS * prior[counts.col]) / rows[counts.row]
    seen = np.bincount(counts.row, shares * np.log(shares / prior[counts.col]), len(rows))
    unseen = prior.sum() - np.bincount(counts.row, prior[counts.col], len(rows))
    divergence = seen + unseen * _IMAGINED_ROWS / rows * np.log(_IMAGINED_ROWS / rows)
    return _same_for_all(matrix, _unit_mean(matrix, divergence.clip(min=1e-6)) + 0.1)


def contrast(matrix: Sparse, data: Examples) -> Gains:
    """For each class, favour features by their naive Bayes log ratio (Wang and Manning 2012)."""
    counts = class_totals(_presence(matrix), data)
    frequencies = _frequencies(matrix).astype(np.float32)[:, None]

    def gains(classes: slice) -> np.ndarray:
        inside = counts[:, classes].toarray(order="C") + 1
        outside = frequencies - inside + 2
        return np.abs(np.log(inside / outside * (outside.sum(axis=0) / inside.sum(axis=0)))) / 2

    return gains


def focused(matrix: Sparse, columns: slice, base: Gains | None) -> Gains:
    """`base`, with all but these columns nearly left out."""
    focus = np.full(matrix.shape[1], 0.03)
    focus[columns] = 1
    only = _same_for_all(matrix, focus)
    if callable(base):
        return lambda classes: only[:, None] * base(classes)
    return only if base is None else only * base


EMPHASES: dict[str, Callable[[Sparse, Examples], Gains]] = {
    "common": common,
    "specific": specific,
    "contrast": contrast,
}


def _presence(matrix: Sparse) -> Sparse:
    return type(matrix)((np.ones_like(matrix.data), matrix.indices, matrix.indptr), matrix.shape)


def _frequencies(matrix: Sparse) -> np.ndarray:
    return _column_sums(matrix, np.ones_like(matrix.data))


def _column_sums(matrix: Sparse, values: np.ndarray) -> np.ndarray:
    """Of other values in the matrix's places. It is several times as fast as `np.bincount`."""
    other = type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)
    return (np.ones(matrix.shape[0], np.float32) @ other).astype(np.float64)


def _unit_mean(matrix: Sparse, gains: np.ndarray) -> np.ndarray:
    """Gains scaled to leave rows their mean length, so that `strength` keeps its meaning."""
    return gains / np.average(gains, weights=column_energies(matrix) + 1e-12)


def _same_for_all(matrix: Sparse, gains: np.ndarray) -> np.ndarray:
    return _unit_mean(matrix, gains).astype(np.float32)
