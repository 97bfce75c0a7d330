"""A weight matrix over n-gram features, stored small and applied straight to texts."""

import threading
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fenlei.features.counts import Grams, scratch_for
from fenlei.features.featuriser import Featuriser
from fenlei.features.hash_table import find
from fenlei.features.hashing import Recipe, text_keys
from fenlei.features.vocabulary import row_length, term_weight
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import LANES, fill, load, store
from fenlei.text.texts import Texts

MOST_WEIGHTS = 40_000_000
"""Features times columns, by default: about the size of the file in bytes."""

_own = threading.local()


@dataclass(frozen=True, eq=False)
class Weights:
    """One byte a weight: feature `f`'s row is `scales[f] * levels[f]`."""

    featuriser: Featuriser
    levels: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, featuriser: Featuriser, matrix: np.ndarray, scale: float = 1) -> "Weights":
        levels, scales = _quantise(np.ascontiguousarray(matrix[: featuriser.width], np.float32))
        return cls(featuriser, levels, scales * np.float32(scale))

    @classmethod
    def of_rows(cls, featuriser: Featuriser, matrix: np.ndarray, rows: np.ndarray) -> "Weights":
        """Feature `f` has the weights `matrix[rows[f]]`."""
        levels, scales = _quantise(np.ascontiguousarray(matrix, np.float32))
        return cls(featuriser, levels.take(rows, axis=0), scales[rows])

    def matrix(self) -> np.ndarray:
        return self.levels * self.scales[:, None]

    def apply(self, texts: Texts, bias: np.ndarray) -> np.ndarray:
        """The texts' feature matrix times the weights, plus `bias`, without making that matrix."""
        sums = np.empty((len(texts), len(bias)), np.float32)
        sums[:] = bias
        segmenter, weighting = self.featuriser.segmenter, self.featuriser.weighting
        for grams, table, factors, levels in self._blocks:
            codes = grams.codes(texts, segmenter)
            repeats = _zeroed(len(factors))
            text = codes.points, codes.spans, grams.recipe
            _add_scores(*text, weighting, table, factors, levels, repeats, sums)
        return sums

    @cached_property
    def _blocks(self) -> list[tuple[Grams, np.ndarray, np.ndarray, np.ndarray]]:
        """Each vocabulary's n-grams and table, its (IDF, scale) pairs, and its rows end to end."""
        blocks = []
        for vocabulary, (first, last) in zip(
            self.featuriser.vocabularies, pairwise(self.featuriser.bounds), strict=True
        ):
            factors = np.stack([vocabulary.idf, self.scales[first:last]], axis=1)
            # The kernel reads a full set of lanes even from the last row.
            levels = np.concatenate([self.levels[first:last].ravel(), np.zeros(LANES, np.int8)])
            blocks.append((vocabulary.grams, vocabulary.table, factors, levels))
        return blocks

    def state(self) -> checks.State:
        return {"features": self.featuriser.state(), "levels": self.levels, "scales": self.scales}

    @classmethod
    def restore(cls, state: checks.State, columns: int) -> "Weights":
        featuriser = Featuriser.restore(state["features"])
        levels = checks.array(state["levels"], np.int8, featuriser.width, columns)
        return cls(featuriser, levels, checks.array(state["scales"], np.float32, len(levels)))


def _zeroed(length: int) -> np.ndarray:
    """This thread's array of zeros. Making one for each call would outweigh scoring one text."""
    if len(getattr(_own, "zeros", ())) <= length:
        _own.zeros = np.zeros(length + 1, np.int32)
    return _own.zeros


@kernel
def _quantise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, scales = np.zeros(matrix.shape, np.int8), np.zeros(len(matrix), np.float32)
    for row in range(len(matrix)):
        largest = np.float32(1e-20)
        for column in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[row, column]))
        scales[row] = largest / 127
        for column in range(matrix.shape[1]):
            levels[row, column] = np.rint(matrix[row, column] / scales[row])
    return levels, scales


@kernel
def _add_scores(
    points: np.ndarray,
    spans: np.ndarray,
    recipe: Recipe,
    weighting: int,
    table: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    repeats: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add one vocabulary's part to each text's scores. `repeats` is zeroed before and after."""
    units, keys = scratch_for(spans, recipe)
    amounts = np.empty(len(keys), np.float32)
    sums = np.empty(scores.shape[1] + LANES, np.float32)
    for row in range(len(spans)):
        found = text_keys(points, spans[row, 0], spans[row, 1], recipe, units, keys)
        known = _keep_known(keys, found, table)
        length = _weigh(keys[:known], weighting, factors, repeats, amounts)
        _sum_rows(levels, scores.shape[1], keys, amounts, _keep_nonzero(keys, amounts, known), sums)
        for target in range(scores.shape[1]):
            scores[row, target] += sums[target] / length


# Looking up and closing gaps are separate loops in the next three steps. Where a write's place
# hangs on a cache miss, the processor cannot overlap that miss with the next.


@step
def _keep_known(keys: np.ndarray, found: int, table: np.ndarray) -> int:
    """Replace the keys by their columns, dropping unknown ones; returns how many remain."""
    for entry in range(found):
        keys[entry] = find(table, np.int64(keys[entry]))
    known = 0
    for entry in range(found):
        column = keys[known] = keys[entry]
        known += int(np.int32(column) >= 0)
    return known


@step
def _weigh(
    columns: np.ndarray,
    weighting: int,
    factors: np.ndarray,
    repeats: np.ndarray,
    amounts: np.ndarray,
) -> np.float32:
    """Give a column's first occurrence its amount, and any other 0; returns the row's length."""
    for column in columns:
        repeats[column] += 1
    total = squares = np.float32(0)
    for entry, column in enumerate(columns):
        value = term_weight(repeats[column], weighting) * factors[column, 0]
        amounts[entry], repeats[column] = value * factors[column, 1], 0
        total += value
        squares += value * value
    return row_length(total, squares, weighting)


@step
def _keep_nonzero(columns: np.ndarray, amounts: np.ndarray, count: int) -> int:
    kept = 0
    for entry in range(count):
        columns[kept], amounts[kept] = columns[entry], amounts[entry]
        kept += amounts[entry] != 0
    return kept


@step
def _sum_rows(
    levels: np.ndarray,
    width: int,
    rows: np.ndarray,
    amounts: np.ndarray,
    count: int,
    sums: np.ndarray,
) -> None:
    """`sums[:width]` becomes the sum of the first `count` rows, each times its amount."""
    paired = (width + LANES - 1) // (2 * LANES) * 2
    for first in range(0, paired * LANES, 2 * LANES):  # Two sums hide each other's latency.
        left = right = fill(0.0)
        for entry in range(count):
            amount, at = fill(amounts[entry]), rows[entry] * width + first
            left = left + amount * load(levels, at)
            right = right + amount * load(levels, at + LANES)
        store(sums, first, left)
        store(sums, first + LANES, right)
    if paired * LANES < width:
        last = fill(0.0)
        for entry in range(count):
            last = last + fill(amounts[entry]) * load(levels, rows[entry] * width + paired * LANES)
        store(sums, paired * LANES, last)
