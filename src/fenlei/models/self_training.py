"""Semi-supervised linear models, which learn from pseudo-labels over unlabelled texts' n-grams."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.targets import SingleLabel, concatenate
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.projection import Projection, topics_of, unit_rows
from fenlei.features.weights import MOST_WEIGHTS
from fenlei.models.base import Model
from fenlei.models.linear import PARTS, CrossFitted, Part, part_numbers
from fenlei.models.ngrams import NgramSettings
from fenlei.models.registry import Cost, cost_of
from fenlei.models.svm import class_totals, fit_dense, fit_svm
from fenlei.runtime.imports import Sparse, late

SHARPNESS = 3.0
"""The spread of the logits that pseudo-labels come from."""
LABEL_WORTH = 5.0
"""In pseudo-labels."""
_PLAIN_DISAGREEMENT = 0.25  # In total variation. Evenly spread texts come out at about 0.1.
_SINKHORN_STEPS = 10

_MOST_BYTES, _BYTES_A_FEATURE, _FEWEST_FEATURES = 2_800_000, 12, 15_000
_TOPICS = 50
_SMOOTHING = 0.05
_ROUNDS, _ROUNDS_FROM_NAMES, _STUDENT_ROUNDS = 4, 12, 2
_POWERS = (2, 3, 4)
_STUDENT_STRENGTH = 0.3
_PUPIL_STRENGTH, _PUPIL_LABEL_WORTH, _PUPIL_BAYES_WEIGHT = 0.4, 3.0, 1.5


# Pseudo-labels from scores, held to the share that each class should have.


def class_shares(data: Examples, pseudo_labels: np.ndarray) -> np.ndarray:
    """What share of the unlabelled texts each class should get, given their first pseudo-labels.

    It is the labels' share. But people often label as many rows of a rare class as of a common
    one, so labels that are more even than the pseudo-labels give way to them.
    """
    sizes = data.targets.sizes(data.weights)
    if data.score_weights.any():  # These count rows as they arrive, but may rest on few.
        arriving = data.targets.sizes(data.score_weights)
        sizes = (sizes + arriving * sizes.sum() / arriving.sum()) / 2
    shares = _shares(sizes + 0.5)
    predicted = _shares(
        np.bincount(pseudo_labels, minlength=len(sizes)) + len(pseudo_labels) / len(sizes) / 20
    )
    if not len(data) or shares @ np.log(shares) > predicted @ np.log(predicted):
        return shares
    doubt = min(1.0, float(np.abs(shares - predicted).sum()) / 2 / _PLAIN_DISAGREEMENT)
    return _shares(shares ** (1 - doubt) * predicted**doubt)


def balanced(logits: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities that average about `shares`, and the bias that gives them (Sinkhorn)."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True)) + np.float32(1e-12)
    factors = np.ones_like(shares)
    for _ in range(_SINKHORN_STEPS):
        factors = shares * len(odds) / ((1 / (odds @ factors)) @ odds)
        factors /= factors.max()
    odds *= factors
    return odds / odds.sum(axis=1, keepdims=True), np.log(factors)


def spread(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.var(axis=1).mean())) + 1e-6


def standard(scores: np.ndarray) -> np.ndarray:
    return scores / spread(scores)


def joint(opinions: Sequence[np.ndarray]) -> np.ndarray:
    return standard(np.sum(list(map(standard, opinions)), axis=0))


def _shares(sizes: np.ndarray) -> np.ndarray:
    return (sizes / sizes.sum()).astype(np.float32)


class PoolModel(CrossFitted):
    """Its features come from the pool alone, so every fold shares them."""

    settings: NgramSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        columns = PARTS * len(data.classes)
        most = max(_MOST_BYTES // (columns + _BYTES_A_FEATURE), _FEWEST_FEATURES)
        return self.settings.feature_set(data.pool.texts, most=min(most, MOST_WEIGHTS // columns))

    def prepare(self, data: Examples) -> None:
        self.matrices(data)
        self.partition(data)

    def matrices(self, data: Examples) -> tuple[Featuriser, Sparse, Sparse, Sparse]:
        """The features, then the matrices of the pool, the labelled rows and the classes' names."""
        featuriser, pool = self.feature_set(data).fit_matrix(data.pool)
        if featuriser not in data.cache:
            data.cache[featuriser] = tuple(map(featuriser.matrix, (data.texts, data.class_texts)))
        labelled, names = data.cache[featuriser]
        return featuriser, pool, labelled, names

    def partition(self, data: Examples) -> list[tuple[np.ndarray, Sparse]]:
        """Whether each of the pool's rows is in each part, and those rows' matrix."""
        featuriser, pool = self.feature_set(data).fit_matrix(data.pool)
        if (featuriser, PARTS) not in data.pool.cache:
            members = part_numbers(data.pool.texts) == np.arange(PARTS)[:, None]
            data.pool.cache[featuriser, PARTS] = [(own, pool[own]) for own in members]
        return data.pool.cache[featuriser, PARTS]


