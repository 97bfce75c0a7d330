"""Which n-grams a model keeps, and how it weighs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.counts import Counts, Grams
from fenlei.features.hash_table import build_table, find_all
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, step

WEIGHTINGS = ("counts", "binary", "tfidf")
COUNTS, BINARY, TFIDF = range(3)
# The first two, divided by their sum in each text.
MEAN_COUNTS, MEAN_BINARY = 3, 4
_DAMPED = np.append(0, 1 + np.log(np.arange(1, 64))).astype(np.float32)


@dataclass(frozen=True)
class Limits:
    """`max_df` is a share of the distinct texts; `most` keeps the commonest n-grams."""

    min_df: int = 2
    max_df: float = 1.0
    most: int | None = None


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The kept n-grams of one kind, commonest first. `idf` is all ones unless TF-IDF is used."""

    grams: Grams
    keys: np.ndarray
    idf: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def table(self) -> np.ndarray:
        return build_table(self.keys)

    def columns(self, counts: Counts) -> np.ndarray:
        """Our column for each of the counted n-grams, or -1."""
        return find_all(self.table, counts.keys)

    def state(self) -> checks.State:
        return {"grams": self.grams.state(), "keys": self.keys, "idf": self.idf}

    @classmethod
    def restore(cls, state: checks.State) -> "Vocabulary":
        keys = checks.array(state["keys"], np.uint32, None)
        idf = checks.array(state["idf"], np.float32, len(keys))
        checks.require((idf > 0).all(), "a weight is not positive")
        return cls(Grams.restore(state["grams"]), keys, idf)


def select(counts: Counts, data: Examples, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
    """The counted n-grams within the limits, commonest first, and the IDF of each.

    Ties go by key, because the order of first sight would spell out the training texts.
    """
    frequency = spread(counts, data.copies)
    texts = data.distinct_texts
    fewest = (
        frequency if data.groups is None else np.minimum(frequency, spread(counts, data.groups))
    )
    kept = np.flatnonzero((fewest >= limits.min_df) & (frequency <= limits.max_df * texts))
    kept = kept[np.argsort((-frequency[kept].astype(np.int64) << 32) + counts.keys[kept])]
    kept = kept[: limits.most]
    return kept, (1 + np.log((1 + texts) / (1 + frequency[kept]))).astype(np.float32)


def spread(counts: Counts, sources: np.ndarray) -> np.ndarray:
    """In how many different sources each n-gram occurs, given each row's source."""
    order = np.argsort(sources, kind="stable")
    return _spread(counts.columns, counts.spans[order], sources[order], len(counts.keys))


@kernel
def _spread(columns: np.ndarray, spans: np.ndarray, sources: np.ndarray, width: int) -> np.ndarray:
    tally = np.zeros((width, 2), np.int32)  # The count, and the last source counted plus one.
    for row in range(len(spans)):
        for position in range(spans[row, 0], spans[row, 1]):
            column = columns[position]
            tally[column, 0] += tally[column, 1] != sources[row] + 1
            tally[column, 1] = sources[row] + 1
    return tally[:, 0]


@step
def term_weight(repeats: int, weighting: int) -> np.float32:
    """An n-gram's weight in one text, before IDF and scaling to unit length."""
    if weighting != TFIDF:
        return (
            np.float32(repeats > 0) if weighting in (BINARY, MEAN_BINARY) else np.float32(repeats)
        )
    return _DAMPED[repeats] if repeats < len(_DAMPED) else np.float32(1 + np.log(repeats))


@step
def row_length(total: float, squares: float, weighting: int) -> np.float32:
    """What one text's weights are divided by, given their sum and the sum of their squares."""
    if weighting < TFIDF or total == 0:
        return np.float32(1)
    return np.float32(np.sqrt(squares) if weighting == TFIDF else total)
