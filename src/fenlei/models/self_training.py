"""Linear models that also learn from unlabelled texts, over those texts' own n-grams."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.targets import SingleLabel, concatenate
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.topics import topics_of
from fenlei.features.vectors.words import unit_rows
from fenlei.models.base import Model
from fenlei.models.dense import fit_dense
from fenlei.models.emphasis import class_totals
from fenlei.models.ngram_settings import NgramSettings
from fenlei.models.svm import fit_svm
from fenlei.models.weights_model import WeightsModel
from fenlei.runtime.late import Sparse, late

_MOST_BYTES, _BYTES_A_FEATURE, _FEWEST_FEATURES = 2_500_000, 12, 20_000
_TOPICS = 50
_SHARPNESS = 3.0  # The spread of the logits from which labels are guessed.
_LABEL_WORTH = 5.0  # In guessed labels.
_SMOOTHING = 0.05
_ROUNDS, _ROUNDS_WITHOUT_LABELS, _ROUNDS_WITH_TEACHERS = 4, 20, 2
_STUDENT_STRENGTH = 0.3


class PoolModel(WeightsModel):
    """Its features come from the pool alone, so every fold shares them."""

    name = "linear"
    settings: NgramSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        most = max(_MOST_BYTES // (len(data.classes) + _BYTES_A_FEATURE), _FEWEST_FEATURES)
        return self.settings.feature_set(data.pool.texts, most=most)

    def prepare(self, data: Examples) -> None:
        self.matrices(data)

    def matrices(self, data: Examples) -> tuple[Featuriser, Sparse, Sparse, Sparse]:
        """The features, then the matrices of the pool, the labelled rows and the classes' names."""
        featuriser, pool = self.feature_set(data).fit_matrix(data.pool)
        if featuriser not in data.cache:
            data.cache[featuriser] = tuple(map(featuriser.matrix, (data.texts, data.class_texts)))
        labelled, names = data.cache[featuriser]
        return featuriser, pool, labelled, names


class Topics(PoolModel):
    """An SVM over the pool's latent topics."""

    def prepare(self, data: Examples) -> None:
        super().prepare(data)
        topics_of(self.feature_set(data), data.pool, _TOPICS)

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, _, labelled, names = self.matrices(data)
        topics = topics_of(self.feature_set(data), data.pool, _TOPICS)
        named = (names @ topics.axes + topics.offset) * (np.diff(names.indptr) > 0)[:, None]
        weights, bias = fit_dense(labelled @ topics.axes + topics.offset, named, data, seed)
        self.keep(featuriser, topics.axes @ weights, bias + topics.offset @ weights)


class SelfTrained(PoolModel):
    """Naive Bayes, fitted again and again to its own guesses (Nigam et al. 2000).

    The guesses are held to the classes' shares, or else a few classes would swallow the rest.
    `teachers` are other models, whose answers join the first guess.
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
        featuriser, pool, _, _ = self.matrices(data)
        rounds = _ROUNDS if len(data) else _ROUNDS_WITHOUT_LABELS
        weights = self._rounds(data, seed, rounds, anchored=False)[0]
        scores = pool @ weights
        scale = _SHARPNESS / spread(scores)
        self.keep(featuriser, scale * weights, balanced(scale * scores, class_shares(data))[1])

    def _rounds(
        self, data: Examples, seed: int, rounds: int, anchored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The last weights and the last guesses. If `anchored`, the teachers have a say in each."""
        _, pool, labelled, names = self.matrices(data)
        totals = class_totals(labelled, data, weighted=True).toarray() + names.T.toarray()
        opinions = [
            _standard(_fitted(each, data, seed).scores(data.pool.texts)) for each in self.teachers
        ]
        if not (anchored and opinions):
            opinions.append(_standard(pool @ unit_rows(totals.T).T))
        scores = first = _standard(np.sum(opinions, axis=0))
        totals = np.ascontiguousarray(_LABEL_WORTH * totals + _SMOOTHING, np.float32)
        shares = class_shares(data)
        for _ in range(rounds):
            weights = pool.T @ balanced(_SHARPNESS * scores, shares)[0] + totals
            weights = np.log(weights / weights.sum(axis=0))
            weights -= weights.mean(axis=1, keepdims=True)
            scores = _standard(pool @ weights)
            if anchored:
                scores = _standard(scores + first)
        return weights, balanced(_SHARPNESS * scores, shares)[0]


class Student(SelfTrained):
    """An SVM of the labelled rows, and of the pool as the teachers and naive Bayes label it."""

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, pool, labelled, _ = self.matrices(data)
        anchored = any(teacher.is_pretrained for teacher in self.teachers)
        guesses = self._rounds(data, seed, _ROUNDS_WITH_TEACHERS, anchored)[1]
        targets = concatenate([data.targets, SingleLabel(data.classes, guesses.argmax(axis=1))])
        matrix = late("scipy.sparse").vstack([labelled, pool], "csr")
        row_weights = np.append(_LABEL_WORTH * data.weights, np.ones(len(guesses)))
        costs = np.full(len(data.classes), _STUDENT_STRENGTH)
        self.keep(featuriser, *fit_svm(matrix, targets, row_weights, costs, seed))


def class_shares(data: Examples) -> np.ndarray:
    """What share of new rows each class should have. With no labels, the shares are equal."""
    sizes = data.targets.sizes(data.weights)
    if data.score_weights.any():  # These count rows as they arrive, but may rest on few.
        arriving = data.targets.sizes(data.score_weights)
        sizes = (sizes + arriving * sizes.sum() / arriving.sum()) / 2
    return ((sizes + 0.5) / (sizes + 0.5).sum()).astype(np.float32)


def balanced(logits: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities that average about `shares`, and the bias that gives them (Sinkhorn)."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True)) + np.float32(1e-12)
    factors = np.ones_like(shares)
    for _ in range(10):
        factors = shares * len(odds) / ((1 / (odds @ factors)) @ odds)
    odds *= factors
    return odds / odds.sum(axis=1, keepdims=True), np.log(factors)


def spread(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.var(axis=1).mean())) + 1e-6


def _standard(scores: np.ndarray) -> np.ndarray:
    return scores / spread(scores)


def _fitted(teacher: Model, data: Examples, seed: int) -> Model:
    model = copy(teacher)
    model.fit(data, seed)
    return model
