"""A linear model in three parts, so that no unlabelled text is answered by a part that learnt it.

A model that has learnt its own guess for a text is far too sure of that text, and those are the
very texts that people label next. So a hash deals every text to one part, and each part learns from
the unlabelled texts of the others. The file need not say which texts those were.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from fenlei.data.wording import text_hashes, wordings
from fenlei.features.featuriser import Featuriser
from fenlei.features.weights import Weights
from fenlei.messages import Message
from fenlei.models.base import Description
from fenlei.models.linear import Linear
from fenlei.models.weights_model import WeightsModel
from fenlei.runtime import checks
from fenlei.text.texts import Texts

PARTS = 3
Part = tuple[np.ndarray, np.ndarray]
"""Weights, features by classes, and biases."""


def part_numbers(texts: Texts) -> np.ndarray:
    """Texts that differ only in signs or numbers share a part. Saved models depend on this."""
    return texts.shared(part_numbers, _deal)


def _deal(texts: Texts) -> np.ndarray:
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
