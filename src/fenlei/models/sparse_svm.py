"""A linear SVM with an L1 penalty, which leaves most weights at zero.

It is coordinate descent with Newton steps on the squared hinge loss (Yuan et al. 2010). liblinear
does the same, but only one fit at a time, and on a few hundred rows scikit-learn's checks and
import take longer than its solver.
"""

from functools import lru_cache

import numpy as np

from fenlei.models.svm import CsrArrays
from fenlei.runtime.imports import Sparse
from fenlei.runtime.kernels import kernel, step

_MOST_PASSES, _MOST_HALVINGS = 1000, 20
_TOLERANCE = 0.01
_LEAST_DECREASE = 0.01  # Of what a step's slope promises.
_TINY = 1e-12
_DRAWS = 1 << 18


def fit_sparse_svm(
    columns: Sparse, scales: np.ndarray, member: np.ndarray, costs: np.ndarray, seed: int
) -> np.ndarray:
    """One class's weights, and last its bias. `columns` is by columns, each of which counts as if
    it were multiplied by its scale, and `costs` has what each row's mistake costs."""
    count = len(member)
    starts = np.append(columns.indptr, columns.nnz + count).astype(np.uint64)
    rows = np.append(columns.indices, np.arange(count)).astype(np.uint32)
    values = np.append(columns.data * scales.repeat(np.diff(columns.indptr)), np.ones(count))
    values *= np.where(member, 1.0, -1.0).take(rows)
    tolerance = _TOLERANCE * min(member.sum(), count - member.sum()) / count
    weights, order = np.zeros(len(starts) - 1), np.arange(len(starts) - 1, dtype=np.uint32)
    _descend((starts, rows, values), costs, _draws(seed), tolerance, order, np.ones(count), weights)
    return weights * np.append(scales, 1)


@lru_cache(maxsize=1)
def _draws(seed: int) -> np.ndarray:
    """The numbers that liblinear would draw under scikit-learn, so that the two can be compared."""
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31 - 1))
    return random.randint(2**32, size=_DRAWS, dtype=np.uint32)


@kernel
def _descend(
    columns: CsrArrays,
    costs: np.ndarray,
    draws: np.ndarray,
    tolerance: float,
    order: np.ndarray,
    slacks: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Values carry their rows' signs. A row's slack is how far it falls short of its margin.

    A weight that is well settled at zero leaves the active ones, until those have converged.
    """
    starts, all_rows, all_values = columns
    active, drawn, first_total, margin = len(order), np.int64(0), -1.0, np.inf
    for _ in range(_MOST_PASSES):
        for at in range(active):
            other = at + (np.int64(draws[drawn & _DRAWS - 1]) * (active - at) >> 32)
            order[at], order[other], drawn = order[other], order[at], drawn + 1
        worst, total, at = 0.0, 0.0, 0
        while at < active:
            feature = order[at]
            own, weight = slice(starts[feature], starts[feature + 1]), weights[feature]
            rows, values = all_rows[own], all_values[own]
            slope = curvature = 0.0
            for entry in range(len(rows)):
                pull = 2 * costs[rows[entry]] * values[entry] * (slacks[rows[entry]] > 0)
                slope, curvature = (
                    slope - pull * slacks[rows[entry]],
                    curvature + pull * values[entry],
                )
            if weight == 0 and abs(slope) < 1 - margin:
                active -= 1
                order[at], order[active] = order[active], order[at]
                continue
            violation = abs(slope + np.sign(weight)) if weight else max(abs(slope) - 1, 0.0)
            worst, total, at = max(worst, violation), total + violation, at + 1
            curvature = max(curvature, _TINY)
            change = min(max(-weight, -(slope + 1) / curvature), -(slope - 1) / curvature)
            if abs(change) >= _TINY:
                weights[feature] += _line_search(weight, change, slope, rows, values, costs, slacks)
        first_total = total if first_total < 0 else first_total
        if total > tolerance * first_total:
            margin = worst / len(slacks)
        elif active < len(order):
            active, margin = len(order), np.inf
        else:
            return


@step
def _line_search(
    weight: float,
    change: float,
    slope: float,
    rows: np.ndarray,
    values: np.ndarray,
    costs: np.ndarray,
    slacks: np.ndarray,
) -> float:
    """Halve the change until it lowers the objective enough, and bring the slacks up to date."""
    promised = abs(weight + change) - abs(weight) + slope * change
    for _ in range(_MOST_HALVINGS):
        rise = abs(weight + change) - abs(weight)
        for entry in range(len(rows)):
            old = slacks[rows[entry]]
            old, new = max(old, 0.0), max(old - change * values[entry], 0.0)
            rise += costs[rows[entry]] * (new - old) * (new + old)
        if rise <= _LEAST_DECREASE * promised:
            break
        change, promised = change / 2, promised / 2
    for entry in range(len(rows)):
        slacks[rows[entry]] -= change * values[entry]
    return change
