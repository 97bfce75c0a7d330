"""Guessing labels from scores, held to the share that each class should have."""

from collections.abc import Sequence

import numpy as np

from fenlei.data.examples import Examples

SHARPNESS = 3.0
"""The spread of the logits from which labels are guessed."""
LABEL_WORTH = 5.0
"""In guessed labels."""
_PLAIN_DISAGREEMENT = 0.25  # In total variation. Evenly spread texts come out at about 0.1.
_SINKHORN_STEPS = 10


def class_shares(data: Examples, guesses: np.ndarray) -> np.ndarray:
    """What share of the unlabelled texts each class should get, given a first guess for each.

    It is the labels' share. But people often label as many rows of a rare class as of a common
    one, so labels that are more even than the guesses give way to them.
    """
    sizes = data.targets.sizes(data.weights)
    if data.score_weights.any():  # These count rows as they arrive, but may rest on few.
        arriving = data.targets.sizes(data.score_weights)
        sizes = (sizes + arriving * sizes.sum() / arriving.sum()) / 2
    shares = _shares(sizes + 0.5)
    guessed = _shares(np.bincount(guesses, minlength=len(sizes)) + len(guesses) / len(sizes) / 20)
    if not len(data) or shares @ np.log(shares) > guessed @ np.log(guessed):
        return shares
    doubt = min(1.0, float(np.abs(shares - guessed).sum()) / 2 / _PLAIN_DISAGREEMENT)
    return _shares(shares ** (1 - doubt) * guessed**doubt)


def balanced(logits: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities that average about `shares`, and the bias that gives them (Sinkhorn)."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True)) + np.float32(1e-12)
    factors = np.ones_like(shares)
    for _ in range(_SINKHORN_STEPS):
        factors = shares * len(odds) / ((1 / (odds @ factors)) @ odds)
        factors /= factors.max()
    odds *= factors
    return odds / odds.sum(axis=1, keepdims=True), np.log(factors)


def spread(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.var(axis=1).mean())) + 1e-6


def standard(scores: np.ndarray) -> np.ndarray:
    return scores / spread(scores)


def joint(opinions: Sequence[np.ndarray]) -> np.ndarray:
    return standard(np.sum(list(map(standard, opinions)), axis=0))


def _shares(sizes: np.ndarray) -> np.ndarray:
    return (sizes / sizes.sum()).astype(np.float32)
