"""One weight for each feature and class, each class against the rest."""

import threading
import warnings
from dataclasses import dataclass

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.projection import Projection, project
from fenlei.features.weights import MOST_WEIGHTS
from fenlei.messages import model_errors
from fenlei.models.emphasis import EMPHASES, focused
from fenlei.models.ngram_settings import LONG_TEXT, ReducibleSettings
from fenlei.models.settings import Between, choice, integer, number, setting
from fenlei.models.svm import Gains, fit_svm
from fenlei.models.weights_model import WeightsModel
from fenlei.runtime.late import Sparse, late

_MARGIN_TO_LOGIT = 4.0
_BALANCE = {"none": 0.0, "root": 0.5, "balanced": 1.0}

# liblinear keeps one random state for the whole process.
_liblinear = threading.Lock()


@dataclass(frozen=True)
class LinearSettings(ReducibleSettings):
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
            weights, bias = self._fit_liblinear(matrix, data, costs, seed, gains)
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

    def _fit_liblinear(
        self, matrix: Sparse, data: Examples, costs: np.ndarray, seed: int, gains: Gains | None
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = np.zeros((matrix.shape[1], len(costs)), np.float32)
        bias = np.zeros(len(costs), np.float32)
        sparse, rows = self.settings.penalty == "l1", matrix.astype(np.float64)
        for target, member in enumerate(data.targets.members().T):
            if member.all() or not member.any():
                bias[target] = 3 if member.any() else -3
                continue
            shared = {"class_weight": {False: costs.min(), True: costs[target]}, "tol": 1e-2}
            if self.settings.loss == "hinge":
                learner = late("sklearn.svm").LinearSVC(
                    penalty="l1", C=0.5, random_state=seed, **shared
                )
            else:
                learner = late("sklearn.linear_model").LogisticRegression(
                    C=10, l1_ratio=sparse, solver="liblinear", random_state=seed, **shared
                )
            own = gains(slice(target, target + 1))[:, 0] if callable(gains) else gains
            scales = 1 if own is None else np.sqrt(own)
            scaled = rows if own is None else (rows * scales).tocsr()
            unconverged = late("sklearn.exceptions").ConvergenceWarning
            # Weights that still creep after a thousand passes rank the classes as well.
            with _liblinear, warnings.catch_warnings(action="ignore", category=unconverged):
                learner.fit(scaled, member, data.weights)
            weights[:, target], bias[target] = learner.coef_[0] * scales, learner.intercept_[0]
        return weights, bias
