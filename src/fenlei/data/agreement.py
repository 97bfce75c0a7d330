"""Telling labels that were copied from a model's answers from labels that it merely got right."""

import numpy as np

_FEWEST_EXPECTED_ERRORS = 10
_SHARE_OF_EXPECTED = 0.1


def agrees_too_well(confidence: np.ndarray, agrees: np.ndarray, sure: float = 0.9) -> bool:
    """Whether the answers that the model was unsure of are almost never wrong.

    Sure answers say nothing, since a good model on easy texts gets all of those right.
    """
    unsure = confidence < sure
    expected = (1 - confidence[unsure]).sum()
    errors = (~agrees[unsure]).sum()
    return bool(expected >= _FEWEST_EXPECTED_ERRORS and errors <= _SHARE_OF_EXPECTED * expected)
