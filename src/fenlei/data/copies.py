"""Which rows must stay on one side of a split, because one would give the other's label away."""

import numpy as np

from fenlei.data.near_copies import near_pairs, overlaps_of
from fenlei.data.wording import text_hashes, wordings
from fenlei.runtime.late import late
from fenlei.text.codes import Codes

# How far texts overlap, and how many of them it takes in ordinary data.
_LEVELS = ((0.97, 2), (0.9, 2), (0.8, 5), (0.7, 5))
_CLOSE_ENOUGH_TO_CHAIN = 0.9
_TEMPLATED_SHARE = 0.5
_LARGEST_SHARE = 0.15
_FEWEST_TO_RECUR = 10
_TIMES_THE_USUAL = 8
_FEWEST_FOR_A_USUAL_COUNT = 5


def number_copies(codes: Codes) -> np.ndarray:
    """A number for each text, shared by those that are equal once normalised."""
    return np.unique(text_hashes(codes), return_inverse=True)[1]


def is_stock(copies: np.ndarray, strata: np.ndarray | None = None) -> np.ndarray:
    """Whether each row's text is so much more frequent than most that new rows will have it too.

    In a class whose texts were all repeated, to even the classes out, none stands out.
    """
    sizes = np.bincount(copies)
    frequent = sizes >= max(_FEWEST_TO_RECUR, _TIMES_THE_USUAL * np.median(sizes[sizes > 0]))
    for stratum in () if strata is None else np.unique(strata[frequent[copies]]):
        own = np.unique(copies[strata == stratum])
        if len(own) >= _FEWEST_FOR_A_USUAL_COUNT:
            frequent[own] &= sizes[own] >= _TIMES_THE_USUAL * np.median(sizes[own])
    return frequent[copies]


def split_groups(
    codes: Codes, copies: np.ndarray, groups: np.ndarray | None, strata: np.ndarray | None = None
) -> np.ndarray:
    """A number for each row, shared by copies, near copies and the rows of one group.

    Each row of a stock text is on its own, so that it is scored as a new one would be.
    """
    merged = near_copies(codes, copies)
    merged = np.where(is_stock(copies, strata), len(copies) + np.arange(len(copies)), merged)
    if groups is not None:
        nodes = groups + merged.max() + 1
        merged = _components(nodes.max() + 1, np.stack([merged, nodes], axis=1))[merged]
    return np.unique(merged, return_inverse=True)[1]


def are_templates(codes: Codes) -> bool:
    """Whether most of these distinct texts have a few wordings, which no split can keep apart."""
    sizes = np.unique(text_hashes(wordings(codes)), return_counts=True)[1]
    return bool(sizes[sizes > max(1, _LARGEST_SHARE * len(codes))].sum() > len(codes) / 2)


def near_copies(codes: Codes, copies: np.ndarray) -> np.ndarray:
    """A number for each row, shared by copies and near copies.

    Texts are joined ever more loosely. In ordinary data, new rows have loose likenesses too, and
    share a usual way of writing, so there a loose pair and a large set are not joined.
    """
    _, firsts, texts = np.unique(copies, return_index=True, return_inverse=True)
    worded = wordings(codes[firsts])
    _, distinct, wording = np.unique(text_hashes(worded), return_index=True, return_inverse=True)
    links, count = near_pairs(worded[distinct]), len(firsts)
    levels, tighter = [(wording, 1)], np.arange(len(distinct))
    for overlap, fewest in _LEVELS:
        level = _components(len(distinct), links.pairs[links.overlaps >= overlap])
        if overlap < _CLOSE_ENOUGH_TO_CHAIN:
            level = np.where(_is_chain(worded[distinct], level, overlap), -1 - tighter, level)
            level = np.unique(level, return_inverse=True)[1]
        levels.append((level[wording], fewest))
        tighter = level
    loosest = np.bincount(levels[-1][0])[levels[-1][0]]
    in_sets = loosest[(loosest > 1) & (loosest <= _LARGEST_SHARE * count)]
    is_templated = len(in_sets) >= _TEMPLATED_SHARE * count
    usual = _TIMES_THE_USUAL * float(np.median(in_sets)) if is_templated else 0
    most = min(_LARGEST_SHARE * count, max(_FEWEST_TO_RECUR, usual))
    joined = np.arange(count)
    for depth, (level, fewest) in enumerate(levels, 1):
        sizes = np.bincount(level)[level]
        is_set = (sizes <= most) & (is_templated | (sizes >= fewest))
        joined = np.where(is_set, level + depth * count, joined)
    return np.unique(joined, return_inverse=True)[1][texts]


def _is_chain(texts: Codes, sets: np.ndarray, overlap: float) -> np.ndarray:
    """Whether each text's set has no one template: any two of it, on average, are not near."""
    order = np.argsort(sets, kind="stable")
    pairs = np.stack([order[:-1], order[1:]], axis=1)[np.diff(sets[order]) == 0]
    return np.bincount(sets[pairs[:, 0]], overlaps_of(texts, pairs) - overlap, len(sets))[sets] < 0


def _components(nodes: int, pairs: np.ndarray) -> np.ndarray:
    graph = late("scipy.sparse").coo_array((np.ones(len(pairs)), pairs.T), shape=(nodes, nodes))
    return late("scipy.sparse.csgraph").connected_components(graph, directed=False)[1]
