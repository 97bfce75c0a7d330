"""From scores to probabilities and labels, tuned on rows that the model was not fitted on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from fenlei.calibration.kernels import TINY, scaled_sigmoids, scaled_softmax
from fenlei.data.targets import MultiLabel, SingleLabel, Targets
from fenlei.runtime.checks import State, require
from fenlei.runtime.imports import late
from fenlei.runtime.lanes import as_lanes

_PULL_TO_IDENTITY = 2.0
_RIVALS = 4
_STORED = ("slope", "offset", "bend", "lift", "threshold")


Thresholds = Mapping[int, float]
_NONE: Thresholds = {}

Lead = tuple[np.ndarray, np.ndarray]
"""Each text's log odds against some rivals, and their slope against each of its scores."""

_SLOPES = (0.01, 100.0)


@dataclass(frozen=True)
class Calibration(ABC):
    """A temperature (`slope`) for all classes, and then Platt scaling of the top class's log odds.

    One curve cannot suit both the clear texts and the hopeless ones. Nothing reorders a text's
    classes. `offset` and `threshold` serve only where each class has a probability of its own.
    """

    slope: float = 1.0
    offset: float = 0.0
    top_slope: float = 1.0
    top_offset: float = 0.0
    threshold: float = 0.5

    kind: ClassVar[type[Targets]]

    @classmethod
    @abstractmethod
    def fit(cls, scores: np.ndarray, truth: Targets, weights: np.ndarray, metric: str) -> Self:
        """The calibration with the least log loss on held-out scores."""

    @abstractmethod
    def probabilities(self, scores: np.ndarray, empty: np.ndarray | None = None) -> np.ndarray:
        """`empty` marks the texts that get no answer."""

    @abstractmethod
    def decide(
        self, classes: list[Any], probabilities: np.ndarray, thresholds: Thresholds = _NONE
    ) -> Targets: ...

    def allowed(self, probabilities: np.ndarray, thresholds: Thresholds) -> np.ndarray:
        """The probabilities, with 0 for each class that a threshold rules out for a text."""
        return probabilities

    @abstractmethod
    def certainty(
        self, probabilities: np.ndarray, chosen: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each text's confidence, and the chance that no class that it is given is wrong, which is
        0 if it gets none."""

    @abstractmethod
    def leads(self, scores: np.ndarray, targets: np.ndarray) -> list[Lead]:
        """Those of each text's target class over its rivals: the strongest, and then the rest."""

    def log_odds(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return joint_lead([lead for lead, _ in self.leads(scores, targets)])

    def state(self) -> State:
        numbers = self.slope, self.offset, self.top_slope, self.top_offset, self.threshold
        return {"multilabel": self.kind.multilabel, **dict(zip(_STORED, numbers, strict=True))}

    @staticmethod
    def restore(state: State) -> "Calibration":
        kind = Sigmoids if state["multilabel"] else Softmax
        made = kind(*(float(state[key]) for key in _STORED))
        rising = 0 < made.slope < 1e6 and 0 < made.top_slope < 1e6
        within = abs(made.offset) + abs(made.top_offset) < 1e6 and 0 <= made.threshold <= 1
        require(rising and within, "the calibration is out of range")
        return made


class Softmax(Calibration):
    kind = SingleLabel

    @classmethod
    def fit(cls, scores: np.ndarray, truth: Targets, weights: np.ndarray, metric: str) -> Self:
        slope = fit_temperature(scores, truth.values, weights)
        top = cls(slope).probabilities(scores).max(axis=1)
        odds = np.log(top / np.maximum(1 - top, TINY))
        right = truth.includes(scores.argmax(axis=1))
        return cls(slope, 0.0, *fit_line(odds, right, weights, _PULL_TO_IDENTITY))

    def probabilities(self, scores: np.ndarray, empty: np.ndarray | None = None) -> np.ndarray:
        probabilities = scaled_softmax(
            as_lanes(scores), self.slope, self.top_slope, self.top_offset
        )
        if empty is not None:
            probabilities[empty] = 1 / scores.shape[1]
        return probabilities

    def allowed(self, probabilities: np.ndarray, thresholds: Thresholds) -> np.ndarray:
        """A class that reaches its threshold rules out all that have none."""
        if not thresholds:
            return probabilities
        least = _by_class(thresholds, probabilities, np.inf)
        reached = probabilities >= least
        return probabilities * np.where(reached.any(axis=1, keepdims=True), reached, least > 1)

    def decide(
        self, classes: list[Any], probabilities: np.ndarray, thresholds: Thresholds = _NONE
    ) -> Targets:
        best = probabilities.argmax(axis=1)
        return SingleLabel(
            classes, np.where(probabilities.any(axis=1), best, -1) if thresholds else best
        )

    def certainty(
        self, probabilities: np.ndarray, chosen: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        own = probabilities[np.arange(len(chosen)), chosen.values]
        return own, own.copy()

    def leads(self, scores: np.ndarray, targets: np.ndarray) -> list[Lead]:
        logits, rows, leads = scores.astype(np.float64) * self.slope, np.arange(len(scores)), []
        own, logits[rows, targets] = logits[rows, targets], -np.inf
        for place in range(min(_RIVALS, scores.shape[1] - 1)):
            rival = logits.argmax(axis=1)
            highest, odds = logits[rows, rival], np.arange(scores.shape[1]) == rival[:, None]
            odds = np.exp(logits - highest[:, None]) if place == _RIVALS - 1 else odds
            slopes = odds * (-self.slope / odds.sum(axis=1))[:, None]
            slopes[rows, targets], logits[rows, rival] = self.slope, -np.inf
            leads.append((own - highest - np.log(odds.sum(axis=1)), slopes))
        return leads or [(np.zeros(len(scores)), np.zeros(scores.shape))]


class Sigmoids(Calibration):
    kind = MultiLabel

    @classmethod
    def fit(cls, scores: np.ndarray, truth: Targets, weights: np.ndarray, metric: str) -> Self:
        each_cell = np.broadcast_to(weights[:, None], scores.shape)
        slope, offset = fit_line(scores, truth.values, each_cell)
        odds = slope * scores.max(axis=1).astype(np.float64) + offset
        right = truth.includes(scores.argmax(axis=1))
        made = cls(slope, offset, *fit_line(odds, right, weights, _PULL_TO_IDENTITY))
        threshold = _best_threshold(made.probabilities(scores), truth.values, metric)
        return replace(made, threshold=threshold)

    def probabilities(self, scores: np.ndarray, empty: np.ndarray | None = None) -> np.ndarray:
        probabilities = np.empty(scores.shape)
        lines = self.slope, self.offset, self.top_slope, self.top_offset
        scaled_sigmoids(scores, *lines, probabilities)
        if empty is not None:
            probabilities[empty] = 0
        return probabilities

    def decide(
        self, classes: list[Any], probabilities: np.ndarray, thresholds: Thresholds = _NONE
    ) -> Targets:
        return MultiLabel(
            classes, probabilities >= _by_class(thresholds, probabilities, self.threshold)
        )

    def certainty(
        self, probabilities: np.ndarray, chosen: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, numbers = chosen.pairs()
        all_right = (np.bincount(rows, minlength=len(chosen)) > 0).astype(float)
        np.multiply.at(all_right, rows, probabilities[rows, numbers])
        return probabilities.max(axis=1), all_right

    def leads(self, scores: np.ndarray, targets: np.ndarray) -> list[Lead]:
        slopes = (np.arange(scores.shape[1]) == targets[:, None]) * self.slope
        return [((scores * slopes).sum(axis=1), slopes)]


def _by_class(thresholds: Thresholds, probabilities: np.ndarray, usual: float) -> np.ndarray:
    least = np.full(probabilities.shape[1], usual)
    least[list(thresholds)] = list(thresholds.values())
    return least


def joint_lead(leads: list[np.ndarray]) -> np.ndarray:
    """The log odds against all rivals together."""
    return -np.logaddexp.reduce(np.negative(leads))


def calibration_for(targets: Targets) -> type[Softmax | Sigmoids]:
    return Sigmoids if targets.multilabel else Softmax


def macro_f1(hits: np.ndarray, either: np.ndarray) -> np.ndarray:
    """From each class's hits, and its guesses plus truths. Classes with neither are left out."""
    each = np.divide(2 * hits, either, out=np.zeros(np.shape(hits)), where=either > 0)
    return each.sum(axis=-1) / np.maximum((either > 0).sum(axis=-1), 1)


def _best_threshold(probabilities: np.ndarray, targets: np.ndarray, metric: str) -> float:
    """The threshold with the best F1; of equals, the one nearest a half."""

    def f1(threshold: float) -> float:
        chosen = probabilities >= threshold
        hits, either = (chosen & targets).sum(axis=0), chosen.sum(axis=0) + targets.sum(axis=0)
        if metric == "macro_f1":
            return float((2 * hits / np.maximum(either, 1)).mean())
        return float(2 * hits.sum() / max(either.sum(), 1))

    return max((0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05), key=f1)


def fit_temperature(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    gaps = scores - scores.max(axis=1, keepdims=True)
    # One imagined mistake, spread over all rows, stops a faultless sample from meaning certainty.
    doubt = 1 / (weights.sum() + 2)
    wanted = (1 - doubt) * gaps[np.arange(len(gaps)), targets] + doubt * gaps.mean(axis=1)

    def gradient(log_slope: float) -> float:
        odds = np.exp(gaps * np.float32(np.exp(log_slope)))
        return float((((odds * gaps).sum(axis=1) / odds.sum(axis=1) - wanted) * weights).sum())

    low, high = np.log(_SLOPES)
    if gradient(low) >= 0:
        return _SLOPES[0]
    if gradient(high) <= 0:
        return _SLOPES[1]
    return float(np.exp(late("scipy.optimize").brentq(gradient, low, high, xtol=1e-3)))


def fit_line(
    values: np.ndarray, true: np.ndarray, weights: np.ndarray, pull: float = 0.0
) -> tuple[float, ...]:
    """Logistic regression of `true` on `values`: (slope, offset), pulled towards (1, 0)."""
    # Pooling the values into narrow bins makes each step cheap, however many there are.
    span = float(values.min()) - 1, float(values.max()) + 1
    totals, edges = np.histogram(values, 4000, span, weights=weights)
    positives = np.histogram(values[true], edges, weights=weights[true])[0]
    doubt = 1 / (totals.sum() + 2)
    positives = (1 - 2 * doubt) * positives + doubt * totals
    centres = (edges[1:] + edges[:-1]).astype(np.float64) / 2
    plain = np.array([1.0, 0.0])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits, stray = line[0] * centres + line[1], line - plain
        excess = totals * _sigmoid(logits) - positives
        total = (totals * np.logaddexp(0, logits) - positives * logits).sum() + pull * stray @ stray
        return total, np.array([excess @ centres, excess.sum()]) + 2 * pull * stray

    return tuple(
        late("scipy.optimize")
        .minimize(loss, plain, jac=True, bounds=[_SLOPES, (-1e3, 1e3)])
        .x.tolist()
    )


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
