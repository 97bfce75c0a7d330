"""Topics: a split of the texts into sets that their neighbours mostly stay within."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import normalize

from fenlei.data.examples import Examples
from fenlei.features.projection import dense_product, topics_of, unit_rows
from fenlei.features.vectors import WordVectors
from fenlei.models.ngrams import NgramSettings
from fenlei.runtime.imports import Sparse
from fenlei.runtime.progress import check_wanted
from fenlei.runtime.threads import parallel_map
from fenlei.text.segment import PLAIN
from fenlei.text.texts import Texts

MOST_TOPICS = 500
_MOST_CLUSTERED, _MOST_CHARACTERS, _ROWS_AT_ONCE = 12_000, 1_500_000, 1000
_COMPONENTS, _MOST_FEATURES, _COMPONENTS_WEIGHT = 80, 100_000, 0.8
_NEIGHBOURS, _SMOOTHINGS, _RUNS, _STEPS, _REFINEMENTS = 10, 8, 5, 12, 3
_PIECES_TO_CHOOSE_FROM, _FEWEST_IN_A_PIECE = 72, 8
_AS_GOOD = 0.02
# Below 1, a large set draws in its neighbours more, so that topics can differ in size.
_SIZE_DISCOUNT = 0.75


class Topics(NamedTuple):
    """Each text's topic, and how typical of it the text is."""

    numbers: np.ndarray
    typicality: np.ndarray


class TopicFinder:
    """Among texts that all differ, in an order that means nothing. Of many texts, the rest join the
    topics of the first."""

    def __init__(self, texts: Texts, vectors: WordVectors | None = None) -> None:
        fit = np.searchsorted(np.cumsum(texts.codes.lengths), _MOST_CHARACTERS)
        raw, size = texts.raw, min(max(int(fit), 2 * MOST_TOPICS), _MOST_CLUSTERED)
        sample, self._rest = Texts(raw[:size]), raw[size:]
        self._space = _Space(sample, vectors)
        self._matrix, self._points = self._space.place(sample)

    def topics(self, count: int | None, seed: int) -> Topics:
        """With no `count`, it is that which keeps neighbours together best."""
        matrix, points = self._matrix, self._points
        numbers = np.zeros(len(points), np.int64)
        if len(points) > 2 and count != 1:
            numbers = _clustered(*self._smoothed, count, np.random.default_rng(seed))
            numbers = _refined(matrix, numbers)
        members = _members(numbers)
        centres, wordings = unit_rows(members @ points), normalize(members @ matrix).T.tocsr()

        def fits(matrix: Sparse, points: np.ndarray) -> np.ndarray:
            return points @ centres.T + dense_product(matrix, wordings)

        def joined(first: int) -> tuple[np.ndarray, np.ndarray]:
            own = fits(*self._space.place(Texts(self._rest[first : first + 10 * _ROWS_AT_ONCE])))
            return own.argmax(axis=1), own.max(axis=1)

        found = [(numbers, fits(matrix, points)[np.arange(len(points)), numbers])]
        found += parallel_map(joined, range(0, len(self._rest), 10 * _ROWS_AT_ONCE))
        return Topics(*map(np.concatenate, zip(*found, strict=True)))

    @cached_property
    def _smoothed(self) -> tuple[Sparse, np.ndarray]:
        """The walk among neighbours, and the points after some steps of it."""
        walk, points = _walk(self._matrix, self._points), self._points
        for _ in range(_SMOOTHINGS):
            points = unit_rows(walk @ points)
        axes = np.linalg.eigh(points.T @ points)[1][:, -_COMPONENTS:]
        return walk, unit_rows(points @ axes)


class _Space:
    """A text as its n-grams, and as a point: their main components, and its words' vectors."""

    def __init__(self, texts: Texts, vectors: WordVectors | None) -> None:
        features = NgramSettings().feature_set(texts, most=_MOST_FEATURES)
        self._featuriser, matrix = features.fit_matrix(Examples.without_labels(texts))
        self._components, self._vectors = topics_of(normalize(matrix), _COMPONENTS), vectors
        if vectors:  # All words lean one way, which says nothing.
            total = vectors.sums(texts, PLAIN).sum(axis=0)
            self._lean = total[:-1] / max(total[-1], 1e-9)

    def place(self, texts: Texts) -> tuple[Sparse, np.ndarray]:
        matrix = normalize(self._featuriser.matrix(texts))
        points = unit_rows(matrix @ self._components.axes + self._components.offset)
        parts = [_COMPONENTS_WEIGHT * points]
        if self._vectors:
            sums = self._vectors.sums(texts, PLAIN)
            parts.append(unit_rows(sums[:, :-1] - sums[:, -1:] * self._lean))
        return matrix, np.hstack(parts, dtype=np.float32)


