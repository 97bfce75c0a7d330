"""A fixed table from 32-bit keys to their positions. A look-up reads one cache line, and seldom
takes a branch that the processor cannot foresee.

A bucket has eight keys and then, for each, its position plus one, so that zero is "unknown". Its
last pair is no entry: it says whether keys that belong here have spilt into the next bucket.
"""

import numpy as np

from fenlei.runtime.kernels import light_kernel, step
from fenlei.runtime.lanes import LANES, aligned, item, place_among_eight, prefetch

UNKNOWN_KEY = 0xFFFFFFFF
FETCHED_AHEAD = 32
"""About how many keys are dealt with while one cache line comes from memory."""
KEYS_AT_ONCE = 2048
"""Texts are looked up in groups of so many keys, so that fetching ahead runs on across them."""

_SLOTS, _USUAL_KEYS = 7, 3
_NUMBERS, _SPILT = 8, 0xFFFFFFFF
_HALF = np.uint64(32)


def build_table(keys: np.ndarray) -> np.ndarray:
    """The keys must be hashes, since their high bits choose the bucket. The first row has only the
    number of buckets that keys belong in. Spills may need more."""
    homes, count = len(keys) // _USUAL_KEYS + 1, np.arange(len(keys))
    pairs = np.sort(keys.astype(np.uint64) << _HALF | count.view(np.uint64))
    ordered = pairs >> _HALF
    home = (ordered * np.uint64(homes) >> _HALF).view(np.int64) + 1
    places = np.maximum.accumulate(home * _SLOTS - count) + count
    buckets = places // _SLOTS
    table = aligned(max(homes, buckets.max(initial=0)) + 1, np.uint32)
    places += buckets * (LANES - _SLOTS)
    table.reshape(-1)[places] = ordered
    table.reshape(-1)[places + _NUMBERS] = pairs + np.uint64(1)
    table[buckets[buckets > home] - 1, -1] = _SPILT
    table[0, 0] = homes
    return table


@step
def _home(homes: np.uint64, key: int) -> np.uint64:
    return (np.uint64(key) * homes >> _HALF) + np.uint64(1)


@step
def _number_in(table: np.ndarray, bucket: np.uint64, key: int) -> np.uint32:
    first = bucket * np.uint64(LANES)
    place = place_among_eight(table, first, key)
    return item(table, first + np.uint64(_NUMBERS + (place if place < _SLOTS else _SLOTS)))


@step
def _search(table: np.ndarray, bucket: np.uint64, key: int) -> int:
    number = _number_in(table, bucket, key)
    while number == _SPILT:
        bucket += np.uint64(1)
        number = _number_in(table, bucket, key)
    return int(np.int64(number) - 1)


@step
def find(table: np.ndarray, key: int) -> int:
    """The position of `key`, or -1."""
    return _search(table, _home(np.uint64(table[0, 0]), key), key)


@step
def find_each(table: np.ndarray, keys: np.ndarray) -> None:
    """Replace each key by its position, or UNKNOWN_KEY. Buckets are fetched well ahead."""
    homes, ahead = np.uint64(table[0, 0]), keys[FETCHED_AHEAD:]
    for at in range(len(keys) - len(ahead)):
        prefetch(table, _home(homes, keys[at]) * np.uint64(LANES))
    for at in range(len(keys)):
        if at < len(ahead):
            prefetch(table, _home(homes, ahead[at]) * np.uint64(LANES))
        keys[at] = _search(table, _home(homes, keys[at]), keys[at]) & UNKNOWN_KEY


@light_kernel
def find_all(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        numbers[position] = find(table, keys[position])
    return numbers
