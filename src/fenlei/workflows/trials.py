"""The trials of a comparison: each model with each mix of the varied settings that it has."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, fields, replace
from itertools import chain, product
from os import PathLike
from typing import Any

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split
from fenlei.evaluation.outcomes import Outcomes
from fenlei.evaluation.outer import fit_and_score
from fenlei.evaluation.profile import Profile
from fenlei.inference.model_file import to_bytes
from fenlei.messages import FenleiError, Message, usage_errors
from fenlei.messages.usage_errors import unknown
from fenlei.models.registry import CHOICES, check_model
from fenlei.runtime.progress import shown_by
from fenlei.search.config import (
    FitConfig,
    as_settings,
    settings_type,
    weights_by_class,
    with_device,
)
from fenlei.text.texts import Texts
from fenlei.workflows.commands import setting_text
from fenlei.workflows.results import Trial
from fenlei.workflows.spec import TrainSpec

_TIMING_SECONDS = 0.05
_WARM_UP_ROWS = 30
_WARM_UP_CHARACTERS = 300
_BRIEF = {"epochs": 1, "trees": 2}

_warmed: set[tuple[Any, ...]] = set()


@dataclass(frozen=True)
class Lineup:
    """`varied` has each varied setting's values by their short names, in the order given.
    `are_usual` is true if no model was named."""

    trials: dict[FitConfig, Trial]
    models: list[str]
    varied: dict[str, dict[str, Any]]
    settings: dict[str, Any]
    device: str | None
    are_usual: bool

    def for_several_labels(self) -> "Lineup":
        """Without the usual models that take only one label."""
        if not self.are_usual:
            return self
        models = [name for name in self.models if CHOICES[name].multilabel]
        trials = {config: each for config, each in self.trials.items() if config.model in models}
        return replace(self, trials=trials, models=models)


def line_up(
    spec: TrainSpec,
    models: str | Sequence[str] | None,
    settings: Mapping[str, Any] | None,
    vary: Mapping[str, Any] | None,
    device: str | None = None,
) -> Lineup:
    """Every trial, checked before any runs. Settings that come to the same thing run once."""
    named = _model_names(models)
    names = list(dict.fromkeys(named or _usual_models()))
    fixed = as_settings(settings)
    varied = {key: _by_short_name(key, values) for key, values in as_settings(vary, "vary").items()}
    shared = ["calibrate", *["class_weights"] * bool(weights_by_class(fixed.get("class_weights")))]
    keys = {name: _keys_of(name) + shared for name in names}
    _check_keys(fixed, varied, keys)
    trials: dict[FitConfig, Trial] = {}
    for name in names:
        own = with_device(name, {k: v for k, v in fixed.items() if k in keys[name]}, device)
        crossed = [key for key in varied if key in keys[name]]
        for mix in product(*(varied[key] for key in crossed)):
            chosen = dict(zip(crossed, mix, strict=True))
            given = own | {key: varied[key][short] for key, short in chosen.items()}
            label = " ".join([name, *(f"{key}={short}" for key, short in chosen.items())])
            config = _config(name, given, spec.config.seed, spec.config.metric)
            trials.setdefault(config, Trial(label, name, given, chosen))
    return Lineup(trials, names, varied, fixed, device, not named)


def _model_names(models: Any) -> list[str]:
    """Commas may part them, as they do the values of `--vary`."""
    if models is None:
        return []
    is_one = isinstance(models, str) or not isinstance(models, Iterable)
    parts = (
        re.split(r"\s*[,，]\s*", each) if isinstance(each, str) else [each]
        for each in ([models] if is_one else models)
    )
    return list(map(check_model, chain(*parts)))


def _usual_models() -> list[str]:
    return [name for name, entry in CHOICES.items() if entry.installed and not entry.downloads]


def _keys_of(model: str) -> list[str]:
    return [each.name for each in fields(settings_type(model))]


def _check_keys(
    fixed: Mapping[str, Any], varied: Mapping[str, Any], keys: Mapping[str, list[str]]
) -> None:
    known = sorted({key for own in keys.values() for key in own})
    for key in (*fixed, *varied):
        if key not in known:
            raise unknown(Message("setting (of {models})", models=list(keys)), key, known)
        if key in fixed and key in varied:
            raise usage_errors.SET_AND_VARIED(key=key)


def _by_short_name(key: str, values: Any) -> dict[str, Any]:
    if isinstance(values, str):
        values = [value.strip() for value in values.replace("，", ",").split(",")]
    values = list(values) if isinstance(values, Iterable) else [values]
    if not values or any(isinstance(value, str) and not value for value in values):
        raise usage_errors.EMPTY_VARY(key=key)
    named: dict[str, Any] = {}
    for number, value in enumerate(values, 1):
        plain = str(value) if isinstance(value, PathLike) else value
        short = setting_text(plain, shareable=True)
        named[short if named.get(short, plain) == plain else f"{short}#{number}"] = plain
    return named


def _config(model: str, settings: dict[str, Any], seed: int, metric: str) -> FitConfig:
    try:
        return FitConfig.of(model, settings, None, seed, metric)
    except FenleiError as error:
        raise usage_errors.FOR_MODEL(model=model, cause=error) from error


@dataclass(frozen=True, eq=False)
class Experiment:
    """What all trials share. With `test`, the only split fits on every row."""

    data: Dataset
    examples: Examples
    splits: list[Split]
    test: Examples | None = None


@dataclass(frozen=True)
class TrialRun:
    """Only the first split's has a `profile` and `file_bytes`."""

    outcomes: Outcomes
    seconds: float
    profile: Profile | None = None
    file_bytes: int | None = None


