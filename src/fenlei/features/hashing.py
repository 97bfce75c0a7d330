"""Kernels that turn one text into the 32-bit keys of its n-grams, and number those keys.

Model files store these keys, so their hashing may not change; tests pin it with golden values.
"""

from collections.abc import Callable

import numpy as np

from fenlei.runtime.kernels import allocating_step, light_kernel, step
from fenlei.runtime.lanes import prefetch
from fenlei.text.codes import BLANK, DIGIT, HAN_LETTER, KIND_SHIFT, LETTER, POINT_MASK, Codes, Words

CHAR, WORD, SUBWORD = range(3)

# A recipe is (unit, shortest n, longest n, edges, lead); `Grams` explains each.
Recipe = tuple[int, int, int, int, int]

UNITS, PLACES, _STATES = range(3)  # The rows of the scratch array.

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ONE, HALF = np.uint64(1), np.uint64(32)
WORD_SEED, PREFIX_SEED, SUFFIX_SEED, GRAM_SEED = (np.uint64(n << 40) for n in (1, 2, 3, 4))
WORD_EDGE = 0x110000  # Beyond Unicode, so no character is taken for it.

_LOW_HALF = 0xFFFFFFFF
_KEYS_AHEAD = 32


@step
def mix(state: np.uint64, unit: np.uint64) -> np.uint64:
    """The hash of a sequence, from the hash of all but its last unit."""
    return ((state ^ (state >> HALF)) + unit) * MULTIPLIER


@step
def word_end(points: np.ndarray, start: int, end: int) -> int:
    """The end of the word at `start`: a run of Han, a run of letters and digits, or a sign."""
    kind = points[start] >> KIND_SHIFT
    position = start + 1
    if kind == HAN_LETTER:
        while position < end and points[position] >> KIND_SHIFT == HAN_LETTER:
            position += 1
    elif LETTER <= kind <= DIGIT:
        while position < end and LETTER <= points[position] >> KIND_SHIFT <= DIGIT:
            position += 1
    return position


@step
def hash_span(points: np.ndarray, start: int, end: int) -> np.uint64:
    state = WORD_SEED
    for position in range(start, end):
        state = mix(state, np.uint64(points[position] & POINT_MASK))
    return state


@step
def _read_characters(text: np.ndarray, units: np.ndarray, places: np.ndarray) -> int:
    for position in range(len(text)):
        units[position], places[position] = text[position] & POINT_MASK, position
    return len(text)


def _pairs_of_kinds(holds: Callable[[int, int], bool]) -> np.uint64:
    """A bit for each kind of character, `8 * previous + kind`, after each other."""
    return np.uint64(sum(holds(*divmod(pair, 8)) << pair for pair in range(64)))


def _continues(previous: int, kind: int) -> bool:
    return {previous, kind} <= {LETTER, DIGIT} or previous == kind == HAN_LETTER


_CONTINUING = _pairs_of_kinds(_continues)
_ENDING = _pairs_of_kinds(
    lambda previous, kind: previous != BLANK and not _continues(previous, kind)
)


@step
def read_words(text: np.ndarray, units: np.ndarray, places: np.ndarray) -> int:
    """`hash_span` of each word and the place of its last character, in one pass with no branch, as
    word lengths defy prediction."""
    count, state, previous = np.uint64(0), WORD_SEED, np.uint64(BLANK)
    for position in range(len(text)):
        kind = np.uint64(text[position] >> KIND_SHIFT)
        pair = previous * np.uint64(8) + kind
        count += _ENDING >> pair & _ONE
        state = WORD_SEED ^ (state ^ WORD_SEED) * (_CONTINUING >> pair & _ONE)
        state = units[count] = mix(state, np.uint64(text[position] & POINT_MASK))
        places[count], previous = position, kind
    return int(np.int64(count) + (previous != BLANK))


def words_of(codes: Codes) -> Words:
    """They are read once, for all that need them."""
    if codes.words is None:
        codes.words = read_all_words(codes.points, codes.spans)
    return codes.words


@light_kernel
def read_all_words(points: np.ndarray, spans: np.ndarray) -> Words:
    room, firsts = np.int64(1), np.empty(len(spans) + 1, np.int64)
    for row in range(len(spans)):
        room += spans[row, 1] - spans[row, 0]
    hashes, lasts, firsts[0] = np.empty(room, np.uint64), np.empty(room, np.uint64), 0
    for row in range(len(spans)):
        text, first = points[spans[row, 0] : spans[row, 1]], firsts[row]
        firsts[row + 1] = first + read_words(text, hashes[first:], lasts[first:])
    return hashes, lasts, firsts


