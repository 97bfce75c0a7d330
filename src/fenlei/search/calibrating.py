"""Giving a predictor its confidence and its promises, from rows that its model never saw."""

from dataclasses import replace

import numpy as np

from fenlei.data.examples import Examples
from fenlei.inference.predictor import Predictor
from fenlei.scoring.confusion import Confusion
from fenlei.scoring.promise import Promise, running_sample_sizes

FEWEST_TEXTS_TO_CALIBRATE = 50


def calibrated(
    predictor: Predictor, scores: np.ndarray, rows: Examples, groups: np.ndarray, metric: str
) -> Predictor:
    """`scores` are the model's for `rows`, or those of models like it that did not see them."""
    weights = rows.score_weights
    evidence = float(running_sample_sizes(weights, groups)[-1])
    weights_of_evidence = weights * evidence / weights.sum()
    calibration = predictor.calibration.fit(scores, rows.targets, weights_of_evidence, metric)
    judged = predictor.decisions.judge(calibration, scores, rows.texts)
    promise = Promise.fit(judged.sureness, judged.chosen.within(rows.targets), weights, groups)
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
        confusion=Confusion.fit(rows.targets, judged.chosen, review, weights_of_evidence),
    )
