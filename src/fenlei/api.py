"""The whole jobs, as Python calls. Each makes its spec, and returns a result that can be saved."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from inspect import signature
from typing import Any, TypeVar

from fenlei import report
from fenlei.data.options import ReadOptions
from fenlei.messages import Message, usage_errors
from fenlei.workflows import audit as auditing
from fenlei.workflows import compare as comparing
from fenlei.workflows import train as training
from fenlei.workflows import trends as trending
from fenlei.workflows.spec import ModelSource, TrainSpec
from fenlei.workflows.trials import line_up

Kind = TypeVar("Kind")


class _Reportable:
    def save_report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write the HTML report; the options are `language`, `quote` and `charts`."""
        report.save_report(self, path, **options)


class Training(training.Training, _Reportable):
    pass


class Comparison(comparing.Comparison, _Reportable):
    pass


class Trends(trending.Trends):
    def save(self, path: str | os.PathLike[str], language: str = "en") -> None:
        """Write a report, as .html or .xlsx, or else a table with a row for each period."""
        from fenlei.report.trends import save_trends

        save_trends(self, path, language)


def train(
    data: Any,
    model: str = "auto",
    settings: Mapping[str, Any] | None = None,
    *,
    unlabelled: Any = None,
    machine_labelled: Any = None,
    test: Any = None,
    against: Any = None,
    **options: Any,
) -> Training:
    """Fit on a Dataset, or on anything that `read` takes, and score the result honestly.

    `unlabelled` is a list of texts, or data to read; `machine_labelled` is a pair of texts and a
    machine's labels, or data to read, and with it `data` may be None. The score comes from `test`
    if it is given; otherwise from `folds` or a `holdout` share, chosen from the data's size.
    `against` is an older model, to compare with on the held-out rows that it has not learnt.

    `budget` is in seconds and covers the scoring too, `max_size` limits the model's file in
    megabytes, and `target_accuracy` becomes the model's target for the rows that it does not flag.
    With a `codebook`, no row needs a label. `levels` parts the levels in a label, `ignore` has
    patterns to leave out of the texts, `rules` is a table, and `catch` maps classes to the share of
    each that must be given or flagged. `metric` and `seed` are as for `Classifier`.
    """
    spec = _spec(model, settings, options)
    return _as(
        Training,
        training.train(
            spec,
            data,
            unlabelled=unlabelled,
            machine_labelled=machine_labelled,
            test=test,
            against=against,
        ),
    )


def compare(
    data: Any,
    models: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    repeats: int = 1,
    test: Any = None,
    seed: int = 0,
    folds: int | None = None,
    holdout: float | None = None,
    metric: str = "accuracy",
    device: str | None = None,
) -> Comparison:
    """Score the models on the same splits of a Dataset, or of anything that `read` takes.

    `models` are by default all that are installed and need no download. `vary` maps settings to
    lists of values, which are crossed; like `settings`, each goes to the models that have it.
    """
    spec = TrainSpec.of(metric=metric, seed=seed, folds=folds, holdout=holdout)
    lineup = line_up(spec, models, settings, vary, device)
    return _as(Comparison, comparing.compare(spec, lineup, data, test, repeats))


def audit(
    data: Any, model: str = "auto", settings: Mapping[str, Any] | None = None, **options: Any
) -> auditing.Audit:
    """Judge each label by a model that never saw its row, and find copies whose labels differ.

    The `options` are those of `train`. With `holdout`, a model judges only that share of the rows.
    """
    return auditing.audit(_spec(model, settings, options), data)


def trends(classifier: ModelSource, data: Any, *, by: str | None = None, **options: Any) -> Trends:
    """Count the classes in each month of the column `time`, or else in each file.

    `by` is a column to break the tally down by. The `options` are those of `read`.
    """
    return _as(Trends, trending.trends(classifier, data, by, **options))


def _spec(model: str, settings: Mapping[str, Any] | None, options: dict[str, Any]) -> TrainSpec:
    """Python's own errors would name a function that the caller has never met."""
    if not isinstance(model, str):
        raise usage_errors.LABELS_FOR_MODEL()
    known = signature(TrainSpec.of).parameters
    for name in sorted(options.keys() - known.keys()):
        if name in signature(ReadOptions).parameters:
            raise usage_errors.OPTION_OF_READ(name=name)
        raise usage_errors.unknown(Message("option"), name, known)
    return TrainSpec.of(model, settings, **options)


def _as(kind: type[Kind], result: Any) -> Kind:
    return kind(**{each.name: getattr(result, each.name) for each in fields(result)})
