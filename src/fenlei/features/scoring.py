"""Kernels that sum the weights of each text's n-grams, with no matrix of features between."""

from typing import NamedTuple

import numpy as np

from fenlei.features.hashing import (
    CHAR,
    WORD,
    Recipe,
    scratch_for,
    text_keys,
    unit_keys,
)
from fenlei.features.tables import FETCHED_AHEAD, KEYS_AT_ONCE, UNKNOWN_KEY, find_each
from fenlei.features.vocabulary import row_length, term_weight
from fenlei.runtime.kernels import allocating_step, light_kernel, step
from fenlei.runtime.lanes import (
    LANES,
    aligned,
    copy_lanes,
    fill,
    item,
    lanes_are,
    load,
    padded,
    prefetch,
    store,
)
from fenlei.text.codes import SPACE, Words

_SELDOM_REPEATED = 256  # Among so few n-grams, adding a repeat's zero is faster than dropping it.

FACTOR_BYTES = 8
_WEIGHTING, _FIRST_FEATURE, TABLE, _BY_WORDS = 5, 6, 7, 9  # Columns of `Layout.blocks`.
_LONGEST_BY_WORDS = 1000  # In a longer text, most of each word's sum would be taken back.
_WORD_COLUMNS, _MOST_WORDS, _MOST_WORD_SUMS = 2 * LANES, 1 << 14, 1 << 21
_SLOT_SHIFT, _WORDS_AHEAD = np.uint64(40), 4
_TOTAL, _SQUARES, _COUNT, _TALLIES = range(4)  # They follow a word's sums of rows.
NO_WORDS = np.empty(0, np.uint64), np.empty(0, np.uint64), np.empty(0, np.int64)


class Layout(NamedTuple):
    """Weights as kernels read them. A feature's IDF, scale and levels lie together, and `factors`
    and `levels` are two views of them. A row of `blocks` has a vocabulary's recipe and weighting,
    its first feature, the range of its table among `tables`, and whether it goes by words."""

    blocks: np.ndarray
    tables: np.ndarray
    factors: np.ndarray
    levels: np.ndarray


class Block(NamedTuple):
    """One vocabulary's part of a layout."""

    recipe: Recipe
    weighting: int
    goes_by_words: bool
    table: np.ndarray
    factors: np.ndarray
    levels: np.ndarray


@allocating_step
def block_of(layout: Layout, number: int) -> Block:
    blocks, tables, factors, levels = layout
    own = blocks[number]
    recipe, first = (own[0], own[1], own[2], own[3], own[4]), own[_FIRST_FEATURE]
    table, goes_by_words = tables[own[TABLE] : own[TABLE + 1]], own[_BY_WORDS] != 0
    return Block(recipe, own[_WEIGHTING], goes_by_words, table, factors[first:], levels[first:])


@light_kernel
def score_by_keys(
    points: np.ndarray,
    spans: np.ndarray,
    word_points: np.ndarray,
    word_spans: np.ndarray,
    hashes: np.ndarray,
    lasts: np.ndarray,
    firsts: np.ndarray,
    blocks: np.ndarray,
    tables: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    bias: np.ndarray,
    repeats: np.ndarray,
) -> np.ndarray:
    """Each text's scores but for `add_by_words`, from two streams, the second's words and a layout.

    They come in parts because a tuple is slow to pass.
    """
    scores, width = np.empty((len(spans), len(bias)), np.float32), len(bias)
    for row in range(len(scores)):
        for target in range(width):
            scores[row, target] = bias[target]
    for number in range(len(blocks)):
        block = block_of((blocks, tables, factors, levels), number)
        codes = (points, spans) if block.recipe[0] == CHAR else (word_points, word_spans)
        work = _work_for(codes[1], block, width, repeats)
        _add_by_keys(codes, (hashes, lasts, firsts), block, work, scores)
    return scores


class _Work(NamedTuple):
    """Room for a group of texts. `ends` says where each one's keys end."""

    scratch: np.ndarray
    keys: np.ndarray
    columns: np.ndarray
    amounts: np.ndarray
    ends: np.ndarray
    sums: np.ndarray
    repeats: np.ndarray


@allocating_step
def _work_for(spans: np.ndarray, block: Block, width: int, repeats: np.ndarray) -> _Work:
    scratch, keys = scratch_for(spans, block.recipe)
    room = len(keys) + KEYS_AT_ONCE + FETCHED_AHEAD
    keys, columns = np.empty(room, np.uint32), np.empty(room, np.uint32)
    amounts, ends = np.empty(room, np.float32), np.empty(len(spans), np.int64)
    sums = np.empty((np.int64(2), width + _TALLIES + LANES), np.float32)
    return _Work(scratch, keys, columns, amounts, ends, sums, repeats)


@step
def _goes_by_words(text: np.ndarray, block: Block) -> bool:
    return block.goes_by_words and len(text) <= _LONGEST_BY_WORDS


