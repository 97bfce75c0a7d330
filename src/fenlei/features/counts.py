"""Counting each text's n-grams. Nothing is learnt here, so folds and candidates share them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fenlei.features.hash_table import intern, number_keys, table_size
from fenlei.features.hashing import CHAR, Recipe, most_keys, scratch_for, text_keys
from fenlei.messages import Message, Template
from fenlei.runtime.checks import State, integer
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.threads import parallel_map
from fenlei.text.codes import Codes, take_rows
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
        return dict(zip(("unit", "low", "high", "edges", "lead"), self.recipe, strict=True))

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


@kernel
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
