"""An open-addressing table from n-gram key to number.

A slot is one int64, the key above the number plus one, so a look-up touches one cache line and
zero means empty. The length is a power of two and at least half the slots stay empty.
"""

import numpy as np

from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import prefetch

UNKNOWN_KEY = _LOW_HALF = 0xFFFFFFFF


@step
def table_size(entries: int) -> int:
    size = 16
    while size < 2 * entries:
        size *= 2
    return size


@step
def slot_of(table: np.ndarray, mask: int, key: int) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    slot = key & mask
    while table[slot] != 0 and (table[slot] >> 32) & _LOW_HALF != key:
        slot = (slot + 1) & mask
    return slot


@step
def find(table: np.ndarray, key: int) -> int:
    """The number stored for `key`, or -1."""
    return (table[slot_of(table, len(table) - 1, key)] & _LOW_HALF) - 1


@step
def find_each(table: np.ndarray, keys: np.ndarray) -> None:
    """Replace each key by its number, or UNKNOWN_KEY. All their slots are fetched at once."""
    for key in keys:
        prefetch(table, key & len(table) - 1)
    for entry in range(len(keys)):
        keys[entry] = find(table, np.int64(keys[entry]))


@step
def intern(table: np.ndarray, mask: int, key: int, unused: int) -> int:
    """The number stored for `key`, which becomes `unused` if the key is new."""
    slot = slot_of(table, mask, key)
    if table[slot] == 0:
        table[slot] = np.int64(key) << 32 | unused + 1
        return unused
    return (table[slot] & _LOW_HALF) - 1


def build_table(keys: np.ndarray) -> np.ndarray:
    """A table from each key to its position."""
    table = np.zeros(max(16, 1 << (2 * len(keys) - 1).bit_length()), np.int64)
    _enter(table, keys)
    return table


@kernel
def _enter(table: np.ndarray, keys: np.ndarray) -> None:
    for position in range(len(keys)):
        intern(table, len(table) - 1, np.int64(keys[position]), position)


@kernel
def find_all(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(keys), np.int32)
    for position in range(len(keys)):
        numbers[position] = find(table, np.int64(keys[position]))
    return numbers


@kernel
def number_keys(keys: np.ndarray) -> np.ndarray:
    """Replace each key by a number, the same for equal keys; returns the key of each number."""
    distinct = np.empty(1024, np.uint32)
    table = np.zeros(table_size(len(distinct)), np.int64)
    position = count = 0
    while True:
        position, count = _number_until_full(keys, position, table, distinct, count)
        if position == len(keys):
            return distinct[:count]
        table = np.zeros(table_size(4 * count), np.int64)
        _enter(table, distinct)
        full, distinct = distinct, np.empty(4 * count, np.uint32)
        for number in range(count):
            distinct[number] = full[number]


@step
def _number_until_full(
    keys: np.ndarray, position: int, table: np.ndarray, distinct: np.ndarray, count: int
) -> tuple[int, int]:
    while position < len(keys) and count < len(distinct):
        number = intern(table, len(table) - 1, np.int64(keys[position]), count)
        distinct[count] = keys[position]
        count += number == count
        keys[position] = number
        position += 1
    return position, count
