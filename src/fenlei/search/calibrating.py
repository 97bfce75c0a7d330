"""Giving a predictor its confidence and its promises, from rows that its model never saw."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.calibration.profiles import Profiles
from fenlei.calibration.quantification import Quantifier
from fenlei.calibration.selective import (
    DEFAULT_TARGETS,
    Promise,
    Target,
    is_clearly_below,
    running_sample_sizes,
)
from fenlei.data.examples import Examples
from fenlei.data.targets import Targets
from fenlei.inference.answers import Judgement
from fenlei.inference.predictor import Predictor

FEWEST_TEXTS_TO_CALIBRATE = 50


def calibrated(
    predictor: Predictor,
    scores: np.ndarray,
    rows: Examples,
    groups: np.ndarray,
    metric: str,
    with_profiles: bool = True,
) -> Predictor:
    """`scores` are the model's for `rows`, or those of models like it that did not see them.

    A row of a class that the model lacks counts against the promise, and in nothing else.
    """
    own, known = _among_classes(rows.targets, predictor)
    weights = _as_evidence(rows.score_weights, groups)
    calibration = predictor.calibration.fit(scores[known], own[known], weights[known], metric)
    decisions = predictor.decisions
    if with_profiles and not own.multilabel:
        confidence = calibration.probabilities(scores).max(axis=1)
        decisions = replace(decisions, profiles=Profiles.fit(scores, confidence))
    predictor = replace(
        predictor,
        calibration=calibration,
        calibrated=predictor.about.distinct_texts >= FEWEST_TEXTS_TO_CALIBRATE,
        decisions=decisions,
    )
    judged = decisions.judge(calibration, scores, rows.texts)
    return with_promises(
        predictor, judged, rows.targets, rows.score_weights, groups, rows.stands_for
    )


def with_promises(
    predictor: Predictor,
    judged: Judgement,
    truth: Targets,
    weights: np.ndarray,
    groups: np.ndarray,
    stands_for: np.ndarray | None = None,
) -> Predictor:
    """All that a model says of its own mistakes rests on one set of held-out rows: the review
    threshold, the classes to catch, the expected mix of classes and the confusion."""
    (own, known), evidence = _among_classes(truth, predictor), _as_evidence(weights, groups)
    predictor = replace(
        predictor,
        promise=Promise.fit(
            judged.certainty, judged.chosen.within(own), weights, groups, stands_for
        ),
        about=predictor.about.expecting(judged.chosen.sizes(weights), float(evidence.sum())),
        decisions=predictor.decisions.with_evidence(judged, truth, weights, groups),
    )
    if predictor.target is None or predictor.target.chosen_by == "default":
        predictor = replace(predictor, target=_default_target(predictor, judged, evidence))
    _, review = predictor.flags(judged, predictor.target_accuracy())
    quantifier = Quantifier.fit(own[known], judged.chosen[known], review[known], evidence[known])
    return replace(predictor, quantifier=quantifier)


def _default_target(predictor: Predictor, judged: Judgement, evidence: np.ndarray) -> Target:
    """The highest that flags under half of the rows, by a margin that new rows will keep."""
    for target in DEFAULT_TARGETS:
        flagged = float(np.average(predictor.flags(judged, target)[1], weights=evidence))
        if is_clearly_below(flagged, evidence.sum(), 0.5):
            break
    return Target(target, "default")


def _among_classes(truth: Targets, predictor: Predictor) -> tuple[Targets, Any]:
    """The truth without the classes that the model lacks, and the rows that still have one."""
    own = truth.only_first(len(predictor.classes))
    return own, slice(None) if own.multilabel or own.values.min() >= 0 else own.values >= 0


def _as_evidence(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The weights, scaled to add up to the effective number of rows."""
    return weights * running_sample_sizes(weights, groups)[-1] / weights.sum()
