"""Scoring and filtering texts by chosen classes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fenlei.inference.answers import Answers
from fenlei.inference.predictor import Predictor
from fenlei.io.headers import PROBABILITY
from fenlei.messages import usage_errors
from fenlei.messages.message import option


@dataclass(frozen=True)
class Selection:
    """The classes whose `probability` to add, those with a `threshold`, and the `only` to keep."""

    probability: Sequence[Any] = ()
    threshold: Mapping[Any, float] = field(default_factory=dict)
    only: Sequence[Any] = ()

    @classmethod
    def of(cls, probability: Any, threshold: Mapping[Any, Any] | None, only: Any) -> "Selection":
        least = {label: _probability(label, each) for label, each in (threshold or {}).items()}
        return cls(_several(probability), least, _several(only))

    def deciding(self, predictor: Predictor) -> Predictor:
        """The predictor with these thresholds. Every class that is named is checked here."""
        for name in ("probability", "only"):
            _numbers(predictor, getattr(self, name), name)
        numbers = _numbers(predictor, list(self.threshold), "threshold")
        thresholds = dict(zip(numbers, self.threshold.values(), strict=True))
        decisions = replace(predictor.decisions, thresholds=thresholds)
        return replace(predictor, decisions=decisions) if thresholds else predictor

    def probabilities(self, predictor: Predictor, answers: Answers) -> dict[str, np.ndarray]:
        """By their columns' names. An empty text has none, which is NaN here."""
        return {
            f"{PROBABILITY}{predictor.classes[number]}": np.where(
                answers.empty, np.nan, answers.probabilities[:, number]
            )
            for number in _numbers(predictor, self.probability, "probability")
        }

    def kept(self, predictor: Predictor, answers: Answers) -> np.ndarray:
        return answers.chosen.includes_any(_numbers(predictor, self.only, "only"))


def _probability(label: Any, given: Any) -> float:
    with suppress(TypeError, ValueError):
        if 0 <= float(given) <= 1:
            return float(given)
    raise usage_errors.BAD_THRESHOLD(label=label, least=given)


def _several(labels: Any) -> list[Any]:
    return [] if labels is None else [labels] if np.isscalar(labels) else list(labels)


def _numbers(predictor: Predictor, labels: Sequence[Any], name: str) -> list[int]:
    classes, tree = predictor.classes, predictor.policy.tree
    return [classes.index(tree.class_named(each, classes, option(name))) for each in labels]
