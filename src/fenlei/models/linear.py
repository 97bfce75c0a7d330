"""Models whose scores are the feature vector times a matrix, plus a bias: SVMs and naive Bayes."""

import threading
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.wording import text_hashes, wordings
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.projection import Projection, project
from fenlei.features.weights import MOST_WEIGHTS, Weights
from fenlei.messages import Message, model_errors
from fenlei.models.base import Description, Model
from fenlei.models.ngrams import LONG_TEXT, GraphSettings, NgramModel, ReducibleSettings
from fenlei.models.settings import Between, choice, integer, number, setting
from fenlei.models.sparse_svm import fit_sparse_svm
from fenlei.models.svm import EMPHASES, Gains, class_totals, fit_svm, focused
from fenlei.runtime import checks
from fenlei.runtime.clock import check_time
from fenlei.runtime.imports import Sparse, late
from fenlei.runtime.threads import parallel_map
from fenlei.text.texts import Texts

_MARGIN_TO_LOGIT = 4.0
_BALANCE = {"none": 0.0, "root": 0.5, "balanced": 1.0}

# liblinear keeps one random state for the whole process.
_liblinear = threading.Lock()

_VARIANTS = ("multinomial", "complement")

PARTS = 3
Part = tuple[np.ndarray, np.ndarray]
"""Weights, features by classes, and biases."""


class WeightsModel(NgramModel):
    weights: Weights
    bias: np.ndarray

    def keep(
        self, featuriser: Featuriser, weights: np.ndarray, bias: np.ndarray, scale: float = 1
    ) -> Self:
        """Become the model with `scale` times these weights and this bias."""
        self.weights = Weights.of(featuriser, weights, scale)
        self.bias = (scale * bias).astype(np.float32)
        return self

    def kin(self) -> Hashable:
        return self.weights.featuriser

    @classmethod
    def folded(cls, shares: Sequence[tuple["WeightsModel", float]]) -> tuple[Model, float]:
        first = shares[0][0]
        weights = np.zeros(first.weights.levels.shape, np.float32)
        bias = np.zeros_like(first.bias)
        for model, share in shares:
            weights += np.float32(share) * model.weights.matrix()
            bias += share * model.bias
        return cls(first.settings).keep(first.weights.featuriser, weights, bias), 1.0

    def scores(self, texts: Texts) -> np.ndarray:
        return self.weights.apply(texts, self.bias)

    def describe(self) -> Description:
        featuriser = self.weights.featuriser
        last = Message("linear map to {count} classes", count=len(self.bias))
        parameters = self.weights.levels.size + len(self.bias)
        return Description([featuriser.describe(), last], featuriser.width, parameters)

    def state(self) -> checks.State:
        return self.weights.state() | {"bias": self.bias}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.weights = Weights.restore(state, classes)
        model.bias = checks.array(state["bias"], np.float32, classes)
        return model


@dataclass(frozen=True)
class LinearSettings(GraphSettings, ReducibleSettings):
    loss: str = setting("hinge", choice("hinge", "logistic"), "Squared hinge (an SVM) or logistic.")
    penalty: str = setting(
        "l2", choice("l2", "l1"), "L1 leaves most weights at zero.", ("l2", "l1")
    )
    strength: float = setting(
        1.0, number(1e-4, 1e4), "Higher fits the training rows more closely.", Between(0.1, 10)
    )
    class_weights: str = setting(
        "none", choice(*_BALANCE), "How much more a rare class's rows count.", ("none", "root")
    )
    emphasis: str = setting(
        "none", choice("none", *EMPHASES), "Which features may weigh more.", ("none", *EMPHASES)
    )
    focus: int = setting(0, integer(0, 3), "Rely on only the Nth kind of n-gram; 0 is all.")

    def __post_init__(self) -> None:
        if self.pca and (self.emphasis != "none" or self.focus):
            raise model_errors.EMPHASIS_WITH_PCA()