def run_trial(experiment: Experiment, job: tuple[FitConfig, int]) -> TrialRun | FenleiError:
    """Fit and score on the split with this number. One failure must not stop the other trials."""
    try:
        return _run(experiment, *job)
    except FenleiError as error:
        return error
    except Exception as error:
        return FenleiError(f"{type(error).__name__}: {error}".removesuffix(": "))


def _run(experiment: Experiment, config: FitConfig, number: int) -> TrialRun:
    examples, (fitted_rows, scored_rows) = experiment.examples, experiment.splits[number]
    config.check_suits(examples)
    if not examples.targets.multilabel and "calibrate" not in config.pinned:
        config = replace(config, calibrate=False)  # It never changes a single label.
    _warm_up(config, examples.take(fitted_rows[:_WARM_UP_ROWS]))
    training = _afresh(examples.take(fitted_rows))
    scored = _afresh(copy(experiment.test or examples.take(scored_rows)))
    classifier, outcomes, seconds = fit_and_score(config, training, scored)
    classifier.predictor.check_usable()
    if number:
        return TrialRun(outcomes, seconds)
    rows = np.sort(training.positions)
    profile = Profile.measured(classifier.predictor, experiment.data, rows, _TIMING_SECONDS)
    return TrialRun(outcomes, seconds, profile, len(to_bytes(classifier.state())))


def _afresh(examples: Examples, most_characters: int | None = None) -> Examples:
    """The same rows with no feature worked out, so that every model pays for its own."""
    examples.texts = Texts([text[:most_characters] for text in examples.texts.raw])
    return examples


def _warm_up(config: FitConfig, few: Examples) -> None:
    """Run the model once on a few rows, so that no timing holds imports or compiling."""
    # Words choose which code runs; numbers mostly say only how much of it.
    paths = (v if isinstance(v, str) else bool(v) for v in vars(config.settings).values())
    key = (config.model, config.calibrate, config.metric, few.targets.multilabel, *paths)
    if key in _warmed:
        return
    _warmed.add(key)
    brief = {name: value for name, value in _BRIEF.items() if hasattr(config.settings, name)}
    short = replace(config, settings=replace(config.settings, **brief))
    few = _afresh(few, _WARM_UP_CHARACTERS)
    with suppress(Exception), shown_by(None):  # The real fit reports any fault that matters.
        fit_and_score(short, few, few)[0].predictor.best(few.texts.raw)
