"""Calibrated probabilities in one pass over the scores."""

import math
from typing import Any

import numpy as np

from fenlei.runtime.kernels import light_kernel, step
from fenlei.runtime.lanes import (
    LANES,
    add_up,
    all_but,
    fill,
    lane_of,
    larger,
    largest,
    load_rest,
    store,
    two_to,
)

TINY = 1e-12
_ROUNDER = 1.5 * 2**23  # Adding it to a float32 leaves no fraction.
_LOG_2 = 0.693359375, -2.12194440e-4  # In two parts, the first of which multiplies exactly.


@step
def _odds_of_lanes(gaps: Any) -> Any:
    """exp(gap) for gaps up to 0, as nearly as float32 can give it."""
    gaps = larger(gaps, fill(-32.0))
    twos = gaps * fill(1 / math.log(2)) + fill(_ROUNDER) - fill(_ROUNDER)
    rest = gaps - twos * fill(_LOG_2[0]) - twos * fill(_LOG_2[1])
    series = fill(1 / 720)
    for term in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * rest + fill(term)
    return series * two_to(twos) + fill(TINY)


@step
def rivals_of(scores: np.ndarray, slope: float, odds: np.ndarray) -> tuple[int, float, float]:
    """One text's likeliest class; and against it, the odds of all others and of the strongest.
    `odds`, which has lanes to spare, is left with each one's."""
    highests = lowest = fill(-np.inf)
    for first in range(0, len(scores), LANES):
        highests = larger(load_rest(scores, first, lowest), highests)
    highest, best = largest(highests), np.int64(len(scores))
    sums = strongest = fill(0.0)
    for first in range(0, len(scores), LANES):
        own = load_rest(scores, first, lowest)
        lane = lane_of(own, highest)
        place = first + lane + len(scores) * (lane == LANES)
        best = place if place < best else best
        own = _odds_of_lanes(fill(slope) * (own - fill(highest)))
        own = all_but(own, len(scores) - first, best - first)
        store(odds, first, own)
        sums, strongest = sums + own, larger(own, strongest)
    others = np.float64(add_up(sums)) + TINY * (len(scores) == 1)  # fastText may have one label.
    return int(best * (best < len(scores))), others, np.float64(largest(strongest))


@step
def top_shares(
    others: float, strongest: float, top_slope: float, top_offset: float
) -> tuple[float, float]:
    """From those odds, the likeliest class's probability and that of all the others."""
    lift = top_offset - top_slope * math.log(others)
    top, least = others * math.exp(lift if lift < 30 else 30.0), strongest * (1 + 1e-6)
    top = top if top > least else least
    return top / (top + others), others / (top + others)


@light_kernel
def scaled_softmax(
    scores: np.ndarray, slope: float, top_slope: float, top_offset: float
) -> np.ndarray:
    probabilities, odds = np.empty(scores.shape), np.empty(scores.shape[1] + LANES, np.float32)
    for row in range(len(scores)):
        best, others, strongest = rivals_of(scores[row], slope, odds)
        confidence, rest = top_shares(others, strongest, top_slope, top_offset)
        own, total = probabilities[row], TINY * (scores.shape[1] == 1)
        for column in range(len(own)):
            total += np.float64(odds[column])
        for column in range(len(own)):
            own[column] = np.float64(odds[column]) * (rest / total)
        own[best] = confidence
    return probabilities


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


@step
def _sigmoid(logit: float) -> float:
    odds = _odds(-abs(logit))
    return (1.0 if logit >= 0 else odds) / (1 + odds)


@light_kernel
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
