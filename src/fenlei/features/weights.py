"""A weight matrix over n-gram features, stored small and applied straight to texts."""

import threading
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import (
    CHAR,
    WORD,
    WORD_SEED,
    Recipe,
    find,
    longest,
    mix,
    scratch_for,
    text_keys,
    word_key,
)
from fenlei.features.vocabulary import TFIDF, Vocabulary, row_length, term_weight
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import LANES, fill, load, prefetch, store
from fenlei.text.codes import HAN_LETTER, KIND_SHIFT, POINT_MASK, SPACE, Codes
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

MOST_WEIGHTS = 40_000_000
"""Features times columns, by default: about the size of the file in bytes."""

_SELDOM_REPEATED = 256  # Among so few n-grams, adding a repeat's zero is faster than dropping it.
_own = threading.local()

# Saved models depend on these.
_LONGEST_WORD = 4
_COST_OF_A_WORD, _COST_OF_UNKNOWN = 2.0, 16.0


@dataclass(frozen=True, eq=False)
class Weights:
    """One byte a weight: feature `f`'s row is `scales[f] * levels[f]`."""

    featuriser: Featuriser
    levels: np.ndarray
    scales: np.ndarray
    finds_words: bool = False
    """Chinese words are found with the vocabulary, and not by the segmenter."""

    @classmethod
    def of(cls, featuriser: Featuriser, matrix: np.ndarray, scale: float = 1) -> "Weights":
        levels, scales = _quantise(np.ascontiguousarray(matrix[: featuriser.width], np.float32))
        return cls(featuriser, levels, scales * np.float32(scale), _can_find_words(featuriser))

    @classmethod
    def of_rows(cls, featuriser: Featuriser, matrix: np.ndarray, rows: np.ndarray) -> "Weights":
        """Feature `f` has the weights `matrix[rows[f]]`."""
        levels, scales = _quantise(np.ascontiguousarray(matrix, np.float32))
        return cls(featuriser, levels.take(rows, axis=0), scales[rows])

    def matrix(self) -> np.ndarray:
        return self.levels * self.scales[:, None]

    def apply(self, texts: Texts, bias: np.ndarray) -> np.ndarray:
        """The texts' feature matrix times the weights, plus `bias`, without making that matrix."""
        sums, repeats = bias[None].repeat(len(texts), 0), zeroed(len(self.scales))
        characters, words = self.streams(texts)
        for recipe, table, factors, levels in self.blocks:
            codes, weighting = words if recipe[0] != CHAR else characters, self.featuriser.weighting
            _add_scores(
                codes.points, codes.spans, *recipe, weighting, table, factors, levels, repeats, sums
            )
        return sums

    def streams(self, texts: Texts) -> tuple[Codes, Codes]:
        """The codes that character n-grams are read from, and those for the other kinds."""
        segmenter = self.featuriser.segmenter
        characters = texts.stream(segmenter, False)
        if self.finds_words:
            return characters, self._finder.spaced(characters)
        return characters, texts.stream(segmenter, self._reads_words)

    @cached_property
    def _finder(self) -> "WordFinder":
        return WordFinder(self.featuriser.vocabularies[1])

    @cached_property
    def _reads_words(self) -> bool:
        return any(each.grams.unit != CHAR for each in self.featuriser.vocabularies)

    @cached_property
    def blocks(self) -> list[tuple[Recipe, np.ndarray, np.ndarray, np.ndarray]]:
        """Each vocabulary's recipe and table, its (IDF, scale) pairs, and its rows end to end."""
        blocks = []
        for vocabulary, (first, last) in zip(
            self.featuriser.vocabularies, pairwise(self.featuriser.bounds), strict=True
        ):
            factors = np.stack([vocabulary.idf, self.scales[first:last]], axis=1)
            # The kernel reads a full set of lanes even from the last row.
            levels = np.concatenate([self.levels[first:last].ravel(), np.zeros(LANES, np.int8)])
            blocks.append((vocabulary.grams.recipe, vocabulary.table, factors, levels))
        return blocks

    def state(self) -> checks.State:
        arrays = {"levels": self.levels, "scales": self.scales}
        return arrays | {"features": self.featuriser.state(), "finds_words": self.finds_words}

    @classmethod
    def restore(cls, state: checks.State, columns: int) -> "Weights":
        featuriser = Featuriser.restore(state["features"])
        levels = checks.array(state["levels"], np.int8, featuriser.width, columns)
        scales = checks.array(state["scales"], np.float32, len(levels))
        finds_words = bool(state.get("finds_words")) and _can_find_words(featuriser)
        return cls(featuriser, levels, scales, finds_words)


