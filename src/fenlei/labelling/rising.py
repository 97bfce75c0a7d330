"""Phrases, and groups of texts that a model is unsure of, that are more frequent than before."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import hypergeom
from sklearn.feature_extraction.text import CountVectorizer

from fenlei.features.out_of_distribution import IN_DISTRIBUTION
from fenlei.inference.predictor import Predictor
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW
from fenlei.text.scripts import Scripts, is_word, respeller
from fenlei.text.segment import PLAIN
from fenlei.text.texts import Texts

_KNOWN_SHARE = 0.6
_FALSE_ALARMS = 0.005  # For all phrases of a run together, and again for all groups.
_LEAST_RISE = 2
_MOST_PHRASES, _PHRASES_A_GROUP = 10, 4
_CHARACTERS_A_TEXT = 400
_MOST_GROUPS = 3
# Before any count is seen: the share of terms that are a new topic's, and of such a term's texts
# that are in its period.
_NEW_TERMS, _IN_THEIR_PERIOD = 0.05, 0.95
_LEAST_EVIDENCE = np.log(1.5)
_SHUFFLES_A_BATCH = 50
_is_unspaced = Scripts.FOLDED.has_unspaced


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
    count, read = int(periods.max()) + 1, Texts(texts)
    terms = [_terms(PLAIN.words(text[:_CHARACTERS_A_TEXT])) for text in read.normalised()]
    respelt = respeller(text[:_CHARACTERS_A_TEXT] for text in read.as_written())
    counter = CountVectorizer(analyzer=list, binary=True, min_df=2)
    has = csr_array(counter.fit_transform([*terms, [""], [""]]))[:-2]  # It refuses to find no term.
    names, found, limit = counter.get_feature_names_out(), [], _FALSE_ALARMS / count
    doubted = csr_array(has * unsure[:, None])
    is_shown = has.sum(axis=0) >= FEWEST_TEXTS_TO_SHOW
    for period in range(count):
        own, before = has[periods == period], has[periods < period]
        inside, outside, earlier = own.sum(axis=0), before.sum(axis=0), before.shape[0]
        if not period:
            outside = _in_training(predictor, names, inside, respelt)
            earlier = predictor.about.distinct_texts
        columns = _rising(inside, outside, (own.shape[0], earlier), limit)
        rows = periods <= period
        groups = [
            Group(size, list(map(respelt, names[shown[:_PHRASES_A_GROUP]])))
            for size, terms in _new_groups(doubted[rows], periods[rows] == period, limit)
            if len(shown := _distinct(own, terms[is_shown[terms]]))
        ][:_MOST_GROUPS]
        phrases = list(map(respelt, names[_distinct(own, columns)]))
        phrases += [phrase for group in groups for phrase in group.phrases]
        found.append(Risen(list(dict.fromkeys(phrases))[:_MOST_PHRASES], groups))
    return found


def _terms(words: list[str]) -> list[str]:
    """Words and pairs of them, without signs or numbers."""
    pairs = (
        a + b if _is_unspaced(a) and _is_unspaced(b) else f"{a} {b}"
        for a, b in pairwise(words)
        if is_word(a) and is_word(b)
    )
    return [*(word for word in words if is_word(word) and len(word) > 1), *pairs]


def _in_training(
    predictor: Predictor, names: np.ndarray, inside: np.ndarray, respelt: Callable[[str], str]
) -> np.ndarray:
    """The most training texts that can have had each term. The model knows only the common ones."""
    texts = predictor.about.distinct_texts
    most = np.full(len(names), predictor.about.distinct_texts)
    frequent = np.flatnonzero(inside >= FEWEST_TEXTS_TO_SHOW)
    strict = replace(
        predictor.out_of_distribution, floor=_KNOWN_SHARE, floor_without_han=_KNOWN_SHARE
    )
    spelt = names[frequent].tolist()
    terms = Texts(
        spelt if predictor.scripts.folds else list(map(respelt, spelt)), True, predictor.scripts
    )
    unknown = strict.verdicts(terms.codes) != IN_DISTRIBUTION
    most[frequent[unknown]] = 2 + texts // 2000
    return np.minimum(most, texts)


def _rising(
    inside: np.ndarray, outside: np.ndarray, sizes: tuple[int, int], limit: float
) -> np.ndarray:
    """The columns that rose, the surest first, by Fisher's test with Bonferroni's correction."""
    total = inside + outside
    rose = (inside >= FEWEST_TEXTS_TO_SHOW) & (inside * sizes[1] > _LEAST_RISE * outside * sizes[0])
    columns = np.flatnonzero(rose)
    chances = hypergeom.sf(inside[columns] - 1, sum(sizes), total[columns], sizes[0])
    beyond = chances * np.count_nonzero(total >= FEWEST_TEXTS_TO_SHOW) < limit
    return columns[beyond][np.argsort(chances[beyond], kind="stable")]


def _new_groups(has: csr_array, now: np.ndarray, limit: float) -> Iterator[tuple[int, np.ndarray]]:
    """Sets of texts that share new terms: each one's size and terms, the plainest first.

    A new topic may have many words, each too rare to rise alone. So their evidence is summed, and
    must beat that of every one of many shufflings of the periods.
    """
    if not len(now) or not 0 < now.mean() < _IN_THEIR_PERIOD:
        return
    random, columns = np.random.default_rng(0), np.flatnonzero(has.sum(axis=0) > 1)
    has = has[:, columns]
    evidence = _evidence(has, now[:, None])[:, 0]
    for _ in range(ceil(1 / limit / _SHUFFLES_A_BATCH)):
        shuffled = np.stack([random.permutation(now) for _ in range(_SHUFFLES_A_BATCH)], axis=1)
        if _evidence(has, shuffled).sum(axis=0).max() >= evidence.sum():
            return
    terms = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > _LEAST_EVIDENCE)]
    own = has[now][:, terms]
    own.eliminate_zeros()
    sets = connected_components(own.T @ own)[1]
    totals = np.bincount(sets, evidence[terms])
    for number in np.argsort(-totals, kind="stable"):
        size = int(np.count_nonzero(own[:, np.flatnonzero(sets == number)].sum(axis=1)))
        # A few terms look new by chance, beside any topic that is.
        if size >= FEWEST_TEXTS_TO_SHOW and totals[number] >= totals.max() / 2:
            yield size, columns[terms[sets == number]]


def _evidence(has: csr_array, now: np.ndarray) -> np.ndarray:
    """For each term, the log of the odds that a new topic would give its counts, against none."""
    share, inside = now[:, 0].mean(), has.T @ now.astype(np.float32)
    outside = has.sum(axis=0)[:, None] - inside
    odds = inside * np.log(_IN_THEIR_PERIOD / share) + outside * np.log(
        (1 - _IN_THEIR_PERIOD) / (1 - share)
    )
    return np.logaddexp(np.log(1 - _NEW_TERMS), np.log(_NEW_TERMS) + odds)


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
