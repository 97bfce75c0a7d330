"""Honest scores: the whole of `fit`, choosing and calibrating too, runs without the scored rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fenlei.calibration.selective import running_sample_sizes
from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.evaluation.answering import examples_for, flagged_by, outcomes_of
from fenlei.evaluation.checks.latest import latest_splits, with_latest
from fenlei.evaluation.checks.overlap import (
    known_copies,
    on_new_rows,
    scored_texts,
    without_known_copies,
)
from fenlei.evaluation.learning_curve import CurveMaker
from fenlei.evaluation.outcomes import Outcomes
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import Predictor
from fenlei.messages import Message, cascade_messages, score_notes, usage_errors
from fenlei.models.registry import CHOICES, Cost
from fenlei.runtime.clock import Deadline
from fenlei.runtime.progress import task
from fenlei.search.budget import Budget
from fenlei.search.cascade import held_out_part
from fenlei.search.config import FitConfig
from fenlei.search.fit import fit

_MOST_ROWS_TO_NEST = 3000
_MOST_ROWS_TO_NEST_A_NETWORK = 1000
_MOST_ROWS_FOR_TEN_FOLDS = 1000
_MOST_ROWS_FOR_TWO_STEPS = 8000
_MOST_HELD_OUT = 100_000
# A fifth of a few large groups, such as hospitals, cannot be like the whole.
_FEWEST_GROUPS_TO_HOLD_OUT, _MOST_ROWS_A_GROUP = 100, 5
_WORK_OF_A_REUSING_FIT = 0.03


def usual_splitting(examples: Examples, models: Sequence[str], hurried: bool = False) -> Splitting:
    """Cross-validation for small data, and a held-out part for large.

    A model that lacks a fifth of few rows is about 2 points worse than the saved one, so where
    fitting is cheap and that matters, each model lacks only a tenth.
    """
    rows = len(examples)
    slow = any(CHOICES[model].cost is not Cost.LIGHT for model in models)
    has_few_groups = (
        running_sample_sizes(np.ones(rows), examples.split_groups)[-1]
        < min(_FEWEST_GROUPS_TO_HOLD_OUT, rows / _MOST_ROWS_A_GROUP)
        if rows
        else False
    )
    if all(CHOICES[model].tunes_once for model in models) and not has_few_groups:
        return held_out_part(examples)
    by_tenths = not (slow or hurried)
    if rows <= (_MOST_ROWS_TO_NEST_A_NETWORK if slow else _MOST_ROWS_TO_NEST):
        is_few = rows <= _MOST_ROWS_FOR_TEN_FOLDS or np.ptp(examples.score_weights) > 0
        return Splitting(folds=10 if by_tenths and is_few else 5)
    if has_few_groups:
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
    deadline: Deadline | None = None,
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
    budget: Budget | None = None,
    saved: Predictor | None = None,
    curve: CurveMaker | None = None,
    worth: float = 0,
) -> Outcomes:
    """Fit on one side of each split and score the other."""
    parts = []
    with task(Message("Scoring on rows kept from the model"), len(splits), worth or len(splits)):
        for split in splits:
            own, deadline = budget.turn(config) if budget else (config, None)
            training, scored = map(examples.take, split)
            classifier, outcomes, _ = fit_and_score(own, training, scored, deadline, saved)
            if budget:
                budget.record(classifier.effort_)
            parts.append(outcomes)
            config = config.reusing(classifier.predictor.model)
            if curve:
                curve.add(classifier, training, scored)
    return Outcomes.join(parts)


def evaluate_every_row(
    classifier: Classifier,
    data: Dataset,
    target_accuracy: float | None = None,
    top: int | None = None,
) -> Evaluation:
    """Training rows included, and with no notes."""
    predictor = classifier.predictor
    with task(Message("Scoring")):
        outcomes = outcomes_of(
            predictor, examples_for(predictor, data), target_accuracy, raw=True, top=top
        )
    return Evaluation(
        classifier.model,
        data,
        outcomes,
        score_notes.TEST_DATA(),
        int(np.argmax(predictor.about.class_sizes)),
        predictor.target_for(target_accuracy),
        policy=predictor.policy,
        known_classes=len(predictor.classes),
    )


@dataclass(frozen=True)
class Scored:
    """`predictor` is the one to save, since the latest rows may have set its promises."""

    evaluation: Evaluation
    predictor: Predictor
    test_copies: int | None = None
    scores_without_copies: dict[str, float] | None = None


@dataclass(frozen=True, eq=False)
class Scorer:
    """How a config is scored on this data, and what that costs. `scores_twice` leaves time in a
    budget for `scores_of`."""

    config: FitConfig
    data: Dataset
    examples: Examples
    splitting: Splitting
    test: Dataset | None
    deadline: Deadline | None
    scores_twice: bool = False

    @cached_property
    def splits(self) -> list[Split]:
        if self.test or not len(self.examples):
            return []
        return outer_splits(self.examples, self.splitting, self.config.seed)

    @cached_property
    def later(self) -> list[Split]:
        return latest_splits(self.data, self.examples) if self.splits else []

    @cached_property
    def budget(self) -> Budget:
        """The saved model takes the first turn."""
        again = (len(self.splits) or 1) * self.scores_twice
        return Budget(self.deadline, 1 + len(self.splits + self.later) + again)

    @property
    def _tunes_once(self) -> bool:
        return CHOICES[self.config.model].tunes_once

    @property
    def is_reusing(self) -> bool:
        """Whether the fits on its splits reuse the saved model's slow stage."""
        return self._tunes_once and self.splitting == held_out_part(self.examples)

    @property
    def work(self) -> float:
        """In fits like that of the saved model. A later split reuses an earlier one's stage."""
        return self._work_on_splits + (bool(self.later) if self._tunes_once else len(self.later))

    @property
    def title(self) -> Message:
        if self._tunes_once and self.work >= 1:
            return cascade_messages.TUNED_AGAIN(times=1 + int(self.work))
        return Message("Training and scoring")

    def curve_maker(self) -> CurveMaker | None:
        """None where a model on fewer rows cannot be made cheaply in the same way."""
        is_costly = self.config.searches or self.config.max_size or self._tunes_once
        return None if is_costly else CurveMaker(self.config)

    @property
    def _work_on_splits(self) -> float:
        return len(self.splits) * (_WORK_OF_A_REUSING_FIT if self.is_reusing else 1)

    def score(self, classifier: Classifier, curve: CurveMaker | None) -> Scored:
        if self.test:
            return self._on_test(classifier, self.test, curve)
        examples, saved = self.examples, classifier.predictor
        config = self.config.reusing(saved.model)
        if self.splits:
            worth = self._work_on_splits
            outcomes = score_splits(config, examples, self.splits, self.budget, saved, curve, worth)
        else:
            outcomes = outcomes_of(saved, examples, None)
        majority = int(examples.targets.sizes(examples.score_weights).argmax())
        method = self.splitting.describe(len(self.splits))
        evaluation = Evaluation(
            config.model,
            self.data,
            outcomes,
            method,
            majority,
            saved.target_for(),
            policy=examples.policy,
            is_cross_validated=bool(self.splitting.folds),
        )
        if self.later and evaluation.scores:
            latest = score_splits(config, examples, self.later, self.budget, saved)
            return Scored(*with_latest(evaluation, latest, saved))
        return Scored(evaluation, saved)

    def scores_of(self, changed: Dataset) -> dict[str, float]:
        """The same way of fitting and scoring, on other data."""
        config, rows = self.config, Examples.of(changed, self.test)
        if self.test:
            fitted = Classifier(config.model).fit_examples(config, rows, self.deadline)
            return on_new_rows(evaluate_every_row(fitted, self.test), fitted.predictor).scores
        if self.is_reusing:
            config = config.reusing(fit(config, rows)[0].model)
        splits = outer_splits(rows, self.splitting, config.seed)
        return score_splits(config, rows, splits, Budget(self.deadline, len(splits))).scores()

    def _on_test(self, classifier: Classifier, test: Dataset, curve: CurveMaker | None) -> Scored:
        evaluation, examples = evaluate_every_row(classifier, test), self.examples
        texts = scored_texts(evaluation, classifier.predictor)
        copied = known_copies(texts, examples)
        if curve:
            scored = examples_for(
                classifier.predictor, replace(test, texts=list(examples.policy.visible(test.texts)))
            )
            seen = np.isin(scored.positions, evaluation.outcomes.positions[copied])
            curve.add(classifier, examples, scored.take(np.flatnonzero(~seen)))
        without = evaluation.only(~copied).scores or None
        return Scored(
            without_known_copies(evaluation, copied, texts),
            classifier.predictor,
            int(copied.sum()),
            without,
        )