def _can_find_words(featuriser: Featuriser) -> bool:
    """Only beside character n-grams, which make up for the few words that are cut otherwise."""
    grams = [each.grams for each in featuriser.vocabularies]
    beside = [each.unit for each in grams[:2]] == [CHAR, WORD] and grams[1].low == 1
    return beside and featuriser.weighting == TFIDF and featuriser.segmenter == Segmenter()


def zeroed(length: int) -> np.ndarray:
    """This thread's array of zeros. Making one for each call would outweigh scoring one text."""
    if len(getattr(_own, "zeros", ())) <= length:
        _own.zeros = np.zeros(length + 1, np.int32)
    return _own.zeros


@kernel
def _quantise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, scales = np.zeros(matrix.shape, np.int8), np.zeros(len(matrix), np.float32)
    for row in range(len(matrix)):
        largest = np.float32(1e-20)
        for column in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[row, column]))
        scales[row] = largest / 127
        for column in range(matrix.shape[1]):
            levels[row, column] = np.rint(matrix[row, column] / scales[row])
    return levels, scales


@kernel
def _add_scores(
    points: np.ndarray,
    spans: np.ndarray,
    unit: int,
    low: int,
    high: int,
    edges: int,
    lead: int,
    weighting: int,
    table: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    repeats: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add one vocabulary's part to each text's scores. `repeats` is zeroed before and after.

    The recipe comes in parts because a tuple is slow to pass.
    """
    recipe, width = (unit, low, high, edges, lead), scores.shape[1]
    scratch, keys = scratch_for(spans, recipe)
    amounts, sums = np.empty(len(keys), np.float32), np.empty(width + LANES, np.float32)
    for row in range(len(spans)):
        found = text_keys(points[spans[row, 0] : spans[row, 1]], recipe, scratch, keys)
        columns = keys[: _keep_known(keys[:found], table, factors, levels, width)]
        length, count = _weigh(columns, weighting, factors, repeats, amounts), len(columns)
        if count > _SELDOM_REPEATED:
            count = _keep_nonzero(columns, amounts)
        sum_rows(levels, width, columns, amounts, count, sums)
        own, scale = scores[row], np.float32(1) / length
        for target in range(width):
            own[target] += sums[target] * scale


@step
def _keep_known(
    keys: np.ndarray, table: np.ndarray, factors: np.ndarray, levels: np.ndarray, width: int
) -> int:
    """Put the known keys' columns first, and begin to fetch their rows.

    It branches, since a write whose place hangs on a look-up holds up every later read.
    """
    for key in keys:
        prefetch(table, key & len(table) - 1)
    known = np.uint64(0)
    for key in keys:
        column = find(table, np.int64(key))
        if column >= 0:
            keys[known] = column
            known += np.uint64(1)
            prefetch(factors, 2 * column)
            prefetch(levels, column * width)
            prefetch(levels, column * width + width - 1)
    return int(known)


@step
def _weigh(
    columns: np.ndarray,
    weighting: int,
    factors: np.ndarray,
    repeats: np.ndarray,
    amounts: np.ndarray,
) -> np.float32:
    """Give a column's first occurrence its amount, and any other 0; returns the row's length."""
    for column in columns:
        repeats[column] += 1
    total = squares = np.float32(0)
    for entry in range(len(columns)):
        column = columns[entry]
        value = term_weight(repeats[column], weighting) * factors[column, 0]
        amounts[entry], repeats[column] = value * factors[column, 1], 0
        total += value
        squares += value * value
    return row_length(total, squares, weighting)


@step
def _keep_nonzero(columns: np.ndarray, amounts: np.ndarray) -> int:
    kept = np.int64(0)
    for entry in range(len(columns)):
        columns[kept], amounts[kept] = columns[entry], amounts[entry]
        kept += amounts[entry] != 0
    return int(kept)


@step
def sum_rows(
    levels: np.ndarray,
    width: int,
    rows: np.ndarray,
    amounts: np.ndarray,
    count: int,
    sums: np.ndarray,
) -> None:
    """`sums[:width]` becomes the sum of the first `count` rows, each times its amount."""
    paired = (width + LANES - 1) // (2 * LANES) * 2
    for first in range(0, paired * LANES, 2 * LANES):  # Two sums hide each other's latency.
        left = right = fill(0.0)
        for entry in range(count):
            amount, at = fill(amounts[entry]), rows[entry] * width + first
            left = left + amount * load(levels, at)
            right = right + amount * load(levels, at + LANES)
        store(sums, first, left)
        store(sums, first + LANES, right)
    if paired * LANES < width:
        last = fill(0.0)
        for entry in range(count):
            last = last + fill(amounts[entry]) * load(levels, rows[entry] * width + paired * LANES)
        store(sums, paired * LANES, last)


# Finding Chinese words with a model's own vocabulary, several times faster than the segmenter. Each
# run of Han is cut into its likeliest words, as the segmenter would cut it, with a word's IDF for
# its cost. A word that the model does not know has no weight, so it need not be found.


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