class Linear(WeightsModel):
    """One weight for each feature and class, each class against the rest."""

    name = "linear"
    settings: LinearSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        edges = 0 if data.texts.mean_length() > LONG_TEXT else 2
        most = MOST_WEIGHTS // len(data.classes)
        return self.settings.feature_set(data.texts, most=most, edges=edges)

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, matrix = self.feature_set(data).fit_matrix(data)
        projection = Projection.fit(matrix, self.settings.pca, seed)
        matrix = project(matrix, projection)
        sizes = data.targets.sizes() + 1
        costs = (
            self.settings.strength * (sizes.max() / sizes) ** _BALANCE[self.settings.class_weights]
        )
        if self.settings.penalty == "l2":  # The same strength then suits any weighting.
            costs /= max(float((matrix.data**2).sum()) / len(data), 1e-6) if matrix.nnz else 1
        gains = self._gains(featuriser, matrix, data)
        if (self.settings.loss, self.settings.penalty) == ("hinge", "l2"):
            weights, bias = fit_svm(matrix, data.targets, data.weights, costs, seed, gains)
        else:
            weights, bias = self._fit_each_class(matrix, data, costs, seed, gains)
        if projection:
            weights, bias = projection.axes @ weights, bias + projection.offset @ weights
        scale = _MARGIN_TO_LOGIT if self.settings.loss == "hinge" else 1
        self.keep(featuriser, weights, bias, scale)

    def _gains(self, featuriser: Featuriser, matrix: Sparse, data: Examples) -> Gains | None:
        emphasis, focus = EMPHASES.get(self.settings.emphasis), self.settings.focus
        gains = emphasis(matrix, data) if emphasis else None
        if 0 < focus <= len(featuriser.vocabularies):
            return focused(matrix, slice(*featuriser.bounds[focus - 1 : focus + 1]), gains)
        return gains

    def _fit_each_class(
        self, matrix: Sparse, data: Examples, costs: np.ndarray, seed: int, gains: Gains | None
    ) -> tuple[np.ndarray, np.ndarray]:
        columns, members = matrix.tocsc(), data.targets.members()
        solved = np.zeros((matrix.shape[1] + 1, len(costs)), np.float32)

        def fit_class(target: int) -> None:
            check_time()
            member = members[:, target]
            if member.all() or not member.any():
                solved[-1, target] = 3 if member.any() else -3
                return
            own = gains(slice(target, target + 1))[:, 0] if callable(gains) else gains
            scales = np.ones(matrix.shape[1]) if own is None else np.sqrt(own, dtype=np.float64)
            row_costs = data.weights * np.where(member, costs[target], costs.min())
            if self.settings.loss == "hinge":
                solved[:, target] = fit_sparse_svm(columns, scales, member, row_costs / 2, seed)
            else:
                solved[:, target] = self._fit_logistic(matrix, scales, member, row_costs, seed)

        parallel_map(fit_class, range(len(costs)))
        return solved[:-1], solved[-1]

    def _fit_logistic(
        self, matrix: Sparse, scales: np.ndarray, member: np.ndarray, costs: np.ndarray, seed: int
    ) -> np.ndarray:
        learner = late("sklearn.linear_model").LogisticRegression(
            C=10,
            l1_ratio=self.settings.penalty == "l1",
            solver="liblinear",
            random_state=seed,
            tol=1e-2,
        )
        unconverged = late("sklearn.exceptions").ConvergenceWarning
        # Weights that still creep after a thousand passes rank the classes as well.
        with _liblinear, warnings.catch_warnings(action="ignore", category=unconverged):
            learner.fit((matrix * scales).tocsr(), member, costs)
        return np.append(learner.coef_[0] * scales, learner.intercept_[0])


@dataclass(frozen=True)
class BayesSettings(GraphSettings):
    variant: str = setting(
        "multinomial", choice(*_VARIANTS), "Model each class, or all the others.", _VARIANTS
    )
    smoothing: float | None = setting(
        None, number(1e-6, 1e3), "Added to each feature's total in a class.", Between(0.003, 3)
    )


