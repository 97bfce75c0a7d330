"""Finding Chinese words with a model's own vocabulary, several times faster than the segmenter.

Each run of Han is cut into its likeliest words, as the segmenter would cut it, with a word's IDF
for its cost. A word that the model does not know has no weight, so it need not be found.
"""

import numpy as np

from fenlei.features.hashing import WORD_SEED, longest, mix, word_key
from fenlei.features.tables import UNKNOWN_KEY, find_each
from fenlei.features.vocabulary import Vocabulary
from fenlei.runtime.kernels import light_kernel, step
from fenlei.text.codes import HAN_LETTER, KIND_SHIFT, POINT_MASK, SPACE, Codes

# Saved models depend on these.
_LONGEST_WORD = 4
_COST_OF_A_WORD, _COST_OF_UNKNOWN = 2.0, 16.0

_BITS_FOR_A_KEY = 8


class WordFinder:
    def __init__(self, words: Vocabulary) -> None:
        # A bit for each key. It stays in cache, and rules out most runs before the table is read.
        marks = np.zeros(8 << (_BITS_FOR_A_KEY * len(words) // 8).bit_length(), bool)
        marks[words.keys & np.uint32(len(marks) - 1)] = True
        self.parts = (
            np.packbits(marks, bitorder="little"),
            words.table,
            np.append(words.idf, np.float32(0)),
        )

    def spaced(self, codes: Codes) -> Codes:
        """The codes with a space between Chinese words."""
        return Codes(*space_texts(codes.points, codes.spans, *self.parts))


@light_kernel
def space_texts(
    points: np.ndarray, spans: np.ndarray, marks: np.ndarray, table: np.ndarray, idf: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    room = longest(spans) + _LONGEST_WORD
    keys, places = (
        np.empty(room * _LONGEST_WORD, np.uint32),
        np.empty(room * _LONGEST_WORD, np.uint32),
    )
    costs, sizes = np.empty(room * _LONGEST_WORD, np.float32), np.empty(room, np.uint32)
    written = np.int64(0)
    for row in range(len(spans)):
        written += 2 * (spans[row, 1] - spans[row, 0])
    out, out_spans = np.empty(written + 1, np.uint32), np.empty((len(spans), 2), np.int64)
    written = np.int64(0)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        count = _list_candidates(text, marks, keys, places)
        find_each(table, keys[:count])
        for at in range(len(text) * _LONGEST_WORD):
            costs[at] = np.inf
        for at in range(count):
            is_word = keys[at] != UNKNOWN_KEY
            cost = idf[np.uint64(keys[at]) * np.uint64(is_word)]
            costs[places[at]] = cost if is_word else np.float32(np.inf)
        _choose(len(text), costs, sizes)
        out_spans[row, 0] = written
        written += _write_spaced(text, sizes, out[written:])
        out_spans[row, 1] = written
    return out, out_spans


@step
def _list_candidates(
    text: np.ndarray, marks: np.ndarray, keys: np.ndarray, places: np.ndarray
) -> int:
    """The key of each run of Han that may be a word, and its place among all runs of the text."""
    count, mask, han = np.uint64(0), np.uint64(len(marks) - 1), np.int64(0)
    one = two = three = WORD_SEED
    for last in range(len(text)):
        han = (han + 1) * (text[last] >> KIND_SHIFT == HAN_LETTER)
        point = np.uint64(text[last] & POINT_MASK)
        states = mix(WORD_SEED, point), mix(one, point), mix(two, point), mix(three, point)
        one, two, three, _ = states
        for extra in range(_LONGEST_WORD):
            key = word_key(states[extra])
            keys[count], places[count] = key, ((last - extra) * _LONGEST_WORD + extra) & UNKNOWN_KEY
            is_marked = np.uint64(marks[key >> np.uint64(3) & mask]) >> (key & np.uint64(7))
            count += is_marked & np.uint64(han > extra)
    return int(np.int64(count))


@step
def _choose(length: int, costs: np.ndarray, sizes: np.ndarray) -> None:
    """For each place, the first word's size in the cheapest cut of the rest (Viterbi)."""
    rests = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
    for first in range(length - 1, -1, -1):
        least, size = rests[0] + np.float32(_COST_OF_UNKNOWN), np.int64(1)
        for extra in range(_LONGEST_WORD):
            own = costs[np.uint64(first * _LONGEST_WORD + extra)]
            cost = rests[extra] + own + np.float32(_COST_OF_A_WORD)
            size += (cost < least) * (extra + 1 - size)
            least = cost if cost < least else least
        rests, sizes[np.uint64(first)] = (least, rests[0], rests[1], rests[2]), size


@step
def _write_spaced(text: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> int:
    written, word_start = np.uint64(0), np.int64(0)
    for at in range(len(text)):
        out[written] = SPACE
        written += np.uint64((at == word_start) & (text[at] >> KIND_SHIFT == HAN_LETTER))
        word_start += (at == word_start) * np.int64(sizes[at])
        out[written] = text[at]
        written += np.uint64(1)
    return int(np.int64(written))