@step
def _add_by_keys(
    codes: tuple[np.ndarray, np.ndarray],
    words: Words,
    block: Block,
    work: _Work,
    scores: np.ndarray,
) -> None:
    (points, spans), (hashes, _, firsts), recipe = codes, words, block.recipe
    first = count = np.int64(0)
    for last in range(len(spans)):
        text, keys = points[spans[last, 0] : spans[last, 1]], work.keys[count:]
        if recipe[0] == WORD and recipe[4] == 0:
            count += unit_keys(hashes[firsts[last] : firsts[last + 1]], recipe, work.scratch, keys)
        elif not _goes_by_words(text, block):
            count += text_keys(text, recipe, work.scratch, keys)
        work.ends[last] = count
        if count >= KEYS_AT_ONCE or last + 1 == len(spans):
            _add_group(work.ends[first : last + 1], block, work, scores[first:])
            first, count = np.int64(last + 1), np.int64(0)


@step
def _add_group(ends: np.ndarray, block: Block, work: _Work, scores: np.ndarray) -> None:
    width, keys, sums, start = scores.shape[1], work.keys[: ends[-1]], work.sums[0], np.int64(0)
    known = _keep_known(block.table, keys, work.columns)
    for entry in range(FETCHED_AHEAD):
        work.columns[known + entry] = 0
        _fetch(work.columns[entry], block, work)
    for row in range(len(ends)):
        end = np.int64(keys[ends[row] - 1]) if ends[row] else start
        if end > start:
            columns = work.columns[start:]
            length, count = _weigh(columns, end - start, block, work)
            _sum_levels(block.levels, width, columns, work.amounts, count, sums)
            own, scale, start = scores[row], np.float32(1) / length, end
            for target in range(width):
                own[target] += sums[target] * scale


@step
def _keep_known(table: np.ndarray, keys: np.ndarray, columns: np.ndarray) -> int:
    """List the column of each key that has one. Each key becomes how many are listed so far."""
    find_each(table, keys)
    known = np.uint64(0)
    for at in range(len(keys)):
        columns[known] = column = keys[at]
        keys[at] = known = known + np.uint64(column != UNKNOWN_KEY)
    return int(np.int64(known))


@step
def _fetch(column: np.uint32, block: Block, work: _Work) -> None:
    stride = block.levels.shape[1]
    prefetch(block.levels, np.int64(column) * stride)
    prefetch(block.levels, np.int64(column) * stride + stride - 1)
    prefetch(work.repeats, column)


@step
def _weigh(columns: np.ndarray, count: int, block: Block, work: _Work) -> tuple[np.float32, int]:
    """Of one text's columns, give each one's first occurrence its amount, and any other 0.
    Returns the row's length, and how many are left to sum."""
    factors, amounts, repeats, ahead = (
        block.factors,
        work.amounts,
        work.repeats,
        columns[FETCHED_AHEAD:],
    )
    for entry in range(count):
        _fetch(ahead[entry], block, work)
        repeats[columns[entry]] += 1
    total = squares = np.float32(0)
    for entry in range(count):
        column = columns[entry]
        value = term_weight(repeats[column], block.weighting) * factors[column, 0]
        amounts[entry], repeats[column] = value * factors[column, 1], 0
        total += value
        squares += value * value
    if count > _SELDOM_REPEATED:
        count = _keep_nonzero(columns[:count], amounts)
    return row_length(total, squares, block.weighting), count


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


# Subword n-grams, a word at a time. Most words have been met lately, so their columns and the sum
# of their rows are remembered. An n-gram that a text has twice weighs less than double, and the
# excess is taken back. A word's sum is the same whether or not it was remembered.


class _Memo(NamedTuple):
    """`slots` lead from a hash to an entry, and the last has the newest. `words` and `sums` are two
    views of the entries. Each has a word's sums of rows, IDF and IDF², and its number of columns;
    then its codes; and then the columns."""

    slots: np.ndarray
    words: np.ndarray
    sums: np.ndarray


