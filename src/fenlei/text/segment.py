"""Cutting normalised text into words, and dropping stop words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, filterfalse, pairwise
from typing import Any

import numpy as np

from fenlei.runtime.clock import once_a_process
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
from fenlei.text.scripts import SOUTHEAST_ASIAN, Scripts

# Jieba cuts between any two letters that are neither Han nor ASCII.
_OTHER_LETTER = "[\xc0-\u1fff\u20d0-\u20ff\ua800-\ud7ff\U00010000-\U0001efff]"
_CUT_IN_A_WORD = (
    f" (?:(?<={_OTHER_LETTER} )(?=[a-z]|{_OTHER_LETTER})|(?<=[a-z] )(?={_OTHER_LETTER}))"
)
_VOWELS_BEFORE, _VOWELS_AFTER = "\u0e40-\u0e44\u0ec0-\u0ec4", "ะาำๅະາຳ"
_STACKERS = "\u1039\u17d2\u1a60\u1b44\ua9c0"  # Each puts the next consonant under the last.

_CHINESE = """
的 地 得 之 了 着 过 吗 呢 吧 啊 呀 啦 嘛 哦 么 是 在 于 从 向 把 被 给 对 以 为 由 和 与 及 或 并
而 且 也 又 都 就 还 则 即 等 其 该 此 这 那 个 些 所 我 你 您 他 她 它 我们 你们 他们 她们 它们
这个 那个 这些 那些 这样 那样 这里 那里 一个 一些 以及 或者 并且 而且 因为 所以 因此 于是 然后
如果 对于 关于 由于 通过 根据 其中 自己 已经
"""
_ENGLISH = """
a an the this that these those i me my we us our you your he him his she her it its they them
their am is are was were be been being have has had do does did and or so as of at by for from
in into on onto to with about than then there here also just
"""
BUILT_IN = (*_CHINESE.split(), *_ENGLISH.split())

# Published lists hold these, and 未见癌 (no cancer seen) would become 见癌 (cancer seen).
_CHINESE_NEGATIONS = frozenset("不没未无非否勿莫毋沒無")
_OTHER_NEGATIONS = "别 no not nor neither never none nothing nobody without cannot t - +"


@dataclass(frozen=True)
class Segmenter:
    """One model's idea of a word. Its methods take texts that `scripts` has normalised.

    Unless it `cuts`, a whole run of Han is one word.
    """

    dictionary: tuple[str, ...] = ()
    stopwords: tuple[str, ...] = ()
    scripts: Scripts = Scripts.FOLDED
    cuts: bool = True

    def reading(self, scripts: Scripts) -> "Segmenter":
        return self if scripts is self.scripts else self._otherwise

    def words(self, normalised: str) -> list[str]:
        found = self._word.findall(self._spaced(normalised))
        return list(filterfalse(self._dropped.__contains__, found)) if self.stopwords else found

    def characters(self, normalised: str) -> str:
        """The text that character n-grams read: all of it, unless there is a stop list."""
        if not self.stopwords:
            return normalised
        return self._space_beside_chinese.sub("", " ".join(self.words(normalised)))

    def character_codes(self, codes: Codes) -> Codes:
        if not self.stopwords:
            return codes
        return encode_as_is(list(map(self.characters, codes.texts())), self.scripts)

    def word_codes(self, codes: Codes) -> Codes:
        """Codes in which a kernel finds the same words as `words` does."""
        if self.dictionary or self.stopwords:
            cut = encode_as_is([" ".join(self.words(text)) for text in codes.texts()], self.scripts)
            # All letters, so that a dictionary's "ki-67" is not cut again.
            inside = cut.points != SPACE
            cut.points[inside] = cut.points[inside] & POINT_MASK | LETTER << KIND_SHIFT
            return cut
        if codes.is_spaced or not self.cuts:
            return codes
        chinese = np.flatnonzero(count_kind(codes.points, codes.spans, HAN_LETTER))
        if not len(chinese):
            return codes
        # One call for all is faster, and no word spans a line break.
        spaced = self._spaced("\n".join(codes[chinese].texts())).split(" \n ")
        return codes.replacing(chinese, encode_as_is(spaced, self.scripts))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the words and signs of a text lie, as its user wrote it."""
        spans: list[tuple[int, int]] = []
        for found in self._word_or_contraction.finditer(self.scripts.simplified(text)):
            pieces = self._spaced(found[0]).split()
            spans += pairwise(accumulate(map(len, pieces), initial=found.start()))
        return spans

    def _spaced(self, normalised: str) -> str:
        if not (self.cuts and (self.dictionary or self._unspaced_letter.search(normalised))):
            return normalised
        spaced = " ".join(_jieba(self._entries).cut(normalised))
        if self.scripts.folds and re.search(_OTHER_LETTER, normalised):
            return self._cluster.sub(r" \g<0> ", re.sub(_CUT_IN_A_WORD, "", spaced))
        return spaced

    @cached_property
    def _otherwise(self) -> "Segmenter":
        (other,) = set(Scripts) - {self.scripts}
        return replace(self, scripts=other)

    @cached_property
    def _entries(self) -> frozenset[str]:
        return frozenset(filter(None, map(self.scripts.normalise, self.dictionary)))

    @cached_property
    def _dropped(self) -> frozenset[str]:
        return droppable(self.stopwords, self.scripts)

    @cached_property
    def _unspaced_letter(self) -> re.Pattern[str]:
        return re.compile(f"[{self.scripts.unspaced_letters}]")

    @cached_property
    def _space_beside_chinese(self) -> re.Pattern[str]:
        return re.compile(f"(?<=[{self.scripts.unspaced}]) | (?=[{self.scripts.unspaced}])")

    @cached_property
    def _cluster(self) -> re.Pattern[str]:
        """Thai and its like have no segmenter. There a word is one of the dictionary's, or else a
        consonant with its vowels and marks."""
        letter = f"[{SOUTHEAST_ASIAN}]"
        marks = "".join(filter(self.scripts.is_mark, SOUTHEAST_ASIAN))
        rest = f"(?:[{_STACKERS}]{letter}|[{marks}{_VOWELS_AFTER}])"
        known = sorted(filter(re.compile(f"{letter}+").fullmatch, self._entries), reverse=True)
        whole = f"(?:{'|'.join(known)})(?!{rest})|" if known else ""
        return re.compile(f"{whole}[{_VOWELS_BEFORE}]?{letter}{rest}*")

    @cached_property
    def _plain_word(self) -> str:
        """A run of Han, a run of other letters and digits, or one sign, as the kernels cut."""
        scripts = self.scripts
        letter = f"[^\\W_{scripts.unspaced}]"
        if marks := "".join(filterfalse(scripts.has_unspaced, scripts.marks)):
            letter = f"(?:{letter}+|(?=[^\\0-\\xff])[{marks}\u200c\u200d])"
        return f"[{scripts.unspaced_letters}]+|{letter}+|\\S"

    @cached_property
    def _word(self) -> re.Pattern[str]:
        others = filterfalse(re.compile(f"(?>{self._plain_word})").fullmatch, self._entries)
        mixed = sorted(map(re.escape, others))
        whole = f"(?<!\\S)(?:{'|'.join(mixed)})(?!\\S)|" if mixed else ""
        return re.compile(whole + self._plain_word)

    @cached_property
    def _word_or_contraction(self) -> re.Pattern[str]:
        return re.compile(f"[a-zA-Z]+['’][a-zA-Z]+|{self._plain_word}")


