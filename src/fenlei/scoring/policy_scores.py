"""How each level, rule and class to catch did on the scored rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.data.levels import parent_levels, under
from fenlei.data.policy import Policy
from fenlei.scoring.outcomes import Outcomes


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
    rights = [level.targets(rows.predicted).matches(level.targets(rows.truth)) for level in levels]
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
