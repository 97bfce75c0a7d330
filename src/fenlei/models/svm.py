"""A linear SVM solver that updates 16 classes in one pass over the rows.

It is dual coordinate descent on the squared hinge loss, one class against the rest (Hsieh et al.
2008, as in liblinear). Blocks of classes are independent, so they run side by side.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from fenlei.data.targets import Targets
from fenlei.runtime.kernels import kernel
from fenlei.runtime.lanes import LANES, fill, load, prefetch, store
from fenlei.runtime.late import Sparse
from fenlei.runtime.threads import parallel_map

CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A sparse matrix as kernels take it: row starts, columns, values."""

Gains = np.ndarray | Callable[[slice], np.ndarray]
"""How freely each feature's weight may grow: the same for all classes, or features by classes for
a block of them. A gain acts as if the feature were multiplied by its square root."""

_MOST_EPOCHS = 200
_LEAST_RUNS, _LONGEST_RUN = 16_000, 64
_TOLERANCE = 0.03  # Stop when an epoch moves the dual variables by this share of their sum.
_BIAS_FEATURE = 0.25  # The square of a constant feature; a larger one slows every row's step.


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
    # Unsigned, so that no index is checked for counting from the end.
    rows = (*(each.view(f"u{each.itemsize}") for each in (matrix.indptr, matrix.indices)), values)
    classes, row_weights = len(targets.classes), row_weights.astype(np.float32)
    weights = np.empty((matrix.shape[1], classes), np.float32)
    bias = np.empty(classes, np.float32)

    orders = _Orders(len(targets), seed)
    shared_curvatures = None if gains else _curvatures(rows, _aligned(0))

    def fit_block(first: int) -> None:
        used = min(LANES, classes - first)
        block = slice(first, first + used)
        signs = np.zeros((len(targets), LANES), np.int8)
        signs[:, :used] = np.where(targets.members(block), 1, -1)
        ridges = np.ones((2, LANES), np.float32)
        ridges[:, :used] = 0.5 / np.stack([np.full(used, costs.min()), costs[block]])
        gain = _aligned(matrix.shape[1] if gains else 0)
        if gains:
            gain[:, :used] = gains(block)
        solved = _aligned(matrix.shape[1] + 1)
        curvatures = _curvatures(rows, gain) if shared_curvatures is None else shared_curvatures
        duals, ridged = _aligned(len(signs)), (ridges, row_weights)
        for epoch in range(_MOST_EPOCHS):
            moved = _epoch(rows, orders[epoch], signs, ridged, gain, curvatures, duals, solved)
            if moved <= _TOLERANCE * duals.sum():
                break
        weights[:, block], bias[block] = solved[:-1, :used], solved[-1, :used]

    parallel_map(fit_block, range(0, classes, LANES))
    if scales is not None:
        weights *= scales[:, None]
    return weights, bias


def _aligned(length: int) -> np.ndarray:
    """Zeroed rows of lanes, each on one cache line."""
    memory = np.zeros((length + 1) * LANES, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + length * LANES].reshape(length, LANES)


def _curvatures(rows: Any, gains: np.ndarray) -> np.ndarray:
    curvatures = _aligned(len(rows[0]) - 1)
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
    moved = 0.0
    for turn, row in enumerate(order):
        if turn + 2 < len(order):  # Rows come at random, so the processor cannot foresee them.
            ahead = order[turn + 2]
            for entry in range(np.int64(starts[ahead]), np.int64(starts[ahead + 1]), LANES):
                prefetch(columns, entry)
                prefetch(values, entry)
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
