"""Calibrated probabilities in one pass over the scores."""

import math

import numpy as np

from fenlei.runtime.kernels import kernel, step

TINY = 1e-12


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
    return power + TINY


@kernel
def scaled_softmax(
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
        others += TINY * (len(own) == 1)  # A fastText model may have only one label.
        lift = top_offset - top_slope * math.log(others)
        top, least = others * math.exp(lift if lift < 30 else 30.0), runner_up * (1 + 1e-6)
        odds[best] = top if top > least else least
        total = odds[best] + others
        likeliest[row], confidence[row] = best, odds[best] / total
        for column in range(len(own)):
            odds[column] /= total


@step
def _sigmoid(logit: float) -> float:
    odds = _odds(-abs(logit))
    return (1.0 if logit >= 0 else odds) / (1 + odds)


@kernel
def scaled_sigmoids(
    scores: np.ndarray,
    slope: float,
    offset: float,
    top_slope: float,
    top_offset: float,
    probabilities: np.ndarray,
) -> None:
    """Where its own curve lowers the top class, all others fall with it."""
    for row in range(len(scores)):
        own, shares, best = scores[row], probabilities[row], np.int64(0)
        highest = own[0]
        for column in range(len(own)):
            if own[column] > highest:
                best, highest = np.int64(column), own[column]
        logit = slope * np.float64(own[best]) + offset
        top = _sigmoid(top_slope * logit + top_offset)
        fall = top / _sigmoid(logit) if top < _sigmoid(logit) else 1.0
        for column in range(len(own)):
            shares[column] = fall * _sigmoid(slope * np.float64(own[column]) + offset)
        shares[best] = top
