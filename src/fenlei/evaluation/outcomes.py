"""Each scored row's answer, and the measures, intervals and ties that follow from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import bdtr

from fenlei.calibration.scaling import macro_f1
from fenlei.calibration.selective import running_sample_sizes
from fenlei.data.targets import Targets, concatenate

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


@dataclass(frozen=True)
class AtK:
    k: int
    precision: float
    recall: float


@dataclass(frozen=True, eq=False)
class Outcomes:
    """True against predicted classes, row by row.

    `best` is each row's most probable class. Rows of one group are resampled together, so neither
    copies nor repeated splits add to the sample size. A row counts as much as its weight, and
    `positions` gives its place in the dataset. `label_probability` is that of its true class (the
    likeliest one, if it has several), and `rival_probability` that of the likeliest other class.
    `certainty` is what the promise goes by, or -1 for a row that is flagged at any target, and
    `passes` says whether the row needs no review at each of `SHOWN_TARGETS`. The rest are as in
    `Answers`.
    """

    truth: Targets
    predicted: Targets
    best: np.ndarray
    groups: np.ndarray
    weights: np.ndarray
    positions: np.ndarray
    confidence: np.ndarray
    label_probability: np.ndarray
    rival_probability: np.ndarray
    certainty: np.ndarray
    review: np.ndarray
    passes: np.ndarray
    catching: np.ndarray
    caught: np.ndarray
    """For each class to catch, whether the row is given it or flagged, by a threshold that was set
    without the row."""
    rules: np.ndarray
    risks: np.ndarray
    parents: np.ndarray
    parents_review: np.ndarray
    top_correct: np.ndarray
    """Whether each of the row's likeliest classes is true, as far down as was asked for."""

    @classmethod
    def join(cls, parts: "Sequence[Outcomes]") -> "Outcomes":
        return cls(*(concatenate([getattr(p, each.name) for p in parts]) for each in fields(cls)))

    def take(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes(*(getattr(self, each.name)[rows] for each in fields(self)))

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def best_correct(self) -> np.ndarray:
        return self.truth.includes(self.best)

    @property
    def given_correct(self) -> np.ndarray:
        """Whether each row was given a class, and no wrong one: what the promise is about."""
        return self.predicted.within(self.truth)

    def scores(self) -> dict[str, float]:
        if not len(self):
            return {}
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
            floor, ceiling = wilson(score, self.sample_size, _Z)
            intervals[name] = (
                float(max(0, min(score + low - middle, floor))),
                float(min(1, max(score + high - middle, ceiling))),
            )
        return intervals

    def at_k(self) -> list[AtK]:
        """As fastText counts them: hits over all classes given, and over all true ones."""
        hits = np.cumsum(self.weights @ self.top_correct).tolist()
        rows, true = float(self.weights.sum()), float(self.truth.sizes(self.weights).sum())
        return [AtK(k, own / (k * rows), own / (true or 1)) for k, own in enumerate(hits, 1)]

    def per_class(self) -> list[ClassScore]:
        """Classes that are neither true nor predicted for any row are left out."""
        hits, guessed, actual = self._tallies.sum(axis=0)[3:].reshape(3, -1)
        classes, rows = self.truth.classes, self.truth.sizes()
        precision, recall = _share(hits, guessed), _share(hits, actual)
        f1 = _share(2 * hits, guessed + actual)
        return [
            ClassScore(classes[c], int(rows[c]), *map(float, (precision[c], recall[c], f1[c])))
            for c in np.flatnonzero(guessed + actual).tolist()
        ]

    @cached_property
    def sample_size(self) -> float:
        """The groups, or fewer where unequal weights let some of them decide the score."""
        return float(running_sample_sizes(self.weights, self.groups)[-1])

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
        actual, guessed = self.truth.matrix(), self.predicted.matrix()
        plain = [np.ones(len(self)), self.truth.matches(self.predicted), self.best_correct]
        columns = [csr_array(np.stack(plain, axis=1)), actual * guessed, guessed, actual]
        groups = np.unique(self.groups, return_inverse=True)[1]
        return csr_array((self.weights, (groups, np.arange(len(self))))) @ hstack(columns, "csr")

    def _measures(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        hits, guessed, actual = np.split(totals[:, 3:], 3, axis=1)
        measures = {
            "accuracy": totals[:, 1] / totals[:, 0],
            "macro_f1": macro_f1(hits, guessed + actual),
            "micro_f1": _share(2 * hits.sum(axis=1), (guessed + actual).sum(axis=1)),
            "precision_at_1": totals[:, 2] / totals[:, 0],
        }
        return {name: values for name, values in measures.items() if name in self.truth.measures}


def tied_with_best(ranked: Sequence[Outcomes], measure: str) -> list[bool]:
    """Whether the first does not clearly beat each. All must cover the same groups.

    The first was picked for being best, so the bar is the largest gap between any two in 95% of
    paired resamples, each gap in its own standard errors (as in Tukey's method).
    """
    scores = np.array([each.scores()[measure] for each in ranked])
    noise = np.array([each.resampled[measure] for each in ranked])
    noise -= noise.mean(axis=1, keepdims=True)
    errors = np.array([(own - noise).std(axis=1) for own in noise]) + 1e-12
    gaps = [
        (np.abs(own - noise) / error[:, None]).max(axis=0)
        for own, error in zip(noise, errors, strict=True)
    ]
    bar = np.quantile(np.max(gaps, axis=0), 0.95)
    return (scores[0] - scores <= bar * errors[0] + 1e-9).tolist()


def paired_difference(
    old: np.ndarray, new: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> tuple[float, float, tuple[float, float]]:
    """Two shares of the same rows, and a 95% interval for the second less the first.

    One imagined disagreement keeps a few rows from seeming certain.
    """
    before, after = (float(np.average(each, weights=weights)) for each in (old, new))
    gaps = weights * (new.astype(float) - old - (after - before))
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], gaps)
    reach = _Z * float(np.sqrt(by_group @ by_group + np.mean(weights**2)) / weights.sum())
    return before, after, (max(after - before - reach, -1), min(after - before + reach, 1))


def chance_of_fall(old: np.ndarray, new: np.ndarray, groups: np.ndarray) -> float:
    """The exact sign test: the chance that as many groups would get worse if neither is better."""
    changes = np.bincount(np.unique(groups, return_inverse=True)[1], new.astype(float) - old)
    return float(bdtr((changes > 0).sum(), np.count_nonzero(changes), 0.5))


def wilson(share: Any, count: Any, z: float) -> tuple[Any, Any]:
    """Wilson's interval for a share seen in `count` trials."""
    spread = z * np.sqrt(share * (1 - share) / count + (z / count) ** 2 / 4)
    centre, scale = share + z * z / (2 * count), 1 + z * z / count
    return (centre - spread) / scale, (centre + spread) / scale


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)


def calibration_error(
    confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Expected calibration error over ten equal bins."""
    stated, right, rows = reliability(confidence, correct, weights)
    return float(np.average(np.abs(stated - right), weights=rows))


def reliability(
    confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean confidence, accuracy and rows for each tenth of the confidence scale that has rows."""
    bins = np.unique(np.minimum((confidence * 10).astype(int), 9), return_inverse=True)[1]
    weights = np.ones(len(bins)) if weights is None else weights
    stated, right, rows = (np.bincount(bins, weights * each) for each in (confidence, correct, 1))
    return stated / rows, right / rows, rows
