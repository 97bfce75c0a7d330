"""The tree of a hierarchical softmax, in which common classes have short paths.

Nodes are the classes, then the forks in the order made; the last fork is the root. `children[i]`
holds the two nodes under fork i, and the fork's logit favours the second.
"""

import heapq

import numpy as np

from fenlei.runtime import checks


def build(sizes: np.ndarray) -> np.ndarray:
    heap = [(size, node) for node, size in enumerate(sizes.tolist())]
    heapq.heapify(heap)
    children: list[tuple[int, int]] = []
    while len(heap) > 1:
        (left_size, left), (right_size, right) = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (left_size + right_size, len(sizes) + len(children)))
        children.append((left, right))
    return np.array(children, np.int32)


def paths(children: np.ndarray) -> list[list[tuple[int, int]]]:
    """For each class, the (fork, side) pairs that lead to it."""
    classes = len(children) + 1
    found: list[list[tuple[int, int]]] = [[] for _ in range(2 * classes - 1)]
    for fork in reversed(range(len(children))):
        for side, child in enumerate(children[fork].tolist()):
            found[child] = [*found[classes + fork], (fork, side)]
    return found[:classes]


def log_probabilities(children: np.ndarray, logits: np.ndarray) -> np.ndarray:
    classes = len(children) + 1
    reached = np.zeros((2 * classes - 1, len(logits)), np.float32)
    for fork in reversed(range(len(children))):
        for sign, child in zip((1, -1), children[fork], strict=True):
            reached[child] = reached[classes + fork] - np.logaddexp(0, sign * logits[:, fork])
    return np.ascontiguousarray(reached[:classes].T)


def restore(value: object, classes: int) -> np.ndarray:
    children = checks.array(value, np.int32, classes - 1, 2)
    checks.indexes(children.ravel(), 2 * classes - 2)
    return children
