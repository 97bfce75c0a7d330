"""A linear SVM solver that updates 16 classes in one pass over the rows.

It is dual coordinate descent on the squared hinge loss, one class against the rest (Hsieh et al.
2008, as in liblinear). Blocks of classes are independent, so they run side by side.
"""

from collections.abc import Callable

import numpy as np

from fenlei.data.targets import Targets
from fenlei.runtime.kernels import kernel
from fenlei.runtime.lanes import LANES, fill, load, prefetch, store
from fenlei.runtime.late import Sparse
from fenlei.runtime.threads import parallel_map

CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A sparse matrix as kernels take it: row starts, columns, values."""

Gains = Callable[[slice], np.ndarray]
"""For a block of classes, how freely each feature's weight may grow: features by classes, or one
column for all. A gain acts as if the feature were multiplied by its square root."""

_MOST_EPOCHS = 200
_LEAST_RUNS, _LONGEST_RUN = 16_000, 64
_CACHED_FEATURES = 100_000  # With more, the next row's weights are fetched ahead.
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
    rows = matrix.indptr, matrix.indices, matrix.data
    classes, row_weights = len(targets.classes), row_weights.astype(np.float32)
    weights = np.empty((matrix.shape[1], classes), np.float32)
    bias = np.empty(classes, np.float32)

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
        _solve(rows, signs, (ridges, row_weights), gain, solved, seed)
        weights[:, block], bias[block] = solved[:-1, :used], solved[-1, :used]

    parallel_map(fit_block, range(0, classes, LANES))
    return weights, bias


def _aligned(length: int) -> np.ndarray:
    """Zeroed rows of lanes, each on one cache line."""
    memory = np.zeros((length + 1) * LANES, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + length * LANES].reshape(length, LANES)


def _solve(
    rows: CsrArrays,
    signs: np.ndarray,
    ridges: tuple[np.ndarray, np.ndarray],
    gains: np.ndarray,
    weights: np.ndarray,
    seed: int,
) -> None:
    duals, curvatures = _aligned(len(signs)), _aligned(len(signs))
    _fill_curvatures(rows, gains, curvatures)
    random = np.random.default_rng(seed)
    for _ in range(_MOST_EPOCHS):
        order = _shuffled(len(signs), random)
        moved = _epoch(rows, order, signs, ridges, gains, curvatures, duals, weights)
        if moved <= _TOLERANCE * duals.sum():
            break


def _shuffled(rows: int, random: np.random.Generator) -> np.ndarray:
    """A random order that, for many rows, keeps short runs together so that memory is read in
    sequence. Rows are sorted by hash, so a run is already a random sample."""
    run = min(max(rows // _LEAST_RUNS, 1), _LONGEST_RUN)
    order = (random.permutation(-(-rows // run))[:, None] * run + np.arange(run)).ravel()
    return order[order < rows]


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
        if len(weights) > _CACHED_FEATURES and turn + 1 < len(order):
            for entry in range(starts[order[turn + 1]], starts[order[turn + 1] + 1]):
                prefetch(weights, columns[entry] * LANES)
        scores = load(weights, bias)
        for entry in range(starts[row], starts[row + 1]):
            scores = scores + fill(values[entry]) * load(weights, columns[entry] * LANES)
        store(work, 0, scores)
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
        for entry in range(starts[row], starts[row + 1]):
            at = columns[entry] * LANES
            step = fill(values[entry]) * (steps * load(gains, at) if len(gains) else steps)
            store(weights, at, load(weights, at) + step)
    return moved
