"""Scoring a fitted classifier on labelled data."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.values import MISSING, as_list
from fenlei.evaluation.against import compare_with_column, compare_with_old
from fenlei.evaluation.checks.drift import promise_notes
from fenlei.evaluation.checks.overlap import on_new_rows
from fenlei.evaluation.checks.score import check_against_training, check_score
from fenlei.evaluation.outer import evaluate_every_row
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import (
    llm_messages,
    policy_errors,
    policy_notes,
    usage_errors,
)
from fenlei.workflows.spec import ModelSource, as_classifier, as_dataset


def evaluate(
    classifier: ModelSource,
    data: Any,
    target_accuracy: float | None = None,
    *,
    against: ModelSource | None = None,
    against_column: str | Sequence[Any] | None = None,
    top: int | None = None,
) -> Evaluation:
    """Score a classifier, or a model file, on a Dataset or on anything that `read` takes.

    `against` is an older model to compare it with. `top` adds precision and recall at 1 to that k.
    `against_column` names a column of another system's answers, or lists one for each of a
    Dataset's rows.
    """
    if against and against_column is not None:
        raise llm_messages.TWO_RIVALS()
    classifier, old = as_classifier(classifier), against and as_classifier(against)
    predictor = classifier.predictor
    source, data = data, as_dataset(data, **predictor.reading)
    answers = None if against_column is None else _answers(against_column, source, data)
    every_row = evaluate_every_row(classifier, data, target_accuracy, top)
    evaluation = on_new_rows(every_row, predictor)
    notes = [*evaluation.notes, *check_against_training(evaluation, predictor.about)]
    if isinstance(old, Classifier):
        if not evaluation.scores:
            raise policy_errors.NOTHING_TO_COMPARE()
        evaluation = replace(evaluation, against=compare_with_old(every_row, classifier, old))
        if None in (predictor.sketch, old.predictor.sketch):
            notes.append(policy_notes.NO_SKETCH())
    if answers is not None:
        if not evaluation.scores:
            raise llm_messages.NOTHING_SCORED()
        compared = compare_with_column(evaluation, classifier, answers)
        evaluation, notes = replace(evaluation, against=compared), notes + compared.notes
    notes += [*check_score(evaluation), *data.notes, *promise_notes(predictor, target_accuracy)]
    return replace(evaluation, notes=notes)


def _answers(column: Any, source: Any, data: Dataset) -> list[Any]:
    """For each row, a list of names or None."""
    if isinstance(column, str):
        from fenlei.reading.read import read_answers

        if source is data and not (data.sources and all(map(os.path.exists, data.sources))):
            raise llm_messages.COLUMN_WITHOUT_FILE()
        source = data.sources if source is data else source
        return read_answers(source, data, column)
    given = as_list(column, "against_column")
    if len(given) != len(data):
        raise usage_errors.UNEQUAL_LENGTHS(texts=len(data), count=len(given), name="against_column")
    return [
        None if str(own) in MISSING else [str(own)] if np.isscalar(own) else list(map(str, own))
        for own in given
    ]
