"""Honest scores: the whole of `fit`, choosing and calibrating too, runs without the scored rows."""

import time
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fenlei.calibration.selective import running_sample_sizes
from fenlei.classifier import Classifier
from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.evaluation.answering import flagged_by, outcomes_of
from fenlei.evaluation.learning_curve import CurveMaker
from fenlei.evaluation.outcomes import Outcomes
from fenlei.inference.predictor import Predictor
from fenlei.messages import Message, usage_errors
from fenlei.models.registry import MODELS, Cost
from fenlei.runtime.progress import task
from fenlei.search.config import FitConfig
from fenlei.search.fit import share_of

_MOST_ROWS_TO_NEST = 3000
_MOST_ROWS_TO_NEST_A_NETWORK = 1000
_MOST_ROWS_FOR_TEN_FOLDS = 1000
_MOST_ROWS_FOR_TWO_STEPS = 8000
_MOST_HELD_OUT = 100_000
# A fifth of a few large groups, such as hospitals, cannot be like the whole.
_FEWEST_GROUPS_TO_HOLD_OUT = 100


def check_splitting(
    folds: int | None, holdout: float | None, test: Any, repeats: int = 1
) -> Splitting:
    splitting = Splitting(folds, holdout)
    if not (isinstance(repeats, Integral) and repeats >= 1):
        raise usage_errors.BAD_REPEATS(repeats=repeats)
    if test is not None and (splitting or repeats > 1):
        raise usage_errors.TEST_AND_SPLITS()
    return splitting


def usual_splitting(examples: Examples, models: Sequence[str], hurried: bool = False) -> Splitting:
    """Cross-validation for small data, and a held-out part for large.

    A model that lacks a fifth of few rows is about 2 points worse than the saved one, so where
    fitting is cheap and that matters, each model lacks only a tenth.
    """
    rows = len(examples)
    slow = any(model in MODELS and MODELS[model].cost is not Cost.LIGHT for model in models)
    by_tenths = not (slow or hurried)
    if rows <= (_MOST_ROWS_TO_NEST_A_NETWORK if slow else _MOST_ROWS_TO_NEST):
        is_few = rows <= _MOST_ROWS_FOR_TEN_FOLDS or np.ptp(examples.score_weights) > 0
        return Splitting(folds=10 if by_tenths and is_few else 5)
    if running_sample_sizes(np.ones(rows), examples.split_groups)[-1] < _FEWEST_GROUPS_TO_HOLD_OUT:
        return Splitting(folds=5)
    share = max(0.01, min(0.2, round(_MOST_HELD_OUT / rows, 2)))
    return Splitting(
        holdout=share, steps=2 if by_tenths and rows <= _MOST_ROWS_FOR_TWO_STEPS else 1
    )


def outer_splits(examples: Examples, splitting: Splitting, seed: int) -> list[Split]:
    splits = splitting.split(examples, seed)
    if not splits:
        raise usage_errors.CANNOT_SPLIT(
            splitting=splitting.describe(), groups=examples.split_groups.max() + 1
        )
    return splits


def fit_and_score(
    config: FitConfig,
    training: Examples,
    scored: Examples,
    deadline: float | None = None,
    saved: Predictor | None = None,
) -> tuple[Classifier, Outcomes, float]:
    """A classifier of the training rows, how it answers the others, and its seconds to fit.

    It flags by the threshold of the `saved` model, whose behaviour the score is to describe.
    """
    started = time.perf_counter()
    classifier = Classifier(config.model).fit_examples(config, training, deadline)
    seconds = time.perf_counter() - started
    predictor = classifier.predictor.promising_as(saved) if saved else classifier.predictor
    outcomes = outcomes_of(predictor, scored, None)
    return classifier, flagged_by(saved, outcomes) if saved else outcomes, seconds


def score_splits(
    config: FitConfig,
    examples: Examples,
    splits: list[Split],
    deadline: float | None = None,
    saved: Predictor | None = None,
    curve: CurveMaker | None = None,
) -> Outcomes:
    """Fit on one side of each split and score the other, with equal shares of the time left."""
    parts = []
    with task(Message("Scoring on rows kept from the model"), len(splits), len(splits)):
        for done, split in enumerate(splits):
            own = share_of(deadline, 1 / (len(splits) - done))
            training, scored = map(examples.take, split)
            classifier, outcomes, _ = fit_and_score(config, training, scored, own, saved)
            parts.append(outcomes)
            if curve:
                curve.add(classifier, training, scored)
    return Outcomes.join(parts)
