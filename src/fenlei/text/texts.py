"""A list of texts that remembers what has been worked out from them, such as their language."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fenlei.text.codes import (
    BLANK,
    HAN_LETTER,
    LETTER,
    Codes,
    count_clusters,
    count_kind,
    encode,
    kept_characters,
)
from fenlei.text.identifiers import mask_codes, masked
from fenlei.text.scripts import SOUTHEAST_ASIAN, Scripts, is_japanese
from fenlei.text.segment import Segmenter

PerText = TypeVar("PerText")

_ONLY_ENGLISH = re.compile(r"the|and|of|to|for|with|you|my|what|how|this|that|it|is|are|not|can")
_TEXTS_SAMPLED = 1000

_CONTEXT = 2  # A Hangul syllable is made of up to three letters.


class Texts:
    """Subsets made by `take` share their parent's work, so each text is featurised only once."""

    __slots__ = ("_all", "_rows", "_worked_out", "is_masked", "scripts")

    def __init__(
        self, raw: Sequence[str], masked: bool = True, scripts: Scripts = Scripts.FOLDED
    ) -> None:
        """Unless `masked` is false, the codes have a sign in the place of each identifier."""
        self._all, self.is_masked, self.scripts = raw, masked, scripts
        self._rows: np.ndarray | None = None
        self._worked_out: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self._all if self._rows is None else self._rows)

    def __reduce__(self) -> tuple[type["Texts"], tuple[Sequence[str], bool, Scripts]]:
        return Texts, (self.raw, self.is_masked, self.scripts)

    @property
    def raw(self) -> Sequence[str]:
        """The texts as the user wrote them."""
        return self._all if self._rows is None else [self._all[row] for row in self._rows.tolist()]

    @property
    def codes(self) -> Codes:
        return self.shared("codes", _encode)

    def normalised(self) -> list[str]:
        return self.codes.texts()

    def unmasked(self) -> "Texts":
        return Texts(self.raw, masked=False, scripts=self.scripts)

    def as_written(self) -> list[str]:
        """Normalised, but in the writer's own script. That is how people and encoders read them."""
        return Texts(self.raw, self.is_masked, Scripts.AS_WRITTEN).normalised()

    def take(self, rows: np.ndarray) -> "Texts":
        return self._view(rows if self._rows is None else self._rows[rows])

    def shared(self, key: Hashable, compute: Callable[["Texts"], PerText]) -> PerText:
        """`compute(texts)`, run once over the parent's texts and then indexed by row.

        It must treat each text alone: what it learnt from other rows would leak across a split.
        """
        whole: Any = self._worked_out.get(key)
        if whole is None:
            whole = compute(self if self._rows is None else self._view(None))
            self._worked_out[key] = whole
        return whole if self._rows is None else whole[self._rows]

    def stream(self, segmenter: Segmenter, words: bool) -> Codes:
        """The codes that word n-grams, or character n-grams, are read from."""
        if not (words or segmenter.stopwords):
            return self.codes
        own = segmenter.reading(self.scripts)
        cut = own.word_codes if words else own.character_codes
        return self.shared((segmenter, words), lambda texts: cut(texts.codes))

    def mostly_chinese(self) -> bool:
        """Whether Han, or another script with no spaces, carries most of the meaning. One Han
        character says about three letters."""
        han, letters = self.shared("scripts", _count_scripts).sum(axis=0)
        return bool(3 * han > letters)

    def mean_length(self) -> float:
        return float(self.codes.lengths.mean())

    def _view(self, rows: np.ndarray | None) -> "Texts":
        view = Texts(self._all, self.is_masked, self.scripts)
        view._rows, view._worked_out = rows, self._worked_out
        return view


def _encode(texts: Texts) -> Codes:
    codes = encode(texts.raw, texts.scripts)
    if texts.is_masked:
        mask_codes(codes)
    return codes


def _count_scripts(texts: Texts) -> np.ndarray:
    codes = texts.codes
    return np.stack([count_kind(codes.points, codes.spans, k) for k in (HAN_LETTER, LETTER)], 1)


def language(texts: Texts) -> str:
    """`chinese`, `english` or `other`."""
    if texts.mostly_chinese():
        is_other = is_japanese("".join(_sample(texts))) or is_southeast_asian(texts)
        return "other" if is_other else "chinese"
    words = [word for text in _sample(texts) for word in re.findall(r"[^\W\d_]+", text[:1000])]
    english = sum(bool(_ONLY_ENGLISH.fullmatch(word)) for word in words)
    foreign = sum(not word.isascii() for word in words)
    return "english" if english > 0.07 * len(words) and foreign < 0.03 * len(words) else "other"


def is_southeast_asian(texts: Texts) -> bool:
    """Whether they are in Thai or its like, which has no spaces but several letters a syllable."""
    if not texts.shared(
        "clusters", lambda all: count_clusters(all.codes.points, all.codes.spans)
    ).any():
        return False
    sample = "".join(text[:1000] for text in _sample(texts))
    return len(re.findall(f"[{SOUTHEAST_ASIAN}]", sample)) > 0.3 * len(sample)


def _sample(texts: Texts) -> list[str]:
    return texts.take(np.arange(0, len(texts), 1 + len(texts) // _TEXTS_SAMPLED)).normalised()


# Where the characters of normalised texts stand in the texts as their users wrote them.


def written_places(texts: Texts) -> np.ndarray:
    """For each character of each normalised text, spaces aside, its place in the written one."""
    raw, codes, scripts = texts.raw, texts.codes, texts.scripts
    wanted = codes.lengths - count_kind(codes.points, codes.spans, BLANK)
    yields, lengths = kept_characters(raw, scripts)
    ends = np.cumsum(lengths)
    totals = np.append(
        0, np.cumsum(np.where(yields < 0, len(yields) + wanted.max(initial=0), yields))
    )
    for row in np.flatnonzero(totals[ends] - totals[ends - lengths] != wanted).tolist():
        text = (
            masked(raw[row], keeping_places=True, scripts=scripts) if texts.is_masked else raw[row]
        )
        yields[ends[row] - lengths[row] : ends[row]] = _yields(text, wanted[row], scripts)
    return np.repeat(np.arange(len(yields)) - np.repeat(ends - lengths, lengths), yields)


def _yields(text: str, wanted: int, scripts: Scripts) -> np.ndarray:
    """How many characters each one becomes. However odd the text, they add up to `wanted`."""
    yields = kept_characters([text], scripts)[0]
    for at in np.flatnonzero(yields < 0).tolist():
        before = text[max(at - _CONTEXT, 0) : at]
        yields[at] = max(_size(before + text[at], scripts) - _size(before, scripts), 0)
    totals = np.minimum(np.cumsum(yields), wanted)
    totals[-1] = wanted
    return np.diff(totals, prepend=0)


def _size(text: str, scripts: Scripts) -> int:
    return len(scripts.tidied(text).replace(" ", ""))
