"""Active learning: choosing the rows most worth labelling, for a person and for a teacher."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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

MOST_CANDIDATES = 4000
"""For one `Surrogate`, which holds a number for each pair of them."""
_LONGEST_READ = 1000
_TOPIC_WEIGHT, _NOISE = 0.3, 1.0


# For a person: one batch, of centres of clusters and some rows at random.


@dataclass(frozen=True)
class Batch:
    """Positions among the unlabelled texts, and whether each was drawn at random."""

    positions: np.ndarray
    random: np.ndarray


def pick_batch(
    unlabelled: Texts,
    labelled: Texts,
    count: int,
    seed: int,
    model: Predictor | None = None,
    fewest_random: int = 0,
) -> Batch:
    """Up to `count` different texts. With a `model`, the centres are of those it is unsure about.

    The least sure rows alone are mostly oddities, which teach no more than random ones.
    """
    random = np.random.default_rng(seed + len(labelled))
    rows = _shuffled_new(unlabelled, labelled, random)
    drawn, rest = np.split(
        rows, [max(round(_RANDOM_SHARE * min(count, len(rows))), min(fewest_random, count))]
    )
    wanted = count - len(drawn)
    if not wanted:
        rest = rest[:0]
    elif len(rest) > wanted:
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


# For a teacher, which answers at once: many rounds, each built on the answers so far.


class Surrogate:
    """A Gaussian process over the candidates' n-grams and topics, standing in for the model.

    It chooses the texts whose labels would most reduce its variance on all the others, with more
    weight on those where two classes are close. So it takes neither oddities nor two alike.
    """

    def __init__(self, texts: Sequence[str], classes: Sequence[Any]) -> None:
        self._numbers = {label: number for number, label in enumerate(classes)}
        with threadpool_limits(1, "blas"):
            self._covariance = _kernel(Texts([text[:_LONGEST_READ] for text in texts]))
        # The last column is the part of each row's prediction that labels have explained.
        self._means = np.zeros((len(texts), len(classes) + 1), np.float32)
        self._totals = np.zeros(len(classes) + 1, np.float32)
        self._is_free = np.ones(len(texts), bool)

    def choose(self, count: int) -> list[int]:
        """Greedily, so that a longer choice starts with a shorter one."""
        covariance, weights, is_free = self._covariance, self._weights(), self._is_free.copy()
        variances = covariance.diagonal().copy()
        updates = np.zeros((min(count, int(is_free.sum())), len(weights)), np.float32)
        chosen = []
        with threadpool_limits(1, "blas"):
            reach = np.einsum("ij,ij,j->i", covariance, covariance, weights)
            for step in range(len(updates)):
                gains = weights * reach / (variances + _NOISE)
                chosen.append(row := int(np.where(is_free, gains, -np.inf).argmax()))
                # A label for this row would take `update`'s outer product off the covariance.
                earlier, is_free[row] = updates[:step], False
                update = covariance[row] - earlier[:, row] @ earlier
                update /= np.sqrt(variances[row] + _NOISE)
                weighted = weights * update
                across = covariance @ weighted - (earlier @ weighted) @ earlier
                reach += update * (update * (weighted @ update) - 2 * across)
                variances -= update**2
                updates[step] = update
        return chosen

    def learn(self, labels: Mapping[int, Any]) -> None:
        """A row whose label is None counts as one of no class, so that its like are passed over."""
        rows, targets = list(labels), np.zeros((len(labels), len(self._totals)), np.float32)
        for target, label in zip(targets, labels.values(), strict=True):
            given = label if isinstance(label, list) else [] if label is None else [label]
            target[[*map(self._numbers.__getitem__, given), -1]] = 1
        with threadpool_limits(1, "blas"):
            own = self._covariance[rows]
            noisy = own[:, rows] + _NOISE * np.eye(len(rows), dtype=np.float32)
            gain = np.linalg.solve(noisy, own).T
            self._means += gain @ (targets - self._means[rows])
            self._covariance -= gain @ own
        self._totals += targets.sum(axis=0)
        self._is_free[rows] = False

    def _weights(self) -> np.ndarray:
        """From 1 for the row with the closest two classes down to 1/e for the clearest."""
        if not self._totals[-1]:
            return np.ones(len(self._means), np.float32)
        shares = self._totals[:-1] / self._totals[-1]
        scores = self._means[:, :-1] + (1 - self._means[:, -1:]) * shares
        second, first = np.sort(scores, axis=1)[:, -2:].T
        ranks = np.where(self._is_free, first - second, np.inf).argsort(kind="stable").argsort()
        return np.exp(-ranks / max(self._is_free.sum(), 1), dtype=np.float32)


def _kernel(texts: Texts) -> np.ndarray:
    features = NgramSettings().feature_set(texts, most=_MOST_FEATURES)
    matrix = features.fit_matrix(Examples.without_labels(texts))[1]
    if not matrix.nnz:
        return np.eye(len(texts), dtype=np.float32)
    kernel = (matrix @ matrix.T).toarray().astype(np.float32, copy=False)
    topics = topics_of(matrix, _TOPICS)
    places = unit_rows(matrix @ topics.axes + topics.offset)
    return kernel / kernel.diagonal().mean() + _TOPIC_WEIGHT * (places @ places.T)
