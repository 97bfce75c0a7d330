"""Phrases and topics that are more frequent in a period than before it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import hypergeom

from fenlei.features.out_of_distribution import IN_DISTRIBUTION
from fenlei.inference.predictor import Predictor
from fenlei.labelling.discovery import Corpus
from fenlei.text.identifiers import FEWEST_TEXTS_TO_SHOW
from fenlei.text.texts import Texts

_KNOWN_SHARE = 0.6
_FALSE_ALARMS = 0.005  # For all phrases of a run together, and again for all topics.
_LEAST_RISE = 2
_MOST_PHRASES, _PHRASES_A_TOPIC = 10, 3
_TOPIC_COUNTS, _TEXTS_A_TOPIC = (12, 30), 30


@dataclass(frozen=True)
class Risen:
    """Each of the `topics` is the period's own texts in it, as positions among all the texts."""

    phrases: list[str]
    topics: list[np.ndarray]


def risen(
    predictor: Predictor, corpus: Corpus, periods: np.ndarray, unsure: np.ndarray, count: int
) -> list[Risen]:
    """For each period, against all before it. The first is held against the training texts.

    Within a period, the texts must all differ.
    """
    has, names, respelt = corpus.phrases.has, corpus.phrases.terms, corpus.phrases.respelt
    found, limit = [], _FALSE_ALARMS / count
    topics = _topics_among(corpus, np.flatnonzero(unsure)) if count > 1 else []
    for period in range(count):
        own, before = has[periods == period], has[periods < period]
        inside, outside, earlier = own.sum(axis=0), before.sum(axis=0), before.shape[0]
        if not period:
            outside = _in_training(predictor, names, inside, respelt)
            earlier = predictor.about.distinct_texts
        columns = _rising(inside, outside, (own.shape[0], earlier), limit)
        phrases = list(map(respelt, names[_distinct(own, columns)]))
        new = list(_new(topics, periods, period, limit)) if period else []
        for rows in new:
            phrases += corpus.phrases.describing(rows, FEWEST_TEXTS_TO_SHOW)[:_PHRASES_A_TOPIC]
        found.append(Risen(list(dict.fromkeys(phrases))[:_MOST_PHRASES], new))
    return found


def _topics_among(corpus: Corpus, rows: np.ndarray) -> list[np.ndarray]:
    """A new topic may have no one frequent phrase, but a model is unsure of its texts. They are
    found without regard to the periods, which makes the test of each a fair one, and both
    coarsely and finely, since a new one may be broad or narrow."""
    unsure = Corpus([corpus.texts[row] for row in rows.tolist()])
    counts = {min(len(unsure.distinct) // _TEXTS_A_TOPIC, most) for most in _TOPIC_COUNTS}
    wanted = sorted(counts - {0, 1})
    return [rows[own] for own in unsure.splits(wanted)] if wanted else []


def _new(
    topics: list[np.ndarray], periods: np.ndarray, period: int, limit: float
) -> Iterator[np.ndarray]:
    inside = np.array([np.sum(periods[rows] == period) for rows in topics], np.int64)
    outside = np.array([np.sum(periods[rows] < period) for rows in topics], np.int64)
    sizes = int(np.sum(periods == period)), int(np.sum(periods < period))
    given: set[int] = set()
    for at in _rising(inside, outside, sizes, limit).tolist():
        own = topics[at][periods[topics[at]] == period]
        if 3 * len(given.intersection(own.tolist())) < min(len(own), len(given) or len(own)):
            given.update(own.tolist())
            yield own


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
    (own, every), kinds = np.unique([inside[columns], total[columns]], return_inverse=True, axis=1)
    chances = hypergeom.sf(own - 1, sum(sizes), every, sizes[0])[
        kinds
    ]  # Many have the same counts.
    beyond = chances * np.count_nonzero(total >= FEWEST_TEXTS_TO_SHOW) < limit
    return columns[beyond][np.argsort(chances[beyond], kind="stable")]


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
