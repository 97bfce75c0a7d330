"""One trial on one split: a pure function, so that it can run here or on a cluster."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split
from fenlei.inference.model_file import to_bytes
from fenlei.messages.message import FenleiError
from fenlei.runtime.progress import shown_by
from fenlei.scoring.evaluation import Scored
from fenlei.search.config import Request
from fenlei.search.fit import fit
from fenlei.text.texts import Texts
from fenlei.workflows.evaluate import evaluate, score_answers
from fenlei.workflows.profile import Profile

_TIMING_SECONDS = 0.05
_WARM_UP_ROWS = 30
_WARM_UP_CHARACTERS = 300
_BRIEF = {"epochs": 1, "trees": 2}

_warmed: set[tuple[Any, ...]] = set()


@dataclass(frozen=True, eq=False)
class Bench:
    """What all trials share. With `test`, the only split fits on every row."""

    data: Dataset
    examples: Examples
    splits: list[Split]
    test: Dataset | None = None


@dataclass(frozen=True)
class Attempt:
    """Only the first split's has a `profile` and `file_bytes`."""

    scored: Scored
    classes: list[Any]
    seconds: float
    profile: Profile | None = None
    file_bytes: int | None = None


def attempt(bench: Bench, job: tuple[Request, int]) -> Attempt | str:
    """Fit and score the request on the split with this number, or say why that failed."""
    try:
        return _attempt(bench, *job)
    except FenleiError as error:
        return str(error)
    except Exception as error:  # Whatever one model dies of, the others must still run.
        return f"{type(error).__name__}: {error}".removesuffix(": ")


def _attempt(bench: Bench, request: Request, number: int) -> Attempt:
    examples = bench.examples
    request.check_suits(examples)
    if not examples.multilabel and "calibrate" not in request.pinned:
        request = replace(request, calibrate=False)  # It never changes a single label.
    fitted_rows, scored_rows = bench.splits[number]
    _warm_up(request, examples.take(fitted_rows[:_WARM_UP_ROWS]))
    fitted_on = _afresh(examples.take(fitted_rows))
    started = time.perf_counter()
    fitted = fit(request, fitted_on)
    seconds = time.perf_counter() - started
    classifier = Classifier(request.model).adopt(fitted.usable(), fitted_on)
    if bench.test is None:
        held_out, classes = examples.take(scored_rows), examples.classes
        answers = classifier.predictor.answer(held_out.texts.raw)
        scored = score_answers(
            answers, held_out.targets, len(classes), held_out.positions, held_out.groups
        )
    else:
        evaluation = evaluate(classifier, bench.test)
        scored, classes = evaluation.scored, evaluation.classes
    if number:
        return Attempt(scored, classes, seconds)
    rows = np.sort(fitted_on.positions)
    profile = Profile.measured(classifier.predictor, bench.data, rows, _TIMING_SECONDS)
    return Attempt(scored, classes, seconds, profile, len(to_bytes(classifier.state())))


def _afresh(examples: Examples, most_characters: int | None = None) -> Examples:
    """The same rows with no feature worked out, so that every model pays for its own."""
    examples.texts = Texts([text[:most_characters] for text in examples.texts.raw])
    return examples


def _warm_up(request: Request, few: Examples) -> None:
    """Run the model once on a few rows, so that no timing holds imports or compiling."""
    # Words choose which code runs; numbers mostly say only how much of it.
    paths = (v if isinstance(v, str) else bool(v) for v in vars(request.settings).values())
    key = (request.model, request.calibrate, request.metric, few.multilabel, *paths)
    if key in _warmed:
        return
    _warmed.add(key)
    brief = {name: value for name, value in _BRIEF.items() if hasattr(request.settings, name)}
    short = replace(request, settings=replace(request.settings, **brief))
    few = _afresh(few, _WARM_UP_CHARACTERS)
    with suppress(Exception), shown_by(None):  # The real fit reports any fault that matters.
        Classifier(request.model).adopt(fit(short, few), few).predictor.best(few.texts.raw)
