"""Answers as plain records, with all that may be asked for beside the label."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fenlei.inference.answers import Answers, Guess, LevelPrediction, Prediction
from fenlei.inference.explanations import explanations
from fenlei.inference.predictor import Predictor
from fenlei.inference.selection import Selection
from fenlei.runtime.process import collector_paused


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
    answers = predictor.answer(texts, target_accuracy)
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
    return [predictions[index] | {"index": index} for index in kept]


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
