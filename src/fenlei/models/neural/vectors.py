"""Pretrained vectors for a network's tokens."""

import numpy as np

from fenlei.features.sequences import UNKNOWN, Lexicon
from fenlei.features.vectors.lines import read_lines
from fenlei.messages import model_errors


def read_vectors(name: str, lexicon: Lexicon) -> dict[int, np.ndarray]:
    """The vector of each token number that the file has."""
    table = read_lines(name, lambda tokens: (lexicon.numbers(tokens) != UNKNOWN).any(axis=0))
    if not table.words:
        raise model_errors.NO_KNOWN_VECTOR(name=name, tokens=lexicon.describe())
    vectors: dict[int, np.ndarray] = {}
    for numbers in lexicon.numbers(table.words):
        for row in np.flatnonzero(numbers != UNKNOWN).tolist():
            # Of "the" and "The", the commoner comes first.
            vectors.setdefault(int(numbers[row]), table.vectors[row])
    return vectors
