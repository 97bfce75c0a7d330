"""Texts as arrays of normalised characters, which is what kernels read.

A code is a code point with the character's kind in its high byte. Most characters normalise
alone, through a table; a text with one that does not goes through `normalise` itself.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fenlei.runtime.kernels import kernel, step
from fenlei.text.normalise import HAN, LINE_BREAKS, UNSPACED, fold_characters, normalise

KIND_SHIFT = 24
POINT_MASK = (1 << KIND_SHIFT) - 1
BLANK, LETTER, DIGIT, SIGN, HAN_SIGN, HAN_LETTER = range(1, 7)
SPACE = BLANK << KIND_SHIFT | ord(" ")

_UNSPACED = HAN_SIGN << KIND_SHIFT  # The least code of a script that has no spaces.
# Table entries that are not codes.
_UNSEEN, _NEEDS_CONTEXT, _INVISIBLE, _LINE_BREAK = range(4)

# Filled as characters are met: all of Unicode would cost every process seconds. Threads that
# race here write the same values.
_folded = np.zeros(sys.maxunicode + 1, np.uint32)
_tagged = np.zeros(sys.maxunicode + 1, np.uint32)

_IS_HAN = re.compile(f"[{HAN}]").match
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_IS_JOINING_LETTER = re.compile("[\u1100-\u11ff\U00016d67\U00016d68]").match


@dataclass(slots=True)
class Codes:
    """Text `i` is `points[spans[i, 0]:spans[i, 1]]`."""

    points: np.ndarray
    spans: np.ndarray
    is_ascii: bool = False
    """True where the texts are known to need no segmenter."""

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: np.ndarray | slice) -> "Codes":
        return Codes(self.points, take_rows(self.spans, rows))

    @property
    def lengths(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]

    def replacing(self, rows: np.ndarray, others: "Codes") -> "Codes":
        """These codes, with `others` in the place of those rows."""
        spans = self.spans.copy()
        spans[rows] = others.spans + len(self.points)
        return Codes(np.concatenate([self.points, others.points]), spans)

    def mark_empty(self, numbers: np.ndarray) -> None:
        """Set the number of each empty text to -1."""
        _mark_empty(self.spans, numbers)

    def texts(self) -> list[str]:
        joined = _join_texts(self.points, self.spans).tobytes().decode("utf-32-le")
        return joined.split("\n")[:-1]  # Normalising leaves no line break.


def take_rows(spans: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """`spans[rows]`, several times as fast."""
    return spans[rows] if isinstance(rows, slice) else spans.take(rows, axis=0)


def encode(texts: Sequence[str]) -> Codes:
    """The codes of `normalise(text)` for each text."""
    raw, lengths = _code_points(texts)
    spans = np.empty((len(lengths), 2), np.int64)
    codes = Codes(np.empty(len(raw), np.uint32), spans, raw.itemsize == 1)
    unfinished = _fold_texts(raw, lengths, _folded, codes.points, codes.spans)
    if unfinished and _learn(raw):
        unfinished = _fold_texts(raw, lengths, _folded, codes.points, codes.spans)
    if not unfinished:
        return codes
    rows = np.flatnonzero(codes.spans[:, 1] < 0)
    return codes.replacing(rows, encode_as_is([normalise(texts[row]) for row in rows.tolist()]))


def encode_as_is(texts: Sequence[str]) -> Codes:
    """The codes of texts that are already normalised."""
    raw, lengths = _code_points(texts)
    _learn(raw)
    ends = np.cumsum(lengths)
    return Codes(_tagged[raw], np.stack([ends - lengths, ends], axis=1))


def kept_characters(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For every character, 1 if normalising keeps it, 0 for a blank, and -1 where that depends on
    more; then each text's length."""
    raw, lengths = _code_points(texts)
    _learn(raw)
    entries = _folded[raw]
    return np.where(entries == _NEEDS_CONTEXT, -1, entries > SPACE), lengths


