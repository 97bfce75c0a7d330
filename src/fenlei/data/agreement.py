"""Telling when labels agree with a model's answers far more, or less, than it expects."""

import numpy as np

_FEWEST_EXPECTED_ERRORS = 10
_SHARE_OF_EXPECTED = 0.1
_CHANCE_OF_NONE = 0.02


def agrees_too_well(confidence: np.ndarray, agrees: np.ndarray, sure: float = 0.9) -> bool:
    """Whether the answers that the model was unsure of are almost never wrong.

    Sure answers say nothing, since a good model on easy texts gets all of those right.
    """
    unsure = confidence < sure
    expected = (1 - confidence[unsure]).sum()
    errors = (~agrees[unsure]).sum()
    return bool(expected >= _FEWEST_EXPECTED_ERRORS and errors <= _SHARE_OF_EXPECTED * expected)


def agrees_too_seldom(confidence: np.ndarray, agrees: np.ndarray) -> bool:
    """Whether the answers are almost never right, though the model expected many to be."""
    if not agrees.any():
        return bool(np.prod(1 - confidence) < _CHANCE_OF_NONE)
    return bool(agrees.sum() <= _SHARE_OF_EXPECTED * confidence.sum())
