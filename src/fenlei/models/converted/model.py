"""A fastText model, which reads texts as they are written and not normalised."""

from functools import cached_property
from typing import Self

import numpy as np

from fenlei.features.hashing import table_size
from fenlei.features.scoring import sum_rows
from fenlei.features.tables import build_table, find
from fenlei.messages import Message
from fenlei.models import huffman
from fenlei.models.base import Description, Model
from fenlei.models.converted.file import LABEL_PREFIX, FastTextFile, decoded
from fenlei.models.fasttext import output_logits
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import LANES, padded, prefetch
from fenlei.text.texts import Texts

HIERARCHICAL, SAMPLED, SOFTMAX, ONE_VS_ALL = range(1, 5)

_LONGEST_NGRAM = 32
_MOST_CELLS, _MOST_CELLS_A_CODE = 2**26, 16
_ROWS_AT_ONCE = 50_000

Reading = tuple[int, int, int, int, int]
"""The count of words and of buckets, the longest word n-gram, the shortest and longest subword."""

_FNV_START, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
_NGRAM_FACTOR, _KEY_FACTOR = np.uint64(116049371), np.uint64(0x9E3779B97F4A7C15)
_LINE_END, _TAG = (np.frombuffer(word, np.uint8) for word in (b"</s>", LABEL_PREFIX.encode()))
_BUCKET_FACTOR = 0x9E3779B1
_OPEN, _CLOSE = b"<>"
_ROWS_SUMMED_AT_ONCE = 512


class Converted(Model):
    name = "converted"

    @classmethod
    def of(cls, file: FastTextFile) -> Self:
        given, is_tree = file.arguments, file.arguments.loss == HIERARCHICAL
        sizes = len(file.words), given.buckets, given.word_ngrams, given.shortest, given.longest
        state = {
            "reading": [max(each, 0) for each in sizes],
            "keys": word_keys(*joined_bytes(file.words + file.labels)),
            "kept_buckets": file.kept_buckets,
            "inputs": file.inputs,
            "outputs": file.outputs,
            "loss": given.loss,
            "tree": huffman.of_falling_counts(file.label_counts) if is_tree else None,
        }
        return cls.restore(state, len(file.labels))

    @property
    def is_multilabel(self) -> bool:
        return self.loss in (SAMPLED, ONE_VS_ALL)

    def fit(self, data: object, seed: int) -> None:
        raise TypeError("Only fastText itself can train it again.")

    def scores(self, texts: Texts) -> np.ndarray:
        logits = np.zeros((len(texts), self.width), np.float32)
        octets = joined_bytes([text.encode(errors="replace") for text in texts.raw])
        mean_rows(*octets, self.reading, self._dictionary, self.table, logits)
        if self.outputs is not None:
            logits = output_logits(logits, self.outputs)
        if self.tree is not None:
            return huffman.log_probabilities(self.tree, logits)
        if self.is_multilabel:
            to_table_steps(logits)
        return logits

    @cached_property
    def _dictionary(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys, kept = self.stored["keys"], self.stored["kept_buckets"]
        buckets = np.empty((0, LANES), np.uint32) if kept is None else bucket_table(kept)
        return word_slots(keys), keys, buckets

    def describe(self) -> Description:
        rows = (len(self.table) - LANES) // self.width
        first = Message("fastText's mean of {rows:,} words and n-grams", rows=rows)
        last = Message("linear map to the classes")
        layers: list[str] = [first, last if self.tree is None else Message("hierarchical softmax")]
        return Description(layers, rows, rows * self.width)

    def state(self) -> checks.State:
        return self.stored

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model._restore({key: value for key, value in state.items() if key != "name"}, classes)
        return model

    def _restore(self, state: checks.State, classes: int) -> None:
        words, buckets = (checks.integer(each, 0, 2**31 - 1) for each in state["reading"][:2])
        lengths = (checks.integer(each, 0, _LONGEST_NGRAM) for each in state["reading"][2:])
        self.stored, self.reading = state, (words, buckets, *lengths)
        checks.require(len(self.reading) == 5, "an array has the wrong shape")
        checks.array(state["keys"], np.uint64, words + classes)
        if state["kept_buckets"] is not None:
            buckets = len(checks.array(state["kept_buckets"], np.uint32, None))
        self.loss = checks.integer(state["loss"], HIERARCHICAL, ONE_VS_ALL)
        self.tree = huffman.restore(state["tree"], classes) if self.loss == HIERARCHICAL else None
        outputs = state["outputs"]
        dim = (
            classes
            if outputs is None
            else checks.array(outputs, np.float32, classes, None).shape[1]
        )
        folds = outputs is not None and classes <= dim
        self.width = classes if folds or outputs is None else padded(dim)
        self.table = self._table(state["inputs"], words + buckets, dim, outputs if folds else None)
        is_left = not (folds or outputs is None)
        self.outputs = np.pad(outputs, [(0, 0), (0, self.width - dim)]) if is_left else None

    def _table(
        self, inputs: checks.State, rows: int, dim: int, outputs: np.ndarray | None
    ) -> np.ndarray:
        """Every row, times any `outputs`, end to end and with lanes to spare."""
        is_dense = "table" in inputs
        if is_dense:
            checks.array(inputs["table"], np.float32, rows, dim)
        else:
            most = max(
                _MOST_CELLS,
                _MOST_CELLS_A_CODE * checks.array(inputs["codes"], np.uint8, rows, None).size,
            )
            checks.require(
                max(rows * self.width, min(rows, _ROWS_AT_ONCE) * dim) <= most,
                "a number is out of range",
            )
        flat = np.zeros(rows * self.width + LANES, np.float32)
        table = flat[:-LANES].reshape(rows, self.width)
        for own in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, rows, _ROWS_AT_ONCE)):
            part = inputs["table"][own] if is_dense else decoded(inputs, own)
            part = part if outputs is None else part @ outputs.T
            table[own, : part.shape[1]] = part
        if is_dense and outputs is None:  # One copy in memory is enough.
            inputs["table"] = table[:, :dim]
        return checks.array(flat, np.float32, None)


