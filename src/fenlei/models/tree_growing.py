"""Growing one tree: by scikit-learn, or for a few rows of binary features by a kernel."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from fenlei.runtime.imports import Sparse, late
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import lowest_bit

_MOST_DENSE_CELLS = 4_000_000  # Up to here, trees grow faster on a dense copy.
_MOST_ROWS_AS_BITS = 4096
_ONE, _EPSILON = np.uint64(1), float(np.finfo(float).eps)

_Limits = tuple[int, int, int]
"""A tree's greatest depth, the fewest rows in a leaf, and how many features a split tries."""


class Grown(NamedTuple):
    """One tree's nodes. `shares` has a column for each class."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    shares: np.ndarray


def grower_for(
    matrix: Sparse, targets: np.ndarray, limits: _Limits
) -> Callable[[np.ndarray, int], Grown]:
    """It takes how often each row counts, and a seed."""
    is_binary = matrix.shape[0] <= _MOST_ROWS_AS_BITS and (matrix.data == 1).all()
    return (_BinaryGrower if is_binary else _Grower)(matrix, targets, limits)


class _Grower:
    def __init__(self, matrix: Sparse, targets: np.ndarray, limits: _Limits) -> None:
        self.matrix, self.targets, self.limits = _for_trees(matrix), targets, limits

    def __call__(self, draws: np.ndarray, seed: int) -> Grown:
        depth, leaf, tried = self.limits
        learner = late("sklearn.tree").DecisionTreeClassifier(
            max_depth=depth, min_samples_leaf=leaf, max_features=tried, random_state=seed
        )
        tree = learner.fit(self.matrix, self.targets, draws, check_input=False).tree_
        children = tree.children_left, tree.children_right
        return Grown(tree.feature, tree.threshold, *children, tree.value[:, 0])


class _BinaryGrower:
    """The same trees, several times as fast, where rows are few and features are there or not.

    A set of rows is a few words of bits, so a feature's rows in a node take one `&`.
    """

    def __init__(self, matrix: Sparse, targets: np.ndarray, limits: _Limits) -> None:
        self.bits = np.zeros((matrix.shape[1], -(-matrix.shape[0] // 64)), np.uint64)
        rows, columns = matrix.tocoo().coords
        np.bitwise_or.at(self.bits, (columns, rows >> 6), _ONE << (rows & 63).astype(np.uint64))
        self.targets, self.classes = targets.astype(np.uint32), int(targets.max()) + 1
        self.limits = limits

    def __call__(self, draws: np.ndarray, seed: int) -> Grown:
        rows = self.targets, draws.astype(np.float64), self.classes
        feature, *others = _grow(self.bits, *rows, *self.limits, _first_state(seed))
        return Grown(feature, np.where(feature < 0, -2, 0.5), *others)


@lru_cache(maxsize=1024)
def _first_state(seed: int) -> int:
    """That of the generator with which scikit-learn draws features."""
    return int(np.random.RandomState(seed).randint(2**31 - 1)) or 1


def _for_trees(matrix: Sparse) -> Any:
    """The layout that scikit-learn's trees would convert to, made once for all of them."""
    if matrix.shape[0] * matrix.shape[1] <= _MOST_DENSE_CELLS:
        return matrix.toarray(order="F")
    return matrix.tocsc()


