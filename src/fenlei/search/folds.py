"""Candidates, and fitting them on some rows and scoring them on the others."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from fenlei.calibration.scaling import Calibration, Sigmoids, calibration_for, macro_f1
from fenlei.data.examples import Examples
from fenlei.data.splits import Split, Splitting
from fenlei.data.targets import SingleLabel, Targets
from fenlei.messages import Message
from fenlei.models.base import HeldOut, Model
from fenlei.models.registry import Cost, cost_of
from fenlei.runtime.clock import check_time, work_seconds
from fenlei.runtime.progress import task
from fenlei.runtime.threads import parallel_map
from fenlei.search.workers import is_spread, jobs_at_once, run_jobs

_MOST_HELD_OUT = 50_000
_MOST_SCORES, _ENOUGH_HELD_OUT = 5_000_000, 1000  # Rows times classes, for each candidate.


class Knows(IntEnum):
    """What a candidate learns from: the labels, unlabelled texts, a pretrained model, a machine."""

    LABELS = 0
    TEXTS = 1
    LANGUAGE = 2
    TEACHER = 3


@dataclass(eq=False)
class Candidate:
    """An unfitted model, and how it did on the inner folds that it has been tried on.

    `prior` is its share of a blend before any evidence, and `share` its share of the final model.
    `score` is its selection score, or None if it failed; `note` says why it failed or was dropped.
    `factor` is what the final model multiplies its scores by.
    """

    label: str
    model: Model
    prior: float = 1.0
    knows: Knows = Knows.LABELS
    fold_scores: list[np.ndarray] = field(default_factory=list)
    fit_seconds: float = 0.0
    score: float | None = None
    share: float = 0.0
    factor: float = 0.0
    note: str = ""

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate(self.fold_scores)

    def fitted(self, data: Examples, seed: int) -> Model:
        model = copy(self.model)
        model.fit(data, seed)
        return model

    def to_dict(self) -> dict[str, Any]:
        return {"label": self.label, "score": self.score, "share": self.share, "note": self.note}


@dataclass
class Fitted:
    """A model fitted on all rows. `settings` give it again with no budget, and `effort` has the
    settings that run the same search again."""

    model: Model
    held_out: HeldOut | None
    settings: dict[str, Any]
    candidates: list[Candidate] = field(default_factory=list)
    effort: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.candidates.sort(key=lambda each: (bool(each.note), -(each.score or 0), -each.share))
        for candidate in self.candidates:
            candidate.fold_scores = []  # They can be larger than the model.

    def scale(self, data: Examples) -> Calibration:
        """What turns the scores of a model of these rows into logits."""
        kind, held = calibration_for(data.targets), self.held_out
        if held is None:
            return kind()
        whole = kind.fit(held.scores, data.targets[held.rows], np.ones(len(held.rows)), "accuracy")
        return kind(whole.slope, whole.offset)


class Folds:
    """The splits that all candidates of one search share."""

    def __init__(self, data: Examples, splits: list[Split], seed: int, metric: str) -> None:
        self.data, self.splits, self.seed, self.metric = data, splits, seed, metric
        self.parts = [(data.take(fitted), data.texts.take(scored)) for fitted, scored in splits]
        self.times_forgotten = 0

    @classmethod
    def of(cls, data: Examples, most_to_cross_validate: int, seed: int, metric: str) -> "Folds":
        small = len(data) <= most_to_cross_validate
        how = Splitting(5) if small else Splitting(holdout=0.2)
        splits = how.split(data, seed) or Splitting(2).split(data, seed)
        most = max(_MOST_SCORES // len(data.classes), _ENOUGH_HELD_OUT)
        return cls(data, _within(min(most, _MOST_HELD_OUT), splits, seed), seed, metric)

    def __len__(self) -> int:
        return len(self.splits)

    def __reduce__(self) -> tuple[type["Folds"], tuple[Any, ...]]:
        return Folds, (self.data, self.splits, self.seed, self.metric)

    @property
    def share_of_work(self) -> float:
        """Of a search that ends with one fit on all rows."""
        return len(self) / (len(self) + 1)

    def candidates_at_once(self) -> int:
        """How many candidates give every worker a job."""
        return -(-jobs_at_once() // len(self))

    def rows(self, folds: int | None = None) -> np.ndarray:
        """The scored rows of the first few folds, in the order of `Candidate.scores`."""
        return np.concatenate([scored for _, scored in self.splits[:folds]])

    def learnable(self, folds: int | None = None) -> np.ndarray:
        """Whether each of `rows` has a class that its fold's model saw."""
        taught = self.data.taught.targets.sizes() if self.data.taught else 0
        seen = [
            self.data.targets[scored].matrix() @ (part.targets.sizes() + taught) > 0
            for (_, scored), (part, _) in zip(self.splits[:folds], self.parts, strict=False)
        ]
        return np.concatenate(seen)

    def try_out(
        self, candidates: Sequence[Candidate], folds: int | None = None, worth: float = 0
    ) -> None:
        """Score each candidate on those of the first few folds that it has not met."""
        jobs = [
            (candidate, fold)
            for fold in range(len(self.splits[:folds]))
            for candidate in candidates
            if fold >= len(candidate.fold_scores)
        ]
        if not is_spread():
            self._prepare(jobs)
        serial = any(cost_of(candidate.model) is Cost.NETWORK for candidate in candidates)
        items = [(each.model, fold, self.times_forgotten) for each, fold in jobs]
        with task(Message("Fitting on part of the rows"), len(items), worth) as advance:
            results = run_jobs(_fit_on_fold, self, items, serial, advance)
        for (candidate, _), (scores, seconds) in zip(jobs, results, strict=True):
            candidate.fold_scores.append(scores)
            candidate.fit_seconds = seconds
        for candidate in candidates if jobs else ():
            candidate.score = self.score(candidate.scores)

    def score(self, scores: np.ndarray) -> float:
        """The selection score, on as many of `rows` as there are scores for."""
        return selection_score(self.data, self.rows()[: len(scores)], scores, self.metric)

    def is_clearly_ahead(self, candidate: Candidate, other: Candidate) -> bool:
        """By two standard errors, judged from the groups of rows on which only one is right."""
        rows = self.rows()
        truth, weights = self.data.targets[rows], _selection_weights(self.data, rows)
        hits, other_hits = (
            truth.includes(each.scores.argmax(axis=1)) for each in (candidate, other)
        )
        gains = np.bincount(self.data.split_groups[rows], weights * hits - weights * other_hits)
        lead = (candidate.score or 0) - (other.score or 0)
        return bool(lead > 2 * np.linalg.norm(gains) / weights.sum())

    def forget(self) -> None:
        """Free the matrices that candidates have shared."""
        self.times_forgotten += 1
        for part, _ in self.parts:
            part.cache.clear()

    def _prepare(self, jobs: list[tuple[Candidate, int]]) -> None:
        def prepare(fold: int) -> None:
            for candidate in (candidate for candidate, at in jobs if at == fold):
                candidate.model.prepare(self.parts[fold][0])

        folds = sorted({fold for _, fold in jobs})
        parallel_map(prepare, folds[:1])  # Alone, because it counts the n-grams for all.
        parallel_map(prepare, folds[1:])


