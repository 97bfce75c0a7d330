"""A text's wording: what is left when signs and spaces are dropped and numbers are masked."""

from collections.abc import Iterator

import numpy as np

from fenlei.runtime.kernels import kernel, step
from fenlei.text.codes import DIGIT, HAN_LETTER, KIND_SHIFT, LETTER, Codes, fetch_ahead

_SHORTEST_MASKED = 8
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)

_BOILERPLATE_SHARE = 0.9
_FEWEST_WITH_BOILERPLATE = 20
_LONGEST_AFFIX = 1000
_MOST_AFFIXES_A_TEXT = 4


def wordings(codes: Codes, masks_numbers: bool = True) -> Codes:
    """Numbers stay where they are most of a text, and so do signs where there is nothing else."""
    return Codes(*_wordings(codes.points, codes.spans, masks_numbers))


def text_hashes(codes: Codes) -> np.ndarray:
    """A 64-bit hash of each text. Model files depend on those of wordings."""
    return _hash_texts(codes.points, codes.spans)


@step
def stir(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state + value + np.uint64(1)) * _MULTIPLIER
    return state ^ (state >> _HALF)


@step
def weight(code: int) -> int:
    """How much a character says, in letters."""
    return 1 + int(code >> KIND_SHIFT == HAN_LETTER)


@kernel
def _hash_texts(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(spans), np.uint64)
    for row in range(len(spans)):
        fetch_ahead(points, spans, row)
        for position in range(spans[row, 0], spans[row, 1]):
            hashes[row] = stir(hashes[row], np.uint64(points[position]))
    return hashes


@kernel
def _wordings(points: np.ndarray, spans: np.ndarray, masks: bool) -> tuple[np.ndarray, np.ndarray]:
    out, ends = np.empty((spans[:, 1] - spans[:, 0]).sum(), np.uint32), np.empty_like(spans)
    written = 0
    for row in range(len(spans)):
        fetch_ahead(points, spans, row)
        text, room = points[spans[row, 0] : spans[row, 1]], out[written:]
        length = _keep_words(text, room, masks)
        said = _letter_weight(room[:length])
        if said < _SHORTEST_MASKED or 2 * said < _letter_weight(text):
            length = _keep_words(text, room, False)
        if not length:
            length = len(text)
            for position in range(length):
                room[position] = text[position]
        ends[row, 0], ends[row, 1] = written, written + length
        written += length
    return out[:written], ends


@step
def _keep_words(text: np.ndarray, kept: np.ndarray, masks: bool) -> int:
    """Copy the letters and digits; with `masks`, one mark for each run of words with a digit."""
    written = word_start = 0
    numbered = False
    for code in text:
        kind = code >> KIND_SHIFT
        if kind == DIGIT and masks and not numbered:
            numbered = True
            written = word_start - (word_start > 0 and kept[word_start - 1] == DIGIT << KIND_SHIFT)
            kept[written] = DIGIT << KIND_SHIFT
            written += 1
        in_word = LETTER <= kind <= DIGIT
        numbered &= in_word
        if not numbered and (in_word or kind == HAN_LETTER):
            kept[written] = code
            written += 1
        if not in_word:
            word_start = written
    return written


@step
def _letter_weight(text: np.ndarray) -> int:
    total = 0
    for code in text:
        total += (code >> KIND_SHIFT == LETTER) + 2 * (code >> KIND_SHIFT == HAN_LETTER)
    return total


# Starts and ends that texts share, such as 回复： or a signature. Any number is like any other.


def shared_affixes(codes: Codes, fewest: int) -> tuple[np.ndarray, np.ndarray, Codes]:
    """Each way to cut off a start, an end or both that this many of the distinct texts have.

    For each cut: the text's row, a number for what was cut off, and what is left.
    """
    starts, ends = (_cuts(codes, fewest, backwards) for backwards in (False, True))
    some = np.flatnonzero((starts[0][:, 1] >= 0) | (ends[0][:, 1] >= 0))
    rows, start, end = np.nonzero((starts[0][some, :, None] >= 0) & (ends[0][some, None, :] >= 0))
    rows = some[rows]
    spans = np.stack([starts[1][rows, start], ends[1][rows, end]], axis=1)
    affixes = starts[0][rows, start] * (ends[0].max(initial=0) + 1) + ends[0][rows, end]
    kept = (affixes > 0) & (spans[:, 0] < spans[:, 1])
    kept[kept] = _sizes(np.unique(affixes[kept], return_inverse=True)[1]) >= fewest
    numbers = np.unique(affixes[kept], return_inverse=True)[1]
    return rows[kept], numbers, Codes(codes.points, spans[kept])


def without_boilerplate(codes: Codes) -> Codes:
    """The distinct texts, without the start and the end that nearly all of them have."""
    fewest, spans = (
        max(_BOILERPLATE_SHARE * len(codes), _FEWEST_WITH_BOILERPLATE),
        codes.spans.copy(),
    )
    for side in (0, 1):
        for rows, _, places in _affixes(codes, fewest, backwards=bool(side)):
            spans[rows, side] = places
    return Codes(codes.points, np.where(spans[:, :1] < spans[:, 1:], spans, codes.spans))


def _cuts(codes: Codes, fewest: int, backwards: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each text, the numbers of its few shortest affixes, and the places where they stop.

    The first is the empty affix, numbered 0. Where a text has no more, the number is -1.
    """
    numbers = np.full((len(codes), 1 + _MOST_AFFIXES_A_TEXT), -1)
    places, counts = np.zeros_like(numbers), np.ones(len(codes), np.int64)
    numbers[:, 0], places[:, 0], first = 0, codes.spans[:, int(backwards)], 1
    for rows, affixes, stops in _affixes(codes, fewest, backwards):
        # The last column goes to the longest, which is the likeliest to be a signature.
        at = rows, np.minimum(counts[rows], _MOST_AFFIXES_A_TEXT)
        numbers[at], places[at] = first + affixes, stops
        counts[rows] += 1
        first += affixes.max(initial=0) + 1
    return numbers, places


def _affixes(codes: Codes, fewest: float, backwards: bool) -> Iterator[tuple[np.ndarray, ...]]:
    """By rising length, the affixes after which texts part: rows, numbers and places to cut at."""
    rows, affixes = np.arange(len(codes)), np.zeros(len(codes), np.int64)
    places, limits = codes.spans.T[::-1] if backwards else codes.spans.T
    step, ahead = (-1, -1) if backwards else (1, 0)

    def next_codes(at: np.ndarray) -> np.ndarray:
        found = np.where(at == limits[rows], 0, codes.points.take(at + ahead, mode="clip"))
        return np.where(found >> KIND_SHIFT == DIGIT, 1, found).astype(np.int64)

    for length in range(_LONGEST_AFFIX if len(codes.points) else 0):
        if len(rows) < fewest:
            return
        following = next_codes(places)
        longer = np.unique(affixes << 32 | following, return_inverse=True)[1]
        sizes = _sizes(longer)
        if length and (part := sizes < _sizes(affixes)).any():
            yield rows[part], affixes[part], places[part]
        kept = (sizes >= fewest) & (following > 0)
        rows, affixes, places = rows[kept], longer[kept], places[kept] + step
        in_number = following[kept] == 1
        while (in_number := in_number & (next_codes(places) == 1)).any():
            places = places + step * in_number


def _sizes(numbers: np.ndarray) -> np.ndarray:
    """How many have each one's number."""
    return np.bincount(numbers)[numbers]
