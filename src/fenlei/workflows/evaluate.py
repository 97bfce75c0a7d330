"""Scoring a fitted classifier on labelled data."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier, load
from fenlei.data.agreement import agrees_too_well
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.policy import Policy
from fenlei.data.renaming import renamed
from fenlei.data.targets import Targets
from fenlei.inference.answers import Answers, catching
from fenlei.inference.predictor import Predictor
from fenlei.messages import (
    Message,
    abridged,
    policy_errors,
    policy_notes,
    score_notes,
    usage_errors,
)
from fenlei.runtime.progress import task
from fenlei.scoring.evaluation import Evaluation
from fenlei.scoring.outcomes import Outcomes
from fenlei.scoring.promise import SHOWN_TARGETS
from fenlei.text.normalise import normalise
from fenlei.workflows.against import compare_with_old
from fenlei.workflows.drift import promise_notes
from fenlei.workflows.overlap import without_sketched_rows

_FEWEST_FOR_A_FIRM_SCORE = 100
# A model of noisy labels is unsure of clean rows that it gets right, so only guesses are evidence.
_GUESSING = 0.6

Model = Classifier | str | os.PathLike[str]


def evaluate(
    classifier: Model,
    data: Any,
    target_accuracy: float | None = None,
    *,
    against: Model | None = None,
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
        predictor.target_accuracy(target_accuracy),
        policy=predictor.policy,
    )


def as_classifier(model: Model) -> Classifier:
    return model if isinstance(model, Classifier) else load(model)


def as_dataset(data: Any, **reading: Any) -> Dataset:
    if isinstance(data, Dataset):
        return data
    from fenlei.io.read import read

    return read(data, **reading)


def examples_for(predictor: Predictor, data: Dataset) -> Examples:
    return aligned_examples(data, predictor.classes, predictor.calibration.kind, predictor.policy)


def aligned_examples(
    data: Dataset, known: list[Any], kind: type[Targets], policy: Policy
) -> Examples:
    """The rows, with their labels numbered among a model's classes and then any others."""
    if policy.levels or policy.renames:
        data = renamed(data, policy, known)
    examples = Examples.of(replace(data, policy=Policy()) if data.policy.ignore else data)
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


def outcomes_of(
    predictor: Predictor,
    scored: Examples,
    target_accuracy: float | None,
    raw: bool = False,
    top: int | None = None,
) -> Outcomes:
    """Of the rows that count in a score. With `raw`, the model reads the texts in its own way."""
    parts, groups = [], scored.split_groups
    for rows in np.array_split(np.arange(len(scored)), 1 + len(scored) // predictor.batch_rows):
        part = scored.take(rows)
        answers = predictor.answer(part.texts.raw if raw else part.texts, target_accuracy)
        parts.append(_outcomes(answers, part, groups[rows], predictor, top))
    return Outcomes.join(parts)


def _outcomes(
    answers: Answers, scored: Examples, groups: np.ndarray, predictor: Predictor, top: int | None
) -> Outcomes:
    probabilities = answers.probabilities
    members = scored.targets.members(slice(probabilities.shape[1]))
    ranked = np.empty((len(scored), 0), int) if top is None else answers.top(top)[0]
    return Outcomes(
        scored.targets,
        answers.chosen.among(scored.classes),
        answers.best,
        groups,
        scored.score_weights,
        scored.positions,
        answers.confidence,
        probabilities.max(axis=1, where=members, initial=0),
        probabilities.max(axis=1, where=~members, initial=0),
        answers.sureness,
        answers.review,
        _passes(answers, predictor),
        answers.catching,
        answers.rules,
        answers.risks,
        answers.parents_review,
        np.take_along_axis(members, ranked, axis=1),
    ).take(scored.score_weights > 0)


def flagged_by(predictor: Predictor, outcomes: Outcomes) -> Outcomes:
    """The outcomes, flagged by another promise than their own models'."""
    reasons, review = predictor.flags(outcomes, predictor.target_accuracy())
    parents = np.broadcast_to(review[:, None], outcomes.parents_review.shape)
    passes = _passes(outcomes, predictor)
    return replace(
        outcomes,
        catching=catching(reasons, outcomes.risks),
        review=review,
        passes=passes,
        parents_review=parents,
    )


def _passes(rows: Answers | Outcomes, predictor: Predictor) -> np.ndarray:
    return ~np.stack([predictor.flags(rows, target)[1] for target in SHOWN_TARGETS], axis=1)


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