PLAIN = Segmenter()
"""With no dictionary and no stop list."""


def name_spans(text: str) -> list[tuple[int, int]]:
    """Where the segmenter takes a word for a person's name."""
    if not Scripts.FOLDED.has_unspaced(text):
        return []
    tagged = _jieba(frozenset()).tag(
        Scripts.FOLDED.simplified(text.encode(errors="replace").decode())
    )
    spans = pairwise(accumulate((len(word) for word, _ in tagged), initial=0))
    return [span for span, (_, tag) in zip(spans, tagged, strict=True) if tag.startswith("nr")]


@lru_cache(maxsize=4)
@once_a_process()
def _jieba(entries: frozenset[str]) -> Any:
    import rjieba  # Loading its dictionary takes longer than most predictions.

    jieba = rjieba.Jieba()
    for entry in sorted(entries):
        jieba.add_word(entry, None, None)
    return jieba


# Stop lists. None is used unless asked for, and none may remove a negation.


def droppable(words: Iterable[str], scripts: Scripts = Scripts.FOLDED) -> frozenset[str]:
    """The normalised words of a stop list, less its negations and the + and - of test results."""
    spared = set(_OTHER_NEGATIONS.split())
    return frozenset(
        word
        for word in map(scripts.normalise, words)
        if word not in spared and _CHINESE_NEGATIONS.isdisjoint(word)
    )
