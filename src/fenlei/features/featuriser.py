"""From texts to a sparse matrix, for fitting and for models that need whole rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.vocabulary import (
    MEAN_BINARY,
    TFIDF,
    Grams,
    Limits,
    Vocabulary,
    row_length,
    select,
    shards,
    term_weight,
)
from fenlei.messages import Message, joined
from fenlei.runtime import checks
from fenlei.runtime.imports import Sparse, late
from fenlei.runtime.kernels import light_kernel
from fenlei.runtime.threads import parallel_map
from fenlei.text.codes import fetch_ahead
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts


@dataclass(frozen=True)
class FeatureSet:
    """What to learn a featuriser from. Candidates with equal sets share one matrix."""

    grams: tuple[Grams, ...]
    weighting: int = TFIDF
    limits: Limits = Limits()  # noqa: RUF009 (frozen)
    segmenter: Segmenter = Segmenter()  # noqa: RUF009 (frozen)

    def fit(self, data: Examples) -> "Featuriser":
        counts = [grams.count(data.texts, self.segmenter) for grams in self.grams]
        chosen = [select(counted, data, self.limits) for counted in counts]
        sizes = _shares([idf for _, idf in chosen], self.limits.most)
        vocabularies = [
            Vocabulary(
                grams,
                counted.keys[kept[:size]],
                idf[:size] if self.weighting == TFIDF else np.ones(size, np.float32),
            )
            for grams, counted, (kept, idf), size in zip(
                self.grams, counts, chosen, sizes, strict=True
            )
        ]
        return Featuriser(vocabularies, self.weighting, self.segmenter)

    def fit_matrix(self, data: Examples) -> tuple["Featuriser", Sparse]:
        """The featuriser learnt from `data`, and the matrix of `data`."""
        if self not in data.cache:
            featuriser = self.fit(data)
            data.cache[self] = featuriser, featuriser.matrix(data.texts)
        return data.cache[self]


@dataclass(frozen=True, eq=False)
class Featuriser:
    """Vocabularies side by side. Under TF-IDF, each one's part of a row has unit length."""

    vocabularies: Sequence[Vocabulary]
    weighting: int
    segmenter: Segmenter

    @property
    def width(self) -> int:
        return sum(map(len, self.vocabularies))

    @property
    def bounds(self) -> list[int]:
        """The first column of each vocabulary, then the width."""
        return np.cumsum([0, *map(len, self.vocabularies)]).tolist()

    def describe(self) -> Message:
        return joined((each.grams.describe(len(each)) for each in self.vocabularies), " + ")

    def matrix(self, texts: Texts) -> Sparse:
        """One row for each text. It has a column even when no n-gram was kept."""
        counts = [each.grams.count(texts, self.segmenter) for each in self.vocabularies]
        columns = [each.columns(c) for each, c in zip(self.vocabularies, counts, strict=True)]
        blocks = list(zip(self.vocabularies, self.bounds, counts, columns, strict=False))
        parts = shards(texts.codes.lengths)
        sizes = np.zeros(len(texts), np.int64)

        def measure(part: slice) -> None:
            for _, _, counted, column in blocks:
                _add_row_sizes(counted.columns, counted.spans[part], column, sizes[part])

        parallel_map(measure, parts)
        starts = np.append(0, np.cumsum(sizes))
        out = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)

        def weigh(part: slice) -> None:
            cursors = starts[part].copy()
            for each, first, counted, column in blocks:
                rows = counted.columns, counted.repeats, counted.spans[part]
                _weigh_rows(rows, column, each.idf, self.weighting, first, cursors, out)

        parallel_map(weigh, parts)
        if starts[-1] < 2**31:
            starts = starts.astype(np.int32)
        return late("scipy.sparse").csr_array(
            (out[1], out[0], starts), shape=(len(texts), max(self.width, 1))
        )

    def state(self) -> checks.State:
        return {
            "vocabularies": [each.state() for each in self.vocabularies],
            "weighting": self.weighting,
            "dictionary": self.segmenter.dictionary,
            "stopwords": self.segmenter.stopwords,
            "cuts": self.segmenter.cuts,
        }

    @classmethod
    def restore(cls, state: checks.State) -> "Featuriser":
        dictionary, stopwords = (tuple(map(str, state[key])) for key in ("dictionary", "stopwords"))
        return cls(
            [Vocabulary.restore(each) for each in state["vocabularies"]],
            checks.integer(state["weighting"], 0, MEAN_BINARY),
            Segmenter(dictionary, stopwords, cuts=bool(state.get("cuts", True))),
        )


def _shares(idfs: list[np.ndarray], most: int | None) -> list[int]:
    """How many n-grams of each kind are among the `most` commonest of all."""
    kinds = np.repeat(np.arange(len(idfs)), list(map(len, idfs)))
    if most is not None and len(kinds) > most:
        kinds = kinds[np.argsort(np.concatenate(idfs), kind="stable")[:most]]
    return np.bincount(kinds, minlength=len(idfs)).tolist()


@light_kernel
def _add_row_sizes(
    counted: np.ndarray, spans: np.ndarray, columns: np.ndarray, sizes: np.ndarray
) -> None:
    for row in range(len(spans)):
        fetch_ahead(counted, spans, row)
        for position in range(spans[row, 0], spans[row, 1]):
            sizes[row] += columns[counted[position]] >= 0


@light_kernel
def _weigh_rows(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: np.ndarray,
    idf: np.ndarray,
    weighting: int,
    first_column: int,
    cursors: np.ndarray,
    out: tuple[np.ndarray, np.ndarray],
) -> None:
    """Write one vocabulary's entries of each row at that row's cursor, and move the cursor on."""
    counted, repeats, spans = rows
    indexes, values = out
    for row in range(len(spans)):
        fetch_ahead(counted, spans, row)
        fetch_ahead(repeats, spans, row)
        written = cursors[row]
        total = squares = 0.0
        for position in range(spans[row, 0], spans[row, 1]):
            column = columns[counted[position]]
            if column >= 0:
                indexes[written] = first_column + column
                values[written] = term_weight(repeats[position], weighting) * idf[column]
                total += np.float64(values[written])
                squares += np.float64(values[written] * values[written])
                written += 1
        length = row_length(total, squares, weighting)
        for entry in range(cursors[row], written):
            values[entry] /= length
        cursors[row] = written
