"""From a text's codes to the keys of its n-grams and terms, by the hashes that kernels use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.export.graph import Value, joined
from fenlei.features.hashing import (
    CHAR,
    GRAM_SEED,
    HALF,
    MULTIPLIER,
    PREFIX_SEED,
    SUBWORD,
    SUFFIX_SEED,
    WORD_EDGE,
    WORD_SEED,
)
from fenlei.features.out_of_distribution import OutOfDistribution
from fenlei.features.vocabulary import Grams
from fenlei.text.codes import BLANK, DIGIT, HAN_LETTER, KIND_SHIFT, LETTER, POINT_MASK

_LETTERS_AT_ONCE = 10  # Few words are longer, and a loop costs more than it saves on the others.
_MARGIN = 1e-3  # For sums of float32.


@dataclass(frozen=True)
class _Words:
    """Runs of Han, runs of letters and digits, and single signs. `ends` are their last places."""

    codes: Value
    is_start: Value
    is_end: Value

    @classmethod
    def of(cls, codes: Value) -> "_Words":
        # Two neighbours are of one word if the first's number as such equals the second's.
        kinds = codes / (1 << KIND_SHIFT)
        runs = {LETTER: LETTER, DIGIT: LETTER, HAN_LETTER: HAN_LETTER}
        as_first, as_second = kinds.mapped(runs, -1), kinds.mapped(runs, -2)
        is_cut = ~joined([-1], as_first).equals(joined(as_second, [-2]))
        is_solid = kinds > BLANK
        return cls(codes, is_cut[:-1] & is_solid, is_cut[1:] & is_solid)

    @property
    def starts(self) -> Value:
        return self.is_start.nonzero()

    @property
    def lengths(self) -> Value:
        return self.is_end.nonzero() - self.starts + 1

    def hashes(self) -> Value:
        """`hash_span` of each, a few letters at a time."""
        graph, padded = self.codes.graph, joined(_points(self.codes), np.zeros(_LETTERS_AT_ONCE))
        offsets = np.arange(_LETTERS_AT_ONCE)[:, None]

        def read_on(state: Value, places: Value, left: Value) -> Value:
            letters, states = padded[places + offsets], []
            for row in graph.ops(
                "Split", [letters], [None] * len(offsets), num_outputs=len(offsets)
            ):
                states.append(state := (_stirred(state) + row) * MULTIPLIER)
            last = left.at_most(_LETTERS_AT_ONCE).reshape(1, -1) - 1
            return joined(*states).op("GatherElements", last).reshape(-1)

        def read_longer(hashes: Value, done: Value) -> list[Value]:
            words = (lengths > done).nonzero()
            longer = read_on(hashes[words], starts[words] + done, lengths[words] - done)
            done += _LETTERS_AT_ONCE
            return [lengths.max() > done, hashes.scattered(words, longer), done]

        starts, lengths, done = self.starts, self.lengths, graph.constant([_LETTERS_AT_ONCE])
        hashes = read_on(graph.constant([WORD_SEED]), starts, lengths)
        return graph.repeat(lengths.max() > done, read_longer, hashes, done)[0]

    def spellings(self) -> tuple[Value, Value]:
        """Each word's characters between two marks, and for each of those the word's number."""
        is_solid = self.codes >= LETTER << KIND_SHIFT
        wanted = joined(self.is_start, is_solid, self.is_end).reshape(3, -1).op("Transpose")
        places = wanted.reshape(-1).nonzero()
        characters = places / 3
        units = (places % 3).equals(1).where(self.codes[characters], WORD_EDGE)
        return _points(units), self.is_start.running_count()[characters]


def gram_keys(codes: Value, grams: Grams) -> Value:
    """In no order, and with repeats."""
    read = codes[: grams.lead] if grams.lead else codes
    if grams.unit == SUBWORD:
        units, words = _Words.of(read).spellings()
        runs = _run_keys(units, grams.high, GRAM_SEED)
        keys = [
            runs[n - 1][words[n - 1 :].equals(words[: 1 - n or None])]
            for n in range(grams.low, grams.high + 1)
        ]
    else:
        units = _points(read) if grams.unit == CHAR else _Words.of(read).hashes()
        keys = _keys_with_edges(units, grams)
    return joined(*keys).astype(np.int64)


def is_clearly_in_distribution(codes: Value, check: OutOfDistribution) -> Value:
    """The terms are at most twice as long as the text, so a few known pairs usually settle it."""
    # Han's kind is taken off each pair's first character, so any other starts no known pair.
    seed = _stirred(WORD_SEED) - np.uint64(HAN_LETTER << KIND_SHIFT)
    firsts = _stirred((codes.astype(np.uint64) + seed) * MULTIPLIER)
    keys = ((firsts[:-1] + _points(codes)[1:]) * MULTIPLIER >> HALF).astype(np.int64)
    needed = max(check.floor, 0) + _MARGIN
    surplus = keys.looked_up(check.keys, np.full(len(check.keys), 1 - needed), -needed)
    return surplus.sum() > needed


def is_in_distribution(codes: Value, check: OutOfDistribution) -> Value:
    words, is_han = _Words.of(codes), (codes >= HAN_LETTER << KIND_SHIFT).astype(np.int64)
    kinds = (codes / (1 << KIND_SHIFT))[words.starts]
    is_term = kinds.equals(LETTER) | kinds.equals(HAN_LETTER) & words.lengths.equals(1)
    keys = joined(words.hashes() >> HALF, _run_keys(_points(codes), 2, WORD_SEED)[1])
    lengths = joined(is_term.where(words.lengths, 0), 2 * is_han[:-1] * is_han[1:])
    covered = keys.astype(np.int64).looked_up(check.keys, np.ones(len(check.keys), int)) * lengths
    floor = codes.graph.constant([check.floor_without_han, check.floor])[is_han.max()]
    return covered.sum().astype(float) / lengths.sum().at_least(1).astype(float) > floor


def _points(codes: Value) -> Value:
    return codes.astype(np.uint64) & POINT_MASK


def _stirred(state: Any) -> Any:
    """The half of `mix` that needs no unit. It shares its shift with the state's key."""
    return state ^ state >> HALF


