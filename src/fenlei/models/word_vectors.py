"""A linear model over the sum of a text's word vectors, kept as class weights for each word."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet
from fenlei.features.vectors import MOST_WORDS, WordVectors, load_vectors
from fenlei.features.weights import MOST_WEIGHTS, Weights
from fenlei.messages import model_errors
from fenlei.models.linear import WeightsModel
from fenlei.models.ngrams import NgramSettings
from fenlei.models.settings import FLAG, NAME, setting
from fenlei.models.svm import fit_dense, fit_discriminant, name_directions
from fenlei.text.texts import Texts


@dataclass(frozen=True)
class VectorSettings(NgramSettings):
    vectors: str = setting("", NAME, "Word vectors: a name, a folder or a file.")
    chinese: bool = setting(False, FLAG, "Find words as runs of Chinese characters.")


class VectorModel(WeightsModel):
    """Its file is that of a linear model, and needs no vectors."""

    name = "linear"
    settings: VectorSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        return FeatureSet((self._words(data).vocabulary.grams,), segmenter=self.settings.segmenter)

    def prepare(self, data: Examples) -> None:
        for texts in (data.texts, data.class_texts, data.pool.texts):
            self._sums(texts, data)

    def fit(self, data: Examples, seed: int) -> None:
        words, sums = self._words(data), self._sums(data.texts, data)
        total = sums.sum(axis=0, dtype=float) + self._sums(data.pool.texts, data).sum(axis=0)
        # All words lean one way. Taking that off each word leaves the model linear in the words.
        centre = (total[:-1] / max(total[-1], 1e-9)).astype(np.float32)
        rows, names = (
            each[:, :-1] - each[:, -1:] * centre
            for each in (sums, self._sums(data.class_texts, data))
        )
        weights, self.bias = self._head(rows, names, data, seed)
        featuriser = words.featuriser(self.settings.segmenter)
        self.weights = Weights.of_rows(
            featuriser, words.vectors @ weights - centre @ weights, words.rows
        )

    def _head(
        self, rows: np.ndarray, names: np.ndarray, data: Examples, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return fit_dense(rows, names, data, seed)

    def checked(self, data: Examples) -> Self:
        """Stop before any work if the vectors cannot be had, or are for other texts."""
        if not any(self._sums(each.texts, data).any() for each in (data, data.pool)):
            raise model_errors.VECTORS_DO_NOT_FIT(name=self.settings.vectors)
        return self

    def _words(self, data: Examples) -> WordVectors:
        most = min(
            self.settings.useful_features or MOST_WORDS,
            MOST_WORDS,
            MOST_WEIGHTS // len(data.classes),
        )
        return load_vectors(self.settings.vectors, self.settings.chinese, most)

    def _sums(self, texts: Texts, data: Examples) -> np.ndarray:
        return self._words(data).sums(texts, self.settings.segmenter)


class VectorMeans(VectorModel):
    """How like each class's mean text a text's words are."""

    def _head(
        self, rows: np.ndarray, names: np.ndarray, data: Examples, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = fit_discriminant(rows, names, data.targets.matrix(), data.weights)
        return weights, np.zeros(len(data.classes), np.float32)


class VectorNames(VectorModel):
    """How like each class's name and description a text's words are."""

    def _head(
        self, rows: np.ndarray, names: np.ndarray, data: Examples, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return name_directions(names), np.zeros(len(data.classes), np.float32)
