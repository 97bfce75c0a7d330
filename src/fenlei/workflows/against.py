"""Scoring a new model and an old one on the same rows."""

from dataclasses import replace

import numpy as np
import polars as pl

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.renaming import present_names
from fenlei.data.targets import Targets
from fenlei.messages import abridged, policy_errors
from fenlei.scoring.against import Against, WorseClass
from fenlei.scoring.evaluation import Evaluation
from fenlei.scoring.outcomes import Outcomes, paired_difference
from fenlei.text.normalise import normalise
from fenlei.workflows.overlap import sketch_hits


def compare_with_old(every_row: Evaluation, new: Classifier, old: Classifier) -> Against:
    """On the rows that neither model saw."""
    unseen = np.ones(len(every_row.outcomes), bool)
    for classifier in (new, old):
        if (hits := sketch_hits(every_row, classifier.predictor)) is not None:
            unseen &= ~hits
    return compare_on(unseen, every_row, new, old)


def compare_on(
    unseen: np.ndarray, every_row: Evaluation, new: Classifier, old: Classifier
) -> Against:
    rows, data = every_row.outcomes, every_row.data
    answers = _old_answers(every_row, new, old)
    rows = replace(
        rows,
        truth=rows.truth.among(answers.classes),
        predicted=rows.predicted.among(answers.classes),
    )
    before = replace(rows, predicted=answers)
    if not unseen.any():
        raise policy_errors.NOTHING_TO_COMPARE()
    rows, before = rows.take(unseen), before.take(unseen)
    was, now = (each.truth.matches(each.predicted) for each in (before, rows))
    shares = paired_difference(was, now, rows.weights, rows.groups)
    return Against(len(rows), *shares, _worse_classes(before, rows), _changed(data, before, rows))


def _old_answers(evaluation: Evaluation, new: Classifier, old: Classifier) -> Targets:
    """Under the new model's names, so that a renamed or merged class is no mistake."""
    rows, theirs = evaluation.outcomes, old.predictor.classes
    names = present_names(theirs, new.predictor.policy, rows.truth.classes).values()
    spelt = {normalise(str(label)): at for at, label in enumerate(rows.truth.classes)}
    shared = [spelt.get(normalise(str(name)), -1) for name in names]
    if max(shared) < 0 or old.predictor.multilabel != rows.truth.multilabel:
        raise policy_errors.OTHER_KIND_OF_MODEL(
            new=abridged(new.predictor.classes), old=abridged(theirs)
        )
    classes = rows.truth.classes + theirs
    numbers = np.where(
        np.array(shared) >= 0, shared, len(rows.truth.classes) + np.arange(len(theirs))
    )
    given, own = old.predictor.answer(
        [evaluation.data.texts[at] for at in rows.positions]
    ).chosen.pairs()
    return rows.truth.from_pairs(classes, len(rows), (given, numbers[own]))


def _worse_classes(before: Outcomes, after: Outcomes) -> list[WorseClass]:
    """Those whose recall fell by more than chance, the largest fall first."""
    worse = []
    for number in np.flatnonzero(after.truth.sizes()).tolist():
        own = after.truth.includes_any([number])
        was, now = (each.predicted[own].includes_any([number]) for each in (before, after))
        old, new, (_, high) = paired_difference(was, now, after.weights[own], after.groups[own])
        if high < 0:
            worse.append(WorseClass(after.truth.classes[number], int(own.sum()), old, new))
    return sorted(worse, key=lambda each: each.new_recall - each.old_recall)


def _changed(data: Dataset, before: Outcomes, after: Outcomes) -> pl.DataFrame:
    rows = np.flatnonzero(~after.predicted.matches(before.predicted))
    rows = rows[np.argsort(after.positions[rows])]
    changed = data.take(after.positions[rows].tolist())
    labels = {"label": after.truth, "old": before.predicted, "new": after.predicted}
    columns = {"row": changed.rows, "text": changed.texts} | {
        name: each[rows].labels() for name, each in labels.items()
    }
    return pl.DataFrame(columns, strict=False).with_columns(
        pl.selectors.by_dtype(pl.Null).cast(pl.String)
    )
