"""Fitting one named model, with its settings as given or tuned under a budget."""

import time
from dataclasses import fields, replace
from typing import Any

from fenlei.data.examples import Examples
from fenlei.messages.message import FenleiError
from fenlei.models.base import HeldOut, Model
from fenlei.models.registry import model_type
from fenlei.models.settings import Between, show_value
from fenlei.runtime.progress import task
from fenlei.runtime.threads import thread_count
from fenlei.search.choice import Choice, Ranked, ranked
from fenlei.search.config import Request
from fenlei.search.folds import Candidate, Folds, selection_score

_MOST_ROWS_TO_CROSS_VALIDATE = 12_000
_MOST_ROWS_TO_TUNE_BY_FOLDS = 2000


def fit_as_given(request: Request, data: Examples) -> Choice:
    candidate = Candidate(request.model, model_type(request.model)(request.settings))
    held_out = None
    if (request.calibrate or request.metric != "accuracy") and not candidate.model.is_network:
        folds = Folds.of(data, _MOST_ROWS_TO_CROSS_VALIDATE, request.seed)
        with task(f"Calibrating {request.model}"):
            folds.try_out([candidate])
        held_out = HeldOut(folds.rows(), candidate.scores) if folds else None
        del folds  # Its matrices would otherwise stay in memory beside the full one.
    return _refit(request, data, candidate, held_out)


def tune(request: Request, data: Examples, deadline: float) -> Choice:
    """The best trial that finishes in time. The first, with the settings as given, always runs."""
    kind = model_type(request.model)
    folds = Folds.of(data, 0 if kind.is_network else _MOST_ROWS_TO_TUNE_BY_FOLDS, request.seed)
    if not folds:
        return fit_as_given(request, data)
    tuner = _Tuner(request, kind, folds)
    with task(f"Tuning {request.model}", deadline - time.monotonic()) as advance:
        usual = 0.0
        while not tuner.entries or time.monotonic() + usual + tuner.refit_seconds() < deadline:
            started = time.monotonic()
            tuner.try_next()
            took = time.monotonic() - started
            usual = took if not usual else 0.7 * usual + 0.3 * took
            advance(took)
    best = tuner.best
    choice = _refit(request, data, best, HeldOut(folds.rows(), best.scores))
    choice.ranking = ranked(
        [replace(entry, share=float(entry.label == best.label)) for entry in tuner.entries.values()]
    )
    return choice


def _refit(
    request: Request, data: Examples, candidate: Candidate, held_out: HeldOut | None
) -> Choice:
    with task(f"Fitting {request.model}"):
        model = candidate.fitted(data, request.seed)
    return Choice(model, model.held_out or held_out, candidate.model.settings.changed())


class _Tuner:
    """Asks Optuna for settings, tries them, and remembers the best."""

    def __init__(self, request: Request, kind: type[Model], folds: Folds) -> None:
        self.request, self.kind, self.folds = request, kind, folds
        self.entries: dict[str, Ranked] = {}
        self.best = Candidate("as given", kind(request.settings))
        self.study: Any = None

    def refit_seconds(self) -> float:
        alongside = thread_count() if len(self.folds) > 1 else 1
        return 1.25 * self.best.fit_seconds / min(alongside, 2)

    def try_next(self) -> None:
        if not self.entries:
            self.folds.try_out([self.best])
            self._record(self.best)
            return
        trials = [self._study().ask() for _ in range(self.folds.candidates_at_once())]
        suggested = [self._suggest(trial) for trial in trials]
        try:
            candidates = [self._candidate(values) for values in suggested]
            self.folds.try_out([each for each in candidates if each.label not in self.entries])
        except (FenleiError, MemoryError) as error:
            for trial, values in zip(trials, suggested, strict=True):
                self.entries[_label(values)] = Ranked(_label(values), None, 0, f"failed: {error}")
                self.study.tell(trial, 0.0)
            return
        finally:
            self.folds.forget()
            self.folds.data.learnt.clear()
        for trial, candidate in zip(trials, candidates, strict=True):
            self.study.tell(trial, self._record(candidate))

    def _record(self, candidate: Candidate) -> float:
        if candidate.label not in self.entries:
            rows, metric = self.folds.rows(), self.request.metric
            score = selection_score(self.folds.data, rows, candidate.scores, metric)
            if all(score > (entry.score or 0) for entry in self.entries.values()):
                self.best = candidate
            self.entries[candidate.label] = Ranked(candidate.label, score, 0)
        return self.entries[candidate.label].score or 0.0

    def _study(self) -> Any:
        if self.study is None:
            import optuna

            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(seed=self.request.seed)
            self.study = optuna.create_study(direction="maximize", sampler=sampler)
        return self.study

    def _suggest(self, trial: Any) -> dict[str, Any]:
        values = {}
        for each in fields(self.request.settings):
            space = each.metadata["search"]
            if not space or each.name in self.request.pinned:
                continue
            if not isinstance(space, Between):
                options = [show_value(option) for option in space]
                values[each.name] = trial.suggest_categorical(each.name, options)
            elif "int" in str(each.type):
                values[each.name] = trial.suggest_int(each.name, space.low, space.high, log=True)
            else:
                value = trial.suggest_float(each.name, space.low, space.high, log=True)
                values[each.name] = float(f"{value:.2g}")
        return values

    def _candidate(self, values: dict[str, Any]) -> Candidate:
        settings = self.request.settings
        tuned = type(settings).parse(settings.changed() | values, self.request.model)
        return Candidate(_label(values), self.kind(tuned))


def _label(values: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items()) or "as given"
