"""Running one trial on one split, here or on a cluster."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split
from fenlei.evaluation.outcomes import Outcomes
from fenlei.evaluation.profile import Profile
from fenlei.evaluation.splitting import fit_and_score
from fenlei.inference.model_file import to_bytes
from fenlei.messages import FenleiError
from fenlei.runtime.progress import shown_by
from fenlei.search.config import FitConfig
from fenlei.text.texts import Texts

_TIMING_SECONDS = 0.05
_WARM_UP_ROWS = 30
_WARM_UP_CHARACTERS = 300
_BRIEF = {"epochs": 1, "trees": 2}

_warmed: set[tuple[Any, ...]] = set()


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
