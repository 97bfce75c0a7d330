"""From scores to probabilities and labels, tuned on rows that the model was not fitted on."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from fenlei.data.targets import MultiLabel, SingleLabel, Targets
from fenlei.runtime.checks import State, require
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.late import late

_SLOPES = (0.01, 100.0)
_TINY = 1e-12
_PULL_TO_IDENTITY = 2.0
_RIVALS = 4
_STORED = ("slope", "offset", "bend", "lift", "threshold")


Lead = tuple[np.ndarray, np.ndarray]
"""Each text's log odds against some rivals, and their slope against each of its scores."""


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
    def decide(self, classes: list[Any], probabilities: np.ndarray) -> Targets: ...

    @abstractmethod
    def sureness(self, probabilities: np.ndarray) -> np.ndarray:
        """For each text, the chance that no class that it is given is wrong; 0 if it gets none."""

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
        slope = _fit_temperature(scores, truth.values, weights)
        top = cls(slope).probabilities(scores).max(axis=1)
        odds, right = (
            np.log(top / np.maximum(1 - top, _TINY)),
            truth.includes(scores.argmax(axis=1)),
        )
        return cls(slope, 0.0, *_fit_line(odds, right, weights, _PULL_TO_IDENTITY))

    def probabilities(self, scores: np.ndarray, empty: np.ndarray | None = None) -> np.ndarray:
        probabilities = self.likeliest(scores)[0]
        if empty is not None:
            probabilities[empty] = 1 / scores.shape[1]
        return probabilities

    def likeliest(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The probabilities, and each text's likeliest class with its probability."""
        count = len(scores)
        made = np.empty(scores.shape), np.empty(count, np.int64), np.empty(count)
        _scaled_softmax(scores, self.slope, self.top_slope, self.top_offset, *made)
        return made

    def decide(self, classes: list[Any], probabilities: np.ndarray) -> Targets:
        return SingleLabel(classes, probabilities.argmax(axis=1))

    def sureness(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(axis=1)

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
        return leads


class Sigmoids(Calibration):
    kind = MultiLabel

    @classmethod
    def fit(cls, scores: np.ndarray, truth: Targets, weights: np.ndarray, metric: str) -> Self:
        each_cell = np.broadcast_to(weights[:, None], scores.shape)
        slope, offset = _fit_line(scores, truth.values, each_cell)
        odds = slope * scores.max(axis=1).astype(np.float64) + offset
        right = truth.includes(scores.argmax(axis=1))
        made = cls(slope, offset, *_fit_line(odds, right, weights, _PULL_TO_IDENTITY))
        threshold = _best_threshold(made.probabilities(scores), truth.values, metric)
        return replace(made, threshold=threshold)

    def probabilities(self, scores: np.ndarray, empty: np.ndarray | None = None) -> np.ndarray:
        logits = np.multiply(scores, self.slope, dtype=np.float64) + self.offset
        top = np.arange(len(scores)), scores.argmax(axis=1)
        probabilities = _sigmoid(logits)
        scaled = _sigmoid(self.top_slope * logits[top] + self.top_offset)
        probabilities *= np.minimum(scaled / (probabilities[top] + _TINY), 1)[:, None]
        probabilities[top] = scaled
        if empty is not None:
            probabilities[empty] = 0
        return probabilities

    def decide(self, classes: list[Any], probabilities: np.ndarray) -> Targets:
        return MultiLabel(classes, probabilities >= self.threshold)

    def sureness(self, probabilities: np.ndarray) -> np.ndarray:
        given = probabilities >= self.threshold
        return probabilities.prod(axis=1, where=given) * given.any(axis=1)

    def leads(self, scores: np.ndarray, targets: np.ndarray) -> list[Lead]:
        slopes = (np.arange(scores.shape[1]) == targets[:, None]) * self.slope
        return [((scores * slopes).sum(axis=1), slopes)]


def joint_lead(leads: list[np.ndarray]) -> np.ndarray:
    """The log odds against all rivals together."""
    return -np.logaddexp.reduce(np.negative(leads))


def calibration_for(targets: Targets) -> type[Softmax | Sigmoids]:
    return Sigmoids if targets.multilabel else Softmax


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


def _fit_temperature(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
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


def _fit_line(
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


@step
def _odds(gap: float) -> float:
    """exp(gap) for a gap up to 0, to nine digits, in a form that is done for many at once."""
    part = (gap if gap > -32 else -32.0) / 128
    series = 1 / 720 + part * (1 / 5040 + part * (1 / 40320 + part / 362880))
    power = 1 + part * (
        1 + part * (1 / 2 + part * (1 / 6 + part * (1 / 24 + part * (1 / 120 + part * series))))
    )
    for _ in range(7):
        power *= power
    return power + _TINY


@kernel
def _scaled_softmax(
    scores: np.ndarray,
    slope: float,
    top_slope: float,
    top_offset: float,
    probabilities: np.ndarray,
    likeliest: np.ndarray,
    confidence: np.ndarray,
) -> None:
    for row in range(len(scores)):
        own, odds = scores[row], probabilities[row]
        best, highest = np.int64(0), own[0]
        for column in range(len(own)):
            best += (own[column] > highest) * (column - best)
            highest = own[column] if own[column] > highest else highest
        for column in range(len(own)):
            odds[column] = _odds(slope * (np.float64(own[column]) - highest))
        odds[best] = others = runner_up = 0.0
        for each in odds:
            others, runner_up = others + each, each if each > runner_up else runner_up
        lift = top_offset - top_slope * math.log(others)
        top, least = others * math.exp(lift if lift < 30 else 30.0), runner_up * (1 + 1e-6)
        odds[best] = top if top > least else least
        total = odds[best] + others
        likeliest[row], confidence[row] = best, odds[best] / total
        for column in range(len(own)):
            odds[column] /= total


def _best_threshold(probabilities: np.ndarray, targets: np.ndarray, metric: str) -> float:
    """The threshold with the best F1; of equals, the one nearest a half."""

    def f1(threshold: float) -> float:
        chosen = probabilities >= threshold
        hits, either = (chosen & targets).sum(axis=0), chosen.sum(axis=0) + targets.sum(axis=0)
        if metric == "macro_f1":
            return float((2 * hits / np.maximum(either, 1)).mean())
        return float(2 * hits.sum() / max(either.sum(), 1))

    return max((0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05), key=f1)
