"""A linear SVM solver that updates 16 classes in one pass over the rows, and ways to use it.

It is dual coordinate descent on the squared hinge loss, one class against the rest (Hsieh et al.
2008, as in liblinear). Blocks of classes are independent, so they run side by side.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.targets import Targets, concatenate
from fenlei.features.projection import unit_rows, unsigned
from fenlei.runtime.imports import Sparse, late
from fenlei.runtime.kernels import kernel
from fenlei.runtime.lanes import LANES, aligned, fill, load, prefetch, store
from fenlei.runtime.threads import parallel_map

CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A sparse matrix as kernels take it: row starts, columns, values."""

Gains = np.ndarray | Callable[[slice], np.ndarray]
"""How freely each feature's weight may grow: the same for all classes, or features by classes for
a block of them. A gain acts as if the feature were multiplied by its square root."""

_MOST_EPOCHS = 200
_MOST_IN_CACHE = 60_000  # Features, each of which has a cache line of weights.
_LEAST_RUNS, _LONGEST_RUN = 16_000, 64
_TOLERANCE = 0.03  # Stop when an epoch moves the dual variables by this share of their sum.
_BIAS_FEATURE = 0.25  # The square of a constant feature; a larger one slows every row's step.

_IMAGINED_ROWS = 2  # Drawn from the class prior, so that a rare feature says little.

_SHRINKAGE, _ROWS_TO_TRUST = 4.0, 1000


