"""Texts as sequences of token numbers, for the networks that read in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import CHAR, WORD, Recipe, scratch_for, text_keys
from fenlei.features.tables import find
from fenlei.features.vocabulary import Grams
from fenlei.messages import Message, Template, joined
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel
from fenlei.text.codes import KIND_SHIFT, LETTER, POINT_MASK, encode
from fenlei.text.texts import Texts

UNKNOWN = 0
_CHARACTERS, _WORDS = Grams(CHAR, 1, 1), Grams(WORD, 1, 1)
SINGLE_TOKENS = {"char": (_CHARACTERS,), "word": (_WORDS,), "both": (_CHARACTERS, _WORDS)}


@dataclass(slots=True)
class Sequences:
    """Text `i` is `tokens[spans[i, 0]:spans[i, 1]]`."""

    tokens: np.ndarray
    spans: np.ndarray

    @classmethod
    def end_to_end(cls, tokens: np.ndarray, lengths: np.ndarray) -> Self:
        ends = np.cumsum(lengths, dtype=np.int64)
        return cls(tokens, np.stack([ends - lengths, ends], axis=1))

    def __getitem__(self, rows: np.ndarray) -> "Sequences":
        return Sequences(self.tokens, self.spans[rows])

    @property
    def lengths(self) -> np.ndarray:
        return self.spans[:, 1] - self.spans[:, 0]


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Numbers for characters, words or both, from 1 up. Like any vocabulary, it holds only hashes.

    With both, a text is its characters followed by its words.
    """

    featuriser: Featuriser

    def __len__(self) -> int:
        return self.featuriser.width + 1

    def describe(self) -> Message:
        kinds = {CHAR: Template("{count:,} characters"), WORD: Template("{count:,} words")}
        vocabularies = self.featuriser.vocabularies
        return joined((kinds[each.grams.unit](count=len(each)) for each in vocabularies), " + ")

    def sequences(self, texts: Texts) -> Sequences:
        vocabularies = self.featuriser.vocabularies
        streams = [each.grams.codes(texts, self.featuriser.segmenter) for each in vocabularies]
        room = sum(codes.lengths for codes in streams)
        found = Sequences.end_to_end(np.zeros(np.sum(room), np.int32), np.asarray(room))
        found.spans[:, 1] = found.spans[:, 0]
        for each, codes, first in zip(vocabularies, streams, self.featuriser.bounds, strict=False):
            text = codes.points, codes.spans
            _append(text, each.grams.recipe, each.table, first + 1, found.tokens, found.spans)
        return found

    def numbers(self, tokens: Sequence[str]) -> np.ndarray:
        """For each vocabulary, the number of each token taken whole, or UNKNOWN."""
        codes = encode(tokens)
        # All letters, so that a dictionary's "ki-67" is one word here too.
        points = codes.points & np.uint32(POINT_MASK) | np.uint32(LETTER << KIND_SHIFT)
        numbers = []
        for each, first in zip(self.featuriser.vocabularies, self.featuriser.bounds, strict=False):
            whole = (codes.lengths == 1) | (each.grams.unit == WORD)
            spans = codes.spans * whole[:, None]
            places = np.repeat(np.arange(len(tokens))[:, None], 2, axis=1)
            numbers.append(np.full(len(tokens), UNKNOWN, np.int32))
            _append((points, spans), each.grams.recipe, each.table, first + 1, numbers[-1], places)
        return np.stack(numbers)

    def state(self) -> checks.State:
        return self.featuriser.state()

    @classmethod
    def restore(cls, state: checks.State) -> Self:
        featuriser = Featuriser.restore(state)
        grams = tuple(each.grams for each in featuriser.vocabularies)
        checks.require(grams in SINGLE_TOKENS.values(), "a network's tokens are not single")
        return cls(featuriser)


@kernel
def _append(
    texts: tuple[np.ndarray, np.ndarray],
    recipe: Recipe,
    table: np.ndarray,
    first_number: int,
    tokens: np.ndarray,
    written: np.ndarray,
) -> None:
    """Add each text's token numbers at the end of its span in `written`, and extend that span."""
    points, spans = texts
    scratch, keys = scratch_for(spans, recipe)
    for row in range(len(spans)):
        for position in range(
            text_keys(points[spans[row, 0] : spans[row, 1]], recipe, scratch, keys)
        ):
            number = find(table, keys[position])
            tokens[written[row, 1]] = UNKNOWN if number < 0 else first_number + number
            written[row, 1] += 1
