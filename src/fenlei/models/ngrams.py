"""What a model reads: the settings that choose its n-grams, and its feature vectors."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.hashing import CHAR, SUBWORD, WORD
from fenlei.features.projection import Projection, project
from fenlei.features.vocabulary import LONGEST_NGRAM, TFIDF, WEIGHTINGS, Grams, Limits, Vocabulary
from fenlei.messages import Message
from fenlei.models.base import Model
from fenlei.models.settings import FLAG, Settings, choice, integer, number, setting, span, word_list
from fenlei.models.svm import column_energies, fit_svm
from fenlei.runtime.checks import State
from fenlei.runtime.imports import Sparse
from fenlei.text.segment import BUILT_IN, Segmenter
from fenlei.text.texts import Texts, is_southeast_asian

TOKENS = choice("char", "word", "both")
LONG_TEXT = 200
"""The mean length, in characters, from which texts count as documents."""


@dataclass(frozen=True)
class TokenSettings(Settings):
    tokens: str | None = setting(
        None, TOKENS, "Read characters, words or both.", ("char", "word", "both")
    )
    stopwords: tuple[str, ...] = setting(
        (), word_list(BUILT_IN), "Words to drop. Negations are never dropped."
    )
    dictionary: tuple[str, ...] = setting(
        (), word_list(first_word_only=True), "Words that segmenting must keep whole."
    )
    min_df: int = setting(2, integer(1), "Keep a feature found in this many different texts.")
    max_df: float = setting(1.0, number(0.0001, 1), "Drop a feature found in a larger share.")
    max_features: int | None = setting(None, integer(1), "Keep only the commonest features.")

    @property
    def segmenter(self) -> Segmenter:
        return Segmenter(self.dictionary, self.stopwords)

    def limits(self, most: int | None = None) -> Limits:
        return Limits(self.min_df, self.max_df, self.max_features or most)


@dataclass(frozen=True)
class NgramSettings(TokenSettings):
    ngrams: tuple[int, int] | None = setting(
        None, span(LONGEST_NGRAM), "Lengths of n-gram.", ("1-1", "1-2", "1-3", "2-4")
    )
    weighting: str | None = setting(
        None, choice(*WEIGHTINGS), "How n-grams are weighed.", ("tfidf", "binary")
    )

    edges: int | None = setting(
        None, integer(0, LONGEST_NGRAM), "Also mark a text's first and last 1 to N tokens."
    )
    lead: int | None = setting(
        None, integer(0), "Also read the first N characters as features of their own."
    )

    useful_features: int | None = setting(
        None, integer(1), "Keep only the features that tell the classes apart best."
    )

    def feature_set(
        self, texts: Texts, weighting: str = "tfidf", most: int | None = None, edges: int = 0
    ) -> FeatureSet:
        """The features for these texts; the arguments are the model's own defaults."""
        chinese = texts.mostly_chinese()
        tokens = self.tokens or _usual_tokens(texts, chinese, bool(self.dictionary))
        edges = edges if self.edges is None else self.edges
        words = Grams(WORD, *(self.ngrams or (1, 2)), edges)
        lengths = (1, 4 if is_southeast_asian(texts) else 2) if chinese else (2, 4)
        characters = Grams(CHAR, *(self.ngrams or lengths), edges)
        both = [characters, words] if chinese else [words, Grams(SUBWORD, *(self.ngrams or (3, 4)))]
        grams = {"char": [characters], "word": [words], "both": both}[tokens]
        if self.lead:
            first = replace(grams[0] if tokens == "word" else characters, edges=0, lead=self.lead)
            # Beside words and subwords, shorter runs add no accuracy, and triple the lead's time.
            only_longest = tokens == "both" and not (chinese or self.ngrams)
            grams.append(replace(first, low=first.high) if only_longest else first)
        chosen = WEIGHTINGS.index(self.weighting or weighting)
        made = tuple(grams), chosen, self.limits(most), self.segmenter
        useful = self.useful_features
        return UsefulFeatures(*made, useful) if useful else FeatureSet(*made)


