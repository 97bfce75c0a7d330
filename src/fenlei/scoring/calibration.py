"""From scores to probabilities and labels, tuned on rows that the model was not fitted on."""

from dataclasses import dataclass

import numpy as np

from fenlei.runtime.checks import State, require

_SLOPES = (0.01, 100.0)


@dataclass(frozen=True)
class Calibration:
    """Softmax of `slope * scores`; for multi-label, the sigmoid of `slope * scores + offset`.

    Neither reorders a text's classes. A multi-label text gets each class from `threshold` up.
    """

    multilabel: bool
    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.5

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = np.multiply(scores, self.slope, dtype=np.float64)
        if self.multilabel:
            return 0.5 + 0.5 * np.tanh(0.5 * (logits + self.offset))
        logits -= logits.max(axis=1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=1, keepdims=True)
        return logits

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Class numbers, or boolean rows for multi-label."""
        if self.multilabel:
            return self.probabilities(scores) >= self.threshold
        return scores.argmax(axis=1)

    @classmethod
    def restore(cls, state: State) -> "Calibration":
        slope, offset, threshold = (float(state[key]) for key in ("slope", "offset", "threshold"))
        require(0 < slope < 1e6 and abs(offset) < 1e6 and 0 <= threshold <= 1, "bad calibration")
        return cls(bool(state["multilabel"]), slope, offset, threshold)


def calibrate(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, metric: str
) -> Calibration:
    """The calibration with the least log loss on held-out scores."""
    if targets.ndim == 2:
        slope, offset = _fit_sigmoid(scores, targets, weights)
        probabilities = Calibration(True, slope, offset).probabilities(scores)
        return Calibration(True, slope, offset, _best_threshold(probabilities, targets, metric))
    return Calibration(False, _fit_temperature(scores, targets, weights))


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


def _fit_sigmoid(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    from scipy.optimize import minimize

    # Pooling scores into narrow bins makes each step cheap, however many classes there are.
    cells = np.broadcast_to(weights[:, None], scores.shape)
    totals, edges = np.histogram(scores, 4000, weights=cells)
    positives = np.histogram(scores[targets], edges, weights=cells[targets])[0]
    doubt = 1 / (totals.sum() + 2)
    positives = (1 - 2 * doubt) * positives + doubt * totals
    centres = (edges[1:] + edges[:-1]).astype(np.float64) / 2

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * centres + line[1]
        excess = totals * (0.5 + 0.5 * np.tanh(logits / 2)) - positives
        total = (totals * np.logaddexp(0, logits) - positives * logits).sum()
        return total, np.array([(excess * centres).sum(), excess.sum()])

    return tuple(minimize(loss, [1.0, 0.0], jac=True, bounds=[_SLOPES, (-1e3, 1e3)]).x.tolist())


def _best_threshold(probabilities: np.ndarray, targets: np.ndarray, metric: str) -> float:
    """The threshold with the best F1; of equals, the one nearest a half."""

    def f1(threshold: float) -> float:
        chosen = probabilities >= threshold
        hits, either = (chosen & targets).sum(axis=0), chosen.sum(axis=0) + targets.sum(axis=0)
        if metric == "macro_f1":
            return float((2 * hits / np.maximum(either, 1)).mean())
        return float(2 * hits.sum() / max(either.sum(), 1))

    return max((0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05), key=f1)
