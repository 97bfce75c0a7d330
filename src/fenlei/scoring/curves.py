"""Fitting the curves that take scores to probabilities."""

import numpy as np

from fenlei.runtime.late import late

_SLOPES = (0.01, 100.0)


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
