"""The words that set each class apart, counted in the data: a model's features are only hashes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import filterfalse, groupby, islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW
from fenlei.text.names import Names
from fenlei.text.scripts import SOUTHEAST_ASIAN, respeller
from fenlei.text.segment import BUILT_IN, Segmenter

_FEWEST_IN_CLASS = 3
_TERMS_A_CLASS = 10
_MOST_ROWS = 20_000
_MOST_CHARACTERS = 500_000
_CHARACTERS_A_TEXT = 1500
_FUNCTION_WORDS = frozenset([*BUILT_IN, "ll", "re", "ve", "if", "but", "will", "would", "which"])
_MOST_CLUSTERS = 8
_HAS_CLUSTER = re.compile(f"[{SOUTHEAST_ASIAN}]").search
_CONTRACTION = re.compile(r"(?<![a-z])[a-z]{2,6}n['’]t(?![a-z])")


@dataclass(frozen=True)
class Terms:
    by_class: dict[Any, list[str]]
    rows: int
    names: Names


def telling_terms(data: Dataset, segmenter: Segmenter, with_names: bool = False) -> Terms:
    """Words ranked by (p - q) log(p / q), where p and q are the smoothed shares of the texts
    inside and outside the class that have the word."""
    sample = Examples.of(data.take(_sample(data)))
    words, has = _word_matrix(sample.texts.normalised(), segmenter)
    # Copies, near copies and the rows of one group count once.
    grouping = csr_array((np.ones(len(sample)), (sample.split_groups, np.arange(len(sample)))))
    has, members = (((grouping @ m) > 0).astype(np.int32) for m in (has, sample.targets.matrix()))
    everywhere, sizes = has.sum(axis=0), members.sum(axis=0)
    run_lengths = np.array([len(word) * bool(_HAS_CLUSTER(word)) for word in words], int)
    inside = (members.T @ has).tocsr()
    names = Names(text[:_CHARACTERS_A_TEXT] for text in sample.texts.raw)
    is_hidden = cache(lambda word: not with_names and names.are_in(word))
    respelt = respeller(text[:_CHARACTERS_A_TEXT] for text in sample.texts.as_written())
    by_class = {}
    for at, label in enumerate(sample.classes):
        own = slice(*inside.indptr[at : at + 2])
        columns, counts = inside.indices[own], inside.data[own]
        p = (counts + 0.5) / (sizes[at] + 1)
        q = (everywhere[columns] - counts + 0.5) / (has.shape[0] - sizes[at] + 1)
        shown = (
            (everywhere[columns] >= FEWEST_TEXTS_TO_SHOW)
            & (counts >= _FEWEST_IN_CLASS)
            & (p > 1.5 * q)
        )
        order = np.lexsort([columns, -run_lengths[columns], -(p - q) * np.log(p / q)])
        ranked = _without_parts(words[column] for column in columns[order[shown[order]]])
        if best := list(islice(filterfalse(is_hidden, map(respelt, ranked)), _TERMS_A_CLASS)):
            by_class[label] = best
    return Terms(by_class, len(sample), names)


def _sample(data: Dataset) -> list[int]:
    """A bounded share of the rows, in which the classes take turns so that small ones are kept."""
    drawn = np.random.default_rng(0).choice(len(data), min(len(data), _MOST_ROWS), replace=False)
    labels, seen, turns = data.labels or [], dict[str, int](), []
    for row in drawn.tolist():
        label = str(labels[row])
        seen[label] = seen.get(label, 0) + 1
        turns.append(seen[label])
    drawn = drawn[np.argsort(turns, kind="stable")]
    characters = np.cumsum([min(len(data.texts[row]), _CHARACTERS_A_TEXT) for row in drawn])
    return sorted(drawn[characters <= _MOST_CHARACTERS].tolist())


def _word_matrix(texts: Sequence[str], segmenter: Segmenter) -> tuple[list[str], csr_array]:
    numbers: dict[str, int] = {}
    columns, ends = [], [0]
    for text in texts:
        cut = segmenter.words(_CONTRACTION.sub("not", text[:_CHARACTERS_A_TEXT]))
        words = dict.fromkeys(_with_runs(cut) if _HAS_CLUSTER(text) else cut)
        columns += [numbers.setdefault(w, len(numbers)) for w in words if _is_a_word(w)]
        ends.append(len(columns))
    shape = len(texts), max(len(numbers), 1)
    return list(numbers), csr_array((np.ones(len(columns), np.int32), columns, ends), shape=shape)


def _with_runs(words: list[str]) -> Iterator[str]:
    """Thai and its like are cut into clusters, so any run of those may be a word."""
    for are_clusters, grouped in groupby(words, lambda word: bool(_HAS_CLUSTER(word))):
        run = list(grouped)
        for size in range(2, _MOST_CLUSTERS + 1) if are_clusters else [1]:
            yield from ("".join(run[at : at + size]) for at in range(len(run) - size + 1))


def _without_parts(ranked: Iterable[str]) -> Iterator[str]:
    """Less each run of clusters that is much like a better one."""
    taken: set[str] = set()
    for term in ranked:
        if _HAS_CLUSTER(term):
            trigrams = {term[at : at + 3] for at in range(max(len(term) - 2, 1))}
            if any(each in better for better in taken for each in trigrams):
                continue
            taken.add(term)
        yield term


def _is_a_word(token: str) -> bool:
    """Signs, numbers, lone letters and function words say nothing to a reader."""
    if token in _FUNCTION_WORDS or (len(token) == 1 and token.isascii()):
        return False
    return token.isalpha() or (any(map(str.isalpha, token)) and sum(map(str.isdigit, token)) < 4)
