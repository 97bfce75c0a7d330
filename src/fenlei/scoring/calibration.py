"""From scores to probabilities and labels, tuned on rows that the model was not fitted on."""

from dataclasses import dataclass, fields, replace

import numpy as np

from fenlei.runtime.checks import State, require
from fenlei.runtime.kernels import kernel
from fenlei.runtime.threads import importing

_SLOPES = (0.01, 100.0)
_TINY = 1e-12
_PULL_TO_UNBENT = 2.0


@dataclass(frozen=True)
class Calibration:
    """Softmax of `slope * scores`, or for multi-label the sigmoid of `slope * scores + offset`.

    One curve cannot suit both the clear texts and the hopeless ones, so the top class's log odds
    are then multiplied by `bend` and moved by `lift`. Nothing reorders a text's classes. A
    multi-label text gets each class from `threshold` up.
    """

    multilabel: bool
    slope: float = 1.0
    offset: float = 0.0
    bend: float = 1.0
    lift: float = 0.0
    threshold: float = 0.5

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if not self.multilabel:
            return _bent_softmax(scores, self.slope, self.bend, self.lift)
        logits = np.multiply(scores, self.slope, dtype=np.float64) + self.offset
        top = np.arange(len(scores)), scores.argmax(axis=1)
        probabilities, bent = _sigmoid(logits), _sigmoid(self.bend * logits[top] + self.lift)
        probabilities *= np.minimum(bent / (probabilities[top] + _TINY), 1)[:, None]
        probabilities[top] = bent
        return probabilities

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Class numbers, or boolean rows for multi-label."""
        if self.multilabel:
            return self.probabilities(scores) >= self.threshold
        return scores.argmax(axis=1)

    @classmethod
    def restore(cls, state: State) -> "Calibration":
        made = cls(bool(state["multilabel"]), *(float(state[f.name]) for f in fields(cls)[1:]))
        rising = 0 < made.slope < 1e6 and 0 < made.bend < 1e6
        within = abs(made.offset) + abs(made.lift) < 1e6 and 0 <= made.threshold <= 1
        require(rising and within, "the calibration is out of range")
        return made


def calibrate(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, metric: str
) -> Calibration:
    """The calibration with the least log loss on held-out scores."""
    if targets.ndim == 2:
        slope, offset = _fit_line(scores, targets, np.broadcast_to(weights[:, None], scores.shape))
        odds = slope * scores.max(axis=1).astype(np.float64) + offset
        right = targets[np.arange(len(scores)), scores.argmax(axis=1)]
        bent = Calibration(True, slope, offset, *_fit_line(odds, right, weights, _PULL_TO_UNBENT))
        return replace(bent, threshold=_best_threshold(bent.probabilities(scores), targets, metric))
    slope = _fit_temperature(scores, targets, weights)
    top = Calibration(False, slope).probabilities(scores).max(axis=1)
    odds, right = np.log(top / np.maximum(1 - top, _TINY)), scores.argmax(axis=1) == targets
    return Calibration(False, slope, 0.0, *_fit_line(odds, right, weights, _PULL_TO_UNBENT))


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """Expected calibration error over ten equal bins."""
    gaps = (rows * abs(stated - right) for stated, right, rows in reliability(confidence, correct))
    return sum(gaps) / len(confidence)


def reliability(confidence: np.ndarray, correct: np.ndarray) -> list[tuple[float, float, int]]:
    """Mean confidence, accuracy and rows for each tenth of the confidence scale that has rows."""
    bins = np.minimum((confidence * 10).astype(int), 9)
    masks = (bins == each for each in np.unique(bins))
    return [(float(confidence[m].mean()), float(correct[m].mean()), int(m.sum())) for m in masks]


def _fit_temperature(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    with importing:
        from scipy.optimize import brentq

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
    return float(np.exp(brentq(gradient, low, high, xtol=1e-3)))


def _fit_line(
    values: np.ndarray, true: np.ndarray, weights: np.ndarray, pull: float = 0.0
) -> tuple[float, ...]:
    """Logistic regression of `true` on `values`: (slope, offset), pulled towards (1, 0)."""
    with importing:
        from scipy.optimize import minimize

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

    return tuple(minimize(loss, plain, jac=True, bounds=[_SLOPES, (-1e3, 1e3)]).x.tolist())


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


@kernel
def _bent_softmax(scores: np.ndarray, slope: float, bend: float, lift: float) -> np.ndarray:
    probabilities = np.empty(scores.shape)
    for row in range(len(scores)):
        best = 0
        for column in range(scores.shape[1]):
            if scores[row, column] > scores[row, best]:
                best = column
        others = runner_up = 0.0
        for column in range(scores.shape[1]):
            odds = np.exp(slope * (np.float64(scores[row, column]) - scores[row, best])) + _TINY
            probabilities[row, column] = odds
            if column != best:
                others, runner_up = others + odds, max(runner_up, odds)
        bent = others * np.exp(min(lift - bend * np.log(others), 30.0))
        probabilities[row, best] = top = max(bent, runner_up * (1 + 1e-6))
        for column in range(scores.shape[1]):
            probabilities[row, column] /= top + others
    return probabilities


def _best_threshold(probabilities: np.ndarray, targets: np.ndarray, metric: str) -> float:
    """The threshold with the best F1; of equals, the one nearest a half."""

    def f1(threshold: float) -> float:
        chosen = probabilities >= threshold
        hits, either = (chosen & targets).sum(axis=0), chosen.sum(axis=0) + targets.sum(axis=0)
        if metric == "macro_f1":
            return float((2 * hits / np.maximum(either, 1)).mean())
        return float(2 * hits.sum() / max(either.sum(), 1))

    return max((0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05), key=f1)
