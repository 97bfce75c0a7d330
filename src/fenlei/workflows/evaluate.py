"""Scoring a fitted classifier on labelled data."""

from dataclasses import replace
from typing import Any

from fenlei.classifier import Classifier
from fenlei.evaluation.against import compare_with_old
from fenlei.evaluation.checks.drift import promise_notes
from fenlei.evaluation.checks.overlap import on_new_rows
from fenlei.evaluation.checks.score import check_against_training, check_score
from fenlei.evaluation.outer import evaluate_every_row
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import (
    policy_errors,
    policy_notes,
)
from fenlei.workflows.spec import ModelSource, as_classifier, as_dataset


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
    evaluation = on_new_rows(every_row, predictor)
    notes = [*evaluation.notes, *check_against_training(evaluation, predictor.about)]
    if isinstance(old, Classifier):
        if not evaluation.scores:
            raise policy_errors.NOTHING_TO_COMPARE()
        evaluation = replace(evaluation, against=compare_with_old(every_row, classifier, old))
        if None in (predictor.sketch, old.predictor.sketch):
            notes.append(policy_notes.NO_SKETCH())
    notes += [*check_score(evaluation), *data.notes, *promise_notes(predictor, target_accuracy)]
    return replace(evaluation, notes=notes)