def _code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    joined, lengths = "".join(texts), np.fromiter(map(len, texts), np.int64, len(texts))
    if joined.isascii():
        return np.frombuffer(joined.encode(), np.uint8), lengths
    return np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32), lengths


def _learn(raw: np.ndarray) -> bool:
    """Enter the characters not met before into the tables; true if there were any."""
    unseen = np.unique(raw[_folded[raw] == _UNSEEN]).tolist()
    for point in unseen:
        _tagged[point] = _code(chr(point))
        _folded[point] = _table_entry(chr(point))
    return bool(unseen)


def _code(character: str) -> int:
    if character == " ":
        kind = BLANK
    elif _IS_UNSPACED(character):
        kind = HAN_LETTER if _IS_HAN(character) else HAN_SIGN
    elif character.isalnum():
        kind = LETTER if character.isalpha() else DIGIT
    else:
        kind = SIGN
    return kind << KIND_SHIFT | ord(character)


def _table_entry(character: str) -> int:
    folded = fold_characters(character)
    if not folded:
        return _INVISIBLE
    if len(folded) > 1 or _joins_neighbour(character) or _joins_neighbour(folded):
        return _NEEDS_CONTEXT
    if folded in LINE_BREAKS:
        return _LINE_BREAK
    return _code(folded) if normalise(character) else SPACE


def _joins_neighbour(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or bool(_IS_JOINING_LETTER(character))


@kernel
def _fold_texts(
    raw: np.ndarray, lengths: np.ndarray, table: np.ndarray, out: np.ndarray, spans: np.ndarray
) -> int:
    """Normalise each text into `out`. Returns how many the table could not do; those end at -1."""
    unfinished = start = np.int64(0)
    for row in range(len(lengths)):
        spans[row, 0] = start
        spans[row, 1] = _fold_text(raw, start, start + lengths[row], table, out)
        unfinished += spans[row, 1] < 0
        start += lengths[row]
    return int(unfinished)


@step
def _fold_text(raw: np.ndarray, start: int, end: int, table: np.ndarray, out: np.ndarray) -> int:
    """Write one normalised text from `out[start]` on and return its end, or -1."""
    written, previous, line_break = start, SPACE, False
    for position in range(start, end):
        code = int(np.int64(table[raw[position]]))
        if code < SPACE or line_break:  # Rare, so that the usual path has nothing to mispredict.
            if code <= _NEEDS_CONTEXT:
                return -1
            if code == _INVISIBLE:
                continue
            line_break = code <= SPACE
            if line_break:
                code = SPACE
            elif written > start and (code >= _UNSPACED or out[written - 2] >= _UNSPACED):
                written -= 1
        out[written] = code
        written += (code != SPACE) | (previous != SPACE)
        previous = code
    return written - (written > start and previous == SPACE)


@kernel
def count_kind(points: np.ndarray, spans: np.ndarray, kind: int) -> np.ndarray:
    """How many characters of one kind each text has."""
    counts = np.zeros(len(spans), np.int64)
    for row in range(len(spans)):
        for position in range(spans[row, 0], spans[row, 1]):
            counts[row] += points[position] >> KIND_SHIFT == kind
    return counts


@kernel
def _mark_empty(spans: np.ndarray, numbers: np.ndarray) -> None:
    for row in range(len(spans)):
        if spans[row, 0] == spans[row, 1]:
            numbers[row] = -1


@kernel
def _join_texts(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The code points of the texts, each followed by a line break."""
    size = len(spans)
    for row in range(len(spans)):
        size += spans[row, 1] - spans[row, 0]
    joined, written = np.empty(size, np.uint32), 0
    for row in range(len(spans)):
        for position in range(spans[row, 0], spans[row, 1]):
            joined[written] = points[position] & POINT_MASK
            written += 1
        joined[written] = 10
        written += 1
    return joined
