"""Telling people's names from other words, so that a report for sharing can leave them out."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from fenlei.text.normalise import normalise
from fenlei.text.scripts import Scripts
from fenlei.text.segment import name_spans

_WORD = re.compile(r"[^\W\d_\u2e80-\U0010ffff]+")  # The alphabets with capitals come before Han.
_ENDS_A_SENTENCE = re.compile(r"""(?<!\b(?:Mr|Ms|Dr))(?<!\bMrs)[.!?] |\n""")
_PLACE = re.compile(
    ".{2,6}(小区|社区|家园|花园|公园|公寓|大厦|广场|新城|名苑|雅居|豪庭|街道|大道|[一二三四五]期)"
)
_PLACES_READ, _CONTEXT = 25, 12
_FEWEST_WORDS_IN_A_TITLE = 5


class Names:
    """A Chinese name is what the segmenter takes for one, alone or where these texts have it. In
    an alphabet it is a word that they mostly capitalise, unless a sentence or title needs it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = list(texts)

    def are_in(self, phrase: str) -> bool:
        return self.hidden(phrase) != phrase or self._is_part_of_one(phrase)

    def hidden(self, text: str) -> str:
        """With an ellipsis for each name."""
        for start, end in reversed(name_spans(text)):
            text = f"{text[:start]}…{text[end:]}"
        return _WORD.sub(lambda word: "…" if normalise(word[0]) in self._proper else word[0], text)

    def _is_part_of_one(self, phrase: str) -> bool:
        if not Scripts.FOLDED.has_unspaced(phrase):
            return False
        places = re.finditer(re.escape(Scripts.FOLDED.simplified(phrase)), self._folded)
        inside = []
        for place in islice(places, _PLACES_READ):
            first = max(place.start() - _CONTEXT, 0)
            names = name_spans(self._folded[first : place.end() + _CONTEXT])
            inside.append(
                any(first + a < place.end() and first + b > place.start() for a, b in names)
            )
        return 2 * sum(inside) >= len(inside) > 0

    @cached_property
    def _folded(self) -> str:
        return Scripts.FOLDED.simplified("\n".join(self._texts))

    @cached_property
    def _proper(self) -> set[str]:
        inside, opening = Counter[str](), Counter[str]()  # Votes for a name, less those against.
        for sentence in _ENDS_A_SENTENCE.split("\n".join(self._texts)):
            words = _WORD.findall(sentence)
            capitals = list(map(_is_capitalised, words))
            is_title = len(words) >= _FEWEST_WORDS_IN_A_TITLE and sum(capitals) > 0.6 * len(words)
            if is_title or not words:
                continue
            opens = capitals[0] and sentence.lstrip(" \"'“(").startswith(words[0])
            if opens:  # It has a capital anyway, but "Alice Smith" is told by its second word.
                opening[words[0].casefold()] += 1 if any(capitals[1:2]) else -1
            for word, is_capitalised in zip(words[opens:], capitals[opens:], strict=True):
                inside[word.casefold()] += is_capitalised - word.islower()
        return {normalise(word) for word in inside | opening if (inside[word] or opening[word]) > 0}


def is_place(phrase: str) -> bool:
    """The segmenter takes many an estate, such as 金桂家园, for a person."""
    return bool(_PLACE.fullmatch(Scripts.FOLDED.simplified(phrase)))


def _is_capitalised(word: str) -> bool:
    """Like Smith and McCoy, and unlike I and ATM."""
    return word[0].isupper() and not word.isupper()
