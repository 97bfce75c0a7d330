"""The mean of n-gram embeddings into a softmax (Joulin et al. 2016)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fenlei.data.examples import Examples
from fenlei.features.featuriser import FeatureSet, Featuriser
from fenlei.features.hashing import SUBWORD
from fenlei.features.vocabulary import (
    BINARY,
    COUNTS,
    LONGEST_NGRAM,
    MEAN_BINARY,
    MEAN_COUNTS,
    TFIDF,
    Grams,
)
from fenlei.features.weights import MOST_WEIGHTS, Weights
from fenlei.messages import Message, model_errors
from fenlei.models import huffman
from fenlei.models.base import Description
from fenlei.models.ngrams import NgramModel, NgramSettings
from fenlei.models.settings import Between, choice, integer, number, setting, span
from fenlei.models.svm import CsrArrays, specific
from fenlei.runtime import checks
from fenlei.runtime.clock import check_time
from fenlei.runtime.imports import Sparse
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import LANES, add_up, fill, load, padded, store
from fenlei.text.texts import Texts

_LOSSES = ("softmax", "hs", "ova")
_AVERAGED = {COUNTS: MEAN_COUNTS, BINARY: MEAN_BINARY, TFIDF: TFIDF}
_LARGEST_WEIGHT = 1e6
_ARTICLE_LENGTH = 500
_FEW_ROWS = 1000
_MANY_CLASSES = 20

Goals = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""(goal of each row, starts, outputs, wanted): goal g wants `wanted[j]` from output `outputs[j]`
for each j in its range of `starts`."""

SOFTMAX, HIERARCHICAL, ONE_VS_ALL = range(3)


@dataclass(frozen=True)
class FastTextSettings(NgramSettings):
    dim: int | None = setting(None, integer(1, 1024), "Length of an embedding.", (16, 32, 64))
    epochs: int | None = setting(None, integer(1, 100_000), "Passes.", Between(3, 100))
    lr: float | None = setting(
        None, number(1e-5, 100), "The first learning rate; it falls to zero.", Between(0.02, 3)
    )
    loss: str | None = setting(
        None, choice(*_LOSSES), "Softmax, hierarchical softmax or one-vs-all."
    )
    dropout: float | None = setting(
        None, number(0, 0.95), "Share of n-grams hidden at each step.", (0.0, 0.1, 0.3, 0.5)
    )
    emphasis: str = setting(
        "specific", choice("specific", "none"), "Learn faster from class-specific n-grams."
    )
    subwords: tuple[int, int] | None = setting(
        None, span(LONGEST_NGRAM), "Add character n-grams inside words, of these lengths."
    )
    buckets: int = setting(0, integer(0), "Hash n-grams into this many embeddings; 0 is one each.")