@kernel
def _grow(
    bits: np.ndarray,
    targets: np.ndarray,
    draws: np.ndarray,
    classes: int,
    depth: int,
    leaf: int,
    tried: int,
    state: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Depth first, by Gini impurity. Returns each node's feature, two children and class shares."""
    most, words = 2 * len(targets), bits.shape[1]
    nodes, shares = np.empty((3, most), np.int64), np.empty((most, classes))
    # Waiting nodes: their rows; and their parent, side, depth and number of constant features.
    members, waiting = np.empty((most, words), np.uint64), np.empty((most, 4), np.int64)
    features, present = np.empty((2, len(bits)), np.uint32), np.empty(classes)
    for feature in range(len(bits)):
        features[0, feature] = feature
    for word in range(words):
        members[0, word] = 0
    for row in range(len(targets)):
        members[0, row >> 6] |= np.uint64(draws[row] > 0) << np.uint64(row & 63)
    waiting[0, 0] = waiting[0, 1] = waiting[0, 2] = waiting[0, 3] = 0
    top = node = np.int64(0)
    while top >= 0:
        own, totals, level = members[top], shares[node], waiting[top, 2]
        nodes[waiting[top, 1], waiting[top, 0]] = node
        nodes[0, node] = nodes[1, node] = nodes[2, node] = -1
        size, weight = _class_totals(own, own, targets, draws, totals)
        squares = 0.0
        for total in totals:
            squares += total * total
        if level < depth and size >= 2 * leaf and 1 - squares / (weight * weight) > _EPSILON:
            rows, whole = (bits, targets, draws), (size, weight, leaf)
            nodes[0, node], constants, state = _best_split(
                own, rows, totals, whole, features, waiting[top, 3], tried, state, present
            )
        if nodes[0, node] >= 0:
            for word in range(words):
                members[top + 1, word] = own[word] & ~bits[nodes[0, node], word]
                own[word] &= bits[nodes[0, node], word]
            for side in (2, 1):
                waiting[top, 0], waiting[top, 1] = node, side
                waiting[top, 2], waiting[top, 3] = level + 1, constants
                top += 1
        for target in range(classes):
            totals[target] /= weight
        top, node = top - 1, node + 1
    return nodes[0, :node], nodes[1, :node], nodes[2, :node], shares[:node]


@step
def _class_totals(
    one: np.ndarray, other: np.ndarray, targets: np.ndarray, draws: np.ndarray, totals: np.ndarray
) -> tuple[int, float]:
    """Of the rows in both sets; returns their number and their weight."""
    size, weight = np.int64(0), 0.0
    for target in range(len(totals)):
        totals[target] = 0
    for word in range(len(one)):
        rest = one[word] & other[word]
        while rest:
            row = np.uint64(64 * word + lowest_bit(rest))
            totals[targets[row]] += draws[row]
            size, weight, rest = size + 1, weight + draws[row], rest & rest - _ONE
    return int(size), weight


@step
def _best_split(
    own: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    totals: np.ndarray,
    whole: tuple[int, float, int],
    features: np.ndarray,
    inherited: int,
    tried: int,
    state: int,
    present: np.ndarray,
) -> tuple[int, int, int]:
    """The best of the features drawn, or -1; how many are known to be constant; and the state.

    `features[0]` has the constant ones that were inherited, those found here, those yet to be
    drawn, and those tried. `features[1]` keeps the constant ones in order for the children.
    """
    (bits, targets, draws), (size, weight, leaf), order, kept = (
        rows,
        whole,
        features[0],
        features[1],
    )
    best, purest, end = np.int64(-1), -np.inf, len(order)
    redrawn = found = visited = np.int64(0)
    while end > inherited + found and (visited < tried or visited <= found + redrawn):
        state ^= state << 13 & 0xFFFFFFFF  # Marsaglia's xorshift.
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        at, visited = (
            redrawn + np.uint32(state & 0x7FFFFFFF) % np.uint32(end - found - redrawn),
            visited + 1,
        )
        if at < inherited:
            order[redrawn], order[at], redrawn = order[at], order[redrawn], redrawn + 1
            continue
        at += found
        feature = order[at]
        count, part = _class_totals(own, bits[feature], targets, draws, present)
        if count == 0 or count == size:
            order[at], order[inherited + found], found = (
                order[inherited + found],
                feature,
                found + 1,
            )
            continue
        end -= 1
        order[at], order[end] = order[end], feature
        lacking = having = 0.0
        for target in range(len(totals)):
            lacking += (totals[target] - present[target]) * (totals[target] - present[target])
            having += present[target] * present[target]
        rest = weight - part
        purity = -part * (1 - having / (part * part)) - rest * (1 - lacking / (rest * rest))
        if purity > purest and leaf <= count <= size - leaf:
            best, purest = np.int64(feature), purity
    for at in range(inherited):
        order[at] = kept[at]
    for at in range(inherited, inherited + found):
        kept[at] = order[at]
    return int(best), int(inherited + found), state
