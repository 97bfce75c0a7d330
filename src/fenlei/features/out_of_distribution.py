"""Out-of-distribution detection: whether a text is worded like the training texts at all.

Its terms are its pairs of Han characters and its other words, numbers aside. Its coverage is the
share of them, by length, that at least two training texts also had.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.hashing import hash_span, word_end
from fenlei.features.tables import build_table, find
from fenlei.features.vocabulary import Limits, gather, select, spread
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, light_kernel, step
from fenlei.text.codes import HAN_LETTER, KIND_SHIFT, LETTER, Codes, count_kind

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
        keys, lengths, sizes = _terms(codes.points, codes.spans)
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
        return _verdicts(codes.points, codes.spans, self.table, self.floor, self.floor_without_han)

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
def _term_length(points: np.ndarray, start: int, stop: int) -> int:
    """The length of the terms in one word. It is more than the word's if there are none."""
    kind = points[start] >> KIND_SHIFT
    if kind == HAN_LETTER and stop - start > 1:
        return 2
    return stop - start + (kind != LETTER and kind != HAN_LETTER)


@step
def _term_key(points: np.ndarray, first: int, length: int) -> int:
    return int(np.int64(hash_span(points, first, first + length) >> np.uint64(32)))


@step
def _covers_more_than(floor: float, most: int, text: np.ndarray, table: np.ndarray) -> bool:
    """The terms' lengths add up to no more than `most`, so a few known ones usually settle it."""
    start = covered = total = np.int64(0)
    enough = floor * most + 1e-6
    while start < len(text):
        stop = word_end(text, start, len(text))
        length = _term_length(text, start, stop)
        for first in range(start, stop - length + 1):
            covered += length * (find(table, _term_key(text, first, length)) >= 0)
            total += length
            if covered > enough:
                return True
        start = stop
    return covered / (total + (total == 0)) > floor


@step
def verdict_of(text: np.ndarray, table: np.ndarray, floor: float, floor_without_han: float) -> int:
    han = np.int64(0)
    for at in range(len(text)):
        han += text[at] >> KIND_SHIFT == HAN_LETTER
    known = _covers_more_than(floor if han else floor_without_han, len(text) + han, text, table)
    return EMPTY if len(text) == 0 else IN_DISTRIBUTION if known else OUT_OF_DISTRIBUTION


@light_kernel
def _verdicts(
    points: np.ndarray, spans: np.ndarray, table: np.ndarray, floor: float, floor_without_han: float
) -> np.ndarray:
    verdicts = np.empty(len(spans), np.uint32)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        verdicts[row] = verdict_of(text, table, floor, floor_without_han)
    return verdicts


@kernel
def _terms(points: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The key and length of every text's terms, end to end, and how many each text has."""
    room = 0
    for row in range(len(spans)):
        room += spans[row, 1] - spans[row, 0]
    keys, lengths = np.empty(room, np.uint32), np.empty(room, np.int32)
    sizes = np.zeros(len(spans), np.int64)
    count = 0
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        while start < end:
            stop = word_end(points, start, end)
            length = _term_length(points, start, stop)
            for first in range(start, stop - length + 1):
                keys[count], lengths[count] = _term_key(points, first, length), length
                count += 1
                sizes[row] += 1
            start = stop
    return keys[:count], lengths[:count], sizes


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
