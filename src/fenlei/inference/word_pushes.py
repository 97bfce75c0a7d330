"""How far a linear model's score would fall without each word of a text, in one pass.

Whichever way a text is cut into words, its characters other than spaces come in the same order.
So their count from the start (`ordinal`) ties n-grams to words, and words to the text as written.
"""

from dataclasses import dataclass

import numpy as np

from fenlei.features.hash_table import UNKNOWN_KEY, find_each, intern, table_size
from fenlei.features.hashing import (
    CHAR,
    PLACES,
    SUBWORD,
    WORD,
    Recipe,
    hash_span,
    longest,
    mix,
    read_units,
    scratch_for,
    unit_keys,
    word_end,
    word_key,
)
from fenlei.features.vocabulary import row_length, term_weight
from fenlei.features.weights import Weights, zeroed
from fenlei.inference.phrases import SEPARATORS, Span
from fenlei.runtime.kernels import kernel, step
from fenlei.text.codes import KIND_SHIFT, LETTER, POINT_MASK, SPACE, is_cluster
from fenlei.text.places import written_places
from fenlei.text.segment import PLAIN
from fenlei.text.texts import Texts

_SEPARATORS = np.array(list(map(ord, SEPARATORS)), np.uint32)
_APOSTROPHES = ord("'"), ord("’")
_LOST_SCORE, _LOST_TOTAL, _LOST_SQUARES = range(3)


@dataclass(frozen=True)
class Words:
    """The different words of each text, numbered on from one text to the next.

    A word goes everywhere in its text at once, or its other occurrences would hide its effect.
    """

    at_ordinal: np.ndarray
    is_telling: np.ndarray
    firsts: np.ndarray
    """Each text's first word, and then the count of all."""
    written: np.ndarray
    """The place of each ordinal in its text as written."""

    @classmethod
    def of(cls, texts: Texts) -> "Words":
        cut = texts.stream(PLAIN, words=True)
        at_ordinal, is_telling, firsts = _number_words(cut.points, cut.spans, _SEPARATORS)
        return cls(at_ordinal, is_telling, firsts, written_places(texts))

    @property
    def count(self) -> int:
        return int(self.firsts[-1])

    def each(self, by_text: np.ndarray) -> np.ndarray:
        """A text's value for each of its words."""
        return np.repeat(by_text, np.diff(self.firsts))

    def places(self, words: list[int]) -> dict[int, list[Span]]:
        """Where each of these words stands. A run of one word is one place."""
        wanted = np.zeros(self.count, bool)
        wanted[words] = True
        edges = np.flatnonzero(np.diff(self.at_ordinal, prepend=-1, append=-1))
        runs = np.flatnonzero(wanted[self.at_ordinal[edges[:-1]]])
        starts, ends = self.written[edges[runs]], self.written[edges[runs + 1] - 1] + 1
        found: dict[int, list[Span]] = {word: [] for word in words}
        owners = self.at_ordinal[edges[runs]].tolist()
        for word, start, end in zip(owners, starts.tolist(), ends.tolist(), strict=True):
            found[word].append((start, end))
        return found


def add_pushes(
    weights: Weights, texts: Texts, words: Words, slopes: np.ndarray, pushes: np.ndarray
) -> None:
    """`slopes` say how each text's log odds move with each of its scores."""
    characters, cut = weights.streams(texts)
    repeats, owners = zeroed(len(weights.scales)), (words.at_ordinal, words.firsts)
    for recipe, *block in weights.blocks:
        codes = characters if recipe[0] == CHAR else cut
        how = recipe, weights.featuriser.weighting
        _add_pushes(codes.points, codes.spans, *how, *block, repeats, owners, slopes, pushes)


