"""Fitting a classifier and scoring it on rows that the fitting never saw."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fenlei.calibration.selective import Target
from fenlei.classifier import Classifier
from fenlei.data.examples import Examples
from fenlei.data.summary import DataSummary
from fenlei.evaluation.checks.drift import promise_notes
from fenlei.evaluation.checks.shortcuts import Shortcut, find_shortcut
from fenlei.evaluation.learning_curve import CurveMaker, LearningCurve
from fenlei.evaluation.profile import Profile
from fenlei.evaluation.splitting import (
    check_splitting,
    usual_splitting,
)
from fenlei.messages import Message, score_notes
from fenlei.models.blend import is_slow, members_of
from fenlei.reading.instructions import Instructions
from fenlei.runtime.progress import task
from fenlei.runtime.threads import thread_count
from fenlei.search.calibrating import FEWEST_TEXTS_TO_CALIBRATE
from fenlei.search.config import FitConfig
from fenlei.search.fit import share_of
from fenlei.search.folds import Candidate
from fenlei.text.scripts import Scripts
from fenlei.text.segment import droppable
from fenlei.workflows.arguments import as_dataset
from fenlei.workflows.commands import Command, sources_of
from fenlei.workflows.evaluate import notes_on_score
from fenlei.workflows.few_labels import FirstModel, gathered, notes_on_unlabelled
from fenlei.workflows.findings import Findings, segmenter_of
from fenlei.workflows.policy import notes_on_policy
from fenlei.workflows.training_score import Scorer


@dataclass(frozen=True, eq=False, kw_only=True)
class Training(Findings):
    """`classifier` is fitted on all rows. `tuned` has the settings that a budget settled on."""

    kind = "train"

    classifier: Classifier
    tuned: dict[str, Any]
    seconds: float
    learning_curve: LearningCurve | None
    shortcut: Shortcut | None
    test_copies: int | None
    scores_without_copies: dict[str, float] | None

    @property
    def ranking(self) -> list[Candidate]:
        return self.classifier.ranking_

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
        return Profile.measured(self.classifier.predictor, data, np.arange(len(data)))


def train(
    data: Any,
    model: str = "auto",
    settings: Mapping[str, Any] | None = None,
    *,
    unlabelled: Any = None,
    codebook: Any = None,
    levels: str | None = None,
    ignore: str | Sequence[str] | None = None,
    rules: Any = None,
    catch: Mapping[Any, Any] | None = None,
    test: Any = None,
    budget: float | None = None,
    metric: str = "accuracy",
    seed: int = 0,
    folds: int | None = None,
    holdout: float | None = None,
    max_size: float | None = None,
    target_accuracy: float | Target | None = None,
) -> Training | FirstModel:
    """Fit on a Dataset, or on anything that `read` takes, and score the result honestly.

    The score comes from `test` if it is given; otherwise from `folds` or a `holdout` share, chosen
    from the data's size by default. `budget` is in seconds and covers the scoring too.
    `max_size` limits the model's file, in megabytes.
    `target_accuracy` becomes the model's own target for the rows that it does not flag.
    `unlabelled` is a list of texts, or data to read. With a `codebook`, no row needs a label.
    `levels` parts the levels in a label, `ignore` has patterns to leave out of the texts, `rules`
    is a table, and `catch` maps classes to the share of each that must be given or flagged.
    """
    started = time.monotonic()
    config = FitConfig.of(model, settings, budget, seed, metric, max_size)
    if target_accuracy is not None:
        config = replace(config, target=Target.of(target_accuracy))
    splitting = check_splitting(folds, holdout, test)
    instructions = Instructions.read(codebook, levels, ignore, rules, catch)
    data, besides = gathered(data, unlabelled, instructions)
    if test is not None:
        test = as_dataset(
            test, trained_columns=data.text_columns, trained_labels=data.label_columns
        )
    examples = Examples.of(data, test)
    config.check_suits(examples)
    classifier = Classifier(model, settings, budget, seed, metric, max_size)
    if not len(examples):
        classifier.fit_examples(config, examples).predictor.about.text_columns = data.text_columns
        return FirstModel.of(classifier, examples, test, started)
    summary = DataSummary.of(data)
    splitting = splitting or usual_splitting(examples, [model], hurried=config.searches)
    scorer = Scorer(config, data, examples, splitting, test, budget and started + 0.98 * budget)
    fits = len(scorer.splits + scorer.later)
    curve = None if config.searches or max_size else CurveMaker(config)
    with task(Message("Training and scoring"), 1 + fits, worth=1):
        classifier.fit_examples(config, examples, share_of(scorer.deadline, 1.2 / (1.2 + fits)))
        classifier.predictor.check_usable()
        about = classifier.predictor.about
        about.text_columns, about.label_columns = data.text_columns, data.label_columns
        scored = scorer.score(classifier, curve)
    evaluation, predictor = scored.evaluation, classifier.predictor
    evaluation.notes.extend(notes_on_score(evaluation, predictor.classes))
    evaluation.notes.extend((test.notes if test else []) + promise_notes(predictor, None))
    evaluation.notes.extend(notes_on_policy(predictor, examples, evaluation))
    shortcut = find_shortcut(data, examples, predictor, evaluation, scorer.scores_of)
    evaluation.notes.extend([shortcut.note(evaluation)] if shortcut else [])
    predictor.about.scores, predictor.about.scored_by = evaluation.scores, evaluation.method

    tuned = _tuned(config, classifier.settings_)
    again = {**(settings or {}), **classifier.effort_}
    options = {"model": model, "set": again, "metric": metric, "seed": seed}
    options |= {"threads": thread_count() if is_slow(predictor.model) else None}
    options |= {"test": test and sources_of(test)[0], "folds": folds, "holdout": holdout}
    options |= {"max-size": max_size, "target-accuracy": config.target and config.target.accuracy}
    command = Command("train", sources_of(data), besides | options, data.options)
    notes = evaluation.notes + summary.notes + _model_notes(classifier, config)
    notes += notes_on_unlabelled(classifier, config, data, examples, unlabelled is not None)
    return Training(
        classifier=classifier,
        summary=summary,
        evaluation=evaluation,
        notes=notes,
        learning_curve=curve.curve(bool(evaluation.never_given))
        if curve and evaluation.scores
        else None,
        commands={"again": command},
        segmenter=segmenter_of(classifier.settings_),
        shortcut=shortcut,
        tuned=tuned,
        seconds=time.monotonic() - started,
        test_copies=scored.test_copies,
        scores_without_copies=scored.scores_without_copies,
    )


def _tuned(config: FitConfig, settings: dict[str, Any]) -> dict[str, Any]:
    given = {
        "calibrate",
        *(["class_weights"] if config.class_weights else []),
        *config.settings.changed(),
    }
    return {key: value for key, value in settings.items() if key not in given}


def _model_notes(classifier: Classifier, config: FitConfig) -> list[str]:
    notes: list[str] = []
    members = members_of(classifier.predictor.model)
    if not classifier.calibrated_:
        notes.append(score_notes.UNCALIBRATED(fewest=FEWEST_TEXTS_TO_CALIBRATE))
    if any(member.holds_rows for member in members):
        notes.append(score_notes.HOLDS_ROWS())
    if getattr(config.settings, "min_df", None) == 1:
        notes.append(score_notes.RARE_FEATURES())
    stopwords = getattr(config.settings, "stopwords", ())
    if spared := len(set(map(Scripts.FOLDED.normalise, stopwords))) - len(droppable(stopwords)):
        notes.append(score_notes.NEGATIONS_KEPT(words=spared))
    return notes
