"""Stratified splits that keep each group on one side."""

from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real

import numpy as np

from fenlei.data.examples import Examples
from fenlei.data.values import distinct_values
from fenlei.messages import Message, score_notes, usage_errors
from fenlei.runtime.kernels import kernel

Split = tuple[np.ndarray, np.ndarray]
"""The rows to fit on, and the rows to score."""

_MOST_PARTS = 100


@dataclass(frozen=True)
class Splitting:
    """Cross-validation with `folds` folds, or a held-out share of the rows, in `steps` parts."""

    folds: int | None = None
    holdout: float | None = None
    steps: int = 1

    def __post_init__(self) -> None:
        if self.folds is not None and self.holdout is not None:
            raise usage_errors.FOLDS_AND_HOLDOUT()
        if self.folds is not None and not (isinstance(self.folds, Integral) and self.folds >= 2):
            raise usage_errors.BAD_FOLDS(folds=self.folds)
        is_share = isinstance(self.holdout, Real) and 0 < float(self.holdout) < 1
        if self.holdout is not None and not is_share:
            raise usage_errors.BAD_HOLDOUT(holdout=self.holdout)

    def __bool__(self) -> bool:
        return self.folds is not None or self.holdout is not None

    def describe(self, splits: int = 0) -> Message:
        """`splits` says how many it gave, since few rows make fewer folds than were asked for."""
        if self.holdout:
            return score_notes.HOLDOUT(number=f"{100 * self.holdout:.3g}")
        return score_notes.FOLDS(number=splits or self.folds)

    def split(self, data: Examples, seed: int) -> list[Split]:
        """No split has an empty side, so data that is all one group gives none."""
        random = np.random.default_rng(seed)
        if self.holdout is None:
            count = min(self.folds or 5, len(data))
            parts, scored = _equal_parts(data, count, random), list(np.arange(count)[:, None])
        else:
            parts, scored = self._held_out(data, self.holdout, random)
        sides = (np.isin(parts, own) for own in scored)
        splits = [(np.flatnonzero(~side), np.flatnonzero(side)) for side in sides]
        return [split for split in splits if all(map(len, split))]

    def _held_out(
        self, data: Examples, share: float, random: np.random.Generator
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each row's part, and the parts that each step holds out.

        They are drawn from equal parts, so that a group's chance of being held out does not depend
        on its size. Filling a small part directly would favour the small groups.
        """
        finest = max(_MOST_PARTS, round(1 / min(share, 1 - share)))
        groups = len(distinct_values(data.split_groups))
        count = min(Fraction(share).limit_denominator(finest).denominator * self.steps, groups)
        drawn = int(np.clip(round(count * share), 1, max(count - 1, 1)))
        parts = _equal_parts(data, count, random)
        evenly = (np.arange(drawn) * count + random.integers(count)) // drawn
        return parts, [evenly[step :: self.steps] for step in range(self.steps)]


def _equal_parts(data: Examples, count: int, random: np.random.Generator) -> np.ndarray:
    """The part that each row goes to. The parts are alike in classes and in sizes of groups.

    scikit-learn's StratifiedGroupKFold loops over groups in Python, which takes longer than
    fitting does.
    """
    _, firsts, groups, sizes = np.unique(
        data.split_groups, return_index=True, return_inverse=True, return_counts=True
    )
    strata = data.targets.strata()[firsts]
    order = np.lexsort([random.permutation(len(sizes)), -sizes, strata])
    parts = np.empty(len(sizes), np.int64)
    parts[order] = _fill_in_order(strata[order], sizes[order], count)
    return parts[groups]


@kernel
def _fill_in_order(strata: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """Give each group to the part with the fewest rows of its stratum, and then of all rows."""
    parts = np.empty(len(sizes), np.int64)
    in_stratum, in_all = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for group in range(len(sizes)):
        if group and strata[group] != strata[group - 1]:
            in_stratum[:] = 0
        best = 0
        for part in range(1, count):
            if (in_stratum[part], in_all[part]) < (in_stratum[best], in_all[best]):
                best = part
        parts[group] = best
        in_stratum[best] += sizes[group]
        in_all[best] += sizes[group]
    return parts