def fit_svm(
    matrix: Sparse,
    targets: Targets,
    row_weights: np.ndarray,
    costs: np.ndarray,
    seed: int,
    gains: Gains | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (features by classes) and biases. `costs[c]` is the cost of missing class c."""
    values, scales = matrix.data, None
    if isinstance(gains, np.ndarray):  # Scaling the rows once spares every step a look-up.
        scales, gains = np.sqrt(gains), None
        values = values * scales.take(matrix.indices)
    rows = (*unsigned(matrix)[:2], values)
    classes, row_weights = len(targets.classes), row_weights.astype(np.float32)
    weights = np.empty((matrix.shape[1], classes), np.float32)
    bias = np.empty(classes, np.float32)

    orders = _Orders(len(targets), seed)
    shared_curvatures = None if gains else _curvatures(rows, aligned(0))

    def fit_block(first: int) -> None:
        used = min(LANES, classes - first)
        block = slice(first, first + used)
        signs = np.zeros((len(targets), LANES), np.int8)
        signs[:, :used] = np.where(targets.members(block), 1, -1)
        ridges = np.ones((2, LANES), np.float32)
        ridges[:, :used] = 0.5 / np.stack([np.full(used, costs.min()), costs[block]])
        gain = aligned(matrix.shape[1] if gains else 0)
        if gains:
            gain[:, :used] = gains(block)
        solved = aligned(matrix.shape[1] + 1)
        curvatures = _curvatures(rows, gain) if shared_curvatures is None else shared_curvatures
        duals, ridged = aligned(len(signs)), (ridges, row_weights)
        for epoch in range(_MOST_EPOCHS):
            moved = _epoch(rows, orders[epoch], signs, ridged, gain, curvatures, duals, solved)
            if moved <= _TOLERANCE * duals.sum():
                break
        weights[:, block], bias[block] = solved[:-1, :used], solved[-1, :used]

    parallel_map(fit_block, range(0, classes, LANES))
    if scales is not None:
        weights *= scales[:, None]
    return weights, bias


def _curvatures(rows: Any, gains: np.ndarray) -> np.ndarray:
    curvatures = aligned(len(rows[0]) - 1)
    _fill_curvatures(rows, gains, curvatures)
    return curvatures


class _Orders:
    """Each epoch's random order, drawn once for all blocks.

    Of many rows, short runs stay together so that memory is read in sequence. Rows are sorted by
    hash, so a run is already a random sample.
    """

    def __init__(self, rows: int, seed: int) -> None:
        self.rows, self.run = rows, min(max(rows // _LEAST_RUNS, 1), _LONGEST_RUN)
        self.random, self.drawing = np.random.default_rng(seed), threading.Lock()
        self.drawn: list[np.ndarray] = []

    def __getitem__(self, epoch: int) -> np.ndarray:
        with self.drawing:
            if epoch == len(self.drawn):
                self.drawn.append(self.random.permutation(-(-self.rows // self.run)))
        if self.run == 1:
            return self.drawn[epoch]
        order = (self.drawn[epoch][:, None] * self.run + np.arange(self.run)).ravel()
        return order[order < self.rows]


@kernel
def _fill_curvatures(rows: CsrArrays, gains: np.ndarray, curvatures: np.ndarray) -> None:
    """Each row's squared length, as each class sees it."""
    starts, columns, values = rows
    for row in range(len(curvatures)):
        total = fill(_BIAS_FEATURE)
        for entry in range(starts[row], starts[row + 1]):
            square = fill(values[entry] * values[entry])
            total = total + (square * load(gains, columns[entry] * LANES) if len(gains) else square)
        store(curvatures, row * LANES, total)


@kernel
def _epoch(
    rows: CsrArrays,
    order: np.ndarray,
    signs: np.ndarray,
    ridges: tuple[np.ndarray, np.ndarray],
    gains: np.ndarray,
    curvatures: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Make each row's dual variables optimal in turn; returns how far they moved in all."""
    starts, columns, values = rows
    class_ridges, row_weights = ridges
    bias = (len(weights) - 1) * LANES
    work = np.empty(LANES, np.float32)
    moved, is_large = 0.0, len(weights) > _MOST_IN_CACHE
    for turn, row in enumerate(order):
        if turn + 2 < len(order):  # Rows come at random, so the processor cannot foresee them.
            ahead = order[turn + 2]
            for entry in range(np.int64(starts[ahead]), np.int64(starts[ahead + 1]), LANES):
                prefetch(columns, entry)
                prefetch(values, entry)
            following = order[turn + 1]
            for entry in range(
                np.int64(starts[following]), np.int64(starts[following + 1]) * is_large
            ):
                prefetch(weights, columns[entry] * LANES)
            prefetch(starts, order[min(turn + 4, len(order) - 1)])
            prefetch(signs, ahead * LANES)
            prefetch(duals, ahead * LANES)
            prefetch(curvatures, ahead * LANES)
        own, amounts = columns[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]
        scores, others = load(weights, bias), fill(0.0)  # Two sums hide each other's latency.
        for pair in range(len(own) // 2):
            scores = scores + fill(amounts[2 * pair]) * load(weights, own[2 * pair] * LANES)
            others = others + fill(amounts[2 * pair + 1]) * load(weights, own[2 * pair + 1] * LANES)
        if len(own) % 2:
            scores = scores + fill(amounts[-1]) * load(weights, own[-1] * LANES)
        store(work, 0, scores + others)
        distance, lightness = np.float32(0), np.float32(1) / row_weights[row]
        for lane in range(LANES):
            sign, dual = np.float32(signs[row, lane]), duals[row, lane]
            ridge = lightness * (class_ridges[1, lane] if sign > 0 else class_ridges[0, lane])
            slope = sign * (work[lane] - sign) + ridge * dual
            change = max(-slope / (curvatures[row, lane] + ridge), -dual)
            duals[row, lane] = dual + change
            work[lane] = sign * change
            distance += abs(change)
        if distance == 0:
            continue
        moved += float(distance)
        steps = load(work, 0)
        store(weights, bias, load(weights, bias) + steps * fill(_BIAS_FEATURE))
        for entry in range(len(own)):
            at = own[entry] * LANES
            step = fill(amounts[entry]) * (steps * load(gains, at) if len(gains) else steps)
            store(weights, at, load(weights, at) + step)
    return moved


# Ways to let some features matter more to a linear model, as gains for its solver.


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


# A linear SVM over dense features, to which each class's name is one more example.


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
