"""Finding pairs of wordings of which one is nearly the other."""

from typing import NamedTuple

import numpy as np

from fenlei.data.affixes import shared_affixes
from fenlei.data.wording import stir, text_hashes, weight
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.threads import parallel_map
from fenlei.text.codes import Codes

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
_SHARD_ROWS = 8192
_FACTORS = np.random.default_rng(0).integers(0, 1 << 32, _HASHES, np.uint32) | np.uint32(1)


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
    pairs = np.stack(np.divmod(np.unique(np.concatenate(found)), len(spans)), axis=1)
    extended, affixes = _extensions(points, spans)
    _, affix, counts = np.unique(affixes, return_inverse=True, return_counts=True)
    whole, part = wordings.lengths[extended].T
    shares = np.where(counts[affix] >= _FEWEST_WITH_AN_AFFIX, 1, part / whole)
    wrapped = _wrapped(wordings)
    return Links(
        np.concatenate([pairs, extended, wrapped]),
        np.concatenate([overlaps_of(wordings, pairs), shares, np.ones(len(wrapped))]),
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


def overlaps_of(wordings: Codes, pairs: np.ndarray) -> np.ndarray:
    parts = np.array_split(pairs, 1 + len(pairs) // _SHARD_ROWS)
    return np.concatenate(
        parallel_map(lambda own: _overlaps(wordings.points, wordings.spans, own), parts)
    )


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
def _slot(table: np.ndarray, size: int, key: np.uint64) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = int(np.int64((key >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)))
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
    pairs, count = np.empty(rows, np.int64), 0
    for row in range(rows):
        key = np.uint64(0)
        for index in range(first, first + width):
            key = stir(key, np.uint64(signatures[row, index]))
        slot = _slot(keys, len(keys), key | np.uint64(1))
        if keys[slot]:
            equal = 0
            for index in range(_HASHES):
                equal += signatures[row, index] == signatures[latest[slot], index]
            pairs[count] = row * rows + latest[slot]
            count += equal >= _LEAST_EQUAL_HASHES
        keys[slot], latest[slot] = key | np.uint64(1), row
    return pairs[:count].copy()


@kernel
def _overlaps(points: np.ndarray, spans: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    overlaps = np.empty(len(pairs))
    table = np.empty(2 * (spans[:, 1] - spans[:, 0]).max() + 1, np.uint64)
    for at in range(len(pairs)):
        one = points[spans[pairs[at, 0], 0] : spans[pairs[at, 0], 1]]
        other = points[spans[pairs[at, 1], 0] : spans[pairs[at, 1], 1]]
        overlaps[at] = min(_covered(one, other, table), _covered(other, one, table))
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
def _extensions(points: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a text and the longest other that it starts or ends with, and a hash of the rest."""
    rows = len(spans)
    pairs, affixes, count = np.empty((2 * rows, 2), np.int64), np.empty(2 * rows, np.uint64), 0
    keys, holders = np.empty(8 * rows + 1, np.uint64), np.empty(8 * rows + 1, np.int32)
    states = np.empty((spans[:, 1] - spans[:, 0]).max() + 1, np.uint64)
    for backwards in (False, True):
        keys[:] = 0
        for row in range(rows):
            length = _running_hashes(points[spans[row, 0] : spans[row, 1]], backwards, states)
            slot = _slot(keys, len(keys), states[length])
            keys[slot], holders[slot] = states[length], row
        for row in range(rows):
            text = points[spans[row, 0] : spans[row, 1]]
            for length in range(_running_hashes(text, backwards, states) - 1, 0, -1):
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
