"""Fitting a classifier and scoring it on rows that the fitting never saw."""

import os
import time
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.summary import DataSummary
from fenlei.evaluation.against import compare_retrained
from fenlei.evaluation.checks.drift import promise_notes
from fenlei.evaluation.checks.model import CHECKS, Trained
from fenlei.evaluation.checks.score import check_score
from fenlei.evaluation.checks.shortcuts import Shortcut, find_shortcut, suspect_pattern
from fenlei.evaluation.checks.teacher import TeacherScore, as_agreement, teacher_score
from fenlei.evaluation.learning_curve import LearningCurve
from fenlei.evaluation.outer import Scorer, usual_splitting
from fenlei.evaluation.profile import Profile
from fenlei.evaluation.scores import Evaluation
from fenlei.messages import FenleiError, few_labels, teacher_notes
from fenlei.models.blend import is_slow
from fenlei.runtime.clock import Deadline
from fenlei.runtime.progress import task
from fenlei.runtime.threads import thread_count
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate
from fenlei.workflows.commands import Command, sources_of
from fenlei.workflows.results import Result, segmenter_of
from fenlei.workflows.spec import ModelSource, TrainSpec, as_classifier, as_further_texts, as_test


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Training(Result):
    """`classifier` is fitted on all rows. `tuned` has the settings that a budget settled on."""

    kind = "train"

    classifier: Classifier
    tuned: dict[str, Any]
    seconds: float
    learning_curve: LearningCurve | None
    shortcut: Shortcut | None
    teacher: TeacherScore | None
    test_copies: int | None
    scores_without_copies: dict[str, float] | None

    @property
    def scores(self) -> dict[str, float]:
        return _scores(self.evaluation, self.teacher)

    @property
    def ranking(self) -> list[Candidate]:
        return self.classifier.ranking_

    @property
    def has_labels(self) -> bool:
        """A first model, made of a codebook and texts, has none, and so little to report."""
        return len(self.summary.data) > 0

    @property
    def answered(self) -> dict[float, float]:
        """For each target accuracy, the share of the scored rows that needed no review."""
        return self.evaluation.answered

    def to_dict(self) -> dict[str, Any]:
        data, predictor = self.summary.to_dict(), self.classifier.predictor
        result = self.evaluation.to_dict() | {
            "rows": data["rows"],
            "classes": predictor.classes,
            "skipped": data["skipped"],
            "data": data,
            "candidates": [each.to_dict() for each in self.ranking],
            "calibrated": predictor.calibrated,
            "answered": self.answered,
            "learning_curve": self.learning_curve and self.learning_curve.to_dict(),
            "shortcut": self.shortcut and asdict(self.shortcut),
            "scores": self.scores,
            "teacher": self.teacher and asdict(self.teacher),
            "tuned": self.tuned,
            "seconds": self.seconds,
            "notes": self.notes,
        }
        if self.test_copies is not None:
            without = self.scores_without_copies
            result |= {"test_copies": self.test_copies, "scores_without_copies": without}
        return result

    def _profile(self) -> Profile:
        data = self.summary.data
        if data.labelled_by:  # Its score on a machine's labels would be no accuracy.
            return Profile.of(self.classifier.predictor)
        return Profile.measured(self.classifier.predictor, data, np.arange(len(data)))


