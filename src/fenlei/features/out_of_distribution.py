"""Out-of-distribution detection: whether a text is worded like the training texts at all.

Its terms are its pairs of Han characters and its other words, numbers aside. Its coverage is the
share of them, by length, that at least two training texts also had.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.hashing import WORD_SEED, mix, read_all_words, words_of
from fenlei.features.tables import build_table, find
from fenlei.features.vocabulary import Limits, gather, select, spread
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, light_kernel, step
from fenlei.text.codes import (
    HAN_LETTER,
    KIND_SHIFT,
    LETTER,
    POINT_MASK,
    SPACE,
    Codes,
    Words,
    count_kind,
)

IN_DISTRIBUTION, EMPTY, OUT_OF_DISTRIBUTION = range(3)
MOST_TERMS = 100_000
_ODDEST_SHARE = 0.01
_SLACK = 0.6
# Chinese texts hold stray English words, so a text with no Chinese must match far better.
_FOREIGN_FLOOR = 0.7


@dataclass(frozen=True, eq=False)
class OutOfDistribution:
    keys: np.ndarray
    floor: float
    floor_without_han: float

    @classmethod
    def fit(cls, data: Examples, min_df: int, most: int = MOST_TERMS) -> "OutOfDistribution":
        """The floor lies well below what the oddest training texts reach without their own help."""
        codes, fewest = data.texts.codes, max(min_df, 2)
        keys, lengths, sizes = _terms(
            codes.points, codes.spans, *read_all_words(codes.points, codes.spans)
        )
        counts = gather(keys, lengths, sizes)
        kept, _ = select(counts, data, Limits(fewest, most=most))
        known_to_others = np.zeros(len(counts.keys), bool)
        known_to_others[kept] = spread(counts, data.copies)[kept] > fewest
        coverage = _coverage(known_to_others[counts.columns], lengths, sizes)
        floor = _SLACK * float(np.quantile(coverage, _ODDEST_SHARE))
        if np.median(sizes) == 0:  # The texts are numbers or signs, so wording says nothing.
            floor = -1.0
        chinese = _has_han(codes).mean() > 0.9
        return cls(
            np.sort(counts.keys[kept]), floor, max(floor, _FOREIGN_FLOOR) if chinese else floor
        )

    def verdicts(self, codes: Codes) -> np.ndarray:
        """IN_DISTRIBUTION, EMPTY or OUT_OF_DISTRIBUTION for each text."""
        floors = self.floor, self.floor_without_han
        return _verdicts(codes.points, codes.spans, *words_of(codes), self.table, *floors)

    @cached_property
    def table(self) -> np.ndarray:
        return build_table(self.keys)

    def state(self) -> checks.State:
        return {"keys": self.keys, "floors": [self.floor, self.floor_without_han]}

    @classmethod
    def restore(cls, state: checks.State) -> "OutOfDistribution":
        return cls(checks.array(state["keys"], np.uint32, None), *map(float, state["floors"]))


def _has_han(codes: Codes) -> np.ndarray:
    return count_kind(codes.points, codes.spans, HAN_LETTER) > 0


@step
def _terms_of_word(text: np.ndarray, start: int, last: int) -> tuple[int, Any, Any]:
    """Of the word from about `start` to `last`: its start, its terms' length and their number."""
    start += text[np.uint64(start)] == SPACE
    kind, size = text[np.uint64(start)] >> KIND_SHIFT, last + 1 - start
    if kind == HAN_LETTER and size > 1:
        return start, np.int64(2), size - 1
    return start, size * ((kind == LETTER) | (kind == HAN_LETTER)), np.int64(1)


@step
def _term_key(text: np.ndarray, first: int, count: int, word_hash: np.uint64) -> np.uint64:
    """A word's only term is the word."""
    if count > 1:
        word_hash = mix(WORD_SEED, np.uint64(text[np.uint64(first)] & POINT_MASK))
        word_hash = mix(word_hash, np.uint64(text[np.uint64(first + 1)] & POINT_MASK))
    return word_hash >> np.uint64(32)


@step
def verdict_of(
    points: np.ndarray,
    spans: np.ndarray,
    words: Words,
    row: int,
    table: np.ndarray,
    floors: tuple[float, float],
) -> int:
    text, (hashes, lasts, firsts) = points[spans[row, 0] : spans[row, 1]], words
    start = covered = total = han = np.int64(0)
    for at in range(len(text)):
        han += text[at] >> KIND_SHIFT == HAN_LETTER
    floor = floors[0] if han else floors[1]
    # The terms' lengths add up to no more than this, so a few known ones usually settle it.
    enough = np.int64(floor * (len(text) + han) + 1e-6)
    for word in range(firsts[row], firsts[row + 1]):
        last = np.int64(lasts[np.uint64(word)])
        start, length, count = _terms_of_word(text, start, last)
        for first in range(start, start + count):
            key = _term_key(text, first, count, hashes[np.uint64(word)])
            covered, total = covered + length * (find(table, key) >= 0), total + length
            if covered > enough:
                return IN_DISTRIBUTION
        start = last + 1
    is_known = covered / (total + (total == 0)) > floor
    return EMPTY if len(text) == 0 else IN_DISTRIBUTION if is_known else OUT_OF_DISTRIBUTION


@light_kernel
def _verdicts(
    points: np.ndarray,
    spans: np.ndarray,
    hashes: np.ndarray,
    lasts: np.ndarray,
    firsts: np.ndarray,
    table: np.ndarray,
    floor: float,
    floor_without_han: float,
) -> np.ndarray:
    verdicts, floors = np.empty(len(spans), np.uint32), (floor, floor_without_han)
    for row in range(len(spans)):
        verdicts[row] = verdict_of(points, spans, (hashes, lasts, firsts), row, table, floors)
    return verdicts


@kernel
def _terms(
    points: np.ndarray, spans: np.ndarray, hashes: np.ndarray, lasts: np.ndarray, firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The key and length of every text's terms, end to end, and how many each text has."""
    keys, lengths = np.empty(len(hashes), np.uint32), np.empty(len(hashes), np.int32)
    sizes, written = np.empty(len(spans), np.int64), np.int64(0)
    for row in range(len(spans)):
        text, start, before = points[spans[row, 0] : spans[row, 1]], np.int64(0), written
        for word in range(firsts[row], firsts[row + 1]):
            start, length, count = _terms_of_word(text, start, np.int64(lasts[word]))
            for first in range(start, start + count * (length > 0)):
                keys[written], lengths[written] = (
                    _term_key(text, first, count, hashes[word]),
                    length,
                )
                written += 1
            start = np.int64(lasts[word]) + 1
        sizes[row] = written - before
    return keys[:written], lengths[:written], sizes


@kernel
def _coverage(known: np.ndarray, lengths: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    coverage = np.empty(len(sizes))
    first = 0
    for row in range(len(sizes)):
        covered = total = 0
        for term in range(first, first + sizes[row]):
            covered += lengths[term] * known[term]
            total += lengths[term]
        coverage[row] = covered / max(total, 1)
        first += sizes[row]
    return coverage
