"""Finding Chinese words with a model's own vocabulary, several times faster than the segmenter.

Each run of Han is cut into its likeliest words, as the segmenter would cut it, with a word's IDF
for its cost. A word that the model does not know has no weight, so it need not be found.
"""

import numpy as np

from fenlei.features.hash_table import find
from fenlei.features.hashing import WORD_SEED, longest, mix, word_key
from fenlei.features.vocabulary import Vocabulary
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import prefetch
from fenlei.text.codes import HAN_LETTER, KIND_SHIFT, POINT_MASK, SPACE, Codes

# Saved models depend on these.
_LONGEST_WORD = 4
_COST_OF_A_WORD, _COST_OF_UNKNOWN = 2.0, 16.0


class WordFinder:
    def __init__(self, words: Vocabulary) -> None:
        # A bit for each key. It stays in cache, and rules out most runs before the table is read.
        marks = np.zeros(8 * len(words.table), bool)
        marks[words.keys & np.uint32(len(marks) - 1)] = True
        self._parts = np.packbits(marks, bitorder="little"), words.table, words.idf

    def spaced(self, codes: Codes) -> Codes:
        """The codes with a space between Chinese words."""
        return Codes(*_space_texts(codes.points, codes.spans, *self._parts))


@kernel
def _space_texts(
    points: np.ndarray, spans: np.ndarray, marks: np.ndarray, table: np.ndarray, idf: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    room = longest(spans) + _LONGEST_WORD
    keys, costs = np.empty(room * _LONGEST_WORD, np.uint32), np.empty(room, np.float32)
    sizes, written = np.empty(room, np.uint32), np.int64(0)
    for row in range(len(spans)):
        written += 2 * (spans[row, 1] - spans[row, 0])
    out, out_spans = np.empty(written + 1, np.uint32), np.empty((len(spans), 2), np.int64)
    written = np.int64(0)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        _list_candidates(text, marks, table, keys)
        _choose(len(text), keys, table, idf, costs, sizes)
        out_spans[row, 0], word_start = written, np.int64(0)
        for at in range(len(text)):
            out[written] = SPACE
            written += (at == word_start) & (text[at] >> KIND_SHIFT == HAN_LETTER)
            word_start += (at == word_start) * sizes[at]
            out[written] = text[at]
            written += 1
        out_spans[row, 1] = written
    return out, out_spans


@step
def _list_candidates(
    text: np.ndarray, marks: np.ndarray, table: np.ndarray, keys: np.ndarray
) -> None:
    """The key of each run of Han that may be a word, from each place, and 0 for any other run."""
    for first in range(len(text)):
        state, is_han = WORD_SEED, np.int64(1)
        for extra in range(_LONGEST_WORD):
            code = text[first + extra] if first + extra < len(text) else np.uint32(SPACE)
            is_han &= code >> KIND_SHIFT == HAN_LETTER
            state = mix(state, np.uint64(code & POINT_MASK))
            key = np.int64(word_key(state))
            key *= is_han & marks[key >> 3 & len(marks) - 1] >> (key & 7)
            keys[first * _LONGEST_WORD + extra] = key
            prefetch(table, key & len(table) - 1)


@step
def _choose(
    length: int,
    keys: np.ndarray,
    table: np.ndarray,
    idf: np.ndarray,
    costs: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """For each place, the first word's size in the cheapest cut of the rest (Viterbi)."""
    costs[length] = 0
    for first in range(length - 1, -1, -1):
        least, size = costs[first + 1] + np.float32(_COST_OF_UNKNOWN), np.int64(1)
        for extra in range(_LONGEST_WORD):
            key = np.int64(keys[first * _LONGEST_WORD + extra])
            column = find(table, key) if key else -1
            if column >= 0:
                cost = costs[first + extra + 1] + idf[column] + np.float32(_COST_OF_A_WORD)
                size, least = (np.int64(extra + 1), cost) if cost < least else (size, least)
        costs[first], sizes[first] = least, size
