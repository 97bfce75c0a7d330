"""Counting texts' n-grams, and choosing which of them a model keeps and how it weighs them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.hashing import (
    CHAR,
    Recipe,
    intern,
    most_keys,
    number_keys,
    scratch_for,
    table_size,
    text_keys,
)
from fenlei.features.tables import build_table, find_all
from fenlei.messages import Message, Template
from fenlei.runtime import checks
from fenlei.runtime.checks import State, integer
from fenlei.runtime.kernels import kernel, light_kernel, step
from fenlei.runtime.lanes import item
from fenlei.runtime.threads import parallel_map
from fenlei.text.codes import Codes, fetch_ahead, take_rows
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

LONGEST_NGRAM = 10
_SHARD_CHARACTERS = 1 << 19
_DESCRIPTIONS = (
    Template("{count:,} character {low}-{high} grams"),
    Template("{count:,} word {low}-{high} grams"),
    Template("{count:,} subword {low}-{high} grams"),
)
_LEAD = Template("{grams} of the first {lead} characters")

WEIGHTINGS = ("counts", "binary", "tfidf")
COUNTS, BINARY, TFIDF = range(3)
# The first two, divided by their sum in each text.
MEAN_COUNTS, MEAN_BINARY = 3, 4
_TABULATED = 64
_FEW = np.arange(_TABULATED)
_TERM_WEIGHTS = np.array(
    [_FEW, _FEW > 0, np.append(0, 1 + np.log(_FEW[1:])), _FEW, _FEW > 0], np.float32
)


# Counting each text's n-grams. Nothing is learnt here, so folds and candidates share them.


@dataclass(frozen=True)
class Grams:
    """One kind of n-gram: runs of `low` to `high` characters, words, or characters inside a word.

    `edges` adds the text's first and last 1 to `edges` units as features of their own, and `lead`
    reads only that many characters from the start.
    """

    unit: int
    low: int
    high: int
    edges: int = 0
    lead: int = 0

    @cached_property
    def recipe(self) -> Recipe:
        return self.unit, self.low, self.high, self.edges, self.lead

    def describe(self, count: int) -> Message:
        grams = _DESCRIPTIONS[self.unit](count=count, low=self.low, high=self.high)
        return _LEAD(grams=grams, lead=self.lead) if self.lead else grams

    def codes(self, texts: Texts, segmenter: Segmenter) -> Codes:
        return texts.stream(segmenter, self.unit != CHAR)

    def count(self, texts: Texts, segmenter: Segmenter) -> "Counts":
        return texts.shared((self, segmenter), lambda all: count(self.codes(all, segmenter), self))

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def restore(cls, state: State) -> "Grams":
        low = integer(state["low"], 1, LONGEST_NGRAM)
        return cls(
            integer(state["unit"], 0, 2),
            low,
            integer(state["high"], low, LONGEST_NGRAM),
            integer(state["edges"], 0, LONGEST_NGRAM),
            integer(state["lead"], 0, 1 << 30),
        )


@dataclass(slots=True)
class Counts:
    """Text `i` has `repeats[j]` of n-gram `keys[columns[j]]` for each j in the range `spans[i]`."""

    keys: np.ndarray
    columns: np.ndarray
    repeats: np.ndarray
    spans: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Counts":
        return Counts(self.keys, self.columns, self.repeats, take_rows(self.spans, rows))


def count(codes: Codes, grams: Grams) -> Counts:
    def count_shard(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _count_texts(codes.points, codes.spans[rows], grams.recipe)

    counted = parallel_map(count_shard, shards(codes.lengths))
    keys, repeats, sizes = (np.concatenate(part) for part in zip(*counted, strict=True))
    return gather(keys, repeats, sizes)


def gather(keys: np.ndarray, repeats: np.ndarray, sizes: np.ndarray) -> Counts:
    """Counts from every text's keys laid end to end. `keys` is overwritten."""
    ends = np.cumsum(sizes)
    distinct = number_keys(keys)
    return Counts(distinct, keys, repeats, np.stack([ends - sizes, ends], axis=1))


def shards(lengths: np.ndarray) -> list[slice]:
    """Runs of rows with about equal amounts of text."""
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // _SHARD_CHARACTERS)) + 1
    return [slice(*pair) for pair in pairwise([0, *cuts.tolist(), len(lengths)])]


@step
def _tally(found: np.ndarray, table: np.ndarray, keys: np.ndarray, repeats: np.ndarray) -> int:
    """Write the distinct keys among `found` and their repeats; returns how many there are."""
    size = table_size(2 * len(found))
    for slot in range(size):
        table[slot] = 0
    distinct = 0
    for key in found:
        number = intern(table, size - 1, np.int64(key), distinct)
        keys[distinct], repeats[distinct] = key, 0
        repeats[number] += 1
        distinct += number == distinct
    return distinct


@light_kernel
def _count_texts(
    points: np.ndarray, spans: np.ndarray, recipe: Recipe
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every text's distinct keys and repeats, end to end, and how many each text has."""
    scratch, found = scratch_for(spans, recipe)
    table = np.empty(table_size(2 * len(found)), np.int64)
    room = 0
    for row in range(len(spans)):
        room += most_keys(spans[row, 1] - spans[row, 0], recipe)
    keys, repeats = np.empty(room, np.uint32), np.empty(room, np.int32)
    sizes = np.empty(len(spans), np.int64)
    written = 0
    for row in range(len(spans)):
        total = text_keys(points[spans[row, 0] : spans[row, 1]], recipe, scratch, found)
        sizes[row] = _tally(found[:total], table, keys[written:], repeats[written:])
        written += sizes[row]
    return keys[:written], repeats[:written], sizes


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
        fetch_ahead(columns, spans, row)
        for position in range(spans[row, 0], spans[row, 1]):
            column = columns[position]
            tally[column, 0] += tally[column, 1] != sources[row] + 1
            tally[column, 1] = sources[row] + 1
    return tally[:, 0]


@step
def term_weight(repeats: int, weighting: int) -> np.float32:
    """An n-gram's weight in one text, before IDF and scaling to unit length."""
    if repeats < _TABULATED:
        return item(_TERM_WEIGHTS, weighting * _TABULATED + np.int64(repeats))
    if weighting == TFIDF:
        return np.float32(1 + np.log(np.float64(repeats)))
    return np.float32(1 if weighting == BINARY or weighting == MEAN_BINARY else repeats)  # noqa: SIM109


@step
def row_length(total: float, squares: float, weighting: int) -> np.float32:
    """What one text's weights are divided by, given their sum and the sum of their squares."""
    if weighting < TFIDF or total == 0:
        return np.float32(1)
    return np.float32(np.sqrt(squares) if weighting == TFIDF else total)
