"""Scoring a fitted classifier on labelled data."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.calibration.selective import is_clearly_below
from fenlei.classifier import Classifier
from fenlei.data.agreement import agrees_too_well
from fenlei.data.dataset import Dataset
from fenlei.evaluation.against import compare_with_old
from fenlei.evaluation.answering import examples_for, outcomes_of
from fenlei.evaluation.checks.drift import promise_notes
from fenlei.evaluation.checks.overlap import without_sketched_rows
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import About
from fenlei.messages import (
    Message,
    abridged,
    policy_errors,
    policy_notes,
    score_notes,
)
from fenlei.runtime.progress import task
from fenlei.workflows.arguments import ModelSource, as_classifier, as_dataset

_FEWEST_FOR_A_FIRM_SCORE = 100
# A model of noisy labels is unsure of clean rows that it gets right, so only guesses are evidence.
_GUESSING = 0.6
_LEAST_OF_USUAL, _NEARLY_PERFECT = 0.4, 0.95  # As a share of the usual mistakes; as a score.


def evaluate(
    classifier: ModelSource,
    data: Any,
    target_accuracy: float | None = None,
    *,
    against: ModelSource | None = None,
    top: int | None = None,
) -> Evaluation:
    """Score a classifier, or a model file, on a Dataset or on anything that `read` takes.

    `against` is an older model to compare it with. `top` adds precision and recall at 1 to that k.
    """
    classifier, old = as_classifier(classifier), against and as_classifier(against)
    predictor = classifier.predictor
    data = as_dataset(data, **predictor.reading)
    every_row = evaluate_every_row(classifier, data, target_accuracy, top)
    evaluation = without_sketched_rows(every_row, predictor)
    rows = evaluation.outcomes
    if predictor.calibrated and agrees_too_well(rows.confidence, rows.best_correct, _GUESSING):
        evaluation = replace(
            evaluation.only(np.arange(0)), notes=[score_notes.LABELS_ARE_ANSWERS()]
        )
    evaluation.notes.extend(_notes_on_flattery(evaluation, predictor.about))
    if isinstance(old, Classifier):
        if not evaluation.scores:
            raise policy_errors.NOTHING_TO_COMPARE()
        evaluation = replace(evaluation, against=compare_with_old(every_row, classifier, old))
        if None in (predictor.sketch, old.predictor.sketch):
            evaluation.notes.append(policy_notes.NO_SKETCH())
    evaluation.notes.extend(notes_on_score(evaluation, predictor.classes) + data.notes)
    evaluation.notes.extend(promise_notes(predictor, target_accuracy))
    return evaluation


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


def _notes_on_flattery(evaluation: Evaluation, about: About) -> list[str]:
    """Reworded copies miss the sketch, and show only in a score that is too good."""
    usual, rows = about.scores.get(evaluation.headline), evaluation.outcomes
    if usual is None or not evaluation.scores:
        return []
    mistakes, least = 1 - evaluation.scores[evaluation.headline], _LEAST_OF_USUAL * (1 - usual)
    is_too_good = usual < _NEARLY_PERFECT and is_clearly_below(mistakes, rows.sample_size, least)
    return [score_notes.FAR_ABOVE_HELD_OUT(usual=usual)] * is_too_good


def _note_on_never_given(evaluation: Evaluation) -> str:
    classes, caught = evaluation.never_given, dict(evaluation.policy.catch)
    loose = [each for each in classes if each not in caught]
    note = score_notes.NEVER_GIVEN if loose else score_notes.ONLY_CAUGHT
    return note(classes=abridged(classes, 3), catch=f"{(loose or classes)[0]}=0.9")


def notes_on_score(evaluation: Evaluation, known: list[Any]) -> list[str]:
    """`known` are the model's classes."""
    notes: list[str] = []
    if not evaluation.scores:
        return [] if evaluation.notes else [score_notes.NO_RANDOM_ROWS()]
    if evaluation.never_given:
        notes.append(_note_on_never_given(evaluation))
    if not evaluation.beats_baseline:
        notes.append(score_notes.NO_BETTER(label=known[evaluation.majority]))
    if (texts := len(np.unique(evaluation.outcomes.groups))) < _FEWEST_FOR_A_FIRM_SCORE:
        notes.append(score_notes.ROUGH(texts=texts))
    if unseen := evaluation.classes[len(known) :]:
        notes.append(score_notes.UNSEEN_LABELS(classes=abridged(unseen)))
    if evaluation.data.sampling_weights:
        notes.append(score_notes.CHECKED_ONLY(rows=len(evaluation.outcomes)))
    return notes
