"""Phrases, and groups of texts that a model is unsure of, that are more frequent than before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import hypergeom
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from fenlei.inference.predictor import Predictor
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

FEWEST_TEXTS = 5
"""A rarer phrase could give one text, or one person, away."""
_FALSE_ALARMS = 0.005  # For all phrases of a run together, and again for all groups.
_LEAST_RISE = 2
_MOST_PHRASES, _PHRASES_A_GROUP = 10, 4
_CHARACTERS_A_TEXT = 400
_GROUP_COUNTS = (4, 12, 36)
_DIMENSIONS = 40


@dataclass(frozen=True)
class Group:
    rows: int
    phrases: list[str]


@dataclass(frozen=True)
class Risen:
    phrases: list[str]
    groups: list[Group]


def risen(
    predictor: Predictor, texts: Sequence[str], periods: np.ndarray, unsure: np.ndarray
) -> list[Risen]:
    """For each period, against all before it. The first is held against the training texts.

    Within a period, the texts must all differ.
    """
    count, segmenter = int(periods.max()) + 1, Segmenter()
    terms = [_terms(segmenter.words(text[:_CHARACTERS_A_TEXT])) for text in texts]
    counter = CountVectorizer(analyzer=list, binary=True, min_df=2)
    has = csr_array(counter.fit_transform([*terms, [""], [""]]))[:-2]  # It refuses to find no term.
    names, groups = counter.get_feature_names_out(), _groups(has, unsure)
    found = []
    for period in range(count):
        now, before = periods == period, periods < period
        limit = _FALSE_ALARMS / count
        inside, outside = has[now].sum(axis=0), has[before].sum(axis=0)
        sizes = int(now.sum()), int(before.sum())
        if not period:
            outside, sizes = (
                _in_training(predictor, names, inside),
                (sizes[0], predictor.about.distinct_texts),
            )
        columns = _rising(inside, outside, sizes, limit)
        own = []
        for group in (
            _rising(groups[now].sum(axis=0), groups[before].sum(axis=0), sizes, limit)
            if period
            else ()
        ):
            own.append(now & groups[:, group])
        kept = [
            Group(
                int(rows.sum()),
                names[_distinct(has[now], _telling(has, rows, before))[:_PHRASES_A_GROUP]].tolist(),
            )
            for at, rows in enumerate(own)
            if not any(
                (rows & other).sum() * 2 > min(rows.sum(), other.sum()) for other in own[:at]
            )
        ]
        kept = [group for group in kept if group.phrases]
        phrases = names[_distinct(has[now], columns)].tolist()
        of_groups = [phrase for group in kept for phrase in group.phrases]
        found.append(Risen(list(dict.fromkeys(phrases + of_groups))[:_MOST_PHRASES], kept))
    return found


def _terms(words: list[str]) -> list[str]:
    """Words and pairs of them, without signs or numbers."""
    pairs = (
        f"{a} {b}" if a.isascii() or b.isascii() else a + b
        for a, b in pairwise(words)
        if a.isalpha() and b.isalpha()
    )
    return [*(word for word in words if word.isalpha() and len(word) > 1), *pairs]


def _in_training(predictor: Predictor, names: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The most training texts that can have had each term. The model knows only the common ones."""
    texts, most = (
        predictor.about.distinct_texts,
        np.full(len(names), predictor.about.distinct_texts),
    )
    frequent = np.flatnonzero(inside >= FEWEST_TEXTS)
    unknown = predictor.familiarity.coverage(Texts(names[frequent].tolist())) < 0.6
    most[frequent[unknown]] = 2 + texts // 2000
    return np.minimum(most, texts)


def _rising(
    inside: np.ndarray, outside: np.ndarray, sizes: tuple[int, int], limit: float
) -> np.ndarray:
    """The columns that rose, the surest first, by Fisher's test with Bonferroni's correction."""
    total = inside + outside
    rose = (inside >= FEWEST_TEXTS) & (inside * sizes[1] > _LEAST_RISE * outside * sizes[0])
    columns = np.flatnonzero(rose)
    chances = hypergeom.sf(inside[columns] - 1, sum(sizes), total[columns], sizes[0])
    beyond = chances * np.count_nonzero(total >= FEWEST_TEXTS) < limit
    return columns[beyond][np.argsort(chances[beyond], kind="stable")]


def _groups(has: csr_array, unsure: np.ndarray) -> np.ndarray:
    """Whether each text is in each group. They are made blind to the periods, so a test is fair."""
    rows, groups = np.flatnonzero(unsure), [unsure]
    own = has[rows]
    own = own[:, np.flatnonzero(own.sum(axis=0) >= 2)]
    if min(own.shape) > _DIMENSIONS:
        weighted = TfidfTransformer().fit_transform(own)
        points = normalize(TruncatedSVD(_DIMENSIONS, random_state=0).fit_transform(weighted))
        for count in _GROUP_COUNTS:
            numbers = np.full(len(unsure), -1)
            numbers[rows] = KMeans(count, n_init=2, random_state=0).fit_predict(points)
            groups += [numbers == number for number in range(count)]
    return np.stack(groups, axis=1)


def _telling(has: csr_array, rows: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The terms that set these rows apart from the earlier ones."""
    inside = has[rows].sum(axis=0)
    p, q = (inside + 0.5) / rows.sum(), (has[before].sum(axis=0) + 0.5) / before.sum()
    order = np.argsort(-p * np.log(p / q), kind="stable")
    return order[((has.sum(axis=0) >= FEWEST_TEXTS) & (inside >= 3) & (p > _LEAST_RISE * q))[order]]


def _distinct(has: csr_array, columns: np.ndarray) -> np.ndarray:
    """The first terms, less each that is mostly in the same texts as one before it."""
    own = has[:, columns[: 20 * _MOST_PHRASES]]
    shared, kept = (own.T @ own).toarray(), list[int]()
    for at in range(len(shared)):
        if not any(
            shared[at, other] > 0.7 * max(shared[at, at], shared[other, other]) for other in kept
        ):
            kept.append(at)
    return columns[kept[:_MOST_PHRASES]]
