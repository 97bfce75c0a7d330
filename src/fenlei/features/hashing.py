"""Kernels that turn one text into the 32-bit keys of its n-grams.

Model files store these keys, so nothing here may change; tests pin them with golden values.
"""

import numpy as np

from fenlei.runtime.kernels import step
from fenlei.text.codes import BLANK, DIGIT, HAN_LETTER, KIND_SHIFT, LETTER, POINT_MASK

CHAR, WORD, SUBWORD = range(3)

# A recipe is (unit, shortest n, longest n, edges, lead); `Grams` explains each.
Recipe = tuple[int, int, int, int, int]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_WORD_SEED, _PREFIX_SEED, _SUFFIX_SEED, _GRAM_SEED = (np.uint64(n << 40) for n in (1, 2, 3, 4))
_WORD_EDGE = 0x110000  # Beyond Unicode, so no character is taken for it.


@step
def mix(state: np.uint64, unit: np.uint64) -> np.uint64:
    """The hash of a sequence, from the hash of all but its last unit."""
    return ((state ^ (state >> _HALF)) + unit) * _MULTIPLIER


@step
def word_end(points: np.ndarray, start: int, end: int) -> int:
    """The end of the word at `start`: a run of Han, a run of letters and digits, or a sign."""
    kind = points[start] >> KIND_SHIFT
    position = start + 1
    if kind == HAN_LETTER:
        while position < end and points[position] >> KIND_SHIFT == HAN_LETTER:
            position += 1
    elif LETTER <= kind <= DIGIT:
        while position < end and LETTER <= points[position] >> KIND_SHIFT <= DIGIT:
            position += 1
    return position


@step
def hash_span(points: np.ndarray, start: int, end: int) -> np.uint64:
    state = _WORD_SEED
    for position in range(start, end):
        state = mix(state, np.uint64(points[position] & POINT_MASK))
    return state


@step
def _read_characters(points: np.ndarray, start: int, end: int, units: np.ndarray) -> int:
    for position in range(start, end):
        units[position - start] = points[position] & POINT_MASK
    return end - start


@step
def _read_words(points: np.ndarray, start: int, end: int, units: np.ndarray) -> int:
    """`hash_span` of each word, in one pass with no branch, as word lengths defy prediction."""
    count, state, previous = 0, _WORD_SEED, BLANK
    for code in points[start:end]:
        kind = code >> KIND_SHIFT
        kind -= kind == DIGIT  # Now LETTER.
        same_word = (kind == previous) & ((kind == LETTER) | (kind == HAN_LETTER))
        count += (previous != BLANK) & ~same_word
        state = _WORD_SEED ^ (state ^ _WORD_SEED) * np.uint64(same_word)
        state = units[count] = mix(state, np.uint64(code & POINT_MASK))
        previous = kind
    return count + (previous != BLANK)


@step
def _add_ngrams(
    units: np.ndarray, length: int, low: int, high: int, keys: np.ndarray, count: int
) -> int:
    """Append the key of every run of `low` to `high` units; returns the new count.

    Each run's hash grows from that of the run one shorter, which is kept after the units.
    """
    states = units[length:]
    for first in range(length):
        states[first] = _GRAM_SEED
    for n in range(1, min(high, length) + 1):
        last_units, out = units[n - 1 :], keys[count:]
        for first in range(length - n + 1):
            states[first] = mix(states[first], last_units[first])
            out[first] = states[first] >> _HALF
        if n >= low:
            count += length - n + 1
    return count


@step
def _add_edges(units: np.ndarray, length: int, edges: int, keys: np.ndarray, count: int) -> int:
    """Append a key for each of the text's shortest `edges` beginnings and endings."""
    prefix, suffix = _PREFIX_SEED, _SUFFIX_SEED
    for offset in range(min(edges, length)):
        prefix = mix(prefix, units[offset])
        suffix = mix(suffix, units[length - 1 - offset])
        keys[count] = prefix >> _HALF
        keys[count + 1] = suffix >> _HALF
        count += 2
    return count


@step
def _add_subwords(
    points: np.ndarray, start: int, end: int, recipe: Recipe, units: np.ndarray, keys: np.ndarray
) -> int:
    """The keys of the character n-grams inside each word, with the word's two ends marked."""
    count = 0
    while start < end:
        stop = word_end(points, start, end)
        if points[start] >> KIND_SHIFT != BLANK:
            length = stop - start + 2
            units[0] = units[length - 1] = _WORD_EDGE
            for position in range(start, stop):
                units[position - start + 1] = points[position] & POINT_MASK
            count = _add_ngrams(units, length, recipe[1], recipe[2], keys, count)
        start = stop
    return count


@step
def most_keys(length: int, recipe: Recipe) -> int:
    """Room enough for the keys of any text of this length."""
    unit, low, high, edges, lead = recipe
    read = min(length, lead) if lead else length
    return (3 if unit == SUBWORD else 1) * read * (high - low + 2) + 2 * edges + 1


@step
def text_keys(
    points: np.ndarray, start: int, end: int, recipe: Recipe, units: np.ndarray, keys: np.ndarray
) -> int:
    """Write the keys of one text and return their count. `units` is scratch space."""
    unit, low, high, edges, lead = recipe
    if lead:
        end = min(end, start + lead)
    if unit == SUBWORD:
        return _add_subwords(points, start, end, recipe, units, keys)
    if unit == WORD:
        length = _read_words(points, start, end, units)
    else:
        length = _read_characters(points, start, end, units)
    return _add_edges(units, length, edges, keys, _add_ngrams(units, length, low, high, keys, 0))
