"""How each level, rule and class to catch did on the scored rows."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fenlei.calibration.selective import SHOWN_TARGETS, Target
from fenlei.data.class_tree import parent_levels, under
from fenlei.data.dataset import Dataset
from fenlei.data.policy import Policy
from fenlei.evaluation.outcomes import AtK, ClassScore, Outcomes, calibration_error

if TYPE_CHECKING:
    from fenlei.evaluation.against import Against

_FEWEST_TO_MISS = 3


@dataclass(frozen=True)
class LevelScore:
    """`answered` is the share of rows that need no review at this level."""

    level: int
    accuracy: float | None
    answered: float | None
    unflagged_accuracy: float | None


@dataclass(frozen=True)
class RuleScore:
    """For a rule with no `label`, `accuracy` is the model's on the rows that it sent to review."""

    rule: int
    contains: str
    unless: str
    label: Any
    hits: int
    accuracy: float | None


@dataclass(frozen=True)
class CatchScore:
    """`caught` is the share of the class's `rows` that was given it or flagged, and `cost` the
    share of all rows that were flagged only for its sake."""

    label: Any
    recall: float
    rows: int
    caught: float | None
    cost: float | None


def level_scores(rows: Outcomes, policy: Policy) -> list[LevelScore]:
    if not (above := rows.parents_review.shape[1]):
        return []
    levels = parent_levels(rows.truth.classes, policy.levels, above + 1)
    rights = [level.targets(rows.predicted).within(level.targets(rows.truth)) for level in levels]
    pairs = zip([*rights, rows.given_correct], [*rows.parents_review.T, rows.review], strict=True)
    return [
        LevelScore(depth, _share(rows, right), _share(rows, ~review), _share(rows, right, ~review))
        for depth, (right, review) in enumerate(pairs, 1)
    ]


def rule_scores(rows: Outcomes, policy: Policy) -> list[RuleScore]:
    right = rows.best_correct
    return [
        RuleScore(
            at + 1, *rule, int((rows.rules == at).sum()), _share(rows, right, rows.rules == at)
        )
        for at, rule in enumerate(policy.rules)
    ]


def catch_scores(rows: Outcomes, policy: Policy) -> list[CatchScore]:
    scores = []
    for at, (label, recall) in enumerate(policy.catch):
        own = rows.truth.includes_any(under(label, rows.truth.classes, policy.levels))
        caught = _share(rows, rows.caught[:, at], own)
        scores.append(
            CatchScore(label, recall, int(own.sum()), caught, _share(rows, rows.catching == at))
        )
    return scores


def _share(rows: Outcomes, part: np.ndarray, whole: np.ndarray | bool = True) -> float | None:
    weights = rows.weights * whole
    return float(weights @ part / weights.sum()) if weights.any() else None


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
    commonest training class. Where no row can give an honest score, `scores` is empty."""

    model: str
    data: Dataset
    outcomes: Outcomes
    method: str
    majority: int
    target: Target | None = None
    notes: list[str] = field(default_factory=list)
    policy: Policy = field(default_factory=Policy)
    against: "Against | None" = None
    is_cross_validated: bool = False
    known_classes: int | None = None
    """How many of the classes the model has, if not all."""

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {score:.3f}" for name, score in self.scores.items())
        return f"<Evaluation of {self.model}: {scores or 'no score'}>"

    @property
    def classes(self) -> list[Any]:
        """The model's, then any that only the data has."""
        return self.outcomes.truth.classes

    @property
    def target_accuracy(self) -> float | None:
        return self.target and self.target.accuracy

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
        return not self.scores or self.intervals[self.headline][0] > self.baseline[self.headline]

    @cached_property
    def per_class(self) -> list[ClassScore]:
        return self.outcomes.per_class() if self.scores else []

    @cached_property
    def never_given(self) -> list[Any]:
        """The model's classes that it gave to no scored row, the commonest first."""
        truth, given = self.outcomes.truth.sizes(), self.outcomes.predicted.sizes()
        lost = (truth >= _FEWEST_TO_MISS) & (given == 0)
        lost[self.known_classes or len(lost) :] = False
        return [self.classes[at] for at in np.argsort(-truth, kind="stable") if lost[at]]

    @property
    def at_k(self) -> list[AtK]:
        return self.outcomes.at_k() if self.scores else []

    @property
    def calibration_error(self) -> float | None:
        rows = self.outcomes
        return calibration_error(rows.confidence, rows.best_correct, rows.weights) if rows else None

    @cached_property
    def unflagged(self) -> Unflagged:
        outcomes, weights = self.outcomes, self.outcomes.weights
        counted = weights * ~outcomes.review
        answered, right = (
            np.bincount(outcomes.best, each, len(self.classes))
            for each in (counted, counted * outcomes.given_correct)
        )
        return Unflagged(
            float(counted.sum() / (weights.sum() or 1)),
            float(right.sum() / answered.sum()) if answered.any() else None,
            {self.classes[c]: float(right[c] / answered[c]) for c in np.flatnonzero(answered)},
        )

    @property
    def answered(self) -> dict[float, float]:
        """For each target accuracy, the share of the scored rows that needed no review."""
        if not (self.scores and self.target_accuracy):
            return {}
        shares = np.average(self.outcomes.passes, axis=0, weights=self.outcomes.weights)
        return dict(zip(SHOWN_TARGETS, shares.tolist(), strict=True))

    @cached_property
    def levels(self) -> list[LevelScore]:
        return level_scores(self.outcomes, self.policy) if self.scores else []

    @cached_property
    def rules(self) -> list[RuleScore]:
        return rule_scores(self.outcomes, self.policy) if self.scores else []

    @cached_property
    def catch(self) -> list[CatchScore]:
        return catch_scores(self.outcomes, self.policy) if self.scores else []

    def only(self, rows: np.ndarray) -> "Evaluation":
        return replace(self, outcomes=self.outcomes.take(rows), notes=list(self.notes))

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
            "never_given": self.never_given,
            "at_k": list(map(asdict, self.at_k)),
            "calibration_error": self.calibration_error,
            "review": {
                "target_accuracy": self.target_accuracy,
                "target_chosen_by": self.target and self.target.chosen_by,
                "answered": unflagged.share,
                "accuracy": unflagged.accuracy,
            },
            **{
                name: list(map(asdict, getattr(self, name)))
                for name in ("levels", "rules", "catch")
            },
            **({"against": self.against.to_dict()} if self.against else {}),
            "skipped": [each._asdict() for each in self.data.skipped],
            "notes": self.notes,
        }
