"""Which rows must stay on one side of a split, because one would give the other's label away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fenlei.data.values import distinct_values
from fenlei.data.wording import shared_affixes, stir, text_hashes, weight, wordings
from fenlei.runtime.imports import late
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import prefetch
from fenlei.runtime.threads import parallel_map
from fenlei.text.codes import Codes, fetch_ahead
from fenlei.text.texts import Texts

# How far texts overlap, and how many of them it takes in ordinary data.
_LEVELS = ((0.97, 2), (0.9, 2), (0.8, 5), (0.7, 5))
_CLOSE_ENOUGH_TO_CHAIN = 0.9
_TEMPLATED_SHARE = 0.5
_LARGEST_SHARE = 0.15
_FEWEST_TO_RECUR = 10
_TIMES_THE_USUAL = 8
_FEWEST_FOR_A_USUAL_COUNT = 5

# Shingles, in letters; a Chinese character counts as two. Short ones find candidates. Long ones
# measure overlap, since the same words in another order are no copy.
_SHORT_SHINGLE, _LONG_SHINGLE = 4, 10
_HASHES = 64
# MinHash bands. Narrow ones find short texts with a word changed; wide ones find the closest pairs
# among texts that all resemble each other.
_BANDS = [(first, width) for width in (3, 8) for first in range(0, _HASHES - width + 1, width)]
_LEAST_EQUAL_HASHES = 22
_FEWEST_WITH_AN_AFFIX = 5
_LEAST_SHARE_WRAPPED = 0.005
_SHARD_ROWS, _ROWS_AHEAD = 8192, 16
_FACTORS = np.random.default_rng(0).integers(0, 1 << 32, _HASHES, np.uint32) | np.uint32(1)

# More would cost time in every fold, and add little.
_MOST_TEXTS = 20_000
_MOST_CHARACTERS = 2_000_000


def number_copies(codes: Codes) -> np.ndarray:
    """A number for each text, shared by those that are equal once normalised."""
    return np.unique(text_hashes(codes), return_inverse=True)[1]


def is_stock(copies: np.ndarray, strata: np.ndarray | None = None) -> np.ndarray:
    """Whether each row's text is so much more frequent than most that new rows will have it too.

    In a class whose texts were all repeated, to even the classes out, none stands out.
    """
    if not len(copies):
        return np.zeros(0, bool)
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
    if not len(copies):
        return copies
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


# Finding pairs of wordings of which one is nearly the other.


class Links(NamedTuple):
    """`overlaps` has, for each pair, the smaller share of a text that the other one has too."""

    pairs: np.ndarray
    overlaps: np.ndarray


def near_pairs(wordings: Codes) -> Links:
    """Among distinct wordings. One that is another with a usual affix overlaps it wholly."""
    points, spans = wordings.points, wordings.spans
    shards = [spans[row : row + _SHARD_ROWS] for row in range(0, len(spans), _SHARD_ROWS)]
    signatures = np.concatenate(parallel_map(lambda own: _sign(points, own), shards))
    found = parallel_map(lambda band: _alike_in_band(signatures, *band), _BANDS)
    pairs = np.stack(np.divmod(distinct_values(np.concatenate(found)), len(spans)), axis=1)
    both_ways = parallel_map(lambda backwards: _extensions(points, spans, backwards), (False, True))
    extended, affixes = map(np.concatenate, zip(*both_ways, strict=True))
    _, affix, counts = np.unique(affixes, return_inverse=True, return_counts=True)
    whole, part = wordings.lengths[extended].T
    shares = np.where(counts[affix] >= _FEWEST_WITH_AN_AFFIX, 1, part / whole)
    wrapped = _wrapped(wordings)
    return Links(
        np.concatenate([pairs, extended, wrapped]),
        np.concatenate(
            [overlaps_of(wordings, pairs, _LEVELS[-1][0]), shares, np.ones(len(wrapped))]
        ),
    )


def _wrapped(wordings: Codes) -> np.ndarray:
    """Pairs of a text and the one that it holds between a common start and a common end."""
    fewest = max(_FEWEST_WITH_AN_AFFIX, int(_LEAST_SHARE_WRAPPED * len(wordings)))
    rows, affixes, rests = shared_affixes(wordings, fewest)
    both = (rests.spans != wordings.spans[rows]).all(axis=1)
    if not both.any():
        return np.empty((0, 2), np.int64)
    hashes, inner = text_hashes(wordings), text_hashes(rests[np.flatnonzero(both)])
    order = np.argsort(hashes)
    held = order.take(np.searchsorted(hashes, inner, sorter=order), mode="clip")
    found, affixes = hashes[held] == inner, affixes[both]
    found &= np.bincount(affixes, found)[affixes] >= _FEWEST_WITH_AN_AFFIX
    return np.stack([rows[both], held], axis=1)[found]


def overlaps_of(wordings: Codes, pairs: np.ndarray, least: float = 0.0) -> np.ndarray:
    """One that is less than `least` may be overstated, but stays less."""
    parts = np.array_split(pairs, 1 + len(pairs) // _SHARD_ROWS)
    texts = wordings.points, wordings.spans, int(wordings.lengths.max(initial=0))
    return np.concatenate(parallel_map(lambda own: _overlaps(*texts, own, least), parts))


@step
def _shingle(text: np.ndarray, first: int, size: int) -> tuple[np.uint64, int]:
    """The hash of the shingle that starts here, and its end; 0 if too little is left for one."""
    state, said, position = np.uint64(0), 0, first
    while said < size and position < len(text):
        state = stir(state, np.uint64(text[position]))
        said += weight(text[position])
        position += 1
    return state | np.uint64(1), position if said >= size or first == 0 else 0


@step
def _home(size: int, key: np.uint64) -> int:
    return int(np.int64((key >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)))


@step
def _slot(table: np.ndarray, size: int, key: np.uint64) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = _home(size, key)
    while table[slot] != 0 and table[slot] != key:
        slot = slot + 1 if slot + 1 < size else 0
    return slot


@kernel
def _sign(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Each text's MinHash signature."""
    signatures = np.empty((len(spans), _HASHES), np.uint16)
    least = np.empty(_HASHES, np.uint32)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        fetch_ahead(points, spans, row)
        least[:] = 0xFFFFFFFF
        for first in range(len(text)):
            state, end = _shingle(text, first, _SHORT_SHINGLE)
            for index in range(_HASHES if end else 0):
                least[index] = min(least[index], np.uint32(np.uint32(state) * _FACTORS[index]))
        for index in range(_HASHES):
            signatures[row, index] = least[index] ^ least[index] >> 16
    return signatures


