"""All that may be asked for beside the label: chosen classes, levels, guesses and reasons."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fenlei.inference.answers import Answers, Guess, LevelPrediction, Prediction
from fenlei.inference.explanations import explanations
from fenlei.inference.predictor import Predictor
from fenlei.io.headers import PROBABILITY
from fenlei.messages import usage_errors
from fenlei.messages.message import option
from fenlei.runtime.process import collector_paused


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
        if not (self.probability or self.only or self.threshold):
            return predictor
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


@collector_paused()
def full_predictions(
    predictor: Predictor,
    texts: Sequence[str],
    target_accuracy: float | None,
    top: int | None,
    explain: bool,
    selection: Selection,
) -> list[Prediction]:
    predictor = selection.deciding(predictor)
    found: list[Prediction] = []
    for first, batch, answers in answered(predictor, texts, target_accuracy, top, selection):
        found += described(predictor, batch, answers, top, explain, selection, first)
    return found


def answered(
    predictor: Predictor,
    texts: Sequence[str],
    target_accuracy: float | None,
    top: int | None,
    selection: Selection,
) -> Iterator[tuple[int, Sequence[str], Answers]]:
    """Each batch's first row, texts and answers. There is always one."""
    size, in_full = predictor.batch_rows, top is not None or bool(selection.probability)
    for first in range(0, len(texts) or 1, size):
        batch = texts[first : first + size] if len(texts) > size else texts
        yield first, batch, predictor.answer(batch, target_accuracy, in_full)


def described(
    predictor: Predictor,
    texts: Sequence[str],
    answers: Answers,
    top: int | None,
    explain: bool,
    selection: Selection,
    first: int = 0,
) -> list[Prediction]:
    more: dict[str, Sequence[Any]] = {}
    if predictor.decisions.levels:
        more["levels"] = _levels(predictor, answers)
    if top is not None:
        more["top"] = _top(predictor, answers, top)
    if explain:
        more["explanation"] = explanations(predictor, texts)
    for name, shares in selection.probabilities(predictor, answers).items():
        more[name] = [share if share == share else None for share in shares.tolist()]
    predictions: list[Any] = predictor.worded(answers)
    for name, values in more.items():
        for prediction, value in zip(predictions, values, strict=True):
            prediction[name] = value
    if not selection.only:
        return predictions
    kept = np.flatnonzero(selection.kept(predictor, answers)).tolist()
    return [predictions[index] | {"index": first + index} for index in kept]


def _levels(predictor: Predictor, answers: Answers) -> list[list[LevelPrediction]]:
    levels = []
    for level, columns in zip(predictor.decisions.level_names, answers.by_level(), strict=True):
        labels = level.targets(answers.chosen).labels()
        rows = zip(labels, *(each.tolist() for each in columns), strict=True)
        levels.append([LevelPrediction(label=n, confidence=c, review=r) for n, c, r in rows])
    return list(map(list, zip(*levels, strict=True)))


def _top(predictor: Predictor, answers: Answers, count: int) -> list[list[Guess]]:
    rows = zip(*(each.tolist() for each in answers.top(count)), strict=True)
    classes = predictor.classes
    return [
        [Guess(label=classes[n], confidence=share) for n, share in zip(*row, strict=True) if n >= 0]
        for row in rows
    ]
