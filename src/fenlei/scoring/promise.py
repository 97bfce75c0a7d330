"""The confidence above which answers can be promised to be right at a given rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.messages import usage_errors
from fenlei.runtime import checks
from fenlei.runtime.late import late

SHOWN_TARGETS = (0.90, 0.95, 0.97, 0.99)
_DEFAULT_TARGETS = (0.95, 0.90, 0.80)
_RISK = 0.05  # The bound is one-sided, at 95%.
_STEPS = 200


@dataclass(frozen=True, eq=False)
class Promise:
    """Of held-out rows with confidence from `thresholds[i]` up, which are `answered[i]` of all,
    at least `bounds[i]` are right. Thresholds fall along the arrays."""

    thresholds: np.ndarray
    answered: np.ndarray
    bounds: np.ndarray

    @classmethod
    def fit(cls, confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray) -> "Promise":
        """Clopper-Pearson bounds. Weights make each group of copies count once."""
        order = np.argsort(-confidence, kind="stable")
        falling = confidence[order]
        steps = np.linspace(0, len(order) - 1, _STEPS).astype(int)
        # Rows of equal confidence are answered together or not at all.
        ends = np.unique(np.searchsorted(-falling, -falling[steps], side="right") - 1)
        seen, right = (np.cumsum(each[order])[ends] for each in (weights, weights * correct))
        bounds = late("scipy.special").betaincinv(np.maximum(right, 1e-9), seen - right + 1, _RISK)
        # A hair lower, so that rounding cannot flag a row with just that confidence.
        return cls(falling[ends] - 1e-9, seen / seen[-1], np.nan_to_num(bounds))

    def threshold(self, target: float) -> float:
        """The least confidence that needs no review; above 1 if `target` cannot be promised."""
        kept = np.flatnonzero(self.bounds >= check_target(target))
        if not len(kept):
            return np.inf
        lowest = float(self.thresholds[kept[-1]])
        # Below every held-out row there is no evidence but the confidence itself.
        return min(lowest, target) if kept[-1] == len(self.bounds) - 1 else lowest

    def share_answered(self, target: float) -> float:
        return float(self.answered[self.bounds >= target].max(initial=0))

    @property
    def most(self) -> float:
        """The highest accuracy that can be promised, rounded down."""
        return float(np.floor(self.bounds.max() * 1000) / 1000)

    @cached_property
    def default_target(self) -> float:
        enough = (target for target in _DEFAULT_TARGETS if self.share_answered(target) >= 0.5)
        return next(enough, _DEFAULT_TARGETS[-1])

    def state(self) -> checks.State:
        return {"thresholds": self.thresholds, "answered": self.answered, "bounds": self.bounds}

    @classmethod
    def restore(cls, state: checks.State) -> "Promise":
        steps = checks.integer(len(state["bounds"]), 1, _STEPS)
        names = ("thresholds", "answered", "bounds")
        return cls(*(checks.array(state[name], np.float64, steps) for name in names))


def check_target(target: float) -> float:
    if not 0 < target <= 1:
        raise usage_errors.BAD_TARGET(target=target)
    return target


def group_weights(groups: np.ndarray) -> np.ndarray:
    """Row weights under which every group counts once."""
    _, inverse, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[inverse]
