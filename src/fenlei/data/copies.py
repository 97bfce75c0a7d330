"""Finding copies and near copies, which would leak across a split."""

import numpy as np

from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.late import late
from fenlei.runtime.threads import parallel_map
from fenlei.text.codes import DIGIT, HAN_LETTER, HAN_SIGN, KIND_SHIFT, LETTER, Codes

# MinHash over runs of 3 characters for Chinese and 6 for English, which say about as much.
_SHINGLE_WEIGHT = 6
_HASHES = 64
_BAND = 8
_NEAR = 56  # Equal hashes out of 64: an overlap of about 7/8.
_SHORTEST_MASKED = 8
_SHARD_ROWS = 8192
# With fewer groups than this, the near copies are the data's templates and nothing could be split.
FEWEST_GROUPS = 10

_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_FACTORS = np.random.default_rng(0).integers(0, 1 << 32, _HASHES, np.uint32) | np.uint32(1)


def text_hashes(codes: Codes) -> np.ndarray:
    """A 64-bit hash of each normalised text."""
    return _hash_texts(codes.points, codes.spans)


def number_copies(codes: Codes) -> np.ndarray:
    """A number for each text, shared by those that are equal once normalised."""
    return np.unique(text_hashes(codes), return_inverse=True)[1]


def split_groups(codes: Codes, copies: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A number for each row, shared by copies, near copies and the rows of one group."""
    _, firsts, distinct = np.unique(copies, return_index=True, return_inverse=True)
    merged = _merge(near_copies(codes[firsts])[distinct], groups)
    return merged if merged.max() + 1 >= FEWEST_GROUPS else _merge(distinct, groups)


def near_copies(codes: Codes) -> np.ndarray:
    """For each text, the leader of its near copies, which may be itself.

    A text joins a group only by being near its leader, so templates cannot chain.
    """
    parts = [codes.spans[row : row + _SHARD_ROWS] for row in range(0, len(codes), _SHARD_ROWS)]
    signatures = np.concatenate(parallel_map(lambda spans: _sign(codes.points, spans), parts))
    # Bands miss a few matches, but texts with equal signatures must never be parted.
    whole = _hash_texts(signatures.view(np.uint32).ravel(), _row_spans(len(codes), _HASHES // 2))
    _, firsts, equal = np.unique(whole, return_index=True, return_inverse=True)
    distinct = signatures[firsts]
    return firsts[_follow_leaders(distinct, distinct.view(np.uint64))][equal]


def _row_spans(rows: int, width: int) -> np.ndarray:
    return np.arange(rows)[:, None] * width + np.array([0, width])


def _merge(copies: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Merge the sets of copies that share a group, and number the result from 0."""
    if groups is not None:
        nodes = groups + copies.max() + 1
        links = late("scipy.sparse").coo_array(
            (np.ones(len(copies)), (copies, nodes)), shape=(nodes.max() + 1,) * 2
        )
        copies = late("scipy.sparse.csgraph").connected_components(links, directed=False)[1][copies]
    return np.unique(copies, return_inverse=True)[1]


@step
def _stir(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state + value + np.uint64(1)) * _MULTIPLIER
    return state ^ (state >> _HALF)


@kernel
def _hash_texts(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(spans), np.uint64)
    for row in range(len(spans)):
        for position in range(spans[row, 0], spans[row, 1]):
            hashes[row] = _stir(hashes[row], np.uint64(points[position]))
    return hashes


@step
def _mask_numbers(text: np.ndarray, masked: np.ndarray) -> int:
    """Copy the text with one mark for each word that holds a digit; returns the new length."""
    written = word_start = 0
    numbered = False
    for code in text:
        kind = code >> KIND_SHIFT
        if kind == DIGIT and not numbered:
            numbered = True
            masked[word_start] = DIGIT << KIND_SHIFT
            written = word_start + 1
        elif not LETTER <= kind <= DIGIT:
            numbered = False
            word_start = written + 1
        if not numbered:
            masked[written] = code
            written += 1
    return written


@step
def _letter_weight(text: np.ndarray) -> int:
    """The amount of wording in a text, in letters; a Chinese character counts double."""
    total = 0
    for code in text:
        total += (code >> KIND_SHIFT == LETTER) + 2 * (code >> KIND_SHIFT == HAN_LETTER)
    return total


@kernel
def _sign(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Each text's MinHash signature. Numbers are masked unless they are most of what it says."""
    signatures = np.empty((len(spans), _HASHES), np.uint16)
    least = np.empty(_HASHES, np.uint32)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        masked = np.empty(len(text), np.uint32)
        masked = masked[: _mask_numbers(text, masked)]
        wording = _letter_weight(masked)
        if wording >= _SHORTEST_MASKED and 2 * wording >= _letter_weight(text):
            text = masked
        _least_hashes(text, least)
        for index in range(_HASHES):
            signatures[row, index] = least[index] ^ least[index] >> 16
    return signatures


@step
def _least_hashes(text: np.ndarray, least: np.ndarray) -> None:
    """Under each hash function, the least hash of the text's shingles."""
    for index in range(_HASHES):
        least[index] = 0xFFFFFFFF
    for first in range(len(text)):
        state, weight, position = np.uint64(0), 0, first
        while weight < _SHINGLE_WEIGHT and position < len(text):
            state = _stir(state, np.uint64(text[position]))
            weight += 1 + (text[position] >> KIND_SHIFT >= HAN_SIGN)
            position += 1
        shingle = np.uint32(state)
        for index in range(_HASHES):
            least[index] = min(least[index], np.uint32(shingle * _FACTORS[index]))


@kernel
def _follow_leaders(signatures: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """Each text joins the first near leader that shares a band with it, or else becomes one."""
    bands = _HASHES // _BAND
    size = 4 * len(signatures) + 1
    buckets = np.zeros((bands, size), np.int32)  # A leader's row plus one.
    slots = np.empty(bands, np.int64)
    leaders = np.empty(len(signatures), np.int64)
    for row in range(len(signatures)):
        leaders[row] = row
        for band in range(bands):
            low, high = packed[row, 2 * band], packed[row, 2 * band + 1]
            slot = np.int64(_stir(_stir(np.uint64(0), low), high) % np.uint64(size))
            while buckets[band, slot]:
                other = buckets[band, slot] - 1
                if packed[other, 2 * band] == low and packed[other, 2 * band + 1] == high:
                    if other < leaders[row] and _agreement(signatures, row, other) >= _NEAR:
                        leaders[row] = other
                    break
                slot = (slot + 1) % size
            slots[band] = slot
        for band in range(bands):
            if leaders[row] == row and not buckets[band, slots[band]]:
                buckets[band, slots[band]] = row + 1
    return leaders


@step
def _agreement(signatures: np.ndarray, row: int, other: int) -> int:
    equal = 0
    for index in range(_HASHES):
        equal += signatures[row, index] == signatures[other, index]
    return equal
