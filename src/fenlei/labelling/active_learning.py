"""Choosing the rows most worth labelling: centres of clusters, and some at random."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fenlei.data.copies import number_copies
from fenlei.data.examples import Examples
from fenlei.features.projection import topics_of, unit_rows
from fenlei.inference.predictor import Predictor
from fenlei.models.ngrams import NgramSettings
from fenlei.runtime.imports import late
from fenlei.text.texts import Texts

_RANDOM_SHARE = 0.2
_UNSURE_SHARE = 0.5
_MOST_CLUSTERED, _MOST_CHARACTERS = 20_000, 4_000_000
_TOPICS, _MOST_FEATURES = 150, 100_000
_STEPS = 10
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Batch:
    """Positions among the unlabelled texts, and whether each was drawn at random."""

    positions: np.ndarray
    random: np.ndarray


def pick_batch(
    unlabelled: Texts, labelled: Texts, count: int, seed: int, model: Predictor | None = None
) -> Batch:
    """Up to `count` different texts. With a `model`, the centres are of those it is unsure about.

    The least sure rows alone are mostly oddities, which teach no more than random ones.
    """
    random = np.random.default_rng(seed + len(labelled))
    rows = _shuffled_new(unlabelled, labelled, random)
    drawn, rest = np.split(rows, [round(_RANDOM_SHARE * min(count, len(rows)))])
    wanted = count - len(drawn)
    if len(rest) > wanted:
        fits = np.searchsorted(np.cumsum(unlabelled.codes.lengths[rest]), _MOST_CHARACTERS)
        rest = rest[: max(min(fits, _MOST_CLUSTERED), 2 * wanted)]
        texts = Texts(unlabelled.take(rest).raw)
        known = Texts([*labelled.raw[:_MOST_CLUSTERED], *unlabelled.take(drawn).raw])
        with threadpool_limits(1, "blas"):
            points, fixed = _places(texts, known)
            unsure = _unsure(texts, model, wanted) if model else np.arange(len(rest))
            rest = rest[unsure[_central(points[unsure], fixed, wanted, random)]]
    # Mixed, so that whoever stops half way has labelled both kinds.
    positions = random.permutation(np.concatenate([drawn, rest]))
    return Batch(positions, np.isin(positions, drawn))


def _shuffled_new(unlabelled: Texts, labelled: Texts, random: np.random.Generator) -> np.ndarray:
    """One row of each text that has no label yet. A frequent text is likelier to come early."""
    copies = number_copies(Texts([*unlabelled.raw, *labelled.raw]).codes)
    own = copies[: len(unlabelled)]
    new = ~np.isin(own, copies[len(unlabelled) :]) & (unlabelled.codes.lengths > 0)
    rows = random.permutation(np.flatnonzero(new))
    return rows[np.sort(np.unique(own[rows], return_index=True)[1])]


def _places(texts: Texts, known: Texts) -> tuple[np.ndarray, ...]:
    """Both as unit vectors among the topics of `texts`."""
    features = NgramSettings().feature_set(texts, most=_MOST_FEATURES)
    featuriser, matrix = features.fit_matrix(Examples.without_labels(texts))
    topics = topics_of(matrix, _TOPICS)
    both = matrix, featuriser.matrix(known)
    return tuple(unit_rows(each @ topics.axes + topics.offset) for each in both)


def _unsure(texts: Texts, model: Predictor, wanted: int) -> np.ndarray:
    second, first = np.sort(model.answer(texts.raw).probabilities, axis=1)[:, -2:].T
    doubts = np.argsort(first - second, kind="stable")
    return doubts[: max(round(_UNSURE_SHARE * len(texts)), wanted)]


def _central(
    points: np.ndarray, fixed: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """The most central point of each cluster, by spherical k-means.

    Rows that have a label, or will get one, are `fixed` centres, so that new ones lie elsewhere.
    """
    spare = random.permutation(len(points))
    centres = points[spare[:count]]
    for _ in range(_STEPS):
        cluster, likeness = _nearest(points, np.concatenate([centres, fixed]))
        rows = np.flatnonzero(cluster < count)
        members = (np.ones(len(rows), np.float32), (cluster[rows], rows))
        sums = late("scipy.sparse").csr_array(members, (count, len(points))) @ points
        centres = unit_rows(sums + centres / 1000)
    rows = rows[np.argsort(-likeness[rows], kind="stable")]
    central = rows[np.unique(cluster[rows], return_index=True)[1]]
    return np.concatenate([central, spare[~np.isin(spare, central)]])[:count]


def _nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    blocks = (
        points[first : first + _ROWS_AT_ONCE] @ centres.T
        for first in range(0, len(points), _ROWS_AT_ONCE)
    )
    nearest, likeness = zip(
        *((each.argmax(axis=1), each.max(axis=1)) for each in blocks), strict=True
    )
    return np.concatenate(nearest), np.concatenate(likeness)
