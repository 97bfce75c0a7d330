"""A weight matrix over n-gram features, stored small and applied straight to texts."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import (
    CHAR,
    SUBWORD,
    WORD,
    WORD_ENDS,
    WORDS,
    Recipe,
    read_words,
    scratch_for,
    table_size,
    text_keys,
)
from fenlei.features.tables import UNKNOWN_KEY, find_each
from fenlei.features.vocabulary import TFIDF, row_length, term_weight
from fenlei.features.words import WordFinder
from fenlei.runtime import checks
from fenlei.runtime.kernels import allocating_step, kernel, light_kernel, step
from fenlei.runtime.lanes import LANES, aligned, copy_lanes, fill, load, prefetch, store
from fenlei.text.codes import Codes
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

MOST_WEIGHTS = 40_000_000
"""Features times columns, by default: about the size of the file in bytes."""

_SELDOM_REPEATED = 256  # Among so few n-grams, adding a repeat's zero is faster than dropping it.
_own = threading.local()

FACTOR_BYTES = 8
_LONGEST_BY_WORDS = 1000  # In a longer text, most of each word's sum would be taken back.
_WORD_COLUMNS, _MOST_WORD_SUMS = 2 * LANES, 1 << 18
_INDEX_SHIFT = np.uint64(40)


class Layout(NamedTuple):
    """Weights as kernels read them. A feature's IDF, scale and levels lie together, and `factors`
    and `levels` are two views of them. A row of `blocks` has a vocabulary's recipe and weighting,
    its first feature, and the range of its table among `tables`."""

    blocks: np.ndarray
    tables: np.ndarray
    factors: np.ndarray
    levels: np.ndarray


class Block(NamedTuple):
    """One vocabulary's part of a layout."""

    recipe: Recipe
    weighting: int
    table: np.ndarray
    factors: np.ndarray
    levels: np.ndarray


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
        characters, words = self.streams(texts)
        streams = characters.points, characters.spans, words.points, words.spans
        return score_texts(*streams, *self.layout, bias, zeroed(len(self.scales)))

    def streams(self, texts: Texts) -> tuple[Codes, Codes]:
        """The codes that character n-grams are read from, and those for the other kinds."""
        segmenter = self.featuriser.segmenter
        characters = texts.stream(segmenter, False)
        if self.finds_words:
            return characters, self.finder.spaced(characters)
        return characters, texts.stream(segmenter, self.reads_words)

    @cached_property
    def finder(self) -> "WordFinder":
        return WordFinder(self.featuriser.vocabularies[1])

    @cached_property
    def reads_words(self) -> bool:
        return any(each.grams.unit != CHAR for each in self.featuriser.vocabularies)

    @cached_property
    def layout(self) -> Layout:
        featuriser, (count, width) = self.featuriser, self.levels.shape
        # The kernel reads a full set of lanes even from the last row.
        factors = np.zeros((count + 2, (FACTOR_BYTES + width + 3) // 4), np.float32)
        factors[:count, 0] = np.concatenate([each.idf for each in featuriser.vocabularies])
        factors[:count, 1] = self.scales
        factors.view(np.int8)[:count, FACTOR_BYTES : FACTOR_BYTES + width] = self.levels
        tables = [each.table for each in featuriser.vocabularies]
        ends = np.cumsum([0, *map(len, tables)])
        blocks = [
            (*each.grams.recipe, featuriser.weighting, featuriser.bounds[at], *ends[at : at + 2])
            for at, each in enumerate(featuriser.vocabularies)
        ]
        joined = np.concatenate(tables, out=aligned(ends[-1], np.uint32))
        return Layout(np.array(blocks, np.int64), joined, factors, factors.view(np.int8))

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


@allocating_step
def block_of(layout: Layout, number: int) -> Block:
    blocks, tables, factors, levels = layout
    own = blocks[number]
    recipe = own[0], own[1], own[2], own[3], own[4]
    return Block(recipe, own[5], tables[own[7] : own[8]], factors[own[6] :], levels[own[6] :])


@light_kernel
def score_texts(
    points: np.ndarray,
    spans: np.ndarray,
    word_points: np.ndarray,
    word_spans: np.ndarray,
    blocks: np.ndarray,
    tables: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    bias: np.ndarray,
    repeats: np.ndarray,
) -> np.ndarray:
    """Each text's scores, from its `streams` and a layout. `repeats` is zero before and after."""
    scores, width = np.empty((len(spans), len(bias)), np.float32), len(bias)
    for row in range(len(scores)):
        for target in range(width):
            scores[row, target] = bias[target]
    for number in range(len(blocks)):
        block = block_of((blocks, tables, factors, levels), number)
        read = (points, spans) if block.recipe[0] == CHAR else (word_points, word_spans)
        _add_block(read[0], read[1], block, repeats, scores)
    return scores


class _Work(NamedTuple):
    """Room for one text: for `text_keys`, for its columns and their amounts, and to count them."""

    scratch: np.ndarray
    keys: np.ndarray
    columns: np.ndarray
    amounts: np.ndarray
    repeats: np.ndarray


@allocating_step
def _add_block(
    points: np.ndarray, spans: np.ndarray, block: Block, repeats: np.ndarray, scores: np.ndarray
) -> None:
    recipe, width = block.recipe, scores.shape[1]
    scratch, keys = scratch_for(spans, recipe)
    room = len(keys) + _WORD_COLUMNS
    columns, amounts = np.empty(room, np.uint32), np.empty(room, np.float32)
    sums, more = np.empty(width + LANES, np.float32), np.empty(width + LANES, np.float32)
    work = _Work(scratch, keys, columns, amounts, repeats)
    memo = _word_memo(spans, width, recipe[0] == SUBWORD)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        if recipe[0] == SUBWORD and len(text) <= _LONGEST_BY_WORDS:
            length, count = _sum_words(text, block, work, memo, width, more)
        else:
            length, count = _weigh(text, block, work)
            for first in range(0, width, LANES):
                store(more, first, fill(0.0))
        _sum_levels(block.levels, width, columns, amounts, count, sums)
        own, scale = scores[row], np.float32(1) / length
        for target in range(width):
            own[target] += (sums[target] + more[target]) * scale


@step
def _known_columns(
    text: np.ndarray, block: Block, scratch: np.ndarray, keys: np.ndarray, columns: np.ndarray
) -> int:
    """List the column of each n-gram that has one, and begin to fetch their rows."""
    recipe, _, table, _, levels = block
    found, known = keys[: text_keys(text, recipe, scratch, keys)], np.uint64(0)
    find_each(table, found)
    for at in range(len(found)):
        columns[known] = column = found[at]
        known += np.uint64(column != UNKNOWN_KEY)
    for at in range(np.int64(known)):
        start = np.int64(columns[at]) * levels.shape[1]
        prefetch(levels, start)
        prefetch(levels, start + levels.shape[1] - 1)
    return int(np.int64(known))


@step
def _weigh(text: np.ndarray, block: Block, work: _Work) -> tuple[np.float32, int]:
    """List the text's columns, and give each one's first occurrence its amount and any other 0.
    Returns the row's length, and how many are listed."""
    weighting, factors, (scratch, keys, columns, amounts, repeats) = (
        block.weighting,
        block.factors,
        work,
    )
    count = _known_columns(text, block, scratch, keys, columns)
    for entry in range(count):
        repeats[columns[entry]] += 1
    total = squares = np.float32(0)
    for entry in range(count):
        column = columns[entry]
        value = term_weight(repeats[column], weighting) * factors[column, 0]
        amounts[entry], repeats[column] = value * factors[column, 1], 0
        total += value
        squares += value * value
    if count > _SELDOM_REPEATED:
        count = _keep_nonzero(columns[:count], amounts)
    return row_length(total, squares, weighting), count


@step
def _keep_nonzero(columns: np.ndarray, amounts: np.ndarray) -> int:
    kept = np.int64(0)
    for entry in range(len(columns)):
        columns[kept], amounts[kept] = columns[entry], amounts[entry]
        kept += amounts[entry] != 0
    return int(kept)


@step
def _sum_levels(
    levels: np.ndarray,
    width: int,
    rows: np.ndarray,
    amounts: np.ndarray,
    count: int,
    sums: np.ndarray,
) -> None:
    sum_rows(levels, FACTOR_BYTES, levels.shape[1], width, rows, amounts, count, sums)


@step
def sum_rows(
    levels: np.ndarray,
    start: int,
    stride: int,
    width: int,
    rows: np.ndarray,
    amounts: np.ndarray,
    count: int,
    sums: np.ndarray,
) -> None:
    """`sums[:width]` becomes the sum of the first `count` rows, each times its amount. Row `r`
    begins at `start + r * stride`."""
    paired = (width + LANES - 1) // (2 * LANES) * 2
    for first in range(0, paired * LANES, 2 * LANES):  # Two sums hide each other's latency.
        left = right = fill(0.0)
        for entry in range(count):
            amount, at = fill(amounts[entry]), np.int64(rows[entry]) * stride + start + first
            left = left + amount * load(levels, at)
            right = right + amount * load(levels, at + LANES)
        store(sums, first, left)
        store(sums, first + LANES, right)
    if paired * LANES < width:
        last = fill(0.0)
        for entry in range(count):
            at = np.int64(rows[entry]) * stride + start + paired * LANES
            last = last + fill(amounts[entry]) * load(levels, at)
        store(sums, paired * LANES, last)


# Subword n-grams, a word at a time. Most words of a batch have been met earlier in it, so their
# columns and the sum of their rows are remembered. An n-gram that a text has twice weighs less than
# double, and the excess is taken back. A word's sum is the same whether or not it was remembered.


@allocating_step
def _word_memo(spans: np.ndarray, width: int, is_needed: bool) -> tuple[np.ndarray, ...]:
    """An index by hash, whose last item is the newest entry; and for each entry its word's hash,
    its columns after their number, and its sums of rows, of IDF and of squared IDF."""
    room, entries = (width + LANES - 1) // LANES * LANES + LANES, np.int64(1)
    while is_needed and entries < 4 * len(spans) and entries * room < _MOST_WORD_SUMS:
        entries *= 2
    index, hashes = np.empty(2 * table_size(entries) + 1, np.uint32), np.empty(entries, np.uint64)
    for slot in range(len(index)):
        index[slot] = 0
    hashes[0] = 0
    columns = np.empty((entries, 1 + _WORD_COLUMNS), np.uint32)
    return index, hashes, columns, np.empty((entries, room), np.float32)


@step
def _sum_words(
    text: np.ndarray, block: Block, work: _Work, memo: tuple, width: int, sums: np.ndarray
) -> tuple[np.float32, int]:
    """Put the sum of the words' sums in `sums`, and go on as `_weigh` with what to take back."""
    (scratch, _, columns, _, _), (index, hashes, known, word_sums) = work, memo
    lead = block.recipe[4]
    text, words, ends = text[: lead if lead else len(text)], scratch[WORDS], scratch[WORD_ENDS]
    for first in range(0, width, LANES):
        store(sums, first, fill(0.0))
    total = squares = np.float32(0)
    count = start = np.int64(0)
    for word in range(read_words(text, words, ends)):
        slot, end = (
            words[word] >> _INDEX_SHIFT & np.uint64(len(index) - 2),
            np.int64(ends[word]) + 1,
        )
        entry = index[slot]
        if hashes[entry] == words[word]:
            for first in range(0, _WORD_COLUMNS, LANES):
                copy_lanes(columns, count + first, known[entry], 1 + first)
        else:
            index[-1] = (np.int64(index[-1]) + 1) & len(hashes) - 1
            index[slot] = entry = index[-1]
            own = _sum_word(text[start:end], block, work, count, width, word_sums[entry])
            known[entry, 0], hashes[entry] = own, words[word] * np.uint64(own <= _WORD_COLUMNS)
            for first in range(0, _WORD_COLUMNS, LANES):
                copy_lanes(known[entry], 1 + first, columns, count + first)
        own_sums = word_sums[entry]
        for first in range(0, width, LANES):
            store(sums, first, load(sums, first) + load(own_sums, first))
        total, squares = total + own_sums[-2], squares + own_sums[-1]
        count, start = count + np.int64(known[entry, 0]), end
    return _excess_of_repeats(count, total, squares, block, work)


@step
def _sum_word(
    word: np.ndarray, block: Block, work: _Work, first: int, width: int, sums: np.ndarray
) -> int:
    """List the word's columns from `first` on, and fill in its sums; returns how many there are."""
    factors, (scratch, keys, columns, amounts, _) = block.factors, work
    own = columns[first:]
    count = _known_columns(word, block, scratch, keys, own)
    total = squares = np.float32(0)
    for entry in range(count):
        idf = factors[own[entry], 0]
        amounts[entry], total, squares = (
            idf * factors[own[entry], 1],
            total + idf,
            squares + idf * idf,
        )
    _sum_levels(block.levels, width, own, amounts, count, sums)
    sums[-2], sums[-1] = total, squares
    return count


@step
def _excess_of_repeats(
    count: int, total: np.float32, squares: np.float32, block: Block, work: _Work
) -> tuple[np.float32, int]:
    weighting, factors, (_, repeated, columns, amounts, repeats) = (
        block.weighting,
        block.factors,
        work,
    )
    found = np.uint64(0)
    for entry in range(count):
        repeated[found] = column = columns[entry]
        repeats[column] = times = repeats[column] + 1
        found += np.uint64(times == 2)
    for entry in range(np.int64(found)):
        column = repeated[entry]
        times, weight = np.float32(repeats[column]), term_weight(repeats[column], weighting)
        idf = factors[column, 0]
        amounts[entry] = (weight - times) * idf * factors[column, 1]
        total += (weight - times) * idf
        squares += (weight * weight - times) * idf * idf
    for entry in range(count):
        repeats[columns[entry]] = 0
    for entry in range(np.int64(found)):
        columns[entry] = repeated[entry]
    return row_length(total, squares, weighting), int(np.int64(found))