@kernel
def _number_words(
    points: np.ndarray, spans: np.ndarray, separators: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = np.int64(0)
    for row in range(len(spans)):
        room += spans[row, 1] - spans[row, 0]
    at_ordinal, is_telling = np.empty(room, np.int64), np.empty(room, np.bool_)
    firsts = np.zeros(len(spans) + 1, np.int64)
    table = np.empty(table_size(longest(spans)), np.int64)
    ordinal = count = np.int64(0)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        size, start = table_size(len(text)), np.int64(0)
        for slot in range(size):
            table[slot] = 0
        while start < len(text):
            stop = _end_with_contraction(text, start)
            if text[start] != SPACE:
                state = hash_span(text, start, stop)
                if is_cluster(text[start]):  # Elsewhere, the same letter is part of another word.
                    state = mix(state, np.uint64(start))
                key = np.int64(word_key(state))
                word = firsts[row] + intern(table, size - 1, key, count - firsts[row])
                count += word == count
                is_telling[word] = True
                for separator in separators:
                    is_telling[word] &= text[start] & POINT_MASK != separator
                for _ in range(start, stop):
                    at_ordinal[ordinal] = word
                    ordinal += 1
            start = stop
        firsts[row + 1] = count
    return at_ordinal[:ordinal], is_telling[:count], firsts


@step
def _end_with_contraction(text: np.ndarray, start: int) -> int:
    stop = word_end(text, start, len(text))
    if stop + 1 < len(text) and text[start] >> KIND_SHIFT == LETTER == text[stop + 1] >> KIND_SHIFT:
        sign = text[stop] & POINT_MASK
        if sign == _APOSTROPHES[0] or sign == _APOSTROPHES[1]:
            return word_end(text, stop + 1, len(text))
    return stop


@kernel
def _add_pushes(
    points: np.ndarray,
    spans: np.ndarray,
    recipe: Recipe,
    weighting: int,
    table: np.ndarray,
    factors: np.ndarray,
    levels: np.ndarray,
    repeats: np.ndarray,
    owners: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
    pushes: np.ndarray,
) -> None:
    """A word takes every n-gram that touches it along, and what is left is scaled anew."""
    (at_ordinal, firsts), width = owners, slopes.shape[1]
    scratch, keys = scratch_for(spans, recipe)
    reaches, word_at = np.empty((len(keys), 2), np.int64), np.empty(longest(spans), np.int64)
    lost, ordinal = np.zeros((len(pushes), 3)), np.int64(0)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        for position in range(len(text)):
            word_at[position] = at_ordinal[ordinal] if text[position] != SPACE else -1
            ordinal += text[position] != SPACE
        units = read_units(text, recipe, scratch)
        columns = keys[: unit_keys(units, recipe, scratch, keys)]
        _list_reaches(units, recipe, scratch[PLACES], reaches)
        find_each(table, columns)
        for column in columns:
            if column != UNKNOWN_KEY:
                repeats[column] += 1
        score = total = squares = 0.0
        for entry in range(len(columns)):
            column = columns[entry]
            if column == UNKNOWN_KEY:
                continue
            value, lean = term_weight(repeats[column], weighting) * factors[column, 0], 0.0
            for target in range(width):
                lean += levels[column * width + target] * slopes[row, target]
            part = value / repeats[column]
            lean *= part * factors[column, 1]
            score, total, squares = score + lean, total + part, squares + part * value
            previous = -1
            for position in range(reaches[entry, 0], reaches[entry, 1] + 1):
                if word_at[position] >= 0 and word_at[position] != previous:
                    previous = word_at[position]
                    lost[previous, _LOST_SCORE] += lean
                    lost[previous, _LOST_TOTAL] += part
                    lost[previous, _LOST_SQUARES] += part * value
        for column in columns:
            if column != UNKNOWN_KEY:
                repeats[column] = 0
        for word in range(firsts[row], firsts[row + 1]):
            pushes[word] += score / row_length(total, squares, weighting)
            rest = total - lost[word, _LOST_TOTAL], squares - lost[word, _LOST_SQUARES]
            if rest[1] > 1e-4 * squares and rest[0] > 0:
                pushes[word] -= (score - lost[word, _LOST_SCORE]) / row_length(*rest, weighting)


@step
def _list_reaches(units: int, recipe: Recipe, places: np.ndarray, reaches: np.ndarray) -> None:
    """The first and last position of each n-gram, in the order of `unit_keys`."""
    unit, low, high, edges, _ = recipe
    count = np.int64(0)
    for n in range(low, high + 1):
        for first in range(units - n + 1):
            _set_reach(reaches[count], unit, places, first, first + n - 1)
            count += unit != SUBWORD or places[first] == places[first + n - 1]
    for offset in range(edges * (unit != SUBWORD)):
        if offset < units:
            _set_reach(reaches[count], unit, places, np.int64(0), offset)
            _set_reach(reaches[count + 1], unit, places, units - 1 - offset, units - 1)
            count += 2


@step
def _set_reach(reach: np.ndarray, unit: int, places: np.ndarray, first: int, last: int) -> None:
    reach[0], reach[1] = places[first], places[last]
    if unit == WORD:  # A word's place is its end.
        reach[0] = np.int64(places[first - 1]) + 1 if first else 0
