"""The text format of word2vec, GloVe and fastText: a token and its numbers on each line."""

import bz2
import gzip
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.features.vectors.table import VectorTable
from fenlei.messages import Message, model_errors
from fenlei.runtime.progress import task

_LINES_AT_ONCE = 10_000
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}

Line = tuple[int, bytes]
Wanted = Callable[[list[str]], np.ndarray]
"""Whether each of some tokens is of use."""


def read_lines(name: str, wanted: Wanted, most: int | None = None) -> VectorTable:
    """The first `most` tokens that are wanted. Only their lines are parsed."""
    path = Path(name)
    try:
        with (
            _OPENERS.get(path.suffix, open)(path, "rb") as file,
            task(Message("Reading {name}", name=path.name)),
        ):
            lines = ((place, line) for place, line in enumerate(file, 1) if line.strip())
            found = list(islice(_entries(name, lines, wanted), most))
    except (OSError, EOFError) as error:
        raise model_errors.CANNOT_READ_VECTORS(name=name, cause=error) from error
    vectors = np.array([vector for _, vector in found], np.float32)
    return VectorTable([token for token, _ in found], np.arange(len(found)), vectors)


def _entries(name: str, lines: Iterator[Line], wanted: Wanted) -> Iterator[tuple[str, np.ndarray]]:
    first = list(islice(lines, 1))
    fields = first[0][1].removeprefix(b"\xef\xbb\xbf").split() if first else []
    if len(fields) == 2 and all(map(bytes.isdigit, fields)):  # The header: tokens, then width.
        width = int(fields[1])
    else:
        width, lines = len(fields) - 1, chain(first, lines)
    while block := list(islice(lines, _LINES_AT_ONCE)):
        # The word2vec tool cuts long words inside a character, so one bad token is no error.
        tokens = [line.split(None, 1)[0].decode(errors="replace") for _, line in block]
        if sum("\ufffd" in token for token in tokens) > len(tokens) // 10:
            raise model_errors.BINARY_VECTORS(name=name)
        for row in np.flatnonzero(wanted(tokens)).tolist():
            if (vector := _parse(name, block[row], width)) is not None:
                yield tokens[row], vector


def _parse(name: str, line: Line, width: int) -> np.ndarray | None:
    """None for a token with spaces in it, of which GloVe's largest file has a few."""
    fields = line[1].split()[1:]
    try:
        vector = np.array(fields, np.float32)
    except ValueError:
        if len(fields) > width > 0:
            return None
        vector = np.empty(0, np.float32)
    if not (0 < len(vector) == width and np.isfinite(vector).all()):
        raise model_errors.BAD_VECTOR_LINE(line=line[0], name=name, width=width)
    return vector
