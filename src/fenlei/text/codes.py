"""Texts as arrays of normalised characters, which is what kernels read.

A code is a code point with the character's kind in its high byte. Most characters normalise
alone, through a table; a text with one that does not goes through the normaliser itself. The kind
`HAN_LETTER` takes in the letters of every script that has no spaces.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from fenlei.runtime.kernels import kernel, light_kernel, step
from fenlei.runtime.lanes import LANES, prefetch
from fenlei.text.normalise import LINE_BREAKS
from fenlei.text.scripts import Scripts
from fenlei.text.utf8 import Utf8Texts

KIND_SHIFT = 24
POINT_MASK = (1 << KIND_SHIFT) - 1
BLANK, LETTER, DIGIT, SIGN, HAN_SIGN, HAN_LETTER = range(1, 7)
SPACE = BLANK << KIND_SHIFT | ord(" ")

_ROWS_AHEAD = 4
_UNSPACED = HAN_SIGN << KIND_SHIFT  # The least code of a script that has no spaces.
# Table entries that are not codes.
_UNSEEN, _NEEDS_CONTEXT, _INVISIBLE, _LINE_BREAK = range(4)
_NOT_BY_TABLE, _NOT_YET = -1, -2  # In the place of a text's length.
# One such as … or ℃ becomes several. Its entry is where they stand, past the last code point.
_FIRST_EXPANSION, _EXPANSION_ROOM, _MOST_EXPANSIONS = sys.maxunicode + 1, 4, 4096
_expansions = count()

# Filled as characters are met: all of Unicode would cost every process seconds. Threads that
# race here write values that mean the same.
foldings = {
    scripts: np.zeros(_FIRST_EXPANSION + _EXPANSION_ROOM * _MOST_EXPANSIONS, np.uint32)
    for scripts in Scripts
}
_tagged = {scripts: np.zeros(sys.maxunicode + 1, np.uint32) for scripts in Scripts}

_IS_CHINESE_SIGN = re.compile("[\u3001-\u3004\u3006\u3008-\u303f]").match
_IS_JOINING_LETTER = re.compile("[\u1100-\u11ff\U00016d67\U00016d68]").match


Words = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each word's hash, its last character's place in its text, and each text's first word."""


@dataclass(slots=True)
class Codes:
    """Text `i` is `points[spans[i, 0]:spans[i, 1]]`."""

    points: np.ndarray
    spans: np.ndarray
    is_spaced: bool = False
    """True where the texts are known to need no segmenter."""
    words: Words | None = None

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


def encode(texts: Sequence[str], scripts: Scripts = Scripts.FOLDED) -> Codes:
    """The codes of `scripts.normalise(text)` for each text."""
    (raw, lengths), table = _code_points(texts), foldings[scripts]
    points, spans, unfinished, has_unseen = fold_texts(raw, lengths, table)
    if has_unseen:
        _learn(raw, scripts)
        points, spans, unfinished, _ = fold_texts(raw, lengths, table)
    codes = Codes(points, spans, raw.itemsize == 1 or points.max(initial=0) < _UNSPACED)
    if not unfinished:
        return codes
    rows = np.flatnonzero(codes.spans[:, 1] < 0)
    tidied = [scripts.tidied(texts[row]) for row in rows.tolist()]
    return codes.replacing(rows, encode_as_is(tidied, scripts))


def encode_as_is(texts: Sequence[str], scripts: Scripts) -> Codes:
    """The codes of texts that are already normalised, or at least `Scripts.tidied`."""
    raw, lengths = _code_points(texts)
    _learn(raw, scripts)
    ends = np.cumsum(lengths)
    return Codes(_tagged[scripts].take(raw), np.stack([ends - lengths, ends], axis=1))


def kept_characters(texts: Sequence[str], scripts: Scripts) -> tuple[np.ndarray, np.ndarray]:
    """For every character, 1 if normalising keeps it, 0 for a blank, and -1 where that depends on
    more; then each text's length."""
    raw, lengths = _code_points(texts)
    _learn(raw, scripts)
    entries = foldings[scripts][raw]
    depends = (entries == _NEEDS_CONTEXT) | ((entries >= _FIRST_EXPANSION) & (entries < SPACE))
    return np.where(depends, -1, entries > SPACE), lengths


def _code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(texts, Utf8Texts):
        return texts.code_points()
    joined, lengths = "".join(texts), np.fromiter(map(len, texts), np.int64, len(texts))
    if joined.isascii():
        return np.frombuffer(joined.encode(), np.uint8), lengths
    return np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32), lengths


def _learn(raw: np.ndarray, scripts: Scripts) -> None:
    """Enter the characters not met before into the tables."""
    for point in np.unique(raw[foldings[scripts].take(raw) == _UNSEEN]).tolist():
        _tagged[scripts][point] = _code(chr(point), scripts)
        foldings[scripts][point] = _table_entry(chr(point), scripts)


def _code(character: str, scripts: Scripts) -> int:
    if character == " ":
        kind = BLANK
    elif not character.isascii() and scripts.has_unspaced(character):
        kind = HAN_SIGN if _IS_CHINESE_SIGN(character) else HAN_LETTER
    elif character.isalpha() or scripts.is_mark(character):
        kind = LETTER
    else:
        kind = DIGIT if character.isalnum() else SIGN
    return kind << KIND_SHIFT | ord(scripts.simplified(character))


