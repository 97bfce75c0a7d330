"""The vectors of a spaCy pipeline, read without spaCy."""

import json
from pathlib import Path

import msgpack
import numpy as np

from fenlei.features.vectors.table import VectorTable
from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel

FILES = ("vocab/strings.json", "vocab/key2row", "vocab/vectors")
_MULTIPLIER, _SHIFT = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)


def read_spacy(strings: Path, key_rows: Path, vectors: Path) -> VectorTable:
    words = list(map(str, json.loads(strings.read_bytes())))
    spelt = dict(zip(string_hashes(words).tolist(), words, strict=True))
    rows = msgpack.unpackb(key_rows.read_bytes(), strict_map_key=False)
    known = [key for key in rows if key in spelt]
    checks.require(known, "no word has a vector")
    numbers = np.array([rows[key] for key in known], np.int64)
    return VectorTable([spelt[key] for key in known], numbers, np.load(vectors, allow_pickle=False))


def string_hashes(words: list[str]) -> np.ndarray:
    """spaCy's key for each word: MurmurHash64A of its UTF-8, with seed 1."""
    encoded = [word.encode(errors="replace") for word in words]
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return _murmur(np.frombuffer(b"".join(encoded), np.uint8), lengths)


@kernel
def _murmur(octets: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(lengths), np.uint64)
    start = 0
    for word, length in enumerate(lengths):
        state = np.uint64(1) ^ (np.uint64(length) * _MULTIPLIER)
        for first in range(0, length, 8):
            block = np.uint64(0)
            for place in range(min(8, length - first)):
                block |= np.uint64(octets[start + first + place]) << np.uint64(8 * place)
            if first + 8 <= length:
                block *= _MULTIPLIER
                block = (block ^ (block >> _SHIFT)) * _MULTIPLIER
            state = (state ^ block) * _MULTIPLIER
        state = (state ^ (state >> _SHIFT)) * _MULTIPLIER
        hashes[word] = state ^ (state >> _SHIFT)
        start += length
    return hashes
