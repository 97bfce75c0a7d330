"""How a model did on rows that it never saw."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.scoring.calibration import calibration_error
from fenlei.scoring.outcomes import ClassScore, Outcomes


@dataclass(frozen=True)
class Unflagged:
    """The share of rows that need no review, and their accuracy (None if there are none)."""

    share: float
    accuracy: float | None
    by_class: dict[Any, float]
    """For each predicted class, the accuracy of its unflagged rows."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`method` says how rows were kept from the model, and `majority` is the number of the
    commonest training class."""

    model: str
    data: Dataset
    outcomes: Outcomes
    method: str
    majority: int
    target_accuracy: float | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def classes(self) -> list[Any]:
        """The model's, then any that only the data has."""
        return self.outcomes.truth.classes

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.outcomes.scores()

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return self.outcomes.intervals()

    @property
    def headline(self) -> str:
        return self.outcomes.truth.measures[0]

    @cached_property
    def baseline(self) -> dict[str, float]:
        """The scores of always answering the commonest training class."""
        always, best = self.outcomes.truth.always(self.majority), np.array(self.majority)
        return replace(self.outcomes, predicted=always, best=best).scores()

    @property
    def beats_baseline(self) -> bool:
        return self.intervals[self.headline][0] > self.baseline[self.headline]

    @cached_property
    def per_class(self) -> list[ClassScore]:
        return self.outcomes.per_class()

    @property
    def calibration_error(self) -> float:
        return calibration_error(self.outcomes.confidence, self.outcomes.best_correct)

    @cached_property
    def unflagged(self) -> Unflagged:
        outcomes, weights = self.outcomes, self.outcomes.weights
        counted = weights * ~outcomes.review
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
        return replace(self, outcomes=self.outcomes.take(rows))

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
            "notes": self.notes,
        }