class Topics(PoolModel):
    """An SVM over the pool's latent topics."""

    def prepare(self, data: Examples) -> None:
        super().prepare(data)
        self._topics(data)

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, _, labelled, names = self.matrices(data)

        def part(topics: Projection) -> Part:
            named = (names @ topics.axes + topics.offset) * (np.diff(names.indptr) > 0)[:, None]
            weights, bias = fit_dense(labelled @ topics.axes + topics.offset, named, data, seed)
            return topics.axes @ weights, bias + topics.offset @ weights

        self.keep_parts(featuriser, list(map(part, self._topics(data))))

    def _topics(self, data: Examples) -> list[Projection]:
        featuriser, pool, _, _ = self.matrices(data)
        if (featuriser, Topics) not in data.pool.cache:
            topics = [topics_of(pool[~own], _TOPICS) for own, _ in self.partition(data)]
            data.pool.cache[featuriser, Topics] = topics
        return data.pool.cache[featuriser, Topics]


class SelfTrained(PoolModel):
    """Naive Bayes, fitted again and again to its own pseudo-labels (Nigam et al. 2000).

    They are held to the classes' shares, or else a few classes would swallow the rest.
    `teachers` are other models, whose answers join the first pseudo-labels.
    """

    def __init__(self, settings: NgramSettings | None = None, teachers: Sequence[Model] = ()):
        super().__init__(settings)
        self.teachers = teachers

    def prepare(self, data: Examples) -> None:
        super().prepare(data)
        for teacher in self.teachers:
            teacher.prepare(data)
            teacher.read_ahead(data.pool.texts)

    def fit(self, data: Examples, seed: int) -> None:
        first = self._first_scores(data, seed)
        shares = class_shares(data, first.argmax(axis=1))
        weights = self._rounds(data, first, shares, _ROUNDS)[0]
        scores = self._pool_scores(data, weights)
        scale = SHARPNESS / spread(scores)
        bias = balanced(scale * scores, shares)[1]
        self.keep_parts(self.matrices(data)[0], [(scale * each, bias) for each in weights])

    def _first_scores(self, data: Examples, seed: int) -> np.ndarray:
        """The pool's scores from the teachers, and from its likeness to each class's mean text."""
        likeness = self.matrices(data)[1] @ unit_rows(self._totals(data).T).T
        return joint([*self._teachers_scores(data, seed), likeness])

    def _teachers_scores(self, data: Examples, seed: int) -> list[np.ndarray]:
        teachers = list(map(copy, self.teachers))
        for teacher in teachers:
            teacher.fit(data, seed)
        return [teacher.scores(data.pool.texts) for teacher in teachers]

    def _totals(self, data: Examples) -> np.ndarray:
        """Each feature's sum over each class's labelled rows and its name."""
        _, _, labelled, names = self.matrices(data)
        return class_totals(labelled, data, weighted=True).toarray() + names.T.toarray()

    def _rounds(
        self, data: Examples, first: np.ndarray, shares: np.ndarray, rounds: int, anchor: float = 0
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Each part's last weights and the pool's last scores. `anchor` keeps the first's say."""
        partition, scores = self.partition(data), first
        known = np.ascontiguousarray(LABEL_WORTH * self._totals(data) + _SMOOTHING, np.float32)
        for _ in range(rounds):
            pseudo_labels = balanced(SHARPNESS * scores, shares)[0]
            totals = [matrix.T @ pseudo_labels[own] for own, matrix in partition]
            others = (totals[:part] + totals[part + 1 :] for part in range(PARTS))
            weights = [_log_shares(sum(each, known)) for each in others]
            scores = standard(self._pool_scores(data, weights))
            scores = standard(scores + anchor * first) if anchor else scores
        return weights, scores

    def _pool_scores(self, data: Examples, weights: list[np.ndarray]) -> np.ndarray:
        scores = np.empty((len(data.pool), len(data.classes)), np.float32)
        for (own, matrix), part in zip(self.partition(data), weights, strict=True):
            scores[own] = matrix @ part
        return scores


def _log_shares(totals: np.ndarray) -> np.ndarray:
    weights = np.log(totals / totals.sum(axis=0))
    return weights - weights.mean(axis=1, keepdims=True)


class FromNames(SelfTrained):
    """Self-training with no labels. Where it ends hangs on its start, so several starts vote."""

    def _first_scores(self, data: Examples, seed: int) -> np.ndarray:
        _, pool, _, names = self.matrices(data)
        shares = np.full(len(data.classes), 1 / len(data.classes), np.float32)

        def settled(start: np.ndarray) -> np.ndarray:
            return self._rounds(data, standard(start), shares, _ROUNDS_FROM_NAMES)[1]

        # A power favours the few texts that have a whole name over the many with a piece of it.
        likeness = (pool @ names.T).toarray()
        by_wording = joint([settled(likeness**power) for power in _POWERS])
        return joint([by_wording, *map(settled, self._teachers_scores(data, seed))])


class Student(SelfTrained):
    """An SVM of the labelled rows, and of the pool as the teachers and naive Bayes label it."""

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, pool, labelled, _ = self.matrices(data)
        # An encoder knows better than n-grams do, so its answers hold in every round.
        distils = any(cost_of(teacher) is Cost.ENCODER for teacher in self.teachers)
        first = (
            joint(self._teachers_scores(data, seed)) if distils else self._first_scores(data, seed)
        )
        shares = class_shares(data, first.argmax(axis=1))
        scores = self._rounds(data, first, shares, _STUDENT_ROUNDS, anchor=float(distils))[1]
        pseudo_labels = balanced(SHARPNESS * scores, shares)[0].argmax(axis=1)
        costs = np.full(len(data.classes), _STUDENT_STRENGTH)

        def part(rows: np.ndarray) -> Part:
            targets = concatenate([data.targets, SingleLabel(data.classes, pseudo_labels[rows])])
            matrix = late("scipy.sparse").vstack([labelled, pool[rows]], "csr")
            row_weights = np.append(LABEL_WORTH * data.weights, np.ones(rows.sum()))
            return fit_svm(matrix, targets, row_weights, costs, seed)

        self.keep_parts(featuriser, [part(~own) for own, _ in self.partition(data)])


class Pupil(SelfTrained):
    """An SVM and naive Bayes of the whole pool, as a finished model labels it.

    Every part learns from every text, so it is too sure of the pool's own texts. Only a model that
    promises nothing may have it.
    """

    def learn(self, data: Examples, probabilities: np.ndarray, seed: int) -> None:
        """From the pool's probabilities. Its own scores there have a spread of 1."""
        featuriser, pool, labelled, _ = self.matrices(data)
        pseudo_labels = SingleLabel(data.classes, probabilities.argmax(axis=1))
        weights, bias = fit_svm(
            late("scipy.sparse").vstack([labelled, pool], "csr"),
            concatenate([data.targets, pseudo_labels]),
            np.append(_PUPIL_LABEL_WORTH * data.weights, probabilities.max(axis=1) ** 2),
            np.full(len(data.classes), _PUPIL_STRENGTH),
            seed,
        )
        totals = pool.T @ probabilities + self._totals(data) + _SMOOTHING
        bayes, scale = _log_shares(totals.astype(np.float32)), spread(pool @ weights + bias)
        weights, bias = (
            weights / scale + _PUPIL_BAYES_WEIGHT * bayes / spread(pool @ bayes),
            bias / scale,
        )
        scale = spread(pool @ weights + bias)
        self.keep_parts(featuriser, [(weights / scale, bias / scale)] * PARTS)
