"""Finding Chinese words with a model's own vocabulary, several times faster than the segmenter.

Each run of Han is cut into its likeliest words, as the segmenter would cut it, with a word's IDF
for its cost. A word that the model does not know has no weight, so it need not be found.
"""

import numpy as np

from fenlei.features.hashing import WORD_SEED, longest, mix, word_key
from fenlei.features.tables import KEYS_AT_ONCE, UNKNOWN_KEY, find_each
from fenlei.features.vocabulary import Vocabulary
from fenlei.runtime.kernels import light_kernel, step
from fenlei.runtime.lanes import LANES, fill, store
from fenlei.text.codes import HAN_LETTER, KIND_SHIFT, POINT_MASK, SPACE, Codes

# Saved models depend on these.
_LONGEST_WORD = 4
_COST_OF_A_WORD, _COST_OF_UNKNOWN = 2.0, 16.0

_BITS_FOR_A_KEY = 8
_ONE = np.uint64(1)


class WordFinder:
    def __init__(self, words: Vocabulary, table: np.ndarray) -> None:
        # A bit for each key. It stays in cache, and rules out most runs before the table is read.
        marks = np.zeros(8 << (_BITS_FOR_A_KEY * len(words) // 8).bit_length(), bool)
        marks[words.keys & np.uint32(len(marks) - 1)] = True
        self.parts = (
            np.packbits(marks, bitorder="little"),
            table,
            np.append(np.float32(np.inf), words.idf),
        )

    def spaced(self, codes: Codes) -> Codes:
        """The codes with a space between Chinese words."""
        return Codes(*space_texts(codes.points, codes.spans, *self.parts))


@light_kernel
def space_texts(
    points: np.ndarray, spans: np.ndarray, marks: np.ndarray, table: np.ndarray, idf: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`idf` has first that of no word."""
    room, written = (longest(spans) + LANES) * _LONGEST_WORD, np.int64(0)
    keys, places = (
        np.empty(room + KEYS_AT_ONCE, np.uint32),
        np.empty(room + KEYS_AT_ONCE, np.uint32),
    )
    costs, sizes = np.empty(room, np.float32), np.empty(room, np.uint32)
    own_costs, ends = np.empty(len(keys), np.float32), np.empty(len(spans), np.int64)
    for row in range(len(spans)):
        written += 2 * (spans[row, 1] - spans[row, 0])
    out, out_spans = np.empty(written + 1, np.uint32), np.empty((len(spans), 2), np.int64)
    written = first = count = np.int64(0)
    for last in range(len(spans)):
        text = points[spans[last, 0] : spans[last, 1]]
        count = ends[last] = count + _list_candidates(text, marks, keys[count:], places[count:])
        if count < KEYS_AT_ONCE and last + 1 < len(spans):
            continue
        find_each(table, keys[:count])
        for at in range(count):
            own_costs[at] = idf[np.uint64((np.int64(keys[at]) + 1) & UNKNOWN_KEY)]
        count = np.int64(0)
        for row in range(first, last + 1):
            text = points[spans[row, 0] : spans[row, 1]]
            _choose(len(text), places[count : ends[row]], own_costs[count:], costs, sizes)
            out_spans[row, 0], count = written, ends[row]
            written += _write_spaced(text, sizes, out[written:])
            out_spans[row, 1] = written
        first, count = np.int64(last + 1), np.int64(0)
    return out, out_spans


@step
def _list_candidates(
    text: np.ndarray, marks: np.ndarray, keys: np.ndarray, places: np.ndarray
) -> int:
    """The key of each run of Han that may be a word, and its place among all runs of the text."""
    count, mask, han = np.uint64(0), np.uint64(len(marks) - 1), np.uint64(0)
    one = two = three = WORD_SEED
    for last in range(len(text)):
        code = text[np.uint64(last)]
        han = (han << _ONE | _ONE) * np.uint64(code >> KIND_SHIFT == HAN_LETTER)  # A bit for each.
        point = np.uint64(code & POINT_MASK)
        states = mix(WORD_SEED, point), mix(one, point), mix(two, point), mix(three, point)
        one, two, three, _ = states
        for extra in range(_LONGEST_WORD):
            key = word_key(states[extra])
            keys[count], places[count] = key, ((last - extra) * _LONGEST_WORD + extra) & UNKNOWN_KEY
            is_marked = np.uint64(marks[key >> np.uint64(3) & mask]) >> (key & np.uint64(7))
            count += is_marked & han >> np.uint64(extra) & _ONE
    return int(np.int64(count))


@step
def _choose(
    length: int, places: np.ndarray, own_costs: np.ndarray, costs: np.ndarray, sizes: np.ndarray
) -> None:
    """For each place, the first word's size in the cheapest cut of the rest (Viterbi)."""
    for at in range(0, length * _LONGEST_WORD, LANES):
        store(costs, at, fill(np.inf))
    for at in range(len(places)):
        costs[places[at]] = own_costs[at]
    rests = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
    for first in range(length - 1, -1, -1):
        # Long words first, whose costs need not wait. A tie goes to the shorter.
        least, size = np.float32(np.inf), np.int64(1)
        for extra in range(_LONGEST_WORD - 1, -1, -1):
            own = costs[np.uint64(first * _LONGEST_WORD + extra)]
            cost = rests[extra] + own + np.float32(_COST_OF_A_WORD)
            if extra == 0:
                unknown = rests[0] + np.float32(_COST_OF_UNKNOWN)
                cost = cost if cost < unknown else unknown
            size += (cost <= least) * (extra + 1 - size)
            least = least if least < cost else cost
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
