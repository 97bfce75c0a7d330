"""Fitting a classifier and scoring it on rows that the fitting never saw."""

import os
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fenlei.classifier import FEWEST_TEXTS_TO_CALIBRATE, Classifier
from fenlei.data.copies import text_hashes
from fenlei.data.examples import Examples
from fenlei.data.splits import Splitting
from fenlei.data.summary import DataSummary
from fenlei.messages import usage_errors
from fenlei.messages.notes import Note
from fenlei.models.blend import members_of
from fenlei.scoring.evaluation import Evaluation
from fenlei.scoring.promise import SHOWN_TARGETS
from fenlei.search.choice import Ranked
from fenlei.search.config import Request
from fenlei.search.fit import fit
from fenlei.text.codes import encode
from fenlei.text.normalise import normalise
from fenlei.text.stopwords import droppable
from fenlei.workflows.commands import Command, sources_of
from fenlei.workflows.drift import promise_notes
from fenlei.workflows.evaluate import as_dataset, evaluate, with_notes
from fenlei.workflows.findings import Findings, segmenter_of, sole_trial
from fenlei.workflows.holding_out import (
    examples_of,
    held_out_evaluation,
    outer_splits,
    score_splits,
    share_of,
    usual_splitting,
)
from fenlei.workflows.profile import Profile


@dataclass(frozen=True, eq=False)
class Training:
    """`classifier` is fitted on all rows. `tuned` has the settings that a budget settled on."""

    classifier: Classifier
    summary: DataSummary
    evaluation: Evaluation
    ranking: list[Ranked]
    notes: list[Note]
    tuned: dict[str, Any]
    seconds: float
    command: Command
    splitting: Splitting | None
    test_copies: int | None = None
    without_copies: Evaluation | None = None

    @property
    def scores(self) -> dict[str, float]:
        return self.evaluation.scores

    @property
    def answered(self) -> dict[float, float]:
        """For each target accuracy, the share of held-out rows that needed no review."""
        promise = self.classifier.predictor.promise
        return (
            {target: promise.share_answered(target) for target in SHOWN_TARGETS} if promise else {}
        )

    def to_dict(self) -> dict[str, Any]:
        data, predictor = self.summary.to_dict(), self.classifier.predictor
        result = self.evaluation.to_dict() | {
            "rows": data["rows"],
            "classes": predictor.classes,
            "skipped": data["skipped"],
            "data": data,
            "candidates": list(map(asdict, self.ranking)),
            "calibrated": predictor.calibrated,
            "answered": self.answered,
            "tuned": self.tuned,
            "seconds": self.seconds,
            "notes": list(map(str, self.notes)),
        }
        if self.test_copies is not None:
            without = self.without_copies.scores if self.without_copies else None
            result |= {"test_copies": self.test_copies, "scores_without_copies": without}
        return result

    def findings(self) -> Findings:
        """What the report shows."""
        data = self.summary.data
        profile = Profile.measured(self.classifier.predictor, data, np.arange(len(data)))
        return Findings(
            "train",
            self.summary,
            self.evaluation,
            [sole_trial(self.evaluation, profile)],
            self.evaluation.headline,
            self.notes,
            {"tuned" if self.classifier.budget else "again": self.command},
            self.splitting,
            candidates=self.ranking,
            without_copies=self.without_copies if self.test_copies else None,
            classifier=self.classifier,
            segmenter=segmenter_of(self.classifier.settings_),
        )

    def save_report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write the HTML report; the options are `language`, `quote` and `charts`."""
        from fenlei.report.page import save_report

        save_report(self.findings(), path, **options)


def train(
    data: Any,
    model: str = "auto",
    settings: Mapping[str, Any] | None = None,
    *,
    test: Any = None,
    budget: float | None = None,
    metric: str = "accuracy",
    seed: int = 0,
    folds: int | None = None,
    holdout: float | None = None,
) -> Training:
    """Fit on a Dataset, or on anything that `read` takes, and score the result honestly.

    The score comes from `test` if it is given; otherwise from `folds` or a `holdout` share, chosen
    from the data's size by default. `budget` is in seconds and covers the scoring too.
    """
    started = time.monotonic()
    request, splitting = (
        Request.of(model, settings, budget, seed, metric),
        Splitting(folds, holdout),
    )
    if test is not None and splitting:
        raise usage_errors.TEST_AND_FOLDS()
    data = as_dataset(data)
    test = None if test is None else as_dataset(test, trained_columns=data.text_columns)
    examples, summary = examples_of(data), DataSummary.of(data)
    splitting = splitting or usual_splitting(examples, [model])
    splits = outer_splits(examples, splitting, seed) if test is None else []
    deadline = budget and started + 0.98 * budget

    fitted = fit(request, examples, share_of(deadline, 1.2 / (1.2 + len(splits)))).usable()
    classifier = Classifier(model, settings, budget, seed, metric).adopt(fitted, examples)
    predictor = classifier.predictor
    predictor.about.text_columns = data.text_columns

    if test is None:
        target = predictor.target_accuracy()
        scored = score_splits(request, examples, splits, deadline, target)
        evaluation = held_out_evaluation(model, data, examples, scored, splitting)
        evaluation = replace(evaluation, target_accuracy=target)
        evaluation = with_notes(evaluation, promise_notes(predictor, None))
    else:
        evaluation = evaluate(classifier, test)
    predictor.about.scores, predictor.about.scored_by = evaluation.scores, evaluation.method

    tuned = _tuned(request, fitted.settings)
    options = {"model": model, "set": {**(settings or {}), **tuned}, "metric": metric, "seed": seed}
    options |= {"test": test and sources_of(test)[0], "folds": folds, "holdout": holdout}
    training = Training(
        classifier,
        summary,
        evaluation,
        fitted.ranking,
        [*evaluation.notes, *summary.notes, *_model_notes(classifier, request)],
        tuned,
        time.monotonic() - started,
        Command("train", sources_of(data), options, data.options),
        splitting if test is None else None,
    )
    return training if test is None else _with_test_copies(training, examples)


def _tuned(request: Request, settings: dict[str, Any]) -> dict[str, Any]:
    given = {"calibrate", *request.settings.changed()}
    return {key: value for key, value in settings.items() if key not in given}


def _with_test_copies(training: Training, examples: Examples) -> Training:
    evaluation = training.evaluation
    hashes = text_hashes(encode(evaluation.data.texts))[evaluation.scored.positions]
    copied = np.isin(hashes, text_hashes(examples.texts.codes))
    note = Note("test_copies", copies=int(copied.sum()), rows=len(copied))
    return replace(
        training,
        notes=[note, *training.notes],
        test_copies=int(copied.sum()),
        without_copies=None if copied.all() else evaluation.only(~copied),
    )


def _model_notes(classifier: Classifier, request: Request) -> list[Note]:
    notes = []
    if not classifier.calibrated_:
        notes.append(Note("uncalibrated", fewest=FEWEST_TEXTS_TO_CALIBRATE))
    if any(member.holds_rows for member in members_of(classifier.predictor.model)):
        notes.append(Note("holds_rows"))
    if getattr(request.settings, "min_df", None) == 1:
        notes.append(Note("rare_features"))
    stopwords = getattr(request.settings, "stopwords", ())
    if spared := len(set(map(normalise, stopwords))) - len(droppable(stopwords)):
        notes.append(Note("negations_kept", words=spared))
    return notes
