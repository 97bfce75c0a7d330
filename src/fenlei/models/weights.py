"""Linear weights, stored small, and the kernel that takes texts straight to scores."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.counts import count_text, scratch_for
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.hashing import Recipe
from fenlei.features.table import find
from fenlei.features.vocabulary import TFIDF, term_weight
from fenlei.models.base import Description, Model
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel
from fenlei.runtime.lanes import LANES, fill, load, store
from fenlei.text.texts import Texts

MOST_WEIGHTS = 40_000_000
"""Features times classes, by default: about the size of the file in bytes."""


@dataclass(frozen=True, eq=False)
class Quantised:
    """A matrix at one byte an entry: row `f` is `scales[f] * levels[f]`."""

    levels: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> "Quantised":
        return cls(*_quantise(np.ascontiguousarray(matrix, np.float32)))

    def matrix(self) -> np.ndarray:
        return self.levels * self.scales[:, None]

    def padded(self, rows: slice = slice(None)) -> np.ndarray:
        """These rows end to end, with room for a kernel to read a full set of lanes anywhere."""
        return np.concatenate([self.levels[rows].ravel(), np.zeros(LANES, np.int8)])

    def state(self) -> checks.State:
        return {"levels": self.levels, "scales": self.scales}

    @classmethod
    def restore(cls, state: checks.State, rows: int, columns: int | None) -> "Quantised":
        levels = checks.array(state["levels"], np.int8, rows, columns)
        return cls(levels, checks.array(state["scales"], np.float32, rows))


class WeightsModel(Model):
    """A model whose scores are its feature vector times a matrix, plus a bias."""

    featuriser: Featuriser
    weights: Quantised
    bias: np.ndarray

    @abstractmethod
    def feature_set(self, data: Examples) -> FeatureSet: ...

    def prepare(self, data: Examples) -> None:
        self.feature_set(data).fit_matrix(data)

    def keep(
        self, featuriser: Featuriser, weights: np.ndarray, bias: np.ndarray, scale: float = 1
    ) -> Self:
        """Become the model with `scale` times these weights and this bias."""
        self.featuriser = featuriser
        self.weights = Quantised.of(weights[: featuriser.width])
        self.weights.scales[:] *= scale
        self.bias = (scale * bias).astype(np.float32)
        return self

    def scores(self, texts: Texts) -> np.ndarray:
        scores = np.empty((len(texts), len(self.bias)), np.float32)
        scores[:] = self.bias
        segmenter, weighting = self.featuriser.segmenter, self.featuriser.weighting
        for vocabulary, (factors, levels) in zip(
            self.featuriser.vocabularies, self._blocks, strict=True
        ):
            codes, recipe = vocabulary.grams.codes(texts, segmenter), vocabulary.grams.recipe
            table = vocabulary.table
            _add_scores(
                codes.points, codes.spans, recipe, weighting, table, factors, levels, scores
            )
        return scores

    def describe(self) -> Description:
        layers = [str(self.featuriser), f"linear map to {len(self.bias)} classes"]
        return Description(layers, self.featuriser.width, self.weights.levels.size + len(self.bias))

    def state(self) -> checks.State:
        return {"features": self.featuriser.state(), "bias": self.bias, **self.weights.state()}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls(None)
        model.featuriser = Featuriser.restore(state["features"])
        model.weights = Quantised.restore(state, model.featuriser.width, classes)
        model.bias = checks.array(state["bias"], np.float32, classes)
        return model

    @cached_property
    def _blocks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each vocabulary, its features' (IDF, scale) pairs and their weight rows."""
        parts = [slice(*ends) for ends in pairwise(self.featuriser.bounds)]
        return [
            (np.stack([each.idf, self.weights.scales[rows]], axis=1), self.weights.padded(rows))
            for each, rows in zip(self.featuriser.vocabularies, parts, strict=True)
        ]


def fold(shares: Sequence[tuple[WeightsModel, float]]) -> WeightsModel:
    """One model that scores as the weighted sum of several with the same featuriser."""
    first = shares[0][0]
    weights = np.zeros(first.weights.levels.shape, np.float32)
    bias = np.zeros_like(first.bias)
    for model, share in shares:
        weights += np.float32(share) * model.weights.matrix()
        bias += share * model.bias
    return type(first)(first.settings).keep(first.featuriser, weights, bias)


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
        squares = np.float32(0)
        for entry in range(known):
            value = term_weight(repeats[entry], weighting) * factors[keys[entry], 0]
            amounts[entry] = value * factors[keys[entry], 1]
            squares += value * value
        sum_rows(levels, scores.shape[1], keys, amounts, known, sums)
        length = np.sqrt(squares) if weighting == TFIDF and known else np.float32(1)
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
def sum_rows(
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
