"""A weight matrix over n-gram features, stored small and applied straight to texts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fenlei.features.counts import Grams, count_text, scratch_for
from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import Recipe
from fenlei.features.table import find
from fenlei.features.vocabulary import row_length, term_weight
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel
from fenlei.runtime.lanes import LANES, fill, load, store
from fenlei.text.texts import Texts

MOST_WEIGHTS = 40_000_000
"""Features times columns, by default: about the size of the file in bytes."""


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

    def matrix(self) -> np.ndarray:
        return self.levels * self.scales[:, None]

    def apply(self, texts: Texts, bias: np.ndarray) -> np.ndarray:
        """The texts' feature matrix times the weights, plus `bias`, without making that matrix."""
        sums = np.empty((len(texts), len(bias)), np.float32)
        sums[:] = bias
        segmenter, weighting = self.featuriser.segmenter, self.featuriser.weighting
        for grams, table, factors, levels in self._blocks:
            codes = grams.codes(texts, segmenter)
            _add_scores(
                codes.points, codes.spans, grams.recipe, weighting, table, factors, levels, sums
            )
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
    scores: np.ndarray,
) -> None:
    """Add one vocabulary's part to each text's scores."""
    scratch = scratch_for(spans, recipe)
    _, keys, repeats, _ = scratch
    amounts = np.empty(len(keys), np.float32)
    sums = np.empty(scores.shape[1] + LANES, np.float32)
    for row in range(len(spans)):
        found = count_text(points, spans[row, 0], spans[row, 1], recipe, scratch)
        known = _keep_known(keys, repeats, found, table)
        total = squares = np.float32(0)
        for entry in range(known):
            value = term_weight(repeats[entry], weighting) * factors[keys[entry], 0]
            amounts[entry] = value * factors[keys[entry], 1]
            total += value
            squares += value * value
        _sum_rows(levels, scores.shape[1], keys, amounts, known, sums)
        length = row_length(total, squares, weighting)
        for column in range(scores.shape[1]):
            scores[row, column] += sums[column] / length


@kernel
def _keep_known(keys: np.ndarray, repeats: np.ndarray, found: int, table: np.ndarray) -> int:
    """Replace the keys by their columns, dropping unknown ones; returns how many remain."""
    known = 0
    for entry in range(found):
        column = find(table, np.int64(keys[entry]))
        keys[known], repeats[known] = column, repeats[entry]
        known += column >= 0
    return known


@kernel
def _sum_rows(
    levels: np.ndarray,
    width: int,
    rows: np.ndarray,
    amounts: np.ndarray,
    count: int,
    sums: np.ndarray,
) -> None:
    """`sums[:width]` becomes the sum of the first `count` rows, each times its amount."""
    for first in range(0, width, LANES):
        total = fill(0.0)
        for entry in range(count):
            total = total + fill(amounts[entry]) * load(levels, rows[entry] * width + first)
        store(sums, first, total)
