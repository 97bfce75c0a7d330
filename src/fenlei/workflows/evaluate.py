"""Scoring a fitted classifier on labelled data."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier, load
from fenlei.data.copies import text_hashes
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.targets import Targets
from fenlei.inference.predictor import Answers
from fenlei.messages import Message, abridged, score_notes, usage_errors
from fenlei.runtime.progress import task
from fenlei.scoring.evaluation import Evaluation
from fenlei.scoring.outcomes import Outcomes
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
    examples = aligned_examples(data, predictor.classes, predictor.calibration.kind)
    with task(Message("Scoring")):
        answers = predictor.answer(examples.texts.raw, target_accuracy)
    evaluation = Evaluation(
        classifier.model,
        data,
        outcomes_of(answers, examples),
        score_notes.TEST_DATA(),
        int(np.argmax(predictor.about.class_sizes)),
        predictor.target_accuracy(target_accuracy),
    )
    evaluation.notes.extend(notes_on_score(evaluation, predictor.classes) + data.notes)
    evaluation.notes.extend(promise_notes(predictor, target_accuracy))
    return evaluation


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


def outcomes_of(answers: Answers, scored: Examples) -> Outcomes:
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
        answers.review,
    )


def copies_of_training_rows(evaluation: Evaluation, training: Examples) -> np.ndarray:
    """Whether each scored row is one."""
    hashes = text_hashes(encode(evaluation.data.texts))[evaluation.outcomes.positions]
    return np.isin(hashes, text_hashes(training.texts.codes))


def notes_on_score(evaluation: Evaluation, known: list[Any]) -> list[str]:
    """`known` are the model's classes."""
    notes: list[str] = []
    if not evaluation.beats_baseline:
        notes.append(score_notes.NO_BETTER(label=known[evaluation.majority]))
    if (texts := len(np.unique(evaluation.outcomes.groups))) < _FEWEST_FOR_A_FIRM_SCORE:
        notes.append(score_notes.ROUGH(texts=texts))
    if unseen := evaluation.classes[len(known) :]:
        notes.append(score_notes.UNSEEN_LABELS(classes=abridged(unseen)))
    if evaluation.data.sampling_weights:
        notes.append(score_notes.CHECKED_ONLY(rows=len(evaluation.data)))
    return notes
