"""Cutting normalised text into words, and dropping stop words."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, filterfalse, pairwise
from typing import Any

import numpy as np

from fenlei.text.codes import (
    HAN_LETTER,
    KIND_SHIFT,
    LETTER,
    POINT_MASK,
    SPACE,
    Codes,
    count_kind,
    encode_as_is,
)
from fenlei.text.normalise import HAN, UNSPACED, normalise
from fenlei.text.stopwords import droppable

# A run of Han, a run of other letters and digits, or one sign. The n-gram kernels cut the same way.
WORD = re.compile(f"[{HAN}]+|[^\\W_{UNSPACED}]+|\\S")
_WORD_OR_CONTRACTION = re.compile(f"[a-zA-Z]+['’][a-zA-Z]+|{WORD.pattern}")
_HAS_HAN = re.compile(f"[{HAN}]").search
_SPACE_BESIDE_CHINESE = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


@dataclass(frozen=True)
class Segmenter:
    """One model's idea of a word."""

    dictionary: tuple[str, ...] = ()
    stopwords: tuple[str, ...] = ()

    def words(self, normalised: str) -> list[str]:
        found = self._word.findall(self._spaced(normalised))
        return list(filterfalse(self._dropped.__contains__, found)) if self.stopwords else found

    def characters(self, normalised: str) -> str:
        """The text that character n-grams read: all of it, unless there is a stop list."""
        if not self.stopwords:
            return normalised
        return _SPACE_BESIDE_CHINESE.sub("", " ".join(self.words(normalised)))

    def character_codes(self, codes: Codes) -> Codes:
        if not self.stopwords:
            return codes
        return encode_as_is(list(map(self.characters, codes.texts())))

    def word_codes(self, codes: Codes) -> Codes:
        """Codes in which a kernel finds the same words as `words` does."""
        if self.dictionary or self.stopwords:
            cut = encode_as_is([" ".join(self.words(text)) for text in codes.texts()])
            # All letters, so that a dictionary's "ki-67" is not cut again.
            inside = cut.points != SPACE
            cut.points[inside] = cut.points[inside] & POINT_MASK | LETTER << KIND_SHIFT
            return cut
        if codes.is_ascii:
            return codes
        chinese = np.flatnonzero(count_kind(codes.points, codes.spans, HAN_LETTER))
        if not len(chinese):
            return codes
        # One call for all is faster, and no word spans a line break.
        spaced = self._spaced("\n".join(codes[chinese].texts())).split(" \n ")
        return codes.replacing(chinese, encode_as_is(spaced))

    def _spaced(self, normalised: str) -> str:
        if self.dictionary or _HAS_HAN(normalised):
            return " ".join(_jieba(self._entries).cut(normalised))
        return normalised

    @cached_property
    def _entries(self) -> frozenset[str]:
        return frozenset(filter(None, map(normalise, self.dictionary)))

    @cached_property
    def _dropped(self) -> frozenset[str]:
        return droppable(self.stopwords)

    @cached_property
    def _word(self) -> re.Pattern[str]:
        mixed = sorted(re.escape(entry) for entry in self._entries if not WORD.fullmatch(entry))
        whole = f"(?<!\\S)(?:{'|'.join(mixed)})(?!\\S)|" if mixed else ""
        return re.compile(whole + WORD.pattern)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where the words and signs of a text lie, as its user wrote it."""
    spans: list[tuple[int, int]] = []
    for found in _WORD_OR_CONTRACTION.finditer(text):
        pieces = _jieba(frozenset()).cut(found[0]) if _HAS_HAN(found[0]) else [found[0]]
        spans += pairwise(accumulate(map(len, pieces), initial=found.start()))
    return spans


@lru_cache(maxsize=4)
def _jieba(entries: frozenset[str]) -> Any:
    import rjieba  # Loading its dictionary takes longer than most predictions.

    jieba = rjieba.Jieba()
    for entry in sorted(entries):
        jieba.add_word(entry, None, None)
    return jieba
