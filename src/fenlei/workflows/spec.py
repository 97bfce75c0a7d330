"""What a workflow is asked for: the one spec of a training, and its models and data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from fenlei.calibration.selective import Target
from fenlei.classifier import Classifier, load
from fenlei.data.dataset import Dataset, as_machine_labelled
from fenlei.data.options import ReadOptions
from fenlei.data.splits import Splitting
from fenlei.data.values import as_texts
from fenlei.io.formats.frames import is_frame
from fenlei.messages import usage_errors
from fenlei.reading.instructions import Instructions
from fenlei.reading.read import as_unlabelled, read, read_partly_labelled, read_with
from fenlei.search.config import FitConfig

ModelSource = Classifier | str | os.PathLike[str]


@dataclass(frozen=True)
class TrainSpec:
    """How to fit and score, checked before any data is read. `settings` are as they were given."""

    config: FitConfig
    settings: Mapping[str, Any]
    splitting: Splitting
    instructions: Instructions

    @classmethod
    def of(
        cls,
        model: str = "auto",
        settings: Mapping[str, Any] | None = None,
        *,
        codebook: Any = None,
        levels: str | None = None,
        ignore: str | Sequence[str] | None = None,
        rules: Any = None,
        catch: Mapping[Any, Any] | None = None,
        budget: float | None = None,
        max_size: float | None = None,
        target_accuracy: float | Target | None = None,
        metric: str = "accuracy",
        seed: int = 0,
        folds: int | None = None,
        holdout: float | None = None,
    ) -> "TrainSpec":
        config = FitConfig.of(model, settings, budget, seed, metric, max_size)
        if target_accuracy is not None:
            config = replace(config, target=Target.of(target_accuracy))
        instructions = Instructions.read(codebook, levels, ignore, rules, catch)
        return cls(config, dict(settings or {}), Splitting(folds, holdout), instructions)

    def check_scoring(self, test: Any, repeats: int = 1) -> None:
        if not (isinstance(repeats, Integral) and repeats >= 1):
            raise usage_errors.BAD_REPEATS(repeats=repeats)
        if test is not None and (self.splitting or repeats > 1):
            raise usage_errors.TEST_AND_SPLITS()

    def within(self, seconds: float) -> "TrainSpec":
        """With what is left of its budget."""
        return replace(self, config=replace(self.config, budget=max(seconds, 0.01)))

    def following(self, earlier: Classifier) -> "TrainSpec":
        """With the earlier model's target, if none was asked for and that model could keep it."""
        target = earlier.predictor.target_accuracy()
        if self.config.target or not target or earlier.predictor.threshold(target) > 1:
            return self
        return replace(self, config=replace(self.config, target=Target(target, "earlier model")))

    def classifier(self) -> Classifier:
        own = self.config
        return Classifier(
            own.model, self.settings or None, own.budget, own.seed, own.metric, own.max_size
        )

    def options(self) -> dict[str, Any]:
        """As `train` takes it on the command line, less the budget, which would not repeat."""
        own = self.config
        return self.instructions.options | {
            "model": own.model,
            "set": self.settings,
            "metric": own.metric,
            "seed": own.seed,
            "folds": self.splitting.folds,
            "holdout": self.splitting.holdout,
            "max-size": own.max_size,
            "target-accuracy": own.target and own.target.accuracy,
        }

    def dataset(self, data: Any, machine_labelled: Any = None) -> Dataset:
        """A Dataset, or anything that `read` takes, under this spec's classes and rules."""
        codebook = self.instructions.codebook
        may_lack_labels = bool(codebook) or machine_labelled is not None
        if data is None:
            data = Dataset([], [])
        elif not isinstance(data, Dataset):
            reader = read_partly_labelled if may_lack_labels else read_with
            options = ReadOptions(levels=self.instructions.levels)
            data = reader(data, options, named_classes=codebook.names)
        data = as_unlabelled(data) if may_lack_labels else data
        if machine_labelled is not None:
            data = data.with_machine_labels(_as_machine_rows(machine_labelled, data))
        return self.instructions.applied(data)


def as_classifier(model: ModelSource) -> Classifier:
    return model if isinstance(model, Classifier) else load(model)


def as_dataset(data: Any, **reading: Any) -> Dataset:
    return data if isinstance(data, Dataset) else read(data, **reading)


def as_test(test: Any, data: Dataset) -> Dataset | None:
    columns = {"trained_columns": data.text_columns, "trained_labels": data.label_columns}
    return None if test is None else as_dataset(test, **columns)


def as_further_texts(texts: Any, data: Dataset) -> Dataset:
    """A list of texts; or a file or a frame, whose groups are in the same column as the data's."""
    if isinstance(texts, Dataset):
        return texts
    if not (isinstance(texts, str | os.PathLike) or is_frame(texts)):
        return Dataset(as_texts(texts), None)
    options = ReadOptions(group=data.options.group)
    return read_with(texts, options, labelled=False, trained_columns=data.text_columns)


def _as_machine_rows(given: Any, data: Dataset) -> Dataset:
    if isinstance(given, Dataset):
        return given
    if not (isinstance(given, str | os.PathLike) or is_frame(given)):
        return as_machine_labelled(given)
    options = ReadOptions(group=data.options.group, levels=data.options.levels)
    return read_with(
        given, options, trained_columns=data.text_columns, trained_labels=data.label_columns
    )
