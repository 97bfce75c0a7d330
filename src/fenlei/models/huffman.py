"""The tree of a hierarchical softmax, in which common classes have short paths.

Nodes are the classes, then the forks in the order made; the last fork is the root. `children[i]`
holds the two nodes under fork i, and the fork's logit favours the second.
"""

import heapq

import numpy as np

from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel


def build(sizes: np.ndarray) -> np.ndarray:
    heap = [(size, node) for node, size in enumerate(sizes.tolist())]
    heapq.heapify(heap)
    children: list[tuple[int, int]] = []
    while len(heap) > 1:
        (left_size, left), (right_size, right) = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (left_size + right_size, len(sizes) + len(children)))
        children.append((left, right))
    return np.array(children, np.int32)


def of_falling_counts(counts: list[int]) -> np.ndarray:
    """fastText's tree, which breaks ties in its own way: a fork goes before a class."""
    sizes, leaf, fork = list(counts), len(counts) - 1, len(counts)
    nodes: list[int] = []
    for _ in range(2 * len(counts) - 2):
        takes_leaf = leaf >= 0 and (fork == len(sizes) or sizes[leaf] < sizes[fork])
        nodes.append(leaf if takes_leaf else fork)
        leaf, fork = leaf - takes_leaf, fork + (not takes_leaf)
        if len(nodes) % 2 == 0:
            sizes.append(sizes[nodes[-2]] + sizes[nodes[-1]])
    return np.array(nodes, np.int32).reshape(-1, 2)


def paths(children: np.ndarray) -> list[list[tuple[int, int]]]:
    """For each class, the (fork, side) pairs that lead to it."""
    classes = len(children) + 1
    found: list[list[tuple[int, int]]] = [[] for _ in range(2 * classes - 1)]
    for fork in reversed(range(len(children))):
        for side, child in enumerate(children[fork].tolist()):
            found[child] = [*found[classes + fork], (fork, side)]
    return found[:classes]


def log_probabilities(children: np.ndarray, logits: np.ndarray) -> np.ndarray:
    logits = logits[:, : len(children)]
    first_side = -np.maximum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
    return _down_the_tree(children, first_side, first_side + logits)


@kernel
def _down_the_tree(children: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first` and `second` have the log probability of each side of each fork."""
    classes = len(children) + 1
    reached = np.zeros(2 * classes - 1, np.float32)
    ends = np.empty((len(first), classes), np.float32)
    for row in range(len(first)):
        for fork in range(len(children) - 1, -1, -1):
            reached[children[fork, 0]] = reached[classes + fork] + first[row, fork]
            reached[children[fork, 1]] = reached[classes + fork] + second[row, fork]
        for node in range(classes):
            ends[row, node] = reached[node]
    return ends


def restore(value: object, classes: int) -> np.ndarray:
    children = checks.array(value, np.int32, classes - 1, 2)
    checks.indexes(children.ravel(), 2 * classes - 2)
    checks.require(len(np.unique(children)) == children.size, "a tree has a loop")
    return children
