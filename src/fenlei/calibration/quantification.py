"""A model's held-out confusion, and the true class counts that it implies for new answers.

Counting answers misleads when the classes' shares have moved. This is the maximum-likelihood form
of adjusted counting, fitted by expectation maximisation (Saerens, Latinne and Decaestecker, 2002).
"""

from dataclasses import dataclass

import numpy as np

from fenlei.data.targets import Targets
from fenlei.runtime import checks

_STEPS = 100
_RESAMPLES = 200
_IMAGINED_ROWS = 0.25
_PRIOR_ROWS = 3  # For each class on average, in the training shares. It steadies the rare ones.
_UNSEEN_ROWS = 2.5  # Jeffreys' upper bound for what was never seen.
_WORTH_OF_A_ROW = 0.5  # A held-out row was answered by a model a little unlike the saved one.


def states_of(targets: Targets) -> np.ndarray:
    """Each row's class. With several labels, each class is a question of its own, and a row has
    a state for each: the class's number if it has the class, and else one after all those."""
    classes = len(targets.classes)
    if targets.multilabel:
        return np.arange(classes) + classes * ~targets.values
    return targets.values[:, None]


def signals_of(chosen: Targets, review: np.ndarray) -> np.ndarray:
    """What can be seen of each row. People check the flagged ones, so those are kept apart."""
    return 2 * states_of(chosen) + review[:, None]


def state_count(classes: int, multilabel: bool) -> int:
    return classes * (1 + multilabel)


@dataclass(frozen=True, eq=False)
class Quantifier:
    """How many held-out `rows` were in each true state and gave each signal."""

    states: np.ndarray
    signals: np.ndarray
    rows: np.ndarray

    @classmethod
    def fit(
        cls, truth: Targets, chosen: Targets, review: np.ndarray, weights: np.ndarray
    ) -> "Quantifier":
        count = state_count(len(truth.classes), truth.multilabel)
        # Every state may give its own signals, though no held-out row did.
        own, imagined = np.arange(2 * count), np.full(2 * count, _IMAGINED_ROWS)
        keys, totals = [own // 2 * 2 * count + own], [imagined]
        for part in np.array_split(np.arange(len(truth)), 1 + truth.values.size // 1_000_000):
            cells = states_of(truth[part]) * 2 * count + signals_of(chosen[part], review[part])
            found, places = np.unique(cells.ravel(), return_inverse=True)
            keys.append(found)
            totals.append(np.bincount(places, np.repeat(weights[part], cells.shape[1])))
        found, places = np.unique(np.concatenate(keys), return_inverse=True)
        rows = np.bincount(places, np.concatenate(totals)).astype(np.float32)
        kept = rows > 0  # A row that teaches but is not scored has no weight.
        states, signals = (each.astype(np.int32) for each in np.divmod(found[kept], 2 * count))
        return cls(states, signals, rows[kept])

    def counts(self, signals: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, ...]:
        """Rows in each state, and the ends of 95% intervals.

        `signals` has how many unchecked rows gave each, and `known` the checked rows by state.
        """
        random, drawn = np.random.default_rng(0), []
        for _ in range(_RESAMPLES):
            shaken = random.gamma(signals)
            posteriors = self._posteriors(
                random.gamma(_WORTH_OF_A_ROW * self.rows) + 1e-12, shaken, known
            )
            # Rows with one signal fall into its states by chance, too.
            shares = random.gamma(posteriors * signals[self.signals]) + 1e-12 * posteriors
            drawn.append(self._shared_out(self._by_signal(shares), signals, known))
        counts = self._shared_out(self._posteriors(self.rows, signals, known), signals, known)
        low, high = np.quantile(drawn, [0.025, 0.975], axis=0)
        # Resampling knows only the mistakes that held-out rows made, and a small class had few.
        unchecked = signals.sum() / max(signals.sum() + known.sum(), 1)
        held_out = np.bincount(self.states, self.rows, len(known))
        unseen = np.minimum((counts + 1) * unchecked * _UNSEEN_ROWS / (held_out + 1), signals.sum())
        return counts, np.minimum(low, counts), np.maximum(high, counts + unseen)

    def _posteriors(self, rows: np.ndarray, signals: np.ndarray, known: np.ndarray) -> np.ndarray:
        """For each cell, the chance of its state given its signal."""
        sizes = np.bincount(self.states, rows)
        likelihoods, prior = rows / sizes[self.states], _PRIOR_ROWS * sizes / sizes.mean()
        counts = known + signals.reshape(-1, 2).sum(axis=1)
        for _ in range(_STEPS):
            posteriors = self._by_signal(likelihoods * (counts + prior)[self.states])
            counts = self._shared_out(posteriors, signals, known)
        return posteriors

    def _by_signal(self, cells: np.ndarray) -> np.ndarray:
        return cells / np.bincount(self.signals, cells)[self.signals]

    def _shared_out(
        self, posteriors: np.ndarray, signals: np.ndarray, known: np.ndarray
    ) -> np.ndarray:
        return known + np.bincount(self.states, posteriors * signals[self.signals], len(known))

    def state(self) -> checks.State:
        return dict(vars(self))

    @classmethod
    def restore(cls, state: checks.State, count: int) -> "Quantifier":
        rows = checks.array(state["rows"], np.float32, None)
        checks.require((rows > 0).all(), "a number is out of range")
        states = checks.indexes(state["states"], count, len(rows))
        return cls(states, checks.indexes(state["signals"], 2 * count, len(rows)), rows)