class Bayes(WeightsModel):
    name = "bayes"
    settings: BayesSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        return self.settings.feature_set(data.texts, most=MOST_WEIGHTS // len(data.classes))

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, matrix = self.feature_set(data).fit_matrix(data)
        totals = class_totals(matrix, data, weighted=True).toarray(order="C")
        sizes = data.targets.sizes(data.weights)
        bias = np.log((sizes + 1e-3) / len(data))
        complement = self.settings.variant == "complement"
        if complement:
            totals, bias = totals.sum(axis=1, keepdims=True) - totals, np.zeros_like(bias)
        # A quarter of a typical entry suits counts and TF-IDF alike.
        totals += self.settings.smoothing or (float(matrix.data.mean()) / 4 if matrix.nnz else 1)
        totals /= totals.sum(axis=0)
        weights = np.log(totals, out=totals)
        weights -= weights.mean(axis=1, keepdims=True)  # Changes no probability; quantises finer.
        self.keep(featuriser, weights, bias, -1 if complement else 1)


# Two linear scorers that are weak alone but help `auto`'s blend, above all with rare classes.


class Centroids(Linear):
    """The cosine between a text and the mean text of each class."""

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, matrix = self.feature_set(data).fit_matrix(data)
        totals = class_totals(matrix, data, weighted=True).toarray(order="C")
        totals /= np.maximum(np.linalg.norm(totals, axis=0), 1e-9)
        self.keep(featuriser, totals, np.zeros(len(data.classes)))


class ClassNames(Linear):
    """The cosine between a text and each class's name and description."""

    def fit(self, data: Examples, seed: int) -> None:
        featuriser, _ = self.feature_set(data).fit_matrix(data)
        names = featuriser.matrix(data.class_texts)
        self.keep(featuriser, names.T.toarray(), np.zeros(len(data.classes)))


# A linear model in three parts, so that no unlabelled text is answered by a part that learnt it. A
# model that has learnt its own pseudo-label for a text is far too sure of that text, and those are
# the very texts that people label next. So a hash assigns every text to one part, and each part
# learns from the unlabelled texts of the others. The file need not say which texts those were.


def part_numbers(texts: Texts) -> np.ndarray:
    """Texts that differ only in signs or numbers share a part. Saved models depend on this."""
    return texts.shared(part_numbers, _hashed_parts)


def _hashed_parts(texts: Texts) -> np.ndarray:
    return (text_hashes(wordings(texts.codes)) % np.uint64(PARTS)).astype(np.int64)


class CrossFitted(WeightsModel):
    """The parts' weights stand side by side. They share one bias."""

    name = "cross-fitted"

    def keep_parts(self, featuriser: Featuriser, parts: Sequence[Part]) -> None:
        weights, biases = zip(*parts, strict=True)
        self.keep(featuriser, np.hstack(weights), np.mean(biases, axis=0))

    def scores(self, texts: Texts) -> np.ndarray:
        every = self.weights.apply(texts, np.tile(self.bias, PARTS))
        by_part = every.reshape(len(texts), PARTS, len(self.bias))
        return by_part[np.arange(len(texts)), part_numbers(texts)]

    @cached_property
    def parts(self) -> list[Linear]:
        """Each as a model of its own, which answers every text."""
        parts = [Linear() for _ in range(PARTS)]
        for part, levels in zip(parts, np.hsplit(self.weights.levels, PARTS), strict=True):
            part.weights, part.bias = replace(self.weights, levels=levels), self.bias
        return parts

    def describe(self) -> Description:
        whole, classes = super().describe(), len(self.bias)
        last = Message("one of {parts} linear maps to {count} classes", parts=PARTS, count=classes)
        return replace(whole, layers=[*whole.layers[:-1], last])

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.weights = Weights.restore(state, PARTS * classes)
        model.bias = checks.array(state["bias"], np.float32, classes)
        return model