@kernel
def _alike_in_band(signatures: np.ndarray, first: int, width: int) -> np.ndarray:
    """Each text with the last one before it that has the same band, as one number for the pair."""
    rows = len(signatures)
    keys, latest = np.zeros(2 * rows + 1, np.uint64), np.empty(2 * rows + 1, np.int32)
    bands, pairs, count = np.empty(rows, np.uint64), np.empty(rows, np.int64), 0
    for row in range(rows):
        prefetch(signatures, (row + 2 * _ROWS_AHEAD) * _HASHES + first)
        key = np.uint64(0)
        for index in range(first, first + width):
            key = stir(key, np.uint64(signatures[row, index]))
        bands[row] = key | np.uint64(1)
    for row in range(rows):  # Many rows outgrow the cache, so what they need is fetched ahead.
        ahead = _home(len(keys), bands[min(row + _ROWS_AHEAD, rows - 1)])
        prefetch(keys, ahead)
        prefetch(latest, ahead)
        slot = _slot(keys, len(keys), bands[row])
        pairs[row] = latest[slot] if keys[slot] else -1
        keys[slot], latest[slot] = bands[row], row
    for row in range(rows):
        coming = max(pairs[min(row + _ROWS_AHEAD, rows - 1)], 0) * _HASHES
        for index in range(0, _HASHES + 1, _HASHES // 2):
            prefetch(signatures, coming + index)
        other = pairs[row]
        if other >= 0:
            equal = 0
            for index in range(_HASHES):
                equal += signatures[row, index] == signatures[other, index]
            pairs[count] = row * rows + other
            count += equal >= _LEAST_EQUAL_HASHES
    return pairs[:count].copy()


@kernel
def _overlaps(
    points: np.ndarray, spans: np.ndarray, longest: int, pairs: np.ndarray, least: float
) -> np.ndarray:
    overlaps, table = np.empty(len(pairs)), np.empty(2 * longest + 1, np.uint64)
    for at in range(len(pairs)):
        for row in pairs[min(at + 1, len(pairs) - 1)]:
            prefetch(points, spans[row, 0])
        one = points[spans[pairs[at, 0], 0] : spans[pairs[at, 0], 1]]
        other = points[spans[pairs[at, 1], 0] : spans[pairs[at, 1], 1]]
        longer, shorter = (one, other) if len(one) > len(other) else (other, one)
        overlaps[at] = _covered(longer, shorter, table)
        if overlaps[at] >= least:
            overlaps[at] = min(overlaps[at], _covered(shorter, longer, table))
    return overlaps


@step
def _covered(text: np.ndarray, other: np.ndarray, table: np.ndarray) -> float:
    """The share of the text's characters in the start, the end or a shingle of the other."""
    size = 2 * len(other) + 1
    for slot in range(size):
        table[slot] = 0
    for first in range(len(other)):
        state, _ = _shingle(other, first, _LONG_SHINGLE)
        table[_slot(table, size, state)] = state
    start, ending, shorter = 0, 0, min(len(text), len(other))
    while start < shorter and text[start] == other[start]:
        start += 1
    while start + ending < shorter and text[-1 - ending] == other[-1 - ending]:
        ending += 1
    covered, reached = start + ending, start
    for first in range(len(text) - ending):
        state, end = _shingle(text, first, _LONG_SHINGLE)
        end = min(end, len(text) - ending)
        if end > reached and table[_slot(table, size, state)]:
            covered += end - max(first, reached)
            reached = end
    return covered / max(len(text), 1)


@kernel
def _extensions(
    points: np.ndarray, spans: np.ndarray, backwards: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a text and the longest other that it starts (or ends) with; the rests' hashes."""
    rows = len(spans)
    pairs, affixes, count = np.empty((rows, 2), np.int64), np.empty(rows, np.uint64), 0
    keys, holders = np.zeros(2 * rows + 1, np.uint64), np.empty(2 * rows + 1, np.int32)
    states = np.empty((spans[:, 1] - spans[:, 0]).max() + 1, np.uint64)
    # A bit for each key stays in cache, and spares most look-ups a trip to memory.
    marks = np.zeros(2 * rows + 1, np.uint8)
    for row in range(rows):
        fetch_ahead(points, spans, row)
        length = _running_hashes(points[spans[row, 0] : spans[row, 1]], backwards, states)
        slot = _slot(keys, len(keys), states[length])
        keys[slot], holders[slot] = states[length], row
        mark = _home(8 * len(marks), states[length])
        marks[mark >> 3] |= 1 << (mark & 7)
    for row in range(rows):
        fetch_ahead(points, spans, row)
        text = points[spans[row, 0] : spans[row, 1]]
        for length in range(_running_hashes(text, backwards, states) - 1, 0, -1):
            mark = _home(8 * len(marks), states[length])
            if not marks[mark >> 3] >> (mark & 7) & 1:
                continue
            slot = _slot(keys, len(keys), states[length])
            if keys[slot]:
                affix = text[: len(text) - length] if backwards else text[length:]
                pairs[count, 0], pairs[count, 1] = row, holders[slot]
                affixes[count] = states[_running_hashes(affix, backwards, states)]
                count += 1
                break
    return pairs[:count], affixes[:count]


@step
def _running_hashes(text: np.ndarray, backwards: bool, states: np.ndarray) -> int:
    """`states[n]` becomes the hash of the first n characters, or of the last n."""
    states[0] = np.uint64(1 + 2 * backwards)
    for at in range(len(text)):
        code = text[len(text) - 1 - at] if backwards else text[at]
        states[at + 1] = stir(states[at], np.uint64(code)) | np.uint64(1)
    return len(text)


# Choosing the unlabelled texts that a model may learn from.


def sample_of(texts: Texts) -> np.ndarray:
    """Distinct texts, as many as are worth reading, in an order set by their hashes."""
    rows = np.unique(number_copies(texts.codes), return_index=True)[1]
    lengths = texts.codes.lengths[rows]
    fits = np.cumsum(lengths) - lengths < _MOST_CHARACTERS
    return rows[fits & (lengths > 0)][:_MOST_TEXTS]


def unlike(texts: Texts, scored: Sequence[str]) -> np.ndarray:
    """One row of each set of near copies, if none of them is a copy or near copy of `scored`."""
    codes = Texts([*scored, *texts.raw]).codes
    copies = number_copies(codes)
    near = split_groups(codes, copies, None)
    first = len(scored)
    free = ~np.isin(copies[first:], copies[:first]) & ~np.isin(near[first:], near[:first])
    rows = np.flatnonzero(free)
    return rows[np.sort(np.unique(near[first:][rows], return_index=True)[1])]
