"""What every format of word vectors is read into."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class VectorTable:
    """`words[i]` has the vector `vectors[rows[i]]`. The commonest words come first."""

    words: list[str]
    rows: np.ndarray
    vectors: np.ndarray
