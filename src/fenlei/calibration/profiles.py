"""Out-of-distribution detection among many classes, from the pattern of a text's scores.

Texts of one class score alike across all classes: high for their own, and next highest for its
usual rivals. A text of an unknown class may be as confident, but its pattern fits less well.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, light_kernel, step
from fenlei.runtime.lanes import LANES, add_up, as_lanes, fill, load_rest

# With fewer classes a pattern says no more than the confidence; with more, it is large to store.
_FEWEST_CLASSES, _MOST_CLASSES = 20, 256
_FEWEST_ROWS = 10
_WEIGHT = 0.5  # Against the log odds of the confidence, each in its own standard deviations.


@dataclass(frozen=True, eq=False)
class Profiles:
    """`patterns` has, for each class, the mean direction of the held-out rows that were given it;
    or zeros, if they were too few. A misfit above the `usual` one costs `slope` in log odds."""

    patterns: np.ndarray
    usual: float
    slope: float

    @classmethod
    def fit(cls, scores: np.ndarray, confidence: np.ndarray) -> "Profiles | None":
        classes, best = scores.shape[1], scores.argmax(axis=1)
        known = np.bincount(best, minlength=classes) >= _FEWEST_ROWS
        if classes > _MOST_CLASSES or known.sum() < _FEWEST_CLASSES:
            return None
        sums = np.zeros((classes, classes))
        np.add.at(sums, best, scores - scores.mean(axis=1, keepdims=True))
        lengths = np.linalg.norm(sums, axis=1, keepdims=True) + 1e-12
        patterns = (sums / lengths * known[:, None]).astype(np.float16)
        misfits = _misfits(as_lanes(scores), best, patterns.astype(np.float32))[known[best]]
        odds = np.log(confidence / (1 - confidence + 1e-12))
        slope = _WEIGHT * odds.std() / (misfits.std() + 1e-6)
        return cls(patterns, float(np.median(misfits)), float(slope))

    def discounted(
        self, scores: np.ndarray, given: np.ndarray, certainty: np.ndarray
    ) -> np.ndarray:
        """Each text's certainty, lowered if it fits the class that it is given unusually badly."""
        return _discounted(
            as_lanes(scores), given, certainty, self.directions, self.usual, self.slope
        )

    @cached_property
    def directions(self) -> np.ndarray:
        return self.patterns.astype(np.float32)

    def state(self) -> checks.State:
        return {"patterns": self.patterns, "usual": self.usual, "slope": self.slope}

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> "Profiles":
        patterns = checks.array(state["patterns"], np.float16, classes, classes)
        usual, slope = float(state["usual"]), float(state["slope"])
        checks.require(abs(usual) < 1e6 and 0 <= slope < 1e9, "a number is out of range")
        return cls(patterns, usual, slope)


@step
def misfit_of(scores: np.ndarray, pattern: np.ndarray) -> float:
    """The log of the cosine distance between the centred scores and the pattern."""
    totals = squares = along = filled = zeros = fill(0.0)
    for first in range(0, len(scores), LANES):
        totals = totals + load_rest(scores, first, zeros)
    mean = fill(add_up(totals) / np.float32(len(scores)))
    for first in range(0, len(scores), LANES):
        own, usual = load_rest(scores, first, mean) - mean, load_rest(pattern, first, zeros)
        squares, along, filled = squares + own * own, along + own * usual, filled + usual * usual
    distance = 1.001 - np.float64(add_up(along)) / math.sqrt(np.float64(add_up(squares)) + 1e-12)
    return math.log(distance if distance > 1e-3 else 1e-3) if add_up(filled) else -np.inf


@step
def discount(certainty: float, excess: float, slope: float) -> float:
    """`excess` is how far a text's misfit is above the usual one."""
    if not (0 < certainty < 1 and excess > 0):
        return certainty
    right = certainty * math.exp(-slope * excess if slope * excess < 30 else -30.0)
    return right / (right + 1 - certainty)


@kernel
def _misfits(scores: np.ndarray, given: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    misfits = np.empty(len(scores))
    for row in range(len(scores)):
        misfits[row] = misfit_of(scores[row], patterns[given[row]])
    return misfits


@light_kernel
def _discounted(
    scores: np.ndarray,
    given: np.ndarray,
    certainty: np.ndarray,
    patterns: np.ndarray,
    usual: float,
    slope: float,
) -> np.ndarray:
    lowered = np.empty(len(scores))
    for row in range(len(scores)):
        excess = misfit_of(scores[row], patterns[given[row]]) - usual
        lowered[row] = discount(certainty[row], excess, slope)
    return lowered
