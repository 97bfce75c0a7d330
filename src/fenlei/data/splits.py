"""Stratified splits that keep each group on one side."""

from dataclasses import dataclass

import numpy as np

from fenlei.data.examples import Examples
from fenlei.messages import Message, score_notes, usage_errors
from fenlei.runtime.kernels import kernel

Split = tuple[np.ndarray, np.ndarray]
"""The rows to fit on, and the rows to score."""


@dataclass(frozen=True)
class Splitting:
    """Cross-validation with `folds` folds, or a held-out share of the rows, in `steps` parts."""

    folds: int | None = None
    holdout: float | None = None
    steps: int = 1

    def __post_init__(self) -> None:
        if self.folds is not None and self.holdout is not None:
            raise usage_errors.FOLDS_AND_HOLDOUT()
        if self.folds is not None and self.folds < 2:
            raise usage_errors.TOO_FEW_FOLDS(folds=self.folds)
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise usage_errors.BAD_HOLDOUT(holdout=self.holdout)

    def __bool__(self) -> bool:
        return self.folds is not None or self.holdout is not None

    def describe(self) -> Message:
        if self.holdout:
            return score_notes.HOLDOUT(number=f"{100 * self.holdout:.0f}")
        return score_notes.FOLDS(number=self.folds)

    def split(self, data: Examples, seed: int) -> list[Split]:
        """No split has an empty side, so data that is all one group gives none."""
        if self.holdout is not None:
            shares = [1 - self.holdout, *[self.holdout / self.steps] * self.steps]
            parts, scored = _deal(data, np.array(shares), seed), list(range(1, len(shares)))
        else:
            folds = min(self.folds or 5, len(data))
            parts, scored = _deal(data, np.full(folds, 1 / folds), seed), list(range(folds))
        splits = [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in scored]
        return [split for split in splits if all(map(len, split))]


def _deal(data: Examples, shares: np.ndarray, seed: int) -> np.ndarray:
    """The part that each row goes to.

    scikit-learn's StratifiedGroupKFold loops over groups in Python, which takes longer than
    fitting does, and it has no held-out share.
    """
    _, firsts, groups, sizes = np.unique(
        data.split_groups, return_index=True, return_inverse=True, return_counts=True
    )
    strata = data.targets.strata()[firsts]
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    # A big group goes early, while smaller ones remain to even the parts out.
    bulk = sizes * 20 // np.bincount(strata, sizes)[strata].astype(np.int64) * (sizes > 2)
    order = np.lexsort([shuffled, -bulk, strata])
    parts = np.empty(len(sizes), np.int64)
    parts[order] = _deal_in_order(strata[order], sizes[order], shares)
    return parts[groups]


@kernel
def _deal_in_order(strata: np.ndarray, sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give each group to the part furthest below its share of the stratum, then of all rows."""
    parts = np.empty(len(sizes), np.int64)
    in_stratum, in_all = np.zeros(len(shares)), np.zeros(len(shares))
    for group in range(len(sizes)):
        best, least = 0, (np.inf, np.inf)
        for part in range(len(shares)):
            if group and strata[group] != strata[group - 1]:
                in_stratum[part] = 0
            load = (in_stratum[part] + sizes[group] / 2) / shares[part], in_all[part] / shares[part]
            if load < least:
                best, least = part, load
        parts[group] = best
        in_stratum[best] += sizes[group]
        in_all[best] += sizes[group]
    return parts
