"""Stochastic gradient descent for `fasttext`. Vectors are padded to whole sets of lanes."""

import numpy as np

from fenlei.models.svm import CsrArrays
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import LANES, add_up, fill, load, store

Goals = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""(goal of each row, starts, outputs, wanted): goal g wants `wanted[j]` from output `outputs[j]`
for each j in its range of `starts`."""

SOFTMAX, HIERARCHICAL, ONE_VS_ALL = range(3)


@kernel
def run_epoch(
    rows: CsrArrays,
    goals: Goals,
    order: np.ndarray,
    rates: np.ndarray,
    loss: int,
    dropout: float,
    seed: int,
    embeddings: np.ndarray,
    outputs: np.ndarray,
    bias: np.ndarray,
) -> None:
    """One step for each row in `order`, each at its own learning rate."""
    starts, columns, values = rows
    width = embeddings.shape[1]
    longest = 0
    for row in order:
        longest = max(longest, starts[row + 1] - starts[row])
    kept, amounts = np.empty(longest, np.int64), np.empty(longest, np.float32)
    hidden, gradient = np.empty(width, np.float32), np.empty(width, np.float32)
    errors = np.empty(len(outputs), np.float32)
    random, boost = np.uint64(seed), np.float32(1 / (1 - dropout))
    cutoff = np.uint64(dropout * 2**32)
    for turn in range(len(order)):
        row, count = order[turn], 0
        for entry in range(starts[row], starts[row + 1]):
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            kept[count], amounts[count] = columns[entry] * width, values[entry] * boost
            count += int(random >> np.uint64(32) >= cutoff)
        for first in range(0, width, LANES):
            total = fill(0.0)
            for at in range(count):
                total = total + fill(amounts[at]) * load(embeddings, kept[at] + first)
            store(hidden, first, total)
            store(gradient, first, fill(0.0))
        _step_outputs(goals, row, loss, rates[turn], hidden, outputs, bias, errors, gradient)
        for first in range(0, width, LANES):
            change = load(gradient, first)
            for at in range(count):
                moved = load(embeddings, kept[at] + first) + fill(amounts[at]) * change
                store(embeddings, kept[at] + first, moved)


@step
def _step_outputs(
    goals: Goals,
    row: int,
    loss: int,
    rate: float,
    hidden: np.ndarray,
    outputs: np.ndarray,
    bias: np.ndarray,
    errors: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Move the output vectors towards the row's goal, and sum the step for `hidden`."""
    goal_of, starts, named, wanted = goals
    first, last = starts[goal_of[row]], starts[goal_of[row] + 1]
    if loss == HIERARCHICAL:
        for at in range(first, last):
            error = wanted[at] - _sigmoid(_dot(outputs, named[at], hidden))
            _step_output(outputs, named[at], rate * error, hidden, gradient)
        return
    for output in range(len(outputs)):
        errors[output] = _dot(outputs, output, hidden) + bias[output]
    _to_probabilities(errors, loss)
    for at in range(first, last):
        errors[named[at]] -= wanted[at]
    for output in range(len(outputs)):
        if abs(errors[output]) > 1e-5:
            _step_output(outputs, output, -rate * errors[output], hidden, gradient)


@step
def _step_output(
    outputs: np.ndarray, output: int, size: float, hidden: np.ndarray, gradient: np.ndarray
) -> None:
    for first in range(0, len(hidden), LANES):
        vector = load(outputs, output * len(hidden) + first)
        store(gradient, first, load(gradient, first) + fill(size) * vector)
        store(outputs, output * len(hidden) + first, vector + fill(size) * load(hidden, first))


@step
def _dot(outputs: np.ndarray, output: int, hidden: np.ndarray) -> np.float32:
    total = fill(0.0)
    for first in range(0, len(hidden), LANES):
        total = total + load(outputs, output * len(hidden) + first) * load(hidden, first)
    return add_up(total)


@step
def _sigmoid(logit: np.float32) -> np.float32:
    return np.float32(1) / (np.float32(1) + np.exp(-logit))


@step
def _to_probabilities(logits: np.ndarray, loss: int) -> None:
    if loss == ONE_VS_ALL:
        for at in range(len(logits)):
            logits[at] = _sigmoid(logits[at])
        return
    largest, total = logits[0], np.float32(0)
    for logit in logits:
        largest = max(largest, logit)
    for at in range(len(logits)):
        logits[at] = np.exp(logits[at] - largest)
        total += logits[at]
    for at in range(len(logits)):
        logits[at] /= total


@kernel
def output_logits(hidden: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """`hidden @ outputs.T`, with each row's result independent of the others."""
    logits = np.empty((len(hidden), len(outputs)), np.float32)
    for row in range(len(hidden)):
        for output in range(len(outputs)):
            logits[row, output] = _dot(outputs, output, hidden[row])
    return logits