def _within(most: int, splits: list[Split], seed: int) -> list[Split]:
    """As many splits as score no more rows than this, or else a sample of the first one's."""
    fitting = int((np.cumsum([len(scored) for _, scored in splits]) <= most).sum())
    if fitting or not splits:
        return splits[:fitting]
    fitted, scored = splits[0]
    return [(fitted, np.sort(np.random.default_rng(seed).choice(scored, most, replace=False)))]


def _fit_on_fold(folds: Folds, job: tuple[Model, int, int]) -> tuple[np.ndarray, float]:
    if folds.times_forgotten < job[2]:  # A worker's copy, which would otherwise grow for ever.
        folds.forget()
        folds.data.cache.clear()
        folds.times_forgotten = job[2]
    model, (fitted_on, scored) = copy(job[0]), folds.parts[job[1]]
    check_time()
    started = work_seconds()
    model.fit(fitted_on, folds.seed)
    return model.scores(scored), work_seconds() - started


def _selection_weights(data: Examples, rows: np.ndarray) -> np.ndarray:
    """Picked rows count in no score, but where there are no others they tell candidates apart."""
    weights = data.score_weights[rows]
    return weights if weights.any() else data.weights[rows]


def selection_score(data: Examples, rows: np.ndarray, scores: np.ndarray, metric: str) -> float:
    """The metric on these rows. For multi-label, "accuracy" ranks by precision at 1."""
    truth, weights = data.targets[rows], _selection_weights(data, rows)
    if metric == "accuracy":
        return float(np.average(truth.includes(scores.argmax(axis=1)), weights=weights))
    chosen: Targets = SingleLabel(data.classes, scores.argmax(axis=1))
    if truth.multilabel:
        calibration = Sigmoids.fit(scores, truth, weights, metric)
        chosen = calibration.decide(data.classes, calibration.probabilities(scores))
    hits = weights @ (truth.matrix() * chosen.matrix())
    return float(macro_f1(hits, truth.sizes(weights) + chosen.sizes(weights)))
