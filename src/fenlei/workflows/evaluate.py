"""Scoring a fitted classifier on labelled data."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier, load
from fenlei.data.copies import split_groups, text_hashes
from fenlei.data.dataset import Dataset
from fenlei.data.examples import number_labels, number_owners
from fenlei.inference.predictor import Answers, Predictor
from fenlei.messages import usage_errors
from fenlei.messages.notes import Note, some
from fenlei.runtime.progress import task
from fenlei.scoring.evaluation import Evaluation, Scored
from fenlei.text.codes import encode
from fenlei.text.normalise import normalise
from fenlei.workflows.drift import promise_notes

_FEWEST_FOR_A_FIRM_SCORE = 100


def evaluate(
    classifier: Classifier | str | os.PathLike[str], data: Any, target_accuracy: float | None = None
) -> Evaluation:
    """Score a classifier, or a model file, on a Dataset or on anything that `read` takes."""
    if not isinstance(classifier, Classifier):
        classifier = load(classifier)
    predictor = classifier.predictor
    data = as_dataset(data, trained_columns=predictor.about.text_columns)
    codes = encode(data.texts)
    positions = np.flatnonzero(codes.lengths)
    if not len(positions):
        raise usage_errors.NOTHING_TO_SCORE()
    classes, truth = _align(predictor, labels_of(data))
    with task("Scoring"):
        answers = predictor.answer([data.texts[at] for at in positions.tolist()], target_accuracy)
    copies = np.unique(text_hashes(codes[positions]), return_inverse=True)[1]
    groups = split_groups(codes[positions], copies, number_owners(data.groups, positions, copies))
    evaluation = Evaluation(
        classifier.model,
        data,
        classes,
        score_answers(answers, truth[positions], len(classes), positions, groups),
        "the test data",
        int(np.argmax(predictor.about.class_sizes)),
        predictor.target_accuracy(target_accuracy),
        weighted=data.weights is not None,
    )
    notes = [Note("plain", text=text) for text in data.notes]
    if unseen := classes[len(predictor.classes) :]:
        notes.append(Note("unseen_labels", classes=some(unseen)))
    if evaluation.weighted:
        notes.append(Note("checked_only", rows=len(data)))
    return with_notes(evaluation, notes + promise_notes(predictor, target_accuracy))


def as_dataset(data: Any, **reading: Any) -> Dataset:
    if isinstance(data, Dataset):
        return data
    from fenlei.io.read import read

    return read(data, **reading)


def labels_of(data: Dataset) -> list[Any]:
    if data.labels is None:
        raise usage_errors.UNLABELLED()
    return data.labels


def score_answers(
    answers: Answers, truth: np.ndarray, classes: int, positions: np.ndarray, groups: np.ndarray
) -> Scored:
    """`classes` also counts any that the model lacks, which come last."""
    unseen = ((0, 0), (0, classes - answers.probabilities.shape[1]))
    probabilities = np.pad(answers.probabilities, unseen)
    members = truth if truth.ndim == 2 else truth[:, None] == np.arange(classes)
    return Scored(
        positions,
        truth,
        np.pad(answers.chosen, unseen) if truth.ndim == 2 else answers.chosen,
        probabilities.argmax(axis=1) if truth.ndim == 2 else answers.chosen,
        answers.confidence,
        probabilities.max(axis=1, where=members, initial=0),
        probabilities.max(axis=1, where=~members, initial=0),
        answers.review,
        groups,
    )


def with_notes(evaluation: Evaluation, notes: list[Note]) -> Evaluation:
    """The evaluation with these notes, after any that its score calls for."""
    own = []
    if not evaluation.beats_baseline:
        own.append(Note("no_better", label=evaluation.classes[evaluation.majority]))
    if (texts := len(np.unique(evaluation.scored.groups))) < _FEWEST_FOR_A_FIRM_SCORE:
        own.append(Note("rough", texts=texts))
    noted = replace(evaluation, notes=(*own, *notes))
    vars(noted).update(intervals=evaluation.intervals, outcomes=evaluation.outcomes)
    return noted


def _align(predictor: Predictor, labels: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The model's classes and then any others, and the labels as numbers among those."""
    given, targets = number_labels(labels)
    if targets.ndim == 2 and not predictor.multilabel:
        if (targets.sum(axis=1) != 1).any():
            raise usage_errors.SEVERAL_LABELS()
        targets = targets.argmax(axis=1)
    classes = list(predictor.classes)
    # A file gives "1" for the model's 1, and may differ in letter case or width.
    known = {spell(str(c)): n for spell in (normalise, str) for n, c in enumerate(classes)}
    numbers = np.empty(len(given), np.int64)
    for at, label in enumerate(given):
        numbers[at] = known.get(str(label), known.get(normalise(str(label)), len(classes)))
        if numbers[at] == len(classes):
            classes.append(label)
    if not predictor.multilabel:
        return classes, numbers[targets]
    rows, columns = np.nonzero(targets) if targets.ndim == 2 else (np.arange(len(labels)), targets)
    truth = np.zeros((len(labels), len(classes)), bool)
    truth[rows, numbers[columns]] = True
    return classes, truth
