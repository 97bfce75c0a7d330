"""A model's answers to labelled rows, beside their true classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.calibration.selective import SHOWN_TARGETS
from fenlei.data.class_tree import spelt_as
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.policy import Policy
from fenlei.data.targets import Targets
from fenlei.evaluation.outcomes import Outcomes
from fenlei.inference.answers import Answers, Judgement, catching
from fenlei.inference.predictor import Predictor
from fenlei.messages import (
    usage_errors,
)
from fenlei.text.normalise import normalise


def examples_for(predictor: Predictor, data: Dataset) -> Examples:
    return aligned_examples(data, predictor.classes, predictor.calibration.kind, predictor.policy)


def aligned_examples(
    data: Dataset, known: list[Any], kind: type[Targets], policy: Policy
) -> Examples:
    """The rows, with their labels numbered among a model's classes and then any others."""
    if policy.tree.has_other_names:
        data = replace(data, labels=policy.tree.renamed(data.labels))
    examples = Examples.of(replace(data, policy=Policy()) if data.policy.ignore else data)
    rows, own = examples.targets.pairs()
    if not kind.multilabel and not np.array_equal(rows, np.arange(len(examples))):
        raise usage_errors.SEVERAL_LABELS()
    # A file gives "1" for the model's 1, and may differ in letter case, width or script.
    spelt = {spell(str(c)): n for spell in (normalise, str) for n, c in enumerate(known)}
    classes, numbers = list(known), np.empty(len(examples.classes), np.int64)
    for at, label in enumerate(examples.classes):
        number = spelt.get(str(label), spelt_as(str(label), spelt))
        numbers[at] = len(classes) if number is None else number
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
        answers.certainty,
        answers.review,
        _passes(answers, predictor),
        answers.catching,
        caught_by(answers.review, answers.risks),
        answers.rules,
        answers.risks,
        answers.parents,
        answers.parents_review,
        np.take_along_axis(members, ranked, axis=1),
    ).take(scored.score_weights > 0)


def caught_by(review: np.ndarray, risks: np.ndarray) -> np.ndarray:
    return (risks < 0) | review[:, None]


def judgement_of(rows: Outcomes) -> Judgement:
    """Without the probabilities, which outcomes do not keep."""
    kept = rows.predicted, rows.confidence, rows.certainty, rows.rules, rows.risks, rows.parents
    return Judgement(np.empty((len(rows), 0)), *kept)


def flagged_by(predictor: Predictor, outcomes: Outcomes) -> Outcomes:
    """The outcomes, flagged by other promises than their own models'. `caught` stays."""
    judged, target = judgement_of(outcomes), predictor.target_accuracy()
    reasons, review = predictor.flags(judged, target)
    return replace(
        outcomes,
        catching=catching(reasons, outcomes.risks),
        review=review,
        passes=_passes(judged, predictor),
        parents_review=predictor.decisions.parents_review(judged, review, reasons, target),
    )


def _passes(rows: Judgement, predictor: Predictor) -> np.ndarray:
    return ~np.stack([predictor.flags(rows, target)[1] for target in SHOWN_TARGETS], axis=1)
