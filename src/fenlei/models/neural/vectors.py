"""Pretrained token vectors, read from the word2vec or GloVe text format."""

import bz2
import gzip
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.features.sequences import UNKNOWN, Lexicon
from fenlei.messages import Message, model_errors
from fenlei.runtime.progress import task

_LINES_AT_ONCE = 10_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}

Line = tuple[int, bytes]


def read_vectors(name: str, lexicon: Lexicon) -> dict[int, np.ndarray]:
    """The vector of each token number that the file has. Only those lines are parsed."""
    path = Path(name)
    try:
        with (
            _OPENERS.get(path.suffix, open)(path, "rb") as file,
            task(Message("Reading {name}", name=path.name)),
        ):
            lines = ((place, line) for place, line in enumerate(file, 1) if line.strip())
            vectors = _collect(name, lines, lexicon)
    except (OSError, EOFError) as error:
        raise model_errors.CANNOT_READ_VECTORS(name=name, cause=error) from error
    if not vectors:
        raise model_errors.NO_KNOWN_VECTOR(name=name, tokens=lexicon.describe())
    return vectors


def _collect(name: str, lines: Iterator[Line], lexicon: Lexicon) -> dict[int, np.ndarray]:
    first = list(islice(lines, 1))
    fields = first[0][1].removeprefix(b"\xef\xbb\xbf").split() if first else []
    if len(fields) == 2 and all(map(bytes.isdigit, fields)):  # The header: tokens, then width.
        width = int(fields[1])
    else:
        width, lines = len(fields) - 1, chain(first, lines)
    vectors: dict[int, np.ndarray] = {}
    while block := list(islice(lines, _LINES_AT_ONCE)):
        # The word2vec tool cuts long words inside a character, so one bad token is no error.
        tokens = [line.split(None, 1)[0].decode(errors="replace") for _, line in block]
        if sum("\ufffd" in token for token in tokens) > len(tokens) // 10:
            raise model_errors.BINARY_VECTORS(name=name)
        for numbers in lexicon.numbers(tokens):
            for row in np.flatnonzero(numbers != UNKNOWN).tolist():
                if numbers[row] not in vectors:  # Of "the" and "The", the commoner comes first.
                    vectors[int(numbers[row])] = _parse(name, block[row], width)
    return vectors


def _parse(name: str, line: Line, width: int) -> np.ndarray:
    try:
        vector = np.array(line[1].split()[1:], np.float32)
    except ValueError:
        vector = np.empty(0, np.float32)
    if not (0 < len(vector) == width and np.isfinite(vector).all()):
        raise model_errors.BAD_VECTOR_LINE(line=line[0], name=name, width=width)
    return vector