@dataclass(frozen=True)
class ReducibleSettings(NgramSettings):
    pca: int = setting(0, integer(0, 10_000), "Reduce to this many components first; 0 is off.")


@dataclass(frozen=True)
class GraphSettings(NgramSettings):
    """The settings of a model that an ONNX graph can compute."""

    onnx: bool = setting(False, FLAG, "Use only what an ONNX file can carry, as -o M.onnx does.")

    @property
    def segmenter(self) -> Segmenter:
        return replace(super().segmenter, cuts=not self.onnx)

    def feature_set(
        self, texts: Texts, weighting: str = "tfidf", most: int | None = None, edges: int = 0
    ) -> FeatureSet:
        """A graph has no segmenter, so it reads Chinese by characters."""
        own = replace(self, tokens="char") if self.onnx and texts.mostly_chinese() else self
        return NgramSettings.feature_set(own, texts, weighting, most, edges)


def _usual_tokens(texts: Texts, chinese: bool, has_dictionary: bool) -> str:
    if chinese:
        return "both" if has_dictionary else "char"
    return "word" if texts.mean_length() > LONG_TEXT else "both"


@dataclass(frozen=True)
class UsefulFeatures(FeatureSet):
    """Only the n-grams that a quick linear model leans on most."""

    most_useful: int = 0

    def fit(self, data: Examples) -> Featuriser:
        ranked = FeatureSet(self.grams, TFIDF, self.limits, self.segmenter).fit(data)
        every = ranked if self.weighting == TFIDF else super().fit(data)
        if every.width <= self.most_useful:
            return every
        # The commonest come first, and are the best guess where there are no labels.
        worth = -np.concatenate([each.idf for each in ranked.vocabularies])
        if data.classes:
            matrix, costs = ranked.matrix(data.texts), np.ones(len(data.classes))
            weights, _ = fit_svm(matrix, data.targets, data.weights, costs, seed=0)
            worth = np.einsum("fc,fc->f", weights, weights) * column_energies(matrix)
        kept = np.zeros(every.width, bool)
        kept[np.argsort(-worth, kind="stable")[: self.most_useful]] = True
        vocabularies = [
            Vocabulary(each.grams, each.keys[kept[first:last]], each.idf[kept[first:last]])
            for each, (first, last) in zip(every.vocabularies, pairwise(every.bounds), strict=True)
        ]
        return Featuriser(vocabularies, self.weighting, self.segmenter)


class NgramModel(Model):
    @abstractmethod
    def feature_set(self, data: Examples) -> FeatureSet: ...

    def prepare(self, data: Examples) -> None:
        self.feature_set(data).fit_matrix(data)


class RowsModel(NgramModel):
    """The base of models that look at a text's whole feature vector."""

    settings: ReducibleSettings
    featuriser: Featuriser
    projection: Projection | None

    def feature_set(self, data: Examples) -> FeatureSet:
        return self.settings.feature_set(data.texts)

    def fit_rows(self, data: Examples, seed: int) -> Sparse:
        self.featuriser, matrix = self.feature_set(data).fit_matrix(data)
        self.projection = Projection.fit(matrix, self.settings.pca, seed)
        return project(matrix, self.projection)

    def rows(self, texts: Texts) -> Sparse:
        return project(self.featuriser.matrix(texts), self.projection)

    @property
    def width(self) -> int:
        return len(self.projection.offset) if self.projection else max(self.featuriser.width, 1)

    def input_layers(self) -> list[str]:
        reduced = [Message("PCA to {width}", width=self.width)] if self.projection else []
        return [self.featuriser.describe(), *reduced]

    def state(self) -> State:
        return {
            "features": self.featuriser.state(),
            "projection": self.projection and self.projection.state(),
        }

    def restore_rows(self, state: State) -> None:
        self.featuriser = Featuriser.restore(state["features"])
        reduced = state["projection"]
        self.projection = Projection.restore(reduced, self.featuriser.width) if reduced else None