def empty_memo(width: int, subwords: int) -> _Memo:
    """A model with few subwords has met few words."""
    room = padded(width + _TALLIES) + LANES + _WORD_COLUMNS
    entries = 1 << max(min(_MOST_WORD_SUMS // room, 2 * subwords, _MOST_WORDS), 1).bit_length() - 1
    sums = aligned(entries * room // LANES).reshape(entries, room)
    return _Memo(np.zeros(4 * entries + 1, np.uint16), sums.view(np.uint32), sums)


@light_kernel
def add_by_words(
    points: np.ndarray,
    spans: np.ndarray,
    hashes: np.ndarray,
    lasts: np.ndarray,
    firsts: np.ndarray,
    blocks: np.ndarray,
    tables: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    number: int,
    repeats: np.ndarray,
    memo_slots: np.ndarray,
    memo_words: np.ndarray,
    memo_sums: np.ndarray,
    scores: np.ndarray,
) -> None:
    block, memo = (
        block_of((blocks, tables, factors, levels), number),
        _Memo(memo_slots, memo_words, memo_sums),
    )
    work = _work_for(spans, block, scores.shape[1], repeats)
    _add_words((points, spans), (hashes, lasts, firsts), block, work, memo, scores)


@step
def _add_words(
    codes: tuple[np.ndarray, np.ndarray],
    words: Words,
    block: Block,
    work: _Work,
    memo: _Memo,
    scores: np.ndarray,
) -> None:
    (points, spans), (hashes, lasts, firsts), width = codes, words, scores.shape[1]
    sums, excess = work.sums[0], work.sums[1]
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        if not _goes_by_words(text, block):
            continue
        for first in range(0, width + _TALLIES, LANES):
            store(sums, first, fill(0.0))
        count = start = np.int64(0)
        for word in range(firsts[row], firsts[row + 1]):
            if word + 2 * _WORDS_AHEAD < firsts[-1]:
                prefetch(memo.slots, _slot_of(hashes[np.uint64(word + 2 * _WORDS_AHEAD)], memo))
                _fetch_entry(hashes[np.uint64(word + _WORDS_AHEAD)], memo)
            start += text[np.uint64(start)] == SPACE
            end = np.int64(lasts[np.uint64(word)]) + 1
            spelling = text[np.uint64(start) : np.uint64(end)]
            entry = _entry_of(spelling, hashes[np.uint64(word)], count, width, block, work, memo)
            at = np.int64(entry) * memo.sums.shape[1]
            for first in range(0, width + _TALLIES, LANES):
                store(sums, first, load(sums, first) + load(memo.sums, at + first))
            count, start = count + np.int64(item(memo.sums, at + width + _COUNT)), end
        total, squares = sums[width + _TOTAL], sums[width + _SQUARES]
        length, count = _excess_of_repeats(count, total, squares, block, work)
        _sum_levels(block.levels, width, work.columns, work.amounts, count, excess)
        own, scale = scores[row], np.float32(1) / length
        for target in range(width):
            own[target] += (sums[target] + excess[target]) * scale


@step
def _slot_of(own_hash: np.uint64, memo: _Memo) -> np.uint64:
    return own_hash >> _SLOT_SHIFT & np.uint64(len(memo.slots) - 2)


@step
def _fetch_entry(own_hash: np.uint64, memo: _Memo) -> None:
    entry = np.int64(memo.slots[_slot_of(own_hash, memo)])
    for first in range(0, memo.sums.shape[1] - LANES, LANES):  # Few words need the last columns.
        prefetch(memo.sums, entry * memo.sums.shape[1] + first)


@step
def _entry_of(
    word: np.ndarray,
    own_hash: np.uint64,
    listed: int,
    width: int,
    block: Block,
    work: _Work,
    memo: _Memo,
) -> np.uint16:
    """The word's entry. Its columns are listed after those `listed`."""
    slot = _slot_of(own_hash, memo)
    entry, room = memo.slots[slot], memo.words.shape[1]
    spelt = room - _WORD_COLUMNS - LANES
    start = np.int64(entry) * room
    if len(word) <= LANES and lanes_are(memo.words, start + spelt, word):
        copy_lanes(work.columns, listed, memo.words, start + spelt + LANES)
        if item(memo.sums, start + width + _COUNT) > LANES:
            copy_lanes(work.columns, listed + LANES, memo.words, start + room - LANES)
        return entry
    memo.slots[-1] = (np.int64(memo.slots[-1]) + 1) & len(memo.words) - 1
    memo.slots[slot] = entry = memo.slots[-1]
    keys = work.keys[: text_keys(word, block.recipe, work.scratch, work.keys)]
    columns, sums, total, squares = (
        work.columns[listed:],
        memo.sums[entry],
        np.float32(0),
        np.float32(0),
    )
    count = _keep_known(block.table, keys, columns)
    for at in range(count):
        idf = block.factors[columns[at], 0]
        work.amounts[at] = idf * block.factors[columns[at], 1]
        total, squares = total + idf, squares + idf * idf
    _sum_levels(block.levels, width, columns, work.amounts, count, sums)
    sums[width + _TOTAL], sums[width + _SQUARES], sums[width + _COUNT] = total, squares, count
    fits = len(word) <= LANES and count <= _WORD_COLUMNS
    for at in range(LANES):
        memo.words[entry, spelt + at] = word[at] if fits and at < len(word) else 0
    for first in range(0, _WORD_COLUMNS, LANES):
        copy_lanes(memo.words[entry], spelt + LANES + first, columns, first)
    return entry


@step
def _excess_of_repeats(
    count: int, total: np.float32, squares: np.float32, block: Block, work: _Work
) -> tuple[np.float32, int]:
    """As `_weigh`, but with only the columns that repeat, and the amounts to take back."""
    weighting, factors, repeats = block.weighting, block.factors, work.repeats
    repeated, columns, amounts = work.keys, work.columns, work.amounts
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