def _clustered(
    walk: Sparse, points: np.ndarray, count: int | None, random: np.random.Generator
) -> np.ndarray:
    """K-means cuts the points into more pieces than topics, and the best linked are then joined.
    Each run of it is partly luck, so the pieces are those on which several runs agree."""
    pieces = round(1.4 * count) + 10 if count else _PIECES_TO_CHOOSE_FROM
    pieces = min(pieces, max(count or 2, len(points) // _FEWEST_IN_A_PIECE), len(points))
    *seeds, last_seed = (int(random.integers(2**31)) for _ in range(_RUNS + 1))
    runs = parallel_map(partial(_k_means, points, pieces), seeds)
    agreed = np.hstack([unit_rows(_members(each) @ points)[each] for each in runs])
    splits = _joinings(walk, _k_means(agreed, pieces, last_seed))
    if count:
        return next(numbers for _, numbers in splits if numbers.max() < count)
    every = list(splits)  # Joining two topics is easier for a person than parting one.
    best = max(modularity for modularity, _ in every)
    return next(
        numbers for modularity, numbers in every if modularity >= best - _AS_GOOD * abs(best)
    )


def _walk(matrix: Sparse, points: np.ndarray) -> Sparse:
    """The chance of a step from each text to each of its neighbours."""
    count = len(points)
    most = min(_NEIGHBOURS, max(2, count // 10))
    # Common n-grams are most of the work, and the components have them already.
    columns = np.bincount(matrix.indices, minlength=matrix.shape[1])
    rare = matrix[:, np.flatnonzero(columns <= max(100, count // 10))]
    across = rare.T.tocsr()

    def nearest_to(first: int) -> np.ndarray:
        check_wanted()
        rows = slice(first, first + _ROWS_AT_ONCE)
        likeness = dense_product(rare[rows], across)
        likeness += points[rows] @ points.T
        np.fill_diagonal(likeness[:, rows], -np.inf)
        return np.argpartition(likeness, -most, axis=1)[:, -most:].ravel()

    nearest = parallel_map(nearest_to, range(0, count, _ROWS_AT_ONCE))
    pairs = np.repeat(np.arange(count), most), np.concatenate(nearest)
    links = csr_array((np.ones(count * most, np.float32), pairs), (count, count))
    links = links + links.T
    return diags_array(1 / links.sum(axis=1)) @ links


def _k_means(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """On the sphere. scikit-learn's own adds up in an order that depends on the threads."""
    check_wanted()
    centres = kmeans_plusplus(points, count, random_state=seed)[0]
    for _ in range(_STEPS):
        numbers = np.unique((points @ centres.T).argmax(axis=1), return_inverse=True)[1]
        centres = unit_rows(_members(numbers) @ points)
    return numbers


def _joinings(walk: Sparse, numbers: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """The split with its modularity, and again after each joining of the two best linked sets."""
    reached = walk @ _members(numbers).T
    links = (reached.T @ reached).toarray().astype(float)
    while True:
        sizes = links.sum(axis=1)
        yield np.trace(links) / sizes.sum() - ((sizes / sizes.sum()) ** 2).sum(), numbers
        if len(links) == 1:
            return
        ties = (links + 1e-9) / (np.outer(sizes, sizes) + 1e-9) ** _SIZE_DISCOUNT
        np.fill_diagonal(ties, -1)
        kept, gone = sorted(np.unravel_index(ties.argmax(), ties.shape))
        links[kept] += links[gone]
        links[:, kept] += links[:, gone]
        links = np.delete(np.delete(links, gone, 0), gone, 1)
        numbers = np.where(numbers == gone, kept, numbers - (numbers > gone))


def _refined(matrix: Sparse, numbers: np.ndarray) -> np.ndarray:
    """Smoothing misplaces the texts at a border. Naive Bayes moves them by their own wording."""
    sizes = np.bincount(numbers)
    for _ in range(_REFINEMENTS):
        counts = (_members(numbers) @ matrix).toarray() + np.float32(0.05)
        scores = matrix @ np.log(counts / counts.sum(axis=1, keepdims=True)).T
        scores += 0.2 * np.log(np.bincount(numbers))
        moved = np.where(np.diff(matrix.indptr) > 0, scores.argmax(axis=1), numbers)
        # A small topic would otherwise drain away.
        is_drained = np.bincount(moved, minlength=len(counts)) < sizes / 2
        moved = np.where(is_drained[numbers], numbers, moved)
        if (np.bincount(moved, minlength=len(counts)) < sizes / 3).any():
            break
        numbers = moved
    return numbers


def _members(numbers: np.ndarray) -> Sparse:
    """A row for each set, and a column for each text."""
    return csr_array((np.ones(len(numbers), np.float32), (numbers, np.arange(len(numbers)))))
