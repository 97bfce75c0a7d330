"""Fitting candidates on some rows and scoring them on the others."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.models.base import Model
from fenlei.runtime.threads import parallel_map
from fenlei.scoring.calibration import calibrate
from fenlei.scoring.metrics import Outcomes
from fenlei.search.workers import is_spread, run_trials, trials_at_once

_MOST_HELD_OUT = 50_000


@dataclass(eq=False)
class Candidate:
    """An unfitted model, and its held-out scores on the folds that it has been tried on.

    `prior` is its share of a blend before any evidence.
    """

    label: str
    model: Model
    prior: float = 1.0
    fold_scores: list[np.ndarray] = field(default_factory=list)
    fit_seconds: float = 0.0

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate(self.fold_scores)

    def fitted(self, data: Examples, seed: int) -> Model:
        model = copy(self.model)
        model.fit(data, seed)
        return model


class Folds:
    """The splits that all candidates of one search share."""

    def __init__(self, data: Examples, splits: list[Split], seed: int) -> None:
        self.data, self.splits, self.seed = data, splits, seed
        self.parts = [(data.take(fitted), data.texts.take(scored)) for fitted, scored in splits]
        self.times_forgotten = 0

    @classmethod
    def of(cls, data: Examples, most_to_cross_validate: int, seed: int) -> "Folds":
        small = len(data) <= most_to_cross_validate
        how = Splitting(5) if small else Splitting(holdout=min(0.2, _MOST_HELD_OUT / len(data)))
        return cls(data, how.split(data, seed) or Splitting(2).split(data, seed), seed)

    def __len__(self) -> int:
        return len(self.splits)

    def __reduce__(self) -> tuple[type["Folds"], tuple[Any, ...]]:
        return Folds, (self.data, self.splits, self.seed)

    def candidates_at_once(self) -> int:
        """How many candidates give every worker a trial."""
        return -(-trials_at_once() // len(self))

    def rows(self, folds: int | None = None) -> np.ndarray:
        """The scored rows of the first few folds, in the order of `Candidate.scores`."""
        return np.concatenate([scored for _, scored in self.splits[:folds]])

    def learnable(self, folds: int | None = None) -> np.ndarray:
        """Whether each of `rows` has a class that its fold's model saw."""
        seen = [
            self.data.members()[scored][:, part.class_sizes() > 0].any(axis=1)
            for (_, scored), (part, _) in zip(self.splits[:folds], self.parts, strict=False)
        ]
        return np.concatenate(seen)

    def try_out(self, candidates: Sequence[Candidate], folds: int | None = None) -> None:
        """Score each candidate on those of the first few folds that it has not met."""
        jobs = [
            (candidate, fold)
            for fold in range(len(self.splits[:folds]))
            for candidate in candidates
            if fold >= len(candidate.fold_scores)
        ]
        if not is_spread():
            self._prepare(jobs)
        serial = any(candidate.model.is_network for candidate in candidates)
        items = [(each.model, fold, self.times_forgotten) for each, fold in jobs]
        results = run_trials(_trial, self, items, serial)
        for (candidate, _), (scores, seconds) in zip(jobs, results, strict=True):
            candidate.fold_scores.append(scores)
            candidate.fit_seconds = seconds

    def forget(self) -> None:
        """Free the matrices that trials have shared."""
        self.times_forgotten += 1
        for part, _ in self.parts:
            part.learnt.clear()

    def _prepare(self, jobs: list[tuple[Candidate, int]]) -> None:
        def prepare(fold: int) -> None:
            for candidate in (candidate for candidate, at in jobs if at == fold):
                candidate.model.prepare(self.parts[fold][0])

        folds = sorted({fold for _, fold in jobs})
        parallel_map(prepare, folds[:1])  # Alone, because it counts the n-grams for all.
        parallel_map(prepare, folds[1:])


def _trial(folds: Folds, job: tuple[Model, int, int]) -> tuple[np.ndarray, float]:
    if folds.times_forgotten < job[2]:  # A worker's copy, which would otherwise grow for ever.
        folds.forget()
        folds.data.learnt.clear()
        folds.times_forgotten = job[2]
    model, (fitted_on, scored) = copy(job[0]), folds.parts[job[1]]
    started = time.perf_counter()
    model.fit(fitted_on, folds.seed)
    return model.scores(scored), time.perf_counter() - started


def selection_score(data: Examples, rows: np.ndarray, scores: np.ndarray, metric: str) -> float:
    """The metric on these rows. For multi-label, "accuracy" ranks by precision at 1."""
    truth, best = data.targets[rows], scores.argmax(axis=1)
    if metric == "accuracy":
        return float(
            (truth[np.arange(len(rows)), best] if data.multilabel else truth == best).mean()
        )
    chosen = best
    if data.multilabel:
        chosen = calibrate(scores, truth, np.ones(len(rows)), metric).decide(scores)
    return Outcomes(data.classes, truth, chosen, best, rows).scores()[metric]