def _table_entry(character: str, scripts: Scripts) -> int:
    folded = scripts.fold_characters(character)
    if not folded:
        return _INVISIBLE
    if any(map(_joins_neighbour, character + folded)):
        return _NEEDS_CONTEXT
    if len(folded) > 1:
        return _expansion(folded, scripts)
    if folded in LINE_BREAKS:
        return _LINE_BREAK
    return _code(folded, scripts) if scripts.tidied(character) else SPACE


def _expansion(folded: str, scripts: Scripts) -> int:
    """Its codes, and then a zero."""
    if (
        len(folded) >= _EXPANSION_ROOM
        or " " in folded
        or (number := next(_expansions)) >= _MOST_EXPANSIONS
    ):
        return _NEEDS_CONTEXT
    place = _FIRST_EXPANSION + _EXPANSION_ROOM * number
    foldings[scripts][place : place + len(folded)] = [_code(each, scripts) for each in folded]
    return place


def _joins_neighbour(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or bool(_IS_JOINING_LETTER(character))


@light_kernel
def fold_texts(
    raw: np.ndarray, lengths: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int, bool]:
    """The points and spans of the normalised texts; how many the table could not do, which end at
    -1; and whether that may be for a character that it has yet to learn."""
    out = np.empty(len(raw) + len(raw) // 8 + 16 * _EXPANSION_ROOM, np.uint32)
    spans, has_unseen = np.empty((len(lengths), 2), np.int64), False
    unfinished = start = written = np.int64(0)
    for row in range(len(lengths)):
        text, start = raw[start : start + lengths[row]], start + lengths[row]
        room = out[written : len(out) - (len(raw) - start)]
        length = len(text) if _look_up(text, table, room) else _fold_text(text, table, room)
        spans[row, 0], spans[row, 1] = written, written + length if length >= 0 else -1
        written, unfinished = written + (length > 0) * length, unfinished + (length < 0)
        has_unseen |= length == _NOT_YET
    return out[:written], spans, int(unfinished), has_unseen


@step
def _look_up(raw: np.ndarray, table: np.ndarray, out: np.ndarray) -> bool:
    """Write each character's entry, as long as they are the normalised text as they stand: all
    codes, with no space at an end or beside another."""
    previous = np.int64(SPACE)
    for position in range(len(raw)):
        out[position] = code = np.int64(table[raw[position]])
        if code < SPACE or code + previous == 2 * SPACE:
            return False
        previous = code
    return bool(previous != SPACE)


@step
def _fold_text(raw: np.ndarray, table: np.ndarray, out: np.ndarray) -> int:
    """Write one normalised text and return its length, or why it cannot be."""
    written, previous, line_break = np.int64(0), np.int64(SPACE), False
    position = following = np.int64(0)
    while position < len(raw) or following:
        code = np.int64(table[following if following else np.int64(raw[position])])
        position += following == 0
        if _FIRST_EXPANSION <= code < SPACE:
            if written + _EXPANSION_ROOM + len(raw) - position > len(out):
                return _NOT_BY_TABLE
            following, code = code, np.int64(table[code])
        if following:
            following = following + 1 if table[following + 1] else np.int64(0)
        if code < SPACE or line_break:
            if code <= _NEEDS_CONTEXT:
                return _NOT_YET if code == _UNSEEN else _NOT_BY_TABLE
            if code == _INVISIBLE:
                continue
            line_break = bool(code <= SPACE)
            if line_break:
                code = np.int64(SPACE)
            elif written > 0 and (code >= _UNSPACED or out[written - 2] >= _UNSPACED):
                written -= 1
        out[np.uint64(written)] = code
        written += (code != SPACE) | (previous != SPACE)
        previous = code
    return int(written - (written > 0 and previous == SPACE))


@step
def fetch_ahead(values: np.ndarray, spans: np.ndarray, row: int) -> None:
    """Begin to fetch a later row's values. Examples go by content, so they lie scattered."""
    later = row + _ROWS_AHEAD if row + _ROWS_AHEAD < len(spans) else row
    for first in range(0, 3 * LANES, LANES):
        prefetch(values, spans[later, 0] + first)


@step
def is_cluster(code: int) -> bool:
    """Whether it is a letter of Thai or its like, where a "word" is only a consonant's cluster."""
    point = code & POINT_MASK
    return code >> KIND_SHIFT == HAN_LETTER and (point < 0x3000 or 0xA980 <= point < 0xF900)


@kernel
def count_clusters(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """How many such letters each text has."""
    counts = np.empty(len(spans), np.int64)
    for row in range(len(spans)):
        counts[row] = 0
        for code in points[spans[row, 0] : spans[row, 1]]:
            counts[row] += is_cluster(code)
    return counts


@light_kernel
def count_kind(points: np.ndarray, spans: np.ndarray, kind: int) -> np.ndarray:
    """How many characters of one kind each text has."""
    counts = np.zeros(len(spans), np.int64)
    for row in range(len(spans)):
        for position in range(spans[row, 0], spans[row, 1]):
            counts[row] += points[position] >> KIND_SHIFT == kind
    return counts


@light_kernel
def _mark_empty(spans: np.ndarray, numbers: np.ndarray) -> None:
    for row in range(len(spans)):
        if spans[row, 0] == spans[row, 1]:
            numbers[row] = -1


@light_kernel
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
