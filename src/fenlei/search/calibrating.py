"""Giving a predictor its confidence and its promises, from rows that its model never saw."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.inference.predictor import Predictor
from fenlei.scoring.confusion import Confusion
from fenlei.scoring.promise import Promise, running_sample_sizes

FEWEST_TEXTS_TO_CALIBRATE = 50


def calibrated(
    predictor: Predictor, scores: np.ndarray, rows: Examples, groups: np.ndarray, metric: str
) -> Predictor:
    """`scores` are the model's for `rows`, or those of models like it that did not see them.

    A row of a class that the model lacks counts against the promise, and in nothing else.
    """
    weights, classes = rows.score_weights, predictor.classes
    own = rows.targets.only_first(len(classes))
    known: Any = slice(None) if own.multilabel or own.values.min() >= 0 else own.values >= 0
    evidence = float(running_sample_sizes(weights, groups)[-1])
    weights_of_evidence = weights * evidence / weights.sum()
    calibration = predictor.calibration.fit(
        scores[known], own[known], weights_of_evidence[known], metric
    )
    judged = predictor.decisions.judge(calibration, scores, rows.texts)
    promise = Promise.fit(judged.sureness, judged.chosen.within(own), weights, groups)
    decisions = predictor.decisions.with_evidence(judged, rows, groups)
    target = promise.default_target
    _, review = decisions.flags(judged, promise.threshold(target), target)
    return replace(
        predictor,
        calibration=calibration,
        calibrated=predictor.about.distinct_texts >= FEWEST_TEXTS_TO_CALIBRATE,
        promise=promise,
        about=predictor.about.expecting(judged.chosen.sizes(weights), evidence),
        decisions=decisions,
        confusion=Confusion.fit(
            own[known], judged.chosen[known], review[known], weights_of_evidence[known]
        ),
    )
