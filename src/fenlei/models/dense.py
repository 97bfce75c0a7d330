"""A linear SVM over dense features, to which each class's name is one more example."""

from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.targets import concatenate
from fenlei.features.vectors.words import unit_rows
from fenlei.models.svm import fit_svm
from fenlei.runtime.late import Sparse, late

_SHRINKAGE, _ROWS_TO_TRUST = 4.0, 1000


def fit_dense(
    rows: np.ndarray, names: np.ndarray, data: Examples, seed: int, strength: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases. `names` has a row for each class, of zeros if its name says nothing."""
    named = np.flatnonzero(names.any(axis=1))
    own = data.targets.from_pairs(data.classes, len(named), (np.arange(len(named)), named))
    targets = concatenate([data.targets, own])
    scale = float(np.sqrt(np.vdot(rows, rows) / max(len(rows), 1))) or 1.0
    matrix = _as_sparse(np.concatenate([rows / np.float32(scale), unit_rows(names[named])]))
    sizes = targets.sizes() + 1
    costs = strength * np.sqrt(sizes.max() / sizes)
    row_weights = np.append(data.weights, np.ones(len(named)))
    weights, bias = fit_svm(matrix, targets, row_weights, costs, seed)
    return weights / np.float32(scale), bias


def fit_discriminant(
    rows: np.ndarray, names: np.ndarray, members: Any, row_weights: np.ndarray
) -> np.ndarray:
    """Each class's mean direction, in a space that discounts how texts vary within a class.

    With a few rows a class, it is steadier than the SVM. `members` has each row's share in each
    class, and `row_weights` how many labels each row is worth.
    """
    directions, members = unit_rows(rows), members.astype(np.float32)
    row_weights = row_weights.astype(np.float32)
    totals = members.T @ (directions * row_weights[:, None]) + unit_rows(names)
    means = totals / (members.T @ row_weights + 1)[:, None]
    directions -= members @ means
    scatter = directions.T @ directions / max(len(rows), 1)
    trust = min(1, _ROWS_TO_TRUST / max(float(row_weights.sum()), 1))
    shrinkage = _SHRINKAGE * trust * scatter.diagonal().mean()
    weights = np.linalg.solve(scatter + (shrinkage + 1e-9) * np.eye(len(scatter)), means.T)
    weights /= np.sqrt((weights * means.T).sum(axis=0) + 1e-9)
    return weights.astype(np.float32)


def name_directions(names: np.ndarray) -> np.ndarray:
    """Features by classes: how each class's name differs from the others'."""
    named = names.any(axis=1, keepdims=True)
    directions = unit_rows(names)
    return (unit_rows(directions - directions.sum(axis=0) / max(named.sum(), 1)) * named).T


def _as_sparse(rows: np.ndarray) -> Sparse:
    """The solver's layout, without the search for zeros."""
    count, width = rows.shape
    index = np.int32 if rows.size < 2**31 else np.int64
    columns, starts = np.tile(np.arange(width, dtype=index), count), np.arange(count + 1) * width
    values = rows.astype(np.float32, copy=False).ravel()
    return late("scipy.sparse").csr_array((values, columns, starts.astype(index)), rows.shape)
