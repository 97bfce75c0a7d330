"""What the normaliser does to each character, as tables for a graph.

They are keyed by raw codes: a character's own code point, before any folding, with its kind.
"""

import re
import string
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np

from fenlei.text.codes import BLANK, KIND_SHIFT, POINT_MASK, SPACE, encode_as_is, kept_characters
from fenlei.text.normalise import LINE_BREAKS
from fenlei.text.scripts import Scripts

RARE_HAN = range(0x20000, 0x323B0)
"""Too many to list in every file, unless they fold to another."""
BREAK = BLANK << KIND_SHIFT | ord("\n")
HANGUL_FINALS = range(0x11A8, 0x11C3)
PAIR = 1 << 32

_SCRIPTS = Scripts.FOLDED
_EMOJI = range(0x1F000, 0x1FB00)  # With those that are newer than Python's tables.
_HANGUL = range(0xAC00, 0xD7A4)


class Characters:
    def __init__(self) -> None:
        points = chain(range(0xD800), range(0xE000, RARE_HAN.stop), range(0xE0000, 0xE01F0))
        listed = "".join(filter(_is_listed, map(chr, points)))
        self._simplified = dict(zip(listed, codes_of(listed), strict=True))
        self._kept = dict(zip(listed, kept_characters([listed], _SCRIPTS)[0].tolist(), strict=True))
        self._alone = dict(zip(listed, map(_SCRIPTS.fold_characters, listed), strict=True))
        self._kept |= {each: -1 for each, alone in self._alone.items() if not alone}
        self.codes = {each: own & ~POINT_MASK | ord(each) for each, own in self._simplified.items()}

    @cached_property
    def changes(self) -> dict[int, int]:
        """What folding adds to a code, for a character that becomes one other wherever it is."""
        simple = (each for each, kept in self._kept.items() if kept >= 0)
        added = {self.codes[each]: self._folded(each)[0] - self.codes[each] for each in simple}
        return {code: change for code, change in added.items() if change}

    @cached_property
    def odd_character(self) -> str:
        """An RE2 pattern for a text with one that expands, joins another or is dropped."""
        return f"(?s:.*[{_ranges(each for each, kept in self._kept.items() if kept < 0)}].*)"

    @cached_property
    def odd_blank(self) -> str:
        """And for an empty text, or one with any blank but single spaces between its words."""
        blanks = _ranges(each for each, kept in self._kept.items() if kept == 0 and each != " ")
        return f"(?s:| .*|.* |.*(?:  |[{blanks}]).*)"

    def unfolded(self, pattern: str) -> str:
        """For RE2, with each class of ASCII widened by the characters that `changes` puts in it."""
        ends = {each: code + self.changes.get(code, 0) for each, code in self.codes.items()}

        def widened(members: re.Match[str]) -> str:
            wanted = set(codes_of("".join(re.findall(f"[{members[0]}]", string.printable))))
            return _ranges(each for each, code in ends.items() if code in wanted)

        return re.sub(r"(?<=[\[^])[^\[\]^]+(?=\])", widened, pattern)

    @cached_property
    def decomposed(self) -> dict[int, list[int]]:
        """NFKD. An invisible character becomes nothing, while Hangul and ² stay whole."""
        table = {}
        for each, alone in self._alone.items():
            apart = unicodedata.normalize("NFKD", each) if alone else ""
            is_spared = alone == each and not unicodedata.is_normalized("NFKC", each)
            if apart != each and not is_spared and ord(each) not in _HANGUL:
                table[self.codes[each]] = [self.codes.get(c) or codes_of(c)[0] for c in apart]
        return table

    @cached_property
    def combining_classes(self) -> dict[int, int]:
        return {
            code: own for each, code in self.codes.items() if (own := unicodedata.combining(each))
        }

    @cached_property
    def pairs(self) -> dict[int, int]:
        """What two codes compose to, by the first times `PAIR` plus the second."""
        found = ((_pair(each), code) for each, code in self.codes.items())
        return {self.codes[own[0]] * PAIR + self.codes[own[1]]: code for own, code in found if own}

    @cached_property
    def open_syllables(self) -> list[int]:
        """The Hangul syllables that may take one of the `finals`."""
        return [self.codes[chr(point)] for point in _HANGUL[:: len(HANGUL_FINALS) + 1]]

    @cached_property
    def finals(self) -> list[int]:
        return [self.codes[chr(point)] for point in HANGUL_FINALS]

    @cached_property
    def joiners(self) -> set[int]:
        """All that may change places with, or join, the character before."""
        return {*self.combining_classes, *self.finals, *(pair % PAIR for pair in self.pairs)}

    @cached_property
    def folded(self) -> dict[int, list[int]]:
        """What is left to do after NFKC: case, script and blanks."""
        whole = (each for each in self.codes if unicodedata.is_normalized("NFKC", each))
        table = {self.codes[each]: self._folded(each) for each in whole}
        return {code: pieces for code, pieces in table.items() if pieces not in ([code], [])}

    def _folded(self, character: str) -> list[int]:
        if self._kept[character] == 0:
            return [BREAK if character in LINE_BREAKS else SPACE]
        return [self._simplified.get(each) or codes_of(each)[0] for each in self._alone[character]]


def codes_of(folded: str) -> list[int]:
    return encode_as_is([folded], _SCRIPTS).points.tolist()


def _is_listed(character: str) -> bool:
    point = ord(character)
    if point in RARE_HAN:
        return _SCRIPTS.simplified(unicodedata.normalize("NFKC", character)) != character
    return point < 0x10000 or point in _EMOJI or unicodedata.category(character) != "Cn"


def _pair(character: str) -> str:
    """The two characters that compose to this one, if any do, but for a Hangul syllable's final."""
    if ord(character) in _HANGUL:
        pair = unicodedata.normalize("NFD", character)
    else:
        pieces = unicodedata.decomposition(character).split()
        pair = "".join("<>" if each[0] == "<" else chr(int(each, 16)) for each in pieces)
    return pair if len(pair) == 2 and unicodedata.normalize("NFC", pair) == character else ""


def _ranges(characters: Iterable[str]) -> str:
    points = np.array(sorted(map(ord, characters)))
    runs = np.split(points, np.flatnonzero(np.diff(points) > 1) + 1)
    return "".join(f"\\x{{{run[0]:x}}}-\\x{{{run[-1]:x}}}" for run in runs)
