"""Scoring a fitted classifier on labelled data."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier, load
from fenlei.data.agreement import agrees_too_well
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.targets import Targets
from fenlei.inference.predictor import Answers
from fenlei.messages import Message, abridged, score_notes, usage_errors
from fenlei.runtime.progress import task
from fenlei.scoring.evaluation import Evaluation
from fenlei.scoring.outcomes import Outcomes
from fenlei.scoring.promise import SHOWN_TARGETS, Promise
from fenlei.text.normalise import normalise
from fenlei.workflows.drift import promise_notes
from fenlei.workflows.overlap import without_sketched_rows

_FEWEST_FOR_A_FIRM_SCORE = 100
# A model of noisy labels is unsure of clean rows that it gets right, so only guesses are evidence.
_GUESSING = 0.6


def evaluate(
    classifier: Classifier | str | os.PathLike[str], data: Any, target_accuracy: float | None = None
) -> Evaluation:
    """Score a classifier, or a model file, on a Dataset or on anything that `read` takes."""
    if not isinstance(classifier, Classifier):
        classifier = load(classifier)
    predictor = classifier.predictor
    data = as_dataset(data, trained_columns=predictor.about.text_columns)
    evaluation = evaluate_every_row(classifier, data, target_accuracy)
    evaluation = without_sketched_rows(evaluation, predictor.sketch)
    rows = evaluation.outcomes
    if predictor.calibrated and agrees_too_well(rows.confidence, rows.best_correct, _GUESSING):
        evaluation = replace(
            evaluation.only(np.arange(0)), notes=[score_notes.LABELS_ARE_ANSWERS()]
        )
    evaluation.notes.extend(notes_on_score(evaluation, predictor.classes) + data.notes)
    evaluation.notes.extend(promise_notes(predictor, target_accuracy))
    return evaluation


def evaluate_every_row(
    classifier: Classifier, data: Dataset, target_accuracy: float | None = None
) -> Evaluation:
    """Training rows included, and with no notes."""
    predictor = classifier.predictor
    examples = aligned_examples(data, predictor.classes, predictor.calibration.kind)
    with task(Message("Scoring")):
        answers = predictor.answer(examples.texts.raw, target_accuracy)
    return Evaluation(
        classifier.model,
        data,
        outcomes_of(answers, examples, predictor.promise),
        score_notes.TEST_DATA(),
        int(np.argmax(predictor.about.class_sizes)),
        predictor.target_accuracy(target_accuracy),
    )


def as_dataset(data: Any, **reading: Any) -> Dataset:
    if isinstance(data, Dataset):
        return data
    from fenlei.io.read import read

    return read(data, **reading)


def aligned_examples(data: Dataset, known: list[Any], kind: type[Targets]) -> Examples:
    """The rows, with their labels numbered among a model's classes and then any others."""
    examples = Examples.of(data)
    rows, own = examples.targets.pairs()
    if not kind.multilabel and not np.array_equal(rows, np.arange(len(examples))):
        raise usage_errors.SEVERAL_LABELS()
    # A file gives "1" for the model's 1, and may differ in letter case or width.
    spelt = {spell(str(c)): n for spell in (normalise, str) for n, c in enumerate(known)}
    classes, numbers = list(known), np.empty(len(examples.classes), np.int64)
    for at, label in enumerate(examples.classes):
        numbers[at] = spelt.get(str(label), spelt.get(normalise(str(label)), len(classes)))
        if numbers[at] == len(classes):
            classes.append(label)
    return replace(examples, targets=kind.from_pairs(classes, len(examples), (rows, numbers[own])))


def outcomes_of(answers: Answers, scored: Examples, promise: Promise | None) -> Outcomes:
    """Of the rows that count in a score."""
    probabilities = answers.probabilities
    members = scored.targets.members(slice(probabilities.shape[1]))
    return Outcomes(
        scored.targets,
        answers.chosen.among(scored.classes),
        probabilities.argmax(axis=1),
        scored.split_groups,
        scored.score_weights,
        scored.positions,
        answers.confidence,
        probabilities.max(axis=1, where=members, initial=0),
        probabilities.max(axis=1, where=~members, initial=0),
        answers.sureness,
        answers.review,
        _passes(answers.sureness, promise),
    ).take(scored.score_weights > 0)


def under_promise(outcomes: Outcomes, promise: Promise | None, target: float | None) -> Outcomes:
    """The outcomes, flagged by another promise than their own models'."""
    if promise is None or target is None:
        return outcomes
    review = outcomes.sureness < promise.threshold(target)
    return replace(outcomes, review=review, passes=_passes(outcomes.sureness, promise))


def _passes(sureness: np.ndarray, promise: Promise | None) -> np.ndarray:
    return sureness[:, None] >= [promise.threshold(t) if promise else np.inf for t in SHOWN_TARGETS]


def notes_on_score(evaluation: Evaluation, known: list[Any]) -> list[str]:
    """`known` are the model's classes."""
    notes: list[str] = []
    if not evaluation.scores:
        return [] if evaluation.notes else [score_notes.NO_RANDOM_ROWS()]
    if not evaluation.beats_baseline:
        notes.append(score_notes.NO_BETTER(label=known[evaluation.majority]))
    if (texts := len(np.unique(evaluation.outcomes.groups))) < _FEWEST_FOR_A_FIRM_SCORE:
        notes.append(score_notes.ROUGH(texts=texts))
    if unseen := evaluation.classes[len(known) :]:
        notes.append(score_notes.UNSEEN_LABELS(classes=abridged(unseen)))
    if evaluation.data.sampling_weights:
        notes.append(score_notes.CHECKED_ONLY(rows=len(evaluation.outcomes)))
    return notes
