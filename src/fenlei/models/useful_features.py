"""Keeping only the n-grams that a quick linear model leans on most."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.vocabulary import TFIDF, Vocabulary
from fenlei.models.emphasis import column_energies
from fenlei.models.svm import fit_svm


@dataclass(frozen=True)
class UsefulFeatures(FeatureSet):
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
