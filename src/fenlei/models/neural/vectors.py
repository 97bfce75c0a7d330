"""Pretrained token vectors, read from the word2vec or GloVe text format."""

import bz2
import gzip
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.errors import FenleiError
from fenlei.features.sequences import UNKNOWN, Lexicon
from fenlei.runtime.progress import task

_LINES_AT_ONCE = 10_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_FORMAT = "Give a UTF-8 text file with a token and then its numbers on each line."

Line = tuple[int, bytes]


def read_vectors(name: str, lexicon: Lexicon) -> dict[int, np.ndarray]:
    """The vector of each token number that the file has. Only those lines are parsed."""
    path = Path(name)
    try:
        with _OPENERS.get(path.suffix, open)(path, "rb") as file, task(f"Reading {path.name}"):
            lines = ((place, line) for place, line in enumerate(file, 1) if line.strip())
            vectors = _collect(name, lines, lexicon)
    except (OSError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FenleiError(f"Cannot read the vectors in {name}: {cause}. {_FORMAT}") from error
    if not vectors:
        raise FenleiError(
            f"{name} has a vector for none of the {lexicon} in these texts. Choose vectors for "
            "this language, or set tokens to char or word to match them."
        )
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
            raise FenleiError(f"{name} is binary, or its text is not UTF-8. {_FORMAT}")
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
        raise FenleiError(f"Line {line[0]} of {name} is not a token and {width} numbers. {_FORMAT}")
    return vector
