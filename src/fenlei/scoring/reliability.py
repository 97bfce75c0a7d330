"""How well confidence matches the share of answers that are right."""

import numpy as np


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