def _run_keys(units: Value, longest: int, seed: np.uint64) -> list[Value]:
    """The key of every run of units, for each length from 1."""
    states = [(units + _stirred(seed)) * MULTIPLIER]
    for n in range(1, longest):
        states.append((_stirred(states[-1])[:-1] + units[n:]) * MULTIPLIER)
    return [each >> HALF for each in states]


def _keys_with_edges(units: Value, grams: Grams) -> list[Value]:
    """The text's start and end are hashed as two more runs, in front of the others."""
    low, high, edges = grams.low, grams.high, grams.edges
    if not edges:
        return _run_keys(units, high, GRAM_SEED)[low - 1 :]
    room = [WORD_EDGE] * (edges - 1)  # An edge that a short text lacks gets a key of no feature.
    padded = joined(room, units, room) if room else units
    ends = [padded[[len(room) + n, -len(room) - 1 - n]] for n in range(edges)]
    seeds = _stirred(np.array([PREFIX_SEED, SUFFIX_SEED]))
    state = joined(ends[0] + seeds, units + _stirred(GRAM_SEED)) * MULTIPLIER
    keys = [state >> HALF if low == 1 else (state >> HALF)[:2]]
    for n in range(1, max(high, edges)):
        following = joined(*ends[n : n + 1], *([units[n:]] if n < high else []))
        kept = _stirred(state)[2:] if n == edges else _stirred(state)
        state = (kept[: -1 if n == 1 < high else following.size()] + following) * MULTIPLIER
        if n + 1 >= low or n < edges:
            keys.append(state >> HALF if n + 1 >= low else (state >> HALF)[:2])
    return keys
