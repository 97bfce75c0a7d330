"""Cosine nearest neighbours, through an inverted index."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.messages import Message
from fenlei.models.base import Description
from fenlei.models.ngrams import ReducibleSettings, RowsModel
from fenlei.models.settings import Between, choice, integer, setting
from fenlei.models.svm import CsrArrays
from fenlei.runtime import checks
from fenlei.runtime.imports import Sparse
from fenlei.runtime.kernels import kernel, step
from fenlei.text.texts import Texts

_MOST_NEIGHBOURS = 1000
_SMOOTHING = 0.01


@dataclass(frozen=True)
class KnnSettings(ReducibleSettings):
    k: int | None = setting(None, integer(1, _MOST_NEIGHBOURS), "Neighbours.", Between(1, 50))
    vote: str = setting(
        "weighted",
        choice("weighted", "plain"),
        "Whether nearer counts more.",
        ("weighted", "plain"),
    )


class Knn(RowsModel):
    name = "knn"
    settings: KnnSettings
    holds_rows = True

    def fit(self, data: Examples, seed: int) -> None:
        index = _unit_rows(self.fit_rows(data, seed)).tocsc()
        self.index: CsrArrays = (
            index.indptr.astype(np.int64),
            index.indices.astype(np.int32),
            index.data,
        )
        self.targets = data.targets.values.astype(np.int32)
        self.row_weights = data.weights.astype(np.float32)
        self.classes = len(data.classes)
        self.k = self.settings.k or int(np.clip(np.sqrt(len(data) / self.classes), 3, 25))
        self.weighted = self.settings.vote == "weighted"

    def scores(self, texts: Texts) -> np.ndarray:
        rows = _unit_rows(self.rows(texts))
        votes = np.zeros((len(texts), self.classes), np.float32)
        queries = rows.indptr, rows.indices, rows.data
        _vote(queries, self.index, self.targets, self.row_weights, self.k, self.weighted, votes)
        return np.log(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-30) + _SMOOTHING)

    def describe(self) -> Description:
        vote = Message("vote of the {k} nearest of {rows:,} rows", k=self.k, rows=len(self.targets))
        return Description([*self.input_layers(), vote], self.width, len(self.index[2]))

    def state(self) -> checks.State:
        own = {"index": self.index, "targets": self.targets, "k": self.k, "weighted": self.weighted}
        return super().state() | own | {"row_weights": self.row_weights}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.restore_rows(state)
        model.targets = checks.indexes(state["targets"], classes)
        weights = state.get("row_weights", np.ones(len(model.targets), np.float32))  # As format 1.
        model.row_weights = checks.array(weights, np.float32, len(model.targets))
        checks.require((model.row_weights >= 0).all(), "a number is out of range")
        starts, rows, values = state["index"]
        model.index = (
            checks.offsets(starts, len(rows), model.width),
            checks.indexes(rows, len(model.targets)),
            checks.array(values, np.float32, len(rows)),
        )
        model.classes = classes
        model.k = checks.integer(state["k"], 1, _MOST_NEIGHBOURS)
        model.weighted = bool(state["weighted"])
        return model


def _unit_rows(matrix: Sparse) -> Sparse:
    scaled = matrix.copy()
    lengths = np.sqrt(scaled.power(2).sum(axis=1))
    scaled.data /= np.repeat(np.maximum(lengths, 1e-12), np.diff(scaled.indptr))
    return scaled


@kernel
def _vote(
    queries: CsrArrays,
    index: CsrArrays,
    targets: np.ndarray,
    row_weights: np.ndarray,
    k: int,
    weighted: bool,
    votes: np.ndarray,
) -> None:
    """Add up the votes of each query's k most similar training rows."""
    starts, columns, values = queries
    index_starts, index_rows, index_values = index
    similarities = np.zeros(len(targets), np.float32)
    nearest, closeness = np.empty(k, np.int64), np.empty(k, np.float32)
    for query in range(len(votes)):
        for entry in range(starts[query], starts[query + 1]):
            for posting in range(index_starts[columns[entry]], index_starts[columns[entry] + 1]):
                similarities[index_rows[posting]] += values[entry] * index_values[posting]
        _take_largest(similarities, nearest, closeness)
        for place in range(k):
            if closeness[place] > 0:
                # In a plain vote, closeness only breaks ties.
                weight = closeness[place] ** 2 if weighted else 1 + closeness[place] / (100 * k)
                votes[query, targets[nearest[place]]] += weight * row_weights[nearest[place]]


@step
def _take_largest(values: np.ndarray, rows: np.ndarray, largest: np.ndarray) -> None:
    """Put the largest positive values and their rows in order, and zero `values` for reuse."""
    for place in range(len(largest)):
        largest[place] = 0
    for row in range(len(values)):
        value, place = values[row], len(largest) - 1
        values[row] = 0
        if value > largest[place]:
            while place and value > largest[place - 1]:
                rows[place], largest[place] = rows[place - 1], largest[place - 1]
                place -= 1
            rows[place], largest[place] = row, value
