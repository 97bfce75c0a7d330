"""Selective classification: which rows to flag, so that an accuracy or a recall can be promised."""

from dataclasses import dataclass
from math import ceil, log
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from fenlei.messages import usage_errors
from fenlei.runtime import checks
from fenlei.runtime.imports import late

SHOWN_TARGETS = (0.90, 0.95, 0.97, 0.99)
DEFAULT_TARGETS = (0.95, 0.90, 0.80)
RISK = 0.05  # The bound is one-sided, at 95%.
_STEPS = 200
_ARRAYS = ("thresholds", "answered", "bounds")
# A text of no known class is seldom as sure as most texts are, so the least sure rows are flagged
# at any target: about twice as many as the model gets wrong, within these shares.
_SHARES_BELOW_FLOOR = (0.08, 0.16)
_FLAGGED_FOR_EACH_MISTAKE = 2.2
_FLOORS = (0.5, 0.95)
_HAIR = 1e-9  # So that rounding cannot flag a row with just the threshold's certainty.

_ROUNDING = 1e-12


class Target(NamedTuple):
    """The accuracy that a model's unflagged answers are to reach, unless a run asks for another."""

    accuracy: float
    chosen_by: Literal["default", "user", "earlier model"] = "user"

    @classmethod
    def of(cls, given: "float | Target") -> "Target":
        return given if isinstance(given, Target) else cls(check_target(given))

    @classmethod
    def restore(cls, state: list[Any]) -> "Target":
        accuracy, chosen_by = state
        is_known = chosen_by in ("default", "user", "earlier model")
        checks.require(0 < accuracy <= 1 and is_known, "a number is out of range")
        return cls(float(accuracy), chosen_by)


@dataclass(frozen=True, eq=False)
class Promise:
    """Of rows with a certainty from `thresholds[i]` up, which are `answered[i]` of all, at least
    `bounds[i]` are right. Thresholds fall along the arrays. No row below `floor` ever passes."""

    thresholds: np.ndarray
    answered: np.ndarray
    bounds: np.ndarray
    floor: float

    @classmethod
    def fit(
        cls,
        certainty: np.ndarray,
        correct: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
        stands_for: np.ndarray | None = None,
    ) -> "Promise":
        """Fixed-sequence testing (Learn then Test, arXiv 2110.01052), from held-out rows.

        Thresholds are tested from the top down, and a target is kept only until one fails. The
        first is the one that the rows' certainty, not their labels, expects to pass most easily.

        Spot checks that each stand for many rows leave little evidence. Without `stands_for` in
        their weights the rows have more, and are harder than usual, as so many were flagged. So
        their bound holds too, if it is taken at the lower of the two accuracies.
        """
        order = np.argsort(-certainty, kind="stable")
        order = order[weights[order] > 0]
        falling, weights, totals = certainty[order], weights[order], np.cumsum(weights[order])
        mistakes = 1 - weights @ correct[order] / totals[-1]
        below = np.clip(_FLAGGED_FOR_EACH_MISTAKE * mistakes, *_SHARES_BELOW_FLOOR)
        usual = falling[np.searchsorted(totals, (1 - below) * totals[-1])]
        floor = float(np.clip(usual, *_FLOORS)) - _HAIR
        steps = np.linspace(0, max((falling >= floor).sum() - 1, 0), _STEPS).astype(int)
        # Rows of equal certainty are answered together or not at all.
        ends = np.unique(np.searchsorted(-falling, -falling[steps], side="right") - 1)
        views = [weights] if stands_for is None else [weights, weights / stands_for[order]]
        sizes = np.array([running_sample_sizes(each, groups[order])[ends] for each in views])

        def bounds(right: np.ndarray) -> np.ndarray:
            shares = [(np.cumsum(each * right) / np.cumsum(each))[ends] for each in views]
            return lower_bounds(np.minimum.accumulate(shares) * sizes, sizes).max(axis=0)

        first = int(bounds(falling).argmax())
        tested = np.minimum.accumulate(bounds(correct[order])[first:]) * (falling[0] >= floor)
        return cls(falling[ends[first:]] - _HAIR, totals[ends[first:]] / totals[-1], tested, floor)

    def threshold(self, target: float) -> float:
        """The least certainty that needs no review; above 1 if `target` cannot be promised."""
        kept = np.flatnonzero(self.bounds >= check_target(target))
        if not len(kept):
            return np.inf
        lowest = float(self.thresholds[kept[-1]])
        # Below the last held-out row there is no evidence but the confidence itself.
        return max(min(lowest, target) if kept[-1] == len(self.bounds) - 1 else lowest, self.floor)

    def share_answered(self, target: float) -> float:
        return float(self.answered[self.bounds >= target].max(initial=0))

    @property
    def most(self) -> float:
        """The highest accuracy that can be promised, rounded down."""
        return float(np.floor(self.bounds.max() * 1000) / 1000)

    def state(self) -> checks.State:
        return {name: getattr(self, name) for name in (*_ARRAYS, "floor")}

    @classmethod
    def restore(cls, state: checks.State) -> "Promise":
        steps = checks.integer(len(state["bounds"]), 1, _STEPS)
        arrays = [checks.array(state[name], np.float64, steps) for name in _ARRAYS]
        return cls(arrays[0], arrays[1], arrays[2], float(state["floor"]))