def train(
    spec: TrainSpec,
    data: Any,
    *,
    unlabelled: Any = None,
    machine_labelled: Any = None,
    test: Any = None,
    against: ModelSource | None = None,
) -> Training:
    """Each input is a Dataset, or anything that `read` takes; `unlabelled` may be a list too."""
    started = time.monotonic()
    spec.check_scoring(test)
    old = against and as_classifier(against)
    if isinstance(old, Classifier):
        spec = spec.following(old)
    config = spec.config
    data, inputs = spec.dataset(data, machine_labelled).to_learn_from(), dict[str, Any]()
    if machine_labelled is not None:
        inputs["machine-labelled"] = _named(machine_labelled)
    if unlabelled is not None:
        further = as_further_texts(unlabelled, data)
        data, inputs["unlabelled"] = data.with_unlabelled(further), sources_of(further)
    test = as_test(test, data)
    examples, summary = Examples.of(data, test), DataSummary.of(data)
    config.check_suits(examples)
    splitting = spec.splitting or usual_splitting(examples, [config.model], config.searches)
    deadline = Deadline(started + 0.98 * config.budget) if config.budget else None
    suspect = suspect_pattern(examples, data.categories)
    scorer = Scorer(config, data, examples, splitting, test, deadline, bool(suspect))
    curve = scorer.curve_maker()
    with task(scorer.title, 1 + scorer.work, worth=1):
        _, own = scorer.budget.turn(config)
        fitted = spec.classifier().fit_examples(config, examples, own)
        scorer.budget.record(fitted.effort_)
        fitted.predictor.check_usable()
        scored = scorer.score(fitted, curve)
    evaluation, teacher = scored.evaluation, None
    if data.labelled_by and not test:
        evaluation, teacher = as_agreement(evaluation)
    elif machine := data if data.labelled_by else data.machine:
        teacher = teacher_score(machine, evaluation)
    classifier = fitted.describing(
        scored.predictor,
        text_columns=data.text_columns,
        label_columns=data.label_columns,
        scores=_scores(evaluation, teacher),
        scored_by=evaluation.method,
    )
    predictor, shortcut = classifier.predictor, None
    if teacher and teacher.agreement is not None:
        notes = [teacher_notes.LABEL_SOME(), *summary.notes]
    elif len(examples):
        shortcut = find_shortcut(suspect, data, examples, predictor, evaluation, scorer.scores_of)
        run = Trained(classifier, config, data, examples, evaluation, unlabelled is not None)
        notes = [*evaluation.notes, *check_score(evaluation), *(test.notes if test else [])]
        notes += promise_notes(predictor, None) + ([shortcut.note(evaluation)] if shortcut else [])
        notes += [*summary.notes, *(found for check in CHECKS for found in check(run))]
    else:
        notes = [few_labels.FIRST_MODEL(classes=len(examples.classes), texts=len(examples.pool))]
    if isinstance(old, Classifier):
        try:
            evaluation = replace(evaluation, against=compare_retrained(evaluation, classifier, old))
        except FenleiError as error:  # The model is still worth having.
            notes.insert(0, error.message)
    effort = scorer.budget.as_settings() if config.searches else {}
    options = inputs | spec.options() | {"set": {**spec.settings, **effort}}
    options["test"] = test and sources_of(test)[0]
    options["threads"] = thread_count() if is_slow(predictor.model) else None
    return Training(
        classifier=classifier,
        summary=summary,
        evaluation=replace(evaluation, notes=notes),
        notes=notes,
        learning_curve=curve.curve(bool(evaluation.never_given))
        if curve and evaluation.scores
        else None,
        commands={"again": Command("train", sources_of(data), options, data.options)},
        segmenter=segmenter_of(classifier.settings_),
        shortcut=shortcut,
        teacher=teacher,
        tuned=_tuned(config, classifier.settings_),
        seconds=time.monotonic() - started,
        test_copies=scored.test_copies,
        scores_without_copies=scored.scores_without_copies,
    )


def _named(source: Any) -> list[str]:
    if isinstance(source, Dataset):
        return sources_of(source)
    return [os.fspath(source) if isinstance(source, str | os.PathLike) else "DATA"]


def _scores(evaluation: Evaluation, teacher: TeacherScore | None) -> dict[str, float]:
    agreement = teacher.agreement if teacher else None
    return evaluation.scores if agreement is None else {"agreement": agreement}


def _tuned(config: FitConfig, settings: dict[str, Any]) -> dict[str, Any]:
    given = {
        "calibrate",
        *(["class_weights"] if config.class_weights else []),
        *config.settings.changed(),
    }
    return {key: value for key, value in settings.items() if key not in given}
