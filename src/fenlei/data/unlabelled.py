"""Choosing the unlabelled texts that a model may learn from."""

from collections.abc import Sequence

import numpy as np

from fenlei.data.copies import number_copies, split_groups
from fenlei.text.texts import Texts

# More would cost time in every fold, and add little.
_MOST_TEXTS = 20_000
_MOST_CHARACTERS = 2_000_000


def sample_of(texts: Texts) -> np.ndarray:
    """Distinct texts, as many as are worth reading, in an order set by their hashes."""
    rows = np.unique(number_copies(texts.codes), return_index=True)[1]
    lengths = texts.codes.lengths[rows]
    fits = np.cumsum(lengths) - lengths < _MOST_CHARACTERS
    return rows[fits & (lengths > 0)][:_MOST_TEXTS]


def unlike(texts: Texts, scored: Sequence[str]) -> np.ndarray:
    """One row of each set of near copies, if none of them is a copy or near copy of `scored`."""
    codes = Texts([*scored, *texts.raw]).codes
    copies = number_copies(codes)
    near = split_groups(codes, copies, None)
    first = len(scored)
    free = ~np.isin(copies[first:], copies[:first]) & ~np.isin(near[first:], near[:first])
    rows = np.flatnonzero(free)
    return rows[np.sort(np.unique(near[first:][rows], return_index=True)[1])]
