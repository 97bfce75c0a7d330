"""A list of texts that remembers what has been worked out from them."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from fenlei.text.codes import HAN_LETTER, LETTER, Codes, count_kind, encode
from fenlei.text.identifiers import masked_codes
from fenlei.text.scripts import Scripts
from fenlei.text.segment import Segmenter

PerText = TypeVar("PerText")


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
    return masked_codes(codes, texts.scripts) if texts.is_masked else codes


def _count_scripts(texts: Texts) -> np.ndarray:
    codes = texts.codes
    return np.stack([count_kind(codes.points, codes.spans, k) for k in (HAN_LETTER, LETTER)], 1)
