"""Recurring matters: sets of texts about one thing, told by the rare wording that they share."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.cluster.hierarchy import DisjointSet, linkage
from scipy.spatial.distance import squareform
from sklearn.preprocessing import normalize

from fenlei.data.examples import Examples
from fenlei.features.projection import dense_product, unsigned
from fenlei.models.ngrams import NgramSettings
from fenlei.runtime.imports import Sparse
from fenlei.runtime.kernels import kernel
from fenlei.runtime.progress import check_wanted
from fenlei.runtime.threads import parallel_map
from fenlei.text.texts import Texts

_LEAST_LIKENESS, _CLEAR_LIKENESS = 0.12, 0.22
_CLEAR_GAP, _RIVALS = 0.75, 10
_TITLE = 30  # Characters.
_BLOCK = 2500
"""Texts that are compared each with each, and so the most different ones that a matter has."""
_NEIGHBOURS, _COMMONEST_LOOKED_UP = 6, 300
_ROWS_A_SHARD = 5000


def find_matters(texts: Texts, sizes: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Among texts that all differ, each from this many people: sets, with their most typical text
    first, and their clarity from 0 to 1."""
    matrix = _wording(texts)

    def matters_in(block: np.ndarray) -> list[tuple[np.ndarray, float]]:
        check_wanted()
        own, found = matrix[block], []
        likeness = dense_product(own, own.T.tocsr())
        for members, clarity in _clearest(likeness, sizes[block]):
            central = np.argsort(-likeness[np.ix_(members, members)].sum(axis=1), kind="stable")
            found.append((block[members][central], clarity))
        return found

    return chain.from_iterable(parallel_map(matters_in, _blocks(matrix)))


def _clearest(likeness: np.ndarray, sizes: np.ndarray) -> Iterator[tuple[list[int], float]]:
    """The branches of the average-linkage tree that hold most people, each weighed by its clarity.

    No one height would do for a cut: titles are far more alike than letters are.
    """
    count = len(likeness)
    np.fill_diagonal(likeness, 0)
    members, sums = [[row] for row in range(count)], dict(enumerate(likeness))
    clarities = [_clarity(sums[row], [row]) if sizes[row] > 1 else 0.0 for row in range(count)]
    best = [[row] if sizes[row] > 1 else [] for row in range(count)]
    worths = (sizes * np.array(clarities)).tolist()
    distances = np.maximum(1 - squareform(likeness, checks=False), 0)
    for one, other, distance, _ in linkage(distances, "average").tolist() if count > 1 else ():
        if distance > 1 - _LEAST_LIKENESS:
            break
        one, other, branch = int(one), int(other), len(members)
        members.append(members[one] + members[other])
        sums[branch] = sums.pop(one) + sums.pop(other)
        clarities.append(_clarity(sums[branch], members[branch]))
        whole, apart = sizes[members[branch]].sum() * clarities[branch], worths[one] + worths[other]
        worths.append(max(whole, apart))
        best.append([branch] if whole >= apart else best[one] + best[other])
    return ((members[branch], clarities[branch]) for top in sums for branch in best[top])


def _clarity(sums: np.ndarray, members: list[int]) -> float:
    """1 for texts that are alike, and far more so than the nearest others are to them. A kind of
    question, unlike a matter, shades into its neighbours. `sums` is their likeness to each text."""
    size = len(members)
    inside = sums[members].sum() / (size * (size - 1)) if size > 1 else 1.0
    others, rivals = sums / size, min(max(size, 2), _RIVALS, len(sums))
    others[members] = 0
    gap = 1 - np.partition(others, -rivals)[-rivals:].mean() / inside
    return float(min(max(gap, 0) / _CLEAR_GAP, 1) ** 4 * min(inside / _CLEAR_LIKENESS, 1) ** 4)


def _wording(texts: Texts) -> Sparse:
    """An n-gram of one text alone is kept, since it makes that text less like the others. In
    longer texts the start, which is the title, counts as much as the whole."""
    chinese = texts.mostly_chinese()
    title = _TITLE if chinese else 3 * _TITLE
    lead = title if texts.mean_length() > 2 * title else None
    settings = NgramSettings("char" if chinese else "word", min_df=1, lead=lead)
    return normalize(settings.feature_set(texts).fit_matrix(Examples.without_labels(texts))[1])


def _blocks(matrix: Sparse) -> list[np.ndarray]:
    """The rows in blocks that keep near neighbours together, the nearest pairs first."""
    count = matrix.shape[0]
    if count <= _BLOCK:
        return [np.arange(count)]
    both, firsts = (unsigned(matrix), unsigned(matrix.tocsc())), range(0, count, _ROWS_A_SHARD)
    parts = parallel_map(
        lambda first: _nearest(*both, first, min(first + _ROWS_A_SHARD, count)), firsts
    )
    nearest, likeness = map(np.concatenate, zip(*parts, strict=True))
    pairs = np.argsort(-likeness.ravel(), kind="stable")[: np.sum(likeness > _LEAST_LIKENESS)]
    sets = DisjointSet(range(count))
    for one, other in zip(
        (pairs // _NEIGHBOURS).tolist(), nearest.ravel()[pairs].tolist(), strict=True
    ):
        if sets.subset_size(one) + sets.subset_size(other) <= _BLOCK:
            sets.merge(one, other)
    blocks: list[list[int]] = [[]]
    for rows in sorted(map(sorted, sets.subsets()), key=len):
        if len(blocks[-1]) + len(rows) > _BLOCK // 5:  # Small blocks cost less for each row.
            blocks.append([])
        blocks[-1] += rows
    return [np.array(rows) for rows in blocks if rows]


@kernel
def _nearest(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: tuple[np.ndarray, np.ndarray, np.ndarray],
    first_row: int,
    last_row: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest others, and their likeness. Of a common n-gram's rows, only those next to
    this one in order are looked at, which still chains a large matter together."""
    starts, grams, values = rows
    firsts, holders, weights = columns
    count = len(starts) - 1
    nearest = np.zeros((last_row - first_row, _NEIGHBOURS), np.int64)
    likeness = np.zeros((last_row - first_row, _NEIGHBOURS), np.float32)
    sums, met = np.zeros(count, np.float32), np.zeros(count + 1, np.uint32)
    places = firsts[:-1].astype(np.int64)  # Where the present row stands among each n-gram's rows.
    for entry in range(starts[first_row]):
        places[grams[entry]] += 1
    for row in range(first_row, last_row):
        others, own, own_likeness = (
            np.uint64(0),
            nearest[row - first_row],
            likeness[row - first_row],
        )
        for entry in range(starts[row], starts[row + 1]):
            gram, value = grams[entry], values[entry]
            first, last = np.int64(firsts[gram]), np.int64(firsts[gram + 1])
            if last - first > _COMMONEST_LOOKED_UP:
                first = max(first, places[gram] - _COMMONEST_LOOKED_UP // 2)
                last = min(last, places[gram] + _COMMONEST_LOOKED_UP // 2)
            places[gram] += 1
            for at in range(np.uint64(first), np.uint64(last)):
                met[others] = holder = holders[at]
                others += np.uint64((sums[holder] == 0) & (others < np.uint64(count)))
                sums[holder] += value * weights[at]
        weakest, least = 0, np.float32(0)
        for other in met[:others]:
            if sums[other] > least and other != row:
                own[weakest], own_likeness[weakest] = other, sums[other]
                for place in range(_NEIGHBOURS):
                    if own_likeness[place] < own_likeness[weakest]:
                        weakest = place
                least = own_likeness[weakest]
            sums[other] = 0
    return nearest, likeness
