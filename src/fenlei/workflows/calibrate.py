"""Calibrating a model that fastText trained, on labelled rows that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier
from fenlei.evaluation.answering import examples_for
from fenlei.messages import abridged, model_errors, score_notes
from fenlei.models.registry import is_converted
from fenlei.search.calibrating import FEWEST_TEXTS_TO_CALIBRATE, calibrated
from fenlei.workflows.evaluate import evaluate
from fenlei.workflows.spec import ModelSource, as_classifier, as_dataset


def calibrate(model: ModelSource, data: Any) -> Classifier:
    """The model with confidence, review flags and a score from these rows."""
    classifier = as_classifier(model)
    predictor, data = classifier.predictor, as_dataset(data, **classifier.predictor.reading)
    if not is_converted(predictor.model):
        raise model_errors.ONLY_FASTTEXT_TAKES_DATA()
    rows, classes = examples_for(predictor, data), predictor.classes
    known = rows.take(np.flatnonzero(rows.targets.members(slice(len(classes))).any(axis=1)))
    if known.distinct_texts < FEWEST_TEXTS_TO_CALIBRATE:
        counts = {"fewest": FEWEST_TEXTS_TO_CALIBRATE, "found": known.distinct_texts}
        raise model_errors.FEW_ROWS_TO_CALIBRATE(classes=abridged(classes), **counts)
    if rows.targets.sizes().tolist() == predictor.about.class_sizes:
        raise model_errors.CALIBRATING_ON_TRAINING_ROWS()
    # Before calibrating, since a threshold that is fitted to these rows would flatter it.
    about = replace(
        predictor.about,
        text_columns=data.text_columns,
        label_columns=data.label_columns,
        scores=evaluate(classifier, data).scores,
        scored_by=score_notes.TEST_DATA(),
    )
    scores = np.concatenate(predictor.by_chunk(predictor.model.scores, rows.texts.raw))
    made = calibrated(replace(predictor, about=about), scores, rows, rows.split_groups, "accuracy")
    return Classifier(classifier.model).become(replace(made, calibrated=True), {})