@step
def _read_spellings(text: np.ndarray, units: np.ndarray, places: np.ndarray) -> int:
    """Each word's characters between two marks, all with the place where the word starts."""
    count, place, previous = np.int64(0), np.int64(0), np.int64(BLANK)
    for position in range(len(text)):
        kind = np.int64(text[position] >> KIND_SHIFT)
        new_word = _CONTINUING >> np.uint64(8 * previous + kind) & _ONE == 0
        units[count], places[count] = WORD_EDGE, place
        count += new_word & (previous != BLANK)
        place += new_word * (position - place)
        units[count], places[count] = WORD_EDGE, place
        count += new_word & (kind != BLANK)
        units[count], places[count] = text[position] & POINT_MASK, place
        count += kind != BLANK
        previous = kind
    units[count], places[count] = WORD_EDGE, place
    return count + (previous != BLANK)


@step
def read_units(text: np.ndarray, recipe: Recipe, scratch: np.ndarray) -> int:
    """Write one text's units to `scratch[UNITS]`, and a place in each to `scratch[PLACES]`."""
    unit, lead = recipe[0], recipe[4]
    read = text[: lead if lead else len(text)]
    if unit == SUBWORD:
        return _read_spellings(read, scratch[UNITS], scratch[PLACES])
    if unit == WORD:
        return read_words(read, scratch[UNITS], scratch[PLACES])
    return _read_characters(read, scratch[UNITS], scratch[PLACES])


@step
def unit_keys(units: np.ndarray, recipe: Recipe, scratch: np.ndarray, keys: np.ndarray) -> int:
    """Write the key of every run of units, the shortest runs first, and then of the text's edges.

    Each run's hash grows from that of the run one shorter. Returns how many keys there are.
    """
    unit, low, high, edges, _ = recipe
    length, states, count = len(units), scratch[_STATES], np.int64(0)
    for first in range(length):
        states[first] = GRAM_SEED
    for n in range(1, high + 1):
        last_units, out = units[n - 1 :], keys[count:]
        for first in range(length - n + 1):
            states[first] = state = mix(states[first], last_units[first])
            out[first] = state >> HALF
        if n < low or n > length:
            continue
        if unit != SUBWORD:
            count += length - n + 1
            continue
        places, last_places = scratch[PLACES], scratch[PLACES][n - 1 :]
        for first in range(length - n + 1):
            keys[count] = out[first]
            count += places[first] == last_places[first]
    prefix, suffix = PREFIX_SEED, SUFFIX_SEED
    for offset in range(edges * (unit != SUBWORD)):
        if offset < length:
            prefix, suffix = mix(prefix, units[offset]), mix(suffix, units[length - 1 - offset])
            keys[count], keys[count + 1] = prefix >> HALF, suffix >> HALF
            count += 2
    return int(count)


@step
def text_keys(text: np.ndarray, recipe: Recipe, scratch: np.ndarray, keys: np.ndarray) -> int:
    """Write the keys of one text's codes and return their count."""
    units = scratch[UNITS][: read_units(text, recipe, scratch)]
    return unit_keys(units, recipe, scratch, keys)


@step
def word_key(state: np.uint64) -> np.uint64:
    """The key of one word, from its `hash_span`."""
    return mix(GRAM_SEED, state) >> HALF


@step
def _most_units(length: int, recipe: Recipe) -> int:
    unit, lead = recipe[0], recipe[4]
    return (3 if unit == SUBWORD else 1) * (lead if 0 < lead < length else length) + 2


@step
def most_keys(length: int, recipe: Recipe) -> int:
    """Room enough for the keys of any text of this length."""
    _, low, high, edges, _ = recipe
    return _most_units(length, recipe) * (high - low + 2) + 2 * edges


@step
def longest(spans: np.ndarray) -> int:
    most = np.int64(0)
    for row in range(len(spans)):
        if spans[row, 1] - spans[row, 0] > most:
            most = spans[row, 1] - spans[row, 0]
    return int(most)


@allocating_step
def scratch_for(spans: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """The scratch and keys arrays that `text_keys` needs for the longest of these texts."""
    length = longest(spans)
    scratch = np.empty((3, _most_units(length, recipe)), np.uint64)
    return scratch, np.empty(most_keys(length, recipe), np.uint32)


# A growing table from n-gram key to number. A slot is one int64, the key above the number
# plus one, so a look-up touches one cache line and zero means empty. The length is a power of two
# and at least half the slots stay empty.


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
def intern(table: np.ndarray, mask: int, key: int, unused: int) -> int:
    """The number stored for `key`, which becomes `unused` if the key is new."""
    slot = slot_of(table, mask, key)
    if table[slot] == 0:
        table[slot] = np.int64(key) << 32 | unused + 1
        return unused
    return (table[slot] & _LOW_HALF) - 1


@step
def _enter(table: np.ndarray, keys: np.ndarray) -> None:
    for position in range(len(keys)):
        intern(table, len(table) - 1, np.int64(keys[position]), position)


@light_kernel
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
        if position + _KEYS_AHEAD < len(keys):
            prefetch(table, np.int64(keys[position + _KEYS_AHEAD]) & len(table) - 1)
        number = intern(table, len(table) - 1, np.int64(keys[position]), count)
        distinct[count] = keys[position]
        count += number == count
        keys[position] = number
        position += 1
    return position, count
