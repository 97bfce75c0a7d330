"""A weight matrix over n-gram features, stored small and applied straight to texts."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import (
    CHAR,
    SUBWORD,
    WORD,
    words_of,
)
from fenlei.features.scoring import (
    FACTOR_BYTES,
    NO_WORDS,
    TABLE,
    Layout,
    add_by_words,
    empty_memo,
    score_by_keys,
)
from fenlei.features.vocabulary import TFIDF
from fenlei.features.words import WordFinder
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel
from fenlei.runtime.lanes import (
    aligned,
)
from fenlei.text.codes import Codes
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

MOST_WEIGHTS = 40_000_000
"""Features times columns, by default: about the size of the file in bytes."""


class _PerThread(threading.local):
    arrays: tuple[np.ndarray, ...] = ()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _PerThread, ()


@dataclass(frozen=True, eq=False)
class Weights:
    """One byte a weight: feature `f`'s row is `scales[f] * levels[f]`."""

    featuriser: Featuriser
    levels: np.ndarray
    scales: np.ndarray
    finds_words: bool = False
    """Chinese words are found with the vocabulary, and not by the segmenter."""

    @classmethod
    def of(cls, featuriser: Featuriser, matrix: np.ndarray, scale: float = 1) -> "Weights":
        levels, scales = _quantise(np.ascontiguousarray(matrix[: featuriser.width], np.float32))
        return cls(featuriser, levels, scales * np.float32(scale), _can_find_words(featuriser))

    @classmethod
    def of_rows(cls, featuriser: Featuriser, matrix: np.ndarray, rows: np.ndarray) -> "Weights":
        """Feature `f` has the weights `matrix[rows[f]]`."""
        levels, scales = _quantise(np.ascontiguousarray(matrix, np.float32))
        return cls(featuriser, levels.take(rows, axis=0), scales[rows])

    def matrix(self) -> np.ndarray:
        return self.levels * self.scales[:, None]

    def apply(self, texts: Texts, bias: np.ndarray) -> np.ndarray:
        """The texts' feature matrix times the weights, plus `bias`, without making that matrix."""
        characters, words = self.streams(texts)
        read, (repeats, *memo) = words_of(words) if self.reads_words else NO_WORDS, self.workspace()
        streams, layout = (words.points, words.spans, *read), self.layout
        scores = score_by_keys(
            characters.points, characters.spans, *streams, *layout, bias, repeats
        )
        if self.by_words >= 0:
            add_by_words(*streams, *layout, self.by_words, repeats, *memo, scores)
        return scores

    def workspace(self) -> tuple[np.ndarray, ...]:
        """This thread's zeros for counting repeats, and its memo of words. Making them for each
        call would outweigh scoring one text."""
        own = self._per_thread
        if not own.arrays:
            subwords = len(self.featuriser.vocabularies[self.by_words]) * (self.by_words >= 0)
            repeats = np.zeros(len(self.scales) + 1, np.uint32)
            own.arrays = repeats, *empty_memo(self.levels.shape[1], subwords)
        return own.arrays

    @cached_property
    def by_words(self) -> int:
        """The number of the vocabulary that is scored a word at a time, or -1."""
        grams = enumerate(each.grams for each in self.featuriser.vocabularies)
        return next((at for at, each in grams if each.unit == SUBWORD and not each.lead), -1)

    @cached_property
    def _per_thread(self) -> _PerThread:
        return _PerThread()

    def streams(self, texts: Texts) -> tuple[Codes, Codes]:
        """The codes that character n-grams are read from, and those for the other kinds."""
        segmenter = self.featuriser.segmenter
        characters = texts.stream(segmenter, False)
        if self.finds_words:
            return characters, self.finder.spaced(characters)
        return characters, texts.stream(segmenter, self.reads_words)

    @cached_property
    def finder(self) -> WordFinder:
        first, last = self.layout.blocks[1, TABLE : TABLE + 2]
        return WordFinder(self.featuriser.vocabularies[1], self.layout.tables[first:last])

    @cached_property
    def reads_words(self) -> bool:
        return any(each.grams.unit != CHAR for each in self.featuriser.vocabularies)

    @cached_property
    def layout(self) -> Layout:
        featuriser, (count, width) = self.featuriser, self.levels.shape
        # The kernel reads a full set of lanes even from the last row.
        factors = np.zeros((count + 2, (FACTOR_BYTES + width + 3) // 4), np.float32)
        factors[:count, 0] = np.concatenate([each.idf for each in featuriser.vocabularies])
        factors[:count, 1] = self.scales
        factors.view(np.int8)[:count, FACTOR_BYTES : FACTOR_BYTES + width] = self.levels
        tables = [each.table for each in featuriser.vocabularies]
        ends = np.cumsum([0, *map(len, tables)])
        blocks = [
            (
                *each.grams.recipe,
                featuriser.weighting,
                featuriser.bounds[at],
                *ends[at : at + 2],
                at == self.by_words,
            )
            for at, each in enumerate(featuriser.vocabularies)
        ]
        joined = np.concatenate(tables, out=aligned(ends[-1], np.uint32))
        return Layout(np.array(blocks, np.int64), joined, factors, factors.view(np.int8))

    def state(self) -> checks.State:
        arrays = {"levels": self.levels, "scales": self.scales}
        return arrays | {"features": self.featuriser.state(), "finds_words": self.finds_words}

    @classmethod
    def restore(cls, state: checks.State, columns: int) -> "Weights":
        featuriser = Featuriser.restore(state["features"])
        levels = checks.array(state["levels"], np.int8, featuriser.width, columns)
        scales = checks.array(state["scales"], np.float32, len(levels))
        finds_words = bool(state.get("finds_words")) and _can_find_words(featuriser)
        return cls(featuriser, levels, scales, finds_words)


def _can_find_words(featuriser: Featuriser) -> bool:
    """Only beside character n-grams, which make up for the few words that are cut otherwise."""
    grams = [each.grams for each in featuriser.vocabularies]
    beside = [each.unit for each in grams[:2]] == [CHAR, WORD] and grams[1].low == 1
    return beside and featuriser.weighting == TFIDF and featuriser.segmenter == Segmenter()


@kernel
def _quantise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels, scales = np.zeros(matrix.shape, np.int8), np.zeros(len(matrix), np.float32)
    for row in range(len(matrix)):
        largest = np.float32(1e-20)
        for column in range(matrix.shape[1]):
            largest = max(largest, abs(matrix[row, column]))
        scales[row] = largest / 127
        for column in range(matrix.shape[1]):
            levels[row, column] = np.rint(matrix[row, column] / scales[row])
    return levels, scales
