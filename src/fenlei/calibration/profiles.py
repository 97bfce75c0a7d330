"""Out-of-distribution detection among many classes, from the pattern of a text's scores.

Texts of one class score alike across all classes: high for their own, and next highest for its
usual rivals. A text of an unknown class may be as confident, but its pattern fits less well.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.runtime import checks
from fenlei.runtime.kernels import kernel, step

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
        misfits = _misfits(scores, best, patterns.astype(np.float32))[known[best]]
        odds = np.log(confidence / (1 - confidence + 1e-12))
        slope = _WEIGHT * odds.std() / (misfits.std() + 1e-6)
        return cls(patterns, float(np.median(misfits)), float(slope))

    def discounted(
        self, scores: np.ndarray, given: np.ndarray, certainty: np.ndarray
    ) -> np.ndarray:
        """Each text's certainty, lowered if it fits the class that it is given unusually badly."""
        return _discounted(scores, given, certainty, self._patterns, self.usual, self.slope)

    @cached_property
    def _patterns(self) -> np.ndarray:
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
def _misfit(scores: np.ndarray, pattern: np.ndarray) -> float:
    """The log of the cosine distance between the centred scores and the pattern."""
    total = squares = along = filled = offset = 0.0
    for at in range(len(scores)):
        total += scores[at]
        squares += np.float64(scores[at]) ** 2
        along += scores[at] * pattern[at]
        filled += pattern[at] ** 2
        offset += pattern[at]
    along -= total / len(scores) * offset
    cosine = along / math.sqrt(max(squares - total**2 / len(scores), 1e-12))
    return math.log(max(1.001 - cosine, 1e-3)) if filled else -np.inf


@kernel
def _misfits(scores: np.ndarray, given: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    misfits = np.empty(len(scores))
    for row in range(len(scores)):
        misfits[row] = _misfit(scores[row], patterns[given[row]])
    return misfits


@kernel
def _discounted(
    scores: np.ndarray,
    given: np.ndarray,
    certainty: np.ndarray,
    patterns: np.ndarray,
    usual: float,
    slope: float,
) -> np.ndarray:
    lowered = certainty.copy()
    for row in range(len(scores)):
        if 0 < certainty[row] < 1:
            excess = _misfit(scores[row], patterns[given[row]]) - usual
            if excess > 0:
                right = certainty[row] * math.exp(-min(slope * excess, 30.0))
                lowered[row] = right / (right + 1 - certainty[row])
    return lowered