def lower_bounds(hits: np.ndarray, sizes: np.ndarray | float) -> np.ndarray:
    """Clopper-Pearson's bound on each share. Effective counts need not be whole."""
    hits = np.clip(hits, 1e-9, np.maximum(sizes, 1e-9))
    return np.nan_to_num(late("scipy.special").betaincinv(hits, sizes - hits + 1, RISK))


def is_clearly_below(share: float, size: float, least: float) -> bool:
    """Whether a share of this many rows falls short by more than chance explains."""
    return bool(lower_bounds(np.array((1 - share) * size), size) > 1 - least)


def check_target(target: float) -> float:
    if not (isinstance(target, (float, Real)) and 0 < target <= 1):
        raise usage_errors.BAD_TARGET(target=target)
    return target


def running_sample_sizes(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Kish's effective sample size of the first n rows, for each n. A group is one draw."""
    order = np.argsort(groups, kind="stable")
    sums, starts = np.cumsum(weights[order]), np.searchsorted(groups[order], groups[order])
    in_group = np.empty(len(weights))
    in_group[order] = sums - (sums - weights[order])[starts]
    squares = np.cumsum(in_group**2 - (in_group - weights) ** 2)
    return np.cumsum(weights) ** 2 / np.maximum(squares, 1e-300)


def group_weights(groups: np.ndarray) -> np.ndarray:
    """Row weights under which every group counts once."""
    _, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[inverse]


@dataclass(frozen=True, eq=False)
class Catch:
    """The class's held-out rows that were given another, by rising probability of their own.

    Which of them are flagged anyway depends on the target accuracy, so all are kept. `spare` is
    the share of the class that may be missed there, and `evidence` its effective number of rows.
    """

    recall: float
    evidence: float
    spare: float
    risks: np.ndarray
    certainty: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(
        cls,
        recall: float,
        risks: np.ndarray,
        certainty: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
    ) -> "Catch":
        """From the class's held-out rows. One that was given the class has a risk of -1."""
        evidence = float(running_sample_sizes(weights, groups)[-1]) if len(risks) else 0.0
        misses = np.arange(int(evidence * (1 - recall)) + 1)
        enough = lower_bounds(evidence - misses, evidence) >= recall
        spare = float(misses[enough].max(initial=0) / max(evidence, 1))
        missed = np.flatnonzero(risks >= 0)
        missed = missed[np.argsort(risks[missed], kind="stable")]
        return cls(
            recall,
            evidence,
            spare,
            risks[missed],
            certainty[missed],
            weights[missed] / weights.sum(),
        )

    @property
    def needed(self) -> int:
        """The fewest rows that can promise the recall, if none of them is missed."""
        return ceil(log(RISK) / log(self.recall))

    @property
    def is_promised(self) -> bool:
        return self.evidence >= self.needed - 1e-6

    def threshold(self, least_certainty: float) -> float:
        """The least probability of the class to flag, beside all rows less sure than this."""
        passed = self.certainty >= least_certainty
        too_many = np.cumsum(self.shares[passed]) > self.spare + _ROUNDING
        least = float(self.risks[passed][too_many].min(initial=np.inf)) - _ROUNDING
        return least if self.is_promised else min(least, 1 - self.recall)

    def state(self) -> checks.State:
        own = {
            name: getattr(self, name) for name in ("recall", "evidence", "spare", "risks", "shares")
        }
        return own | {"sureness": self.certainty}

    @classmethod
    def restore(cls, state: checks.State) -> "Catch":
        recall, evidence, spare = (float(state[name]) for name in ("recall", "evidence", "spare"))
        checks.require(0 < recall < 1, "a number is out of range")
        rows = len(state["risks"])
        arrays = (
            checks.array(state[name], np.float64, rows) for name in ("risks", "sureness", "shares")
        )
        return cls(recall, evidence, spare, *arrays)
