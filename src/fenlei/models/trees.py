"""A decision tree and a random forest: stored and walked as plain arrays."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet
from fenlei.messages import Message
from fenlei.models.base import Description
from fenlei.models.ngrams import ReducibleSettings, RowsModel
from fenlei.models.settings import Between, integer, number, setting
from fenlei.models.svm import CsrArrays
from fenlei.models.tree_growing import Grown, grower_for
from fenlei.runtime import checks
from fenlei.runtime.clock import check_time
from fenlei.runtime.kernels import light_kernel
from fenlei.runtime.threads import parallel_map
from fenlei.text.texts import Texts

_SMOOTHING = 0.01
_MOST_FEATURES = 30_000
_MOST_ROWS_A_TREE = 20_000


@dataclass(frozen=True)
class TreeSettings(ReducibleSettings):
    depth: int = setting(0, integer(0), "Greatest depth; 0 is no limit.", (0, 8, 15, 30, 100))
    leaf: int = setting(1, integer(1), "Fewest rows in a leaf.", (1, 2, 5))
    split_features: float | None = setting(
        None, number(0.0001, 1), "Share of the features tried at each split.", Between(0.005, 0.5)
    )


@dataclass(frozen=True)
class ForestSettings(TreeSettings):
    trees: int | None = setting(None, integer(1, 10_000), "Number of trees.", (100, 200, 400))


class _Nodes(NamedTuple):
    """Every tree's nodes end to end. A split's children come after it; a leaf's `left` is -1.

    A leaf gives `shares[j]` to class `classes[j]` for each j in its range of `starts`.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    starts: np.ndarray
    classes: np.ndarray
    shares: np.ndarray


class Tree(RowsModel):
    name = "tree"
    settings: TreeSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        weighting = "tfidf" if self.settings.pca else "binary"
        return self.settings.feature_set(data.texts, weighting, _MOST_FEATURES)

    def fit(self, data: Examples, seed: int) -> None:
        matrix, settings = self.fit_rows(data, seed), self.settings
        self.classes = len(data.classes)
        present, targets = np.unique(data.targets.values, return_inverse=True)
        seeds = np.random.default_rng(seed).integers(2**31, size=self._trees(len(data))).tolist()
        limits = settings.depth or len(data), settings.leaf, self._split_features(matrix.shape[1])
        grow = grower_for(matrix, targets, limits)

        def grown(seed: int) -> Grown:
            check_time()
            return grow(self._draws(data.weights, seed), seed)

        self.nodes = _flatten(parallel_map(grown, seeds), present)

    def _trees(self, rows: int) -> int:
        return 1

    def _split_features(self, features: int) -> int:
        return max(1, int((self.settings.split_features or 1) * features))

    def _draws(self, weights: np.ndarray, seed: int) -> np.ndarray:
        """How often each row counts in one tree."""
        return weights

    def scores(self, texts: Texts) -> np.ndarray:
        rows = self.rows(texts)
        votes = np.zeros((len(texts), self.classes), np.float32)
        _walk((rows.indptr, rows.indices, rows.data), self.width, tuple(self.nodes), votes)
        return np.log(votes / np.float32(len(self.nodes.roots)) + _SMOOTHING)

    def describe(self) -> Description:
        trees, nodes = len(self.nodes.roots), len(self.nodes.left)
        shape = Message("{nodes:,} nodes in {trees:,} tree(s)", nodes=nodes, trees=trees)
        return Description([*self.input_layers(), shape], self.width, nodes)

    def state(self) -> checks.State:
        return super().state() | self.nodes._asdict()

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.restore_rows(state)
        model.classes = classes
        count, votes = len(state["left"]), len(state["classes"])
        model.nodes = nodes = _Nodes(
            checks.indexes(state["roots"], count),
            checks.indexes(state["feature"], model.width, count),
            checks.array(state["threshold"], np.float32, count),
            checks.indexes(state["left"], count, count, lowest=-1),
            checks.indexes(state["right"], count, count, lowest=-1),
            checks.offsets(state["starts"], votes, count),
            checks.indexes(state["classes"], classes),
            checks.array(state["shares"], np.float32, votes),
        )
        descends = np.minimum(nodes.left, nodes.right) > np.arange(count)
        checks.require((descends | (nodes.left < 0)).all(), "a tree has a loop")
        checks.require(len(nodes.roots) and (nodes.shares >= 0).all(), "a tree has no vote")
        return model


class Forest(Tree):
    name = "forest"
    settings: ForestSettings

    def _trees(self, rows: int) -> int:
        return self.settings.trees or (300 if rows <= 2000 else 100)

    def _split_features(self, features: int) -> int:
        if self.settings.split_features:
            return super()._split_features(features)
        return max(1, math.isqrt(features))

    def _draws(self, weights: np.ndarray, seed: int) -> np.ndarray:
        rows, ends = len(weights), np.cumsum(weights * (len(weights) / weights.sum()))
        places = np.random.default_rng(seed).integers(rows, size=min(rows, _MOST_ROWS_A_TREE))
        drawn = ends.searchsorted(places + 0.5)  # Each row as often as its weight says.
        return np.bincount(drawn, minlength=rows).astype(np.float64)


def _flatten(trees: list[Grown], present: np.ndarray) -> _Nodes:
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    feature, threshold, left, right = (
        np.concatenate([tree[at] for tree in trees]) for at in range(4)
    )

    def children(local: np.ndarray) -> np.ndarray:
        return np.where(local < 0, -1, local + np.repeat(roots, sizes)).astype(np.int32)

    votes = [np.nonzero(tree.shares * (tree.left < 0)[:, None]) for tree in trees]
    nodes = np.concatenate([root + own for root, (own, _) in zip(roots, votes, strict=True)])
    return _Nodes(
        roots.astype(np.int32),
        feature.clip(min=0).astype(np.int32),
        threshold.astype(np.float32),
        children(left),
        children(right),
        nodes.searchsorted(np.arange(sum(sizes) + 1)).astype(np.int64),
        present[np.concatenate([classes for _, classes in votes])].astype(np.int32),
        np.concatenate(
            [t.shares[own] for t, own in zip(trees, votes, strict=True)], dtype=np.float32
        ),
    )


@light_kernel
def _walk(rows: CsrArrays, width: int, nodes: tuple[np.ndarray, ...], votes: np.ndarray) -> None:
    """Add to each row's votes the class shares of the leaf that it reaches in each tree."""
    row_starts, columns, values = rows
    roots, feature, threshold, left, right, starts, classes, shares = nodes
    dense = np.zeros(width, np.float32)
    for row in range(len(votes)):
        for entry in range(row_starts[row], row_starts[row + 1]):
            dense[columns[entry]] = values[entry]
        for root in roots:
            node = root
            while left[node] >= 0:
                node = left[node] if dense[feature[node]] <= threshold[node] else right[node]
            for vote in range(starts[node], starts[node + 1]):
                votes[row, classes[vote]] += shares[vote]
        for entry in range(row_starts[row], row_starts[row + 1]):
            dense[columns[entry]] = 0
