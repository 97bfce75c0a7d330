"""Accuracy and F1, with intervals and ties from resampling groups of copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

_RESAMPLES = 1000
_CELLS_A_BATCH = 4_000_000
_Z = 1.96


@dataclass(frozen=True)
class ClassScore:
    label: Any
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class Outcomes:
    """True against predicted classes, as class numbers or, for multi-label, boolean rows.

    `best` is each row's most probable class. Rows of one group are resampled together, so neither
    copies nor repeated splits add to the sample size. A row counts as much as its weight.
    """

    classes: Sequence[Any]
    truth: np.ndarray
    predicted: np.ndarray
    best: np.ndarray
    groups: np.ndarray
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def multilabel(self) -> bool:
        return self.truth.ndim == 2

    @property
    def correct(self) -> np.ndarray:
        """For multi-label, a row is right only if all its labels are."""
        equal = self.truth == self.predicted
        return equal.all(axis=1) if self.multilabel else equal

    @property
    def best_correct(self) -> np.ndarray:
        if self.multilabel:
            return self.truth[np.arange(len(self)), self.best]
        return self.truth == self.best

    def scores(self) -> dict[str, float]:
        totals = self._tallies.sum(axis=0)[None]
        return {name: float(values[0]) for name, values in self._measures(totals).items()}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals, by bootstrap.

        Near a perfect score the bootstrap collapses to a point, so no interval is narrower than
        Wilson's for that many groups. Resampling drops rare classes and so shifts macro-F1; the
        spread is therefore laid around the score itself.
        """
        intervals = {}
        for name, score in self.scores().items():
            low, middle, high = np.quantile(self.resampled[name], [0.025, 0.5, 0.975])
            floor, ceiling = wilson(score, self._sample_size, _Z)
            intervals[name] = (
                float(max(0, min(score + low - middle, floor))),
                float(min(1, max(score + high - middle, ceiling))),
            )
        return intervals

    def clearly_beats(self, other: "Outcomes", measure: str) -> bool:
        """Paired bootstrap at 95%; `other` must cover the same groups."""
        return bool(np.quantile(self.resampled[measure] - other.resampled[measure], 0.025) > 0)

    def per_class(self) -> list[ClassScore]:
        """Classes that are neither true nor predicted for any row are left out."""
        hits, guessed, actual = self._tallies.sum(axis=0)[3:].reshape(3, -1)
        rows = self._members(self.truth).sum(axis=0)
        precision, recall = _share(hits, guessed), _share(hits, actual)
        f1 = _share(2 * hits, guessed + actual)
        return [
            ClassScore(self.classes[c], int(rows[c]), *map(float, (precision[c], recall[c], f1[c])))
            for c in np.flatnonzero(guessed + actual).tolist()
        ]

    @cached_property
    def _sample_size(self) -> float:
        """The groups, or fewer where unequal weights let some of them decide the score."""
        if self.weights is None:
            return self._tallies.shape[0]
        return min(self._tallies.shape[0], self.weights.sum() ** 2 / (self.weights**2).sum())

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """Each measure on each resample. The draws depend only on the number of groups."""
        by_measure = self._tallies.T.tocsr()
        batches = [self._measures((by_measure @ draws).T) for draws in self._draws()]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def _draws(self) -> Iterator[np.ndarray]:
        """Batches of resamples: how often each group (a row) is in each resample (a column)."""
        groups = self._tallies.shape[0]
        random = np.random.default_rng(0)
        batch = max(1, _CELLS_A_BATCH // groups)
        for done in range(0, _RESAMPLES, batch):
            drawn = random.integers(groups, size=(min(batch, _RESAMPLES - done), groups))
            yield np.stack([np.bincount(each, minlength=groups) for each in drawn], axis=1)

    @cached_property
    def _tallies(self) -> csr_array:
        """For each group: rows, right rows, right best guesses; hits, guesses, truths by class."""
        actual, guessed = self._members(self.truth), self._members(self.predicted)
        plain = csr_array(np.stack([np.ones(len(self)), self.correct, self.best_correct], axis=1))
        rows = hstack([plain, actual * guessed, guessed, actual], format="csr")
        groups = np.unique(self.groups, return_inverse=True)[1]
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return csr_array((weights, (groups, np.arange(len(self))))) @ rows

    def _members(self, labels: np.ndarray) -> csr_array:
        if self.multilabel:
            return csr_array(labels).astype(np.float64)
        rows = np.flatnonzero(labels >= 0)
        shape = len(self), len(self.classes)
        return csr_array((np.ones(len(rows)), (rows, labels[rows])), shape=shape)

    def _measures(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        hits, guessed, actual = np.split(totals[:, 3:], 3, axis=1)
        either = guessed + actual
        measures = {
            "accuracy": totals[:, 1] / totals[:, 0],
            "macro_f1": _share(_share(2 * hits, either).sum(axis=1), (either > 0).sum(axis=1)),
            "micro_f1": _share(2 * hits.sum(axis=1), either.sum(axis=1)),
        }
        if self.multilabel:
            measures["precision_at_1"] = totals[:, 2] / totals[:, 0]
        return measures


def wilson(share: Any, count: Any, z: float) -> tuple[Any, Any]:
    """Wilson's interval for a share seen in `count` trials."""
    spread = z * np.sqrt(share * (1 - share) / count + (z / count) ** 2 / 4)
    centre, scale = share + z * z / (2 * count), 1 + z * z / count
    return (centre - spread) / scale, (centre + spread) / scale


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole > 0)
