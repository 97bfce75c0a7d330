"""The layout of fastText's .bin and .ftz files. Each size is checked before anything is read."""

import os
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from fenlei.messages import model_errors
from fenlei.runtime.checks import State, require

LABEL_PREFIX = "__label__"

_MAGIC = struct.pack("<i", 793712314)
_VERSIONS = (11, 12)
_SUPERVISED = 3
_ENTRY = re.compile(rb"([^\0]*)\0(.{8})(.)", re.DOTALL)
_SHORTEST_ENTRY, _BYTES_AT_ONCE = 10, 2**22
_CENTROIDS = 256
_CELLS_AT_ONCE = 2**22


class Arguments(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    shortest: int
    longest: int
    rate_updates: int


@dataclass(frozen=True)
class FastTextFile:
    """`inputs` has its rows in `table`, or product-quantised. `outputs` is None if it has been
    multiplied into that table. `kept_buckets` is None unless the dictionary was pruned."""

    arguments: Arguments
    words: list[bytes]
    labels: list[bytes]
    label_counts: list[int]
    kept_buckets: np.ndarray | None
    inputs: State
    outputs: np.ndarray | None


def is_fasttext_model(path: str | os.PathLike[str]) -> bool:
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def read_fasttext_model(path: str | os.PathLike[str]) -> FastTextFile:
    with Path(path).open("rb") as opened:
        file = _Reader(opened)
        _, version, *numbers, _ = file.numbers("<14id")
        require(version in _VERSIONS, "unknown format")
        arguments = Arguments(*numbers)
        if arguments.model != _SUPERVISED:
            raise model_errors.ONLY_WORD_VECTORS(path=path)
        arguments = arguments._replace(longest=0) if version == 11 else arguments
        size, words, labels, _, pruned = file.numbers("<3i2q")
        is_sound = min(words, arguments.buckets) >= 0 and labels > 0 and arguments.dim > 0
        require(is_sound and size == words + labels, "a number is out of range")
        entries = file.entries(size)
        kinds = b"".join(kind for _, _, kind in entries)
        require(kinds == b"\0" * words + b"\1" * labels, "the classes are not distinct")
        kept = None if pruned < 0 else _in_row_order(file.array(np.int32, pruned, 2))
        rows = words + (arguments.buckets if kept is None else len(kept))
        inputs, outputs = _matrices(file, rows, labels, arguments.dim)
    counts = [int.from_bytes(count, "little") for _, count, _ in entries[words:]]
    names = [name for name, _, _ in entries]
    return FastTextFile(arguments, names[:words], names[words:], counts, kept, inputs, outputs)


def decoded(quantised: State, rows: slice = slice(None)) -> np.ndarray:
    """Product-quantised rows: each part of a row is one of 256 centroids."""
    codes, part, centroids = quantised["codes"][rows], quantised["part"], quantised["centroids"]
    books = np.split(centroids, np.arange(1, codes.shape[1]) * part * _CENTROIDS)
    parts = [book.reshape(_CENTROIDS, -1)[own] for book, own in zip(books, codes.T, strict=True)]
    return np.hstack(parts) * quantised["norms"][quantised["norm_codes"][rows], None]


def _in_row_order(pairs: np.ndarray) -> np.ndarray:
    buckets, rows = pairs[np.argsort(pairs[:, 1])].T
    require(np.array_equal(rows, np.arange(len(rows))), "an index is out of range")
    return buckets.astype(np.uint32)


def _matrices(file: "_Reader", rows: int, labels: int, dim: int) -> tuple[State, np.ndarray | None]:
    if file.numbers("<?")[0]:
        inputs = _quantised(file, rows, dim)
        is_quantised = file.numbers("<?")[0]
        return inputs, decoded(_quantised(file, labels, dim)) if is_quantised else _dense(
            file, labels, dim
        )
    # The outputs come last, and make most tables several times smaller as they are read.
    require(file.numbers("<2q") == (rows, dim), "an array has the wrong shape")
    start = file.skip(4 * rows * dim + 1)
    outputs = _dense(file, labels, dim)
    file.opened.seek(start)
    if labels > dim:
        return {"table": file.array(np.float32, rows, dim)}, outputs
    table, step = np.empty((rows, labels), np.float32), 1 + _CELLS_AT_ONCE // dim
    for first in range(0, rows, step):
        table[first : first + step] = (
            file.array(np.float32, min(step, rows - first), dim) @ outputs.T
        )
    return {"table": table}, None


def _dense(file: "_Reader", rows: int, dim: int) -> np.ndarray:
    require(file.numbers("<2q") == (rows, dim), "an array has the wrong shape")
    return file.array(np.float32, rows, dim)


def _quantised(file: "_Reader", rows: int, dim: int) -> State:
    has_norms, *shape, size = file.numbers("<?2qi")
    codes = file.array(np.uint8, size)
    own_dim, parts, part, _ = file.numbers("<4i")
    fits = part > 0 and parts == -(-dim // part) and size == rows * parts
    require(fits and shape == [rows, dim] and own_dim == dim, "an array has the wrong shape")
    centroids = file.array(np.float32, dim * _CENTROIDS)
    norm_codes, norms = np.zeros(rows, np.uint8), np.ones(_CENTROIDS, np.float32)
    if has_norms:
        norm_codes = file.array(np.uint8, rows)
        require(file.numbers("<4i") == (1, 1, 1, 1), "an array has the wrong shape")
        norms = file.array(np.float32, _CENTROIDS)
    state = {"codes": codes.reshape(rows, parts), "part": part, "centroids": centroids}
    return state | {"norm_codes": norm_codes, "norms": norms}


class _Reader:
    def __init__(self, opened: IO[bytes]) -> None:
        self.opened, self.size = opened, os.fstat(opened.fileno()).st_size

    def numbers(self, layout: str) -> tuple:
        self._expect(size := struct.calcsize(layout))
        return struct.unpack(layout, self.opened.read(size))

    def array(self, dtype: type, *shape: int) -> np.ndarray:
        require(min(shape) >= 0, "a number is out of range")
        count = shape[0] * (shape[1] if shape[1:] else 1)
        self._expect(count * np.dtype(dtype).itemsize)
        return np.fromfile(self.opened, dtype, count).reshape(shape)

    def skip(self, size: int) -> int:
        """Returns where it was."""
        self._expect(size)
        return self.opened.seek(size, os.SEEK_CUR) - size

    def entries(self, count: int) -> list[tuple[bytes, ...]]:
        """The dictionary: each word or label, its count and its kind."""
        self._expect(count * _SHORTEST_ENTRY)
        entries: list[tuple[bytes, ...]] = []
        while len(entries) < count:
            block, used = self.opened.read(_BYTES_AT_ONCE), 0
            while len(entries) < count and (entry := _ENTRY.match(block, used)):
                require(entry[1], "a word is empty")
                entries.append(entry.groups())
                used = entry.end()
            require(used, "it ends too early")
            self.opened.seek(used - len(block), os.SEEK_CUR)
        return entries

    def _expect(self, size: int) -> None:
        require(size <= self.size - self.opened.tell(), "it ends too early")
