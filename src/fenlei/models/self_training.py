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
from fenlei.models.shares import balanced, class_shares
from fenlei.models.svm import fit_svm
from fenlei.models.weights_model import WeightsModel
from fenlei.runtime.late import Sparse, late

_MOST_BYTES, _BYTES_A_FEATURE, _FEWEST_FEATURES = 2_000_000, 12, 20_000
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
        weights, _, shares = self._rounds(data, seed, rounds, anchored=False)
        scores = pool @ weights
        scale = _SHARPNESS / spread(scores)
        self.keep(featuriser, scale * weights, balanced(scale * scores, shares)[1])

    def _rounds(
        self, data: Examples, seed: int, rounds: int, anchored: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The last weights, guesses and shares. If `anchored`, teachers join every round."""
        _, pool, labelled, names = self.matrices(data)
        totals = class_totals(labelled, data, weighted=True).toarray() + names.T.toarray()
        opinions = [
            _standard(_fitted(each, data, seed).scores(data.pool.texts)) for each in self.teachers
        ]
        if not (anchored and opinions):
            opinions.append(_standard(pool @ unit_rows(totals.T).T))
        scores = first = _standard(np.sum(opinions, axis=0))
        totals = np.ascontiguousarray(_LABEL_WORTH * totals + _SMOOTHING, np.float32)
        shares = class_shares(data, first.argmax(axis=1))
        for _ in range(rounds):
            weights = pool.T @ balanced(_SHARPNESS * scores, shares)[0] + totals
            weights = np.log(weights / weights.sum(axis=0))
            weights -= weights.mean(axis=1, keepdims=True)
            scores = _standard(pool @ weights)
            if anchored:
                scores = _standard(scores + first)
        return weights, balanced(_SHARPNESS * scores, shares)[0], shares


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


def spread(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.var(axis=1).mean())) + 1e-6


def _standard(scores: np.ndarray) -> np.ndarray:
    return scores / spread(scores)


def _fitted(teacher: Model, data: Examples, seed: int) -> Model:
    model = copy(teacher)
    model.fit(data, seed)
    return model