# fastText's own way from bytes to rows: its words, subwords and word n-grams, and its hash.


def joined_bytes(texts: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """All bytes, and where each text ends."""
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    return np.frombuffer(b"".join(texts), np.uint8), ends


@step
def _fnv(state: np.uint32, byte: int) -> np.uint32:
    return np.uint32((state ^ np.uint32(np.int8(byte))) * _FNV_PRIME)  # Signed, as fastText has it.


@step
def _hashes(word: np.ndarray) -> tuple[np.uint32, np.uint64]:
    """fastText's hash, and a longer one that stands for the word, so that no word is stored."""
    short, key = _FNV_START, np.uint64(1)
    for byte in word:
        short = _fnv(short, byte)
        key = ((key ^ key >> np.uint64(32)) + np.uint64(byte)) * _KEY_FACTOR
    return short, key


@kernel
def word_keys(octets: np.ndarray, ends: np.ndarray) -> np.ndarray:
    keys, start = np.empty(len(ends), np.uint64), np.int64(0)
    for word in range(len(ends)):
        keys[word], start = _hashes(octets[start : ends[word]])[1], ends[word]
    return keys


@step
def _slot(slots: np.ndarray, keys: np.ndarray, key: np.uint64) -> int:
    slot = np.int64(key >> np.uint64(32)) & len(slots) - 1
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = (slot + 1) & len(slots) - 1
    return int(slot)


@kernel
def word_slots(keys: np.ndarray) -> np.ndarray:
    """An open-addressing table of each key's position plus one."""
    slots = np.zeros(table_size(len(keys)), np.int32)
    for word in range(len(keys)):
        slots[_slot(slots, keys, keys[word])] = word + 1
    return slots


@step
def _starts_with(word: np.ndarray, start: np.ndarray) -> bool:
    same = len(word) >= len(start)
    for at in range(len(start)):
        same = same and word[at] == start[at]
    return same


@step
def _is_blank(byte: int) -> bool:
    return byte == 32 or byte == 0 or 9 <= byte <= 13


def bucket_table(buckets: np.ndarray) -> np.ndarray:
    """A table needs keys that spread as hashes do. Times an odd number, these stay distinct."""
    return build_table(buckets * np.uint32(_BUCKET_FACTOR))


@step
def _add_bucket(bucket: int, words: int, kept: np.ndarray, rows: np.ndarray, count: int) -> int:
    """`kept` is a table of the buckets that pruning left, or empty if all are there."""
    place = find(kept, bucket * _BUCKET_FACTOR & 0xFFFFFFFF) if len(kept) else bucket
    rows[count] = words + place
    return count + (place >= 0)


@step
def _add_subwords(
    word: np.ndarray, reading: Reading, kept: np.ndarray, rows: np.ndarray, count: int
) -> int:
    """Runs of characters in the word between < and >."""
    words, buckets, _, shortest, longest = reading
    size = len(word) + 2
    for first in range(size):
        if 0 < first < size - 1 and word[first - 1] & 0xC0 == 0x80:
            continue
        state, length = _FNV_START, 0
        for at in range(first, size):
            state = _fnv(state, _OPEN if at == 0 else _CLOSE if at == size - 1 else word[at - 1])
            if at < len(word) and word[at] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= shortest and not (length == 1 and (first == 0 or at == size - 1)):
                count = _add_bucket(np.int64(state % np.uint32(buckets)), words, kept, rows, count)
            if length == longest:
                break
    return count


@step
def _list_rows(
    text: np.ndarray,
    reading: Reading,
    dictionary: tuple[np.ndarray, np.ndarray, np.ndarray],
    hashes: np.ndarray,
    rows: np.ndarray,
) -> int:
    (words, buckets, ngrams, _, longest), (slots, keys, kept) = reading, dictionary
    count = tokens = start = np.int64(0)
    is_last = False
    while not is_last:
        while start < len(text) and _is_blank(text[start]):
            start += 1
        stop = start
        while stop < len(text) and not _is_blank(text[stop]):
            stop += 1
        word, start = text[start:stop], stop
        is_last = len(word) == 0 or (len(word) == len(_LINE_END) and _starts_with(word, _LINE_END))
        short, key = _hashes(_LINE_END) if is_last else _hashes(word)
        number = slots[_slot(slots, keys, key)] - 1
        if number >= words or (number < 0 and _starts_with(word, _TAG)):
            continue
        rows[count], hashes[tokens] = number, np.int32(short)
        count, tokens = count + (number >= 0), tokens + 1
        if longest and buckets and not is_last:
            count = _add_subwords(word, reading, kept, rows, count)
    for first in range(tokens * (buckets > 0)):
        state = np.uint64(hashes[first])
        for at in range(first + 1, first + ngrams if first + ngrams < tokens else tokens):
            state = state * _NGRAM_FACTOR + np.uint64(hashes[at])
            count = _add_bucket(np.int64(state % np.uint64(buckets)), words, kept, rows, count)
    return int(count)


@kernel
def mean_rows(
    octets: np.ndarray,
    ends: np.ndarray,
    reading: Reading,
    dictionary: tuple[np.ndarray, np.ndarray, np.ndarray],
    table: np.ndarray,
    means: np.ndarray,
) -> None:
    """The mean of each text's rows of the table, which is flat and has lanes to spare."""
    most = start = np.int64(0)
    for end in ends:
        most, start = end - start if end - start > most else most, end
    width, start = means.shape[1], np.int64(0)
    hashes = np.empty(most // 2 + 2, np.int64)
    rows = np.empty((2 * most + 4) * (reading[2] + reading[4] + 1), np.int64)
    amounts, sums = np.empty(_ROWS_SUMMED_AT_ONCE, np.float32), np.empty(width + LANES, np.float32)
    for at in range(_ROWS_SUMMED_AT_ONCE):
        amounts[at] = 1
    for text in range(len(ends)):
        count = _list_rows(octets[start : ends[text]], reading, dictionary, hashes, rows)
        start = ends[text]
        for first in range(0, count, _ROWS_SUMMED_AT_ONCE):
            own = rows[
                first : count
                if count < first + _ROWS_SUMMED_AT_ONCE
                else first + _ROWS_SUMMED_AT_ONCE
            ]
            for row in own:
                for column in range(0, width + LANES - 1, LANES):
                    prefetch(table, row * width + column)
            sum_rows(table, 0, width, width, own, amounts, len(own), sums)
            for column in range(width):
                means[text, column] += sums[column] / count


# fastText's sigmoid is a table of equal steps between these logits, and 0 or 1 beyond.
_TABLE_END, _TABLE_STEPS, _BEYOND = np.float32(8), np.float32(32), np.float32(12)
_TIE_BREAK = 1e-3  # Of classes on one step, fastText takes the last.


@kernel
def to_table_steps(logits: np.ndarray) -> None:
    rise = np.float32(_TIE_BREAK / (logits.shape[1] - 1 + (logits.shape[1] == 1)))
    for row in range(len(logits)):
        own = logits[row]
        for column in range(len(own)):
            logit = np.floor(own[column] * _TABLE_STEPS) / _TABLE_STEPS
            logit = _BEYOND if own[column] > _TABLE_END else logit
            logit = -_BEYOND if own[column] < -_TABLE_END else logit
            own[column] = logit + rise * np.float32(column)
