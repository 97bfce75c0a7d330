"""How a model did on rows that it never saw."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.scoring.calibration import calibration_error
from fenlei.scoring.metrics import ClassScore, Outcomes


@dataclass(frozen=True)
class Scored:
    """One entry for each scored row. `positions` gives its place in the dataset's lists.

    `label_probability` is that of its true class (the likeliest one, for multi-label), and
    `rival_probability` that of the likeliest other class.
    """

    positions: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    best: np.ndarray
    confidence: np.ndarray
    label_probability: np.ndarray
    rival_probability: np.ndarray
    review: np.ndarray
    groups: np.ndarray

    @classmethod
    def join(cls, parts: "list[Scored]") -> "Scored":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def take(self, rows: np.ndarray) -> "Scored":
        return Scored(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True)
class Unflagged:
    """The share of rows that need no review, and their accuracy (None if there are none)."""

    share: float
    accuracy: float | None
    by_class: dict[Any, float]
    """For each predicted class, the accuracy of its unflagged rows."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`classes` are the model's, then any that only the data has. `method` says how rows were
    kept from the model, and `majority` is the number of the commonest training class."""

    model: str
    data: Dataset
    classes: list[Any]
    scored: Scored
    method: str
    majority: int
    target_accuracy: float | None = None
    weighted: bool = False
    """Whether rows count by the dataset's weights, as the checked rows of a corrected sheet do."""
    notes: tuple[Any, ...] = ()

    @cached_property
    def outcomes(self) -> Outcomes:
        rows = self.scored
        weights = np.asarray(self.data.weights)[rows.positions] if self.weighted else None
        return Outcomes(self.classes, rows.truth, rows.predicted, rows.best, rows.groups, weights)

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.outcomes.scores()

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return self.outcomes.intervals()

    @property
    def headline(self) -> str:
        return "precision_at_1" if self.outcomes.multilabel else "accuracy"

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The scores of always answering the commonest training class."""
        always = best = np.full(len(self.outcomes), self.majority)
        if self.outcomes.multilabel:
            always = best[:, None] == np.arange(len(self.classes))
        return replace(self.outcomes, predicted=always, best=best).scores()

    @property
    def beats_baseline(self) -> bool:
        return self.intervals[self.headline][0] > self.baseline[self.headline]

    @cached_property
    def per_class(self) -> list[ClassScore]:
        return self.outcomes.per_class()

    @property
    def calibration_error(self) -> float:
        return calibration_error(self.scored.confidence, self.outcomes.best_correct)

    @cached_property
    def unflagged(self) -> Unflagged:
        outcomes = self.outcomes
        weights = np.ones(len(outcomes)) if outcomes.weights is None else outcomes.weights
        counted = weights * ~self.scored.review
        answered, right = (
            np.bincount(outcomes.best, each, len(self.classes))
            for each in (counted, counted * outcomes.best_correct)
        )
        return Unflagged(
            float(counted.sum() / weights.sum()),
            float(right.sum() / answered.sum()) if answered.any() else None,
            {self.classes[c]: float(right[c] / answered[c]) for c in np.flatnonzero(answered)},
        )

    def only(self, rows: np.ndarray) -> "Evaluation":
        return replace(self, scored=self.scored.take(rows))

    def to_dict(self) -> dict[str, Any]:
        unflagged = self.unflagged
        return {
            "rows": len(self.data),
            "classes": self.classes,
            "model": self.model,
            "scores": self.scores,
            "intervals": self.intervals,
            "baseline": self.baseline,
            "scored_by": self.method,
            "scored_rows": len(self.outcomes),
            "per_class": [
                asdict(each) | {"unflagged_accuracy": unflagged.by_class.get(each.label)}
                for each in self.per_class
            ],
            "calibration_error": self.calibration_error,
            "review": {
                "target_accuracy": self.target_accuracy,
                "answered": unflagged.share,
                "accuracy": unflagged.accuracy,
            },
            "skipped": [each._asdict() for each in self.data.skipped],
            "notes": list(map(str, self.notes)),
        }
