"""Fitting one named model, with its settings as given or tuned under a budget."""

import math
from dataclasses import fields, replace
from typing import Any

from fenlei.data.examples import Examples
from fenlei.messages import FenleiError, Message
from fenlei.models.base import HeldOut, Model
from fenlei.models.registry import Cost, cost_of, model_type
from fenlei.models.settings import Between, show_value
from fenlei.runtime.clock import Deadline, OutOfTime, cut_off_after, work_seconds
from fenlei.runtime.imports import late
from fenlei.runtime.progress import task
from fenlei.runtime.threads import thread_count
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate, Fitted, Folds

_MOST_ROWS_TO_CROSS_VALIDATE = 12_000
_MOST_ROWS_TO_TUNE_BY_FOLDS = 2000
_REFIT = 1.25  # A fit on all rows, in fits on a fold.


def fit_as_given(config: FitConfig, data: Examples) -> Fitted:
    candidate = Candidate(config.model, model_type(config.model)(config.settings))
    held_out = None
    needs_held_out = config.calibrate or config.metric != "accuracy"
    if needs_held_out and cost_of(candidate.model) is not Cost.NETWORK:
        most_rows = config.most_to_cross_validate(_MOST_ROWS_TO_CROSS_VALIDATE)
        folds = Folds.of(data, most_rows, config.seed, config.metric)
        folds.try_out([candidate], worth=folds.share_of_work)
        held_out = HeldOut(folds.rows(), candidate.scores) if folds else None
        del folds  # Its matrices would otherwise stay in memory beside the full one.
    return _refit(config, data, candidate, held_out)


def tune(config: FitConfig, data: Examples, deadline: Deadline | None) -> Fitted:
    """The best of the candidates that time or `config.effort` allows. The one with the settings as
    given always runs, and stays unless it is clearly beaten."""
    kind = model_type(config.model)
    most_rows = 0 if cost_of(kind) is Cost.NETWORK else _MOST_ROWS_TO_TUNE_BY_FOLDS
    folds = Folds.of(data, most_rows, config.seed, config.metric)
    if not folds:
        return fit_as_given(config, data)
    tuner = _Tuner(config, kind, folds)
    most = dict(config.effort).get("candidates") or (math.inf if deadline else 1)
    total = deadline.seconds_left() if deadline else most
    with task(Message("Tuning {model}", model=config.model), total, worth=1) as advance:
        usual = 0.0
        while (asked := tuner.asked) < most:
            spare = tuner.spare_seconds(deadline) if asked and deadline else None
            if spare is not None and spare <= usual / 2:
                break
            started = work_seconds()
            try:
                with cut_off_after(spare):
                    tuner.try_next()
            except OutOfTime:
                break
            took = work_seconds() - started
            usual = took if not usual else 0.7 * usual + 0.3 * took
            advance(took if deadline else tuner.asked - asked)
    best = tuner.winner()
    best.share = 1.0
    fitted = _refit(config, data, best, HeldOut(folds.rows(), best.scores))
    effort = {"candidates": tuner.asked} | ({"at_once": tuner.at_once} if tuner.at_once > 1 else {})
    return replace(fitted, candidates=list(tuner.tried.values()), effort=effort)


def _refit(
    config: FitConfig, data: Examples, candidate: Candidate, held_out: HeldOut | None
) -> Fitted:
    model = candidate.fitted(data, config.seed)
    return Fitted(model, model.held_out or held_out, candidate.model.settings.changed())


class _Tuner:
    """Asks Optuna for settings, tries them, and remembers the best."""

    def __init__(self, config: FitConfig, kind: type[Model], folds: Folds) -> None:
        self.config, self.kind, self.folds = config, kind, folds
        self.tried: dict[str, Candidate] = {}
        self.best = self.given = Candidate(_label({}), kind(config.settings))
        self.study: Any = None
        self.asked = 0
        # Optuna's suggestions depend on how many it is asked for at once, so a repeat keeps that.
        effort = dict(config.effort)
        self.at_once = effort.get("at_once", 1 if effort else folds.candidates_at_once())

    def spare_seconds(self, deadline: Deadline) -> float:
        """How long the next candidates may take, leaving time to refit them or the best so far."""
        left = deadline.seconds_left()
        alongside = min(thread_count() if len(self.folds) > 1 else 1, 2)
        for_best = _REFIT * self.best.fit_seconds / alongside
        return min(left - for_best, left / (1 + _REFIT / len(self.folds)))

    def winner(self) -> Candidate:
        """On few rows the best of many leads by luck, and is often worse on new ones."""
        if self.best is self.given or self.folds.is_clearly_ahead(self.best, self.given):
            return self.best
        self.given.label = Message("as given, since none was clearly better")
        return self.given

    def try_next(self) -> None:
        if not self.tried:
            self.folds.try_out([self.best])
            self._record(self.best)
            self.asked = 1
            return
        asked = [self._study().ask() for _ in range(self.at_once)]
        suggested = list(map(self._suggest, asked))
        try:
            candidates = [self._candidate(values) for values in suggested]
            self.folds.try_out([each for each in candidates if each.label not in self.tried])
        except (FenleiError, MemoryError) as error:
            note = Message("failed: {cause}", cause=error)
            candidates = [Candidate(_label(each), self.kind(), note=note) for each in suggested]
        finally:
            self.folds.forget()
            self.folds.data.cache.clear()
        for suggestion, candidate in zip(asked, candidates, strict=True):
            self.study.tell(suggestion, self._record(candidate))
        self.asked += self.at_once

    def _record(self, new: Candidate) -> float:
        candidate = self.tried.setdefault(new.label, new)
        if (candidate.score or 0) > (self.best.score or 0):
            self.best = candidate
        for each in self.tried.values():
            if each not in (self.best, self.given):
                each.fold_scores = []
        return candidate.score or 0.0

    def _study(self) -> Any:
        if self.study is None:
            optuna = late("optuna")
            optuna.logging.set_verbosity(optuna.logging.ERROR)
            sampler = optuna.samplers.TPESampler(seed=self.config.seed)
            self.study = optuna.create_study(direction="maximize", sampler=sampler)
        return self.study

    def _suggest(self, suggestion: Any) -> dict[str, Any]:
        values = {}
        for each in fields(self.config.settings):
            space = each.metadata["search"]
            if not space or each.name in self.config.pinned:
                continue
            if not isinstance(space, Between):
                options = [show_value(option) for option in space]
                values[each.name] = suggestion.suggest_categorical(each.name, options)
            elif "int" in str(each.type):
                values[each.name] = suggestion.suggest_int(
                    each.name, space.low, space.high, log=True
                )
            else:
                value = suggestion.suggest_float(each.name, space.low, space.high, log=True)
                values[each.name] = float(f"{value:.2g}")
        return values

    def _candidate(self, values: dict[str, Any]) -> Candidate:
        settings = self.config.settings
        tuned = type(settings).parse(settings.changed() | values, self.config.model)
        return Candidate(_label(values), self.kind(tuned))


def _label(values: dict[str, Any]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items()) or Message("as given")