class FastText(NgramModel):
    name = "fasttext"
    settings: FastTextSettings

    def feature_set(self, data: Examples) -> FeatureSet:
        settings = self.settings
        most = MOST_WEIGHTS // padded(self._dim(data))
        # A plain mean drowns the telling n-grams among an article's, or among common Chinese ones.
        articles = data.texts.mean_length() > _ARTICLE_LENGTH
        chinese = data.texts.mostly_chinese() and len(data) >= _FEW_ROWS
        weighting = "tfidf" if articles or chinese else "binary"
        features = settings.feature_set(data.texts, weighting, most, edges=2)
        grams = features.grams
        if settings.subwords:
            grams = (*(g for g in grams if g.unit != SUBWORD), Grams(SUBWORD, *settings.subwords))
        return replace(features, grams=grams, weighting=_AVERAGED[features.weighting])

    def fit(self, data: Examples, seed: int) -> None:
        loss = _LOSSES.index(
            self.settings.loss or ("ova" if data.targets.multilabel else "softmax")
        )
        if data.targets.multilabel and loss != ONE_VS_ALL:
            raise model_errors.SOFTMAX_FOR_MULTILABEL()
        featuriser, matrix = self.feature_set(data).fit_matrix(data)
        self.dim = self._dim(data)
        self.tree = huffman.build(data.targets.sizes()) if loss == HIERARCHICAL else None
        self.bias = np.zeros(len(data.classes) - (loss == HIERARCHICAL), np.float32)
        if loss == ONE_VS_ALL:  # From even odds, hundreds of wrong classes would swamp each step.
            sizes = data.targets.sizes()
            self.bias[:] = np.log((sizes + 1) / (len(data) - sizes + 1))
        slots = self._slots(featuriser)
        rate = self.settings.lr or self._usual_rate(matrix)
        # Scaling a feature in training, and its embedding afterwards, changes only its rate.
        paces = np.ones((len(slots), 1), np.float32)
        if self.settings.emphasis == "specific":
            paces = np.sqrt(specific(matrix, data))[:, None]
        rows = matrix.indptr, slots[matrix.indices], matrix.data * paces[matrix.indices, 0]
        while (fitted := self._descend(rows, int(slots.max()) + 1, data, loss, rate, seed)) is None:
            rate /= 2
        embeddings, self.outputs = fitted
        self.embeddings = Weights.of(featuriser, embeddings[slots] * paces)

    def _dim(self, data: Examples) -> int:
        return self.settings.dim or int(np.clip(padded(2 * len(data.classes)), 32, 128))

    def _epochs(self, data: Examples) -> int:
        """Fewer for more rows, and for a few classes, which are soon learnt and then overfitted."""
        difficulty = min(1, len(data.classes) / _MANY_CLASSES)
        usual = 1500 * (difficulty / len(data)) ** 0.5
        return self.settings.epochs or int(np.clip(usual, 5, 300))

    def _dropout(self, data: Examples) -> float:
        """With few rows, a class often hangs on one phrase, and hiding it teaches noise."""
        usual = 0.1 if len(data) < _FEW_ROWS else 0.5
        return usual if self.settings.dropout is None else self.settings.dropout

    def _usual_rate(self, matrix: Sparse) -> float:
        """Long texts have small means, and need larger steps to learn as fast."""
        energy = float((matrix.data**2).sum()) / matrix.shape[0]
        return 0.02 / max(energy, 1e-3)

    def _slots(self, featuriser: Featuriser) -> np.ndarray:
        """The embedding that each feature uses. Buckets that none uses are never made."""
        if not (self.settings.buckets and featuriser.width):
            return np.arange(max(featuriser.width, 1), dtype=np.int32)
        keys = np.concatenate([vocabulary.keys for vocabulary in featuriser.vocabularies])
        return np.unique(keys % self.settings.buckets, return_inverse=True)[1].astype(np.int32)

    def _descend(
        self, rows: CsrArrays, slots: int, data: Examples, loss: int, rate: float, seed: int
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The embeddings and output vectors, or None if this rate makes them diverge."""
        random = np.random.default_rng(seed)
        width = padded(self.dim)
        # Random outputs and zero embeddings: an n-gram that is seldom met then adds no noise.
        embeddings = np.zeros((slots, width), np.float32)
        outputs = np.zeros((len(self.bias), width), np.float32)
        outputs[:, : self.dim] = random.normal(0, 3 / self.dim**0.5, (len(outputs), self.dim))
        goals, epochs, dropout = self._goals(data), self._epochs(data), self._dropout(data)
        for epoch in range(epochs):
            check_time()
            progress = (epoch + np.arange(len(data), dtype=np.float32) / len(data)) / epochs
            order, noise = random.permutation(len(data)), int(random.integers(2**62))
            rates = np.float32(rate) * (1 - progress) * data.weights[order].astype(np.float32)
            run_epoch(
                rows, goals, order, rates, loss, dropout, noise, embeddings, outputs, self.bias
            )
            if not np.abs(outputs).max() < _LARGEST_WEIGHT:
                return None
        return (embeddings, outputs) if np.abs(embeddings).max() < _LARGEST_WEIGHT else None

    def _goals(self, data: Examples) -> Goals:
        if self.tree is None:
            rows, named = data.targets.pairs()
            goal_of, sizes = np.arange(len(data)), np.bincount(rows, minlength=len(data))
            wanted = np.ones(len(named))
        else:
            paths = huffman.paths(self.tree)
            goal_of, sizes = data.targets.values, np.array(list(map(len, paths)))
            named, wanted = np.concatenate(paths).T.copy()
        return goal_of, np.append(0, np.cumsum(sizes)), named, wanted.astype(np.float32)

    def scores(self, texts: Texts) -> np.ndarray:
        hidden = self.embeddings.apply(texts, np.zeros(self.outputs.shape[1], np.float32))
        logits = output_logits(hidden, self.outputs) + self.bias
        return logits if self.tree is None else huffman.log_probabilities(self.tree, logits)

    def describe(self) -> Description:
        featuriser = self.embeddings.featuriser
        mean = Message("mean of {dim}-dimensional embeddings", dim=self.dim)
        last = Message("linear map to the classes")
        last = last if self.tree is None else Message("hierarchical softmax")
        layers: list[str] = [featuriser.describe(), mean, last]
        return Description(
            layers, featuriser.width, (featuriser.width + len(self.outputs)) * self.dim
        )

    def state(self) -> checks.State:
        return self.embeddings.state() | {
            "dim": self.dim,
            "outputs": self.outputs,
            "bias": self.bias,
            "tree": self.tree,
        }

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model.dim = checks.integer(state["dim"], 1, 1024)
        model.tree = None if state["tree"] is None else huffman.restore(state["tree"], classes)
        shape = classes - (model.tree is not None), padded(model.dim)
        model.outputs = checks.array(state["outputs"], np.float32, *shape)
        model.bias = checks.array(state["bias"], np.float32, shape[0])
        model.embeddings = Weights.restore(state, shape[1])
        return model


# Stochastic gradient descent for `fasttext`. Vectors are padded to whole sets of lanes.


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
