"""Finding a blend's shares from its members' held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

_CONTENDERS = 20
_PRIOR_PULL = 2.0
_SCALE_PULL = 0.3
_USUAL_SCALE = 3.0
_BIAS_PULL = 3.0
# Below this the held-out rows show no signal, and a bias fitted to them would drown the members.
_LEAST_SCALE = 1.5


@dataclass(frozen=True)
class Mix:
    """`shares` and `bias` apply to the members' own scores; `importance` sums to 1."""

    shares: np.ndarray
    bias: np.ndarray
    importance: np.ndarray
    row_losses: np.ndarray

    def without_least(self, least: float) -> "Mix":
        """Members of less importance lose their share, so that they need no refitting."""
        kept = self.importance >= min(least, self.importance.max())
        scale = kept / self.importance[kept].sum()
        return Mix(self.shares * scale, self.bias, self.importance * scale, self.row_losses)

    def apply(self, scores: Sequence[np.ndarray], rows: np.ndarray | slice) -> np.ndarray:
        parts = (
            np.float32(share) * each[rows] for share, each in zip(self.shares, scores, strict=True)
        )
        return sum(parts, self.bias.astype(np.float32))


class Evidence:
    """Members' scores on one scale, cut down to the classes in contention for each row.

    The loss is 2 (1 - sqrt(p)), p being the probability of a true class. Log loss would let the few
    hopeless rows pull the shares away from what gets most rows right.
    """

    def __init__(
        self,
        scores: Sequence[np.ndarray],
        priors: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self.classes = truth.shape[1]
        self.priors, self.weights = priors, weights.astype(np.float32)
        spreads = np.array([np.sqrt(each.var(axis=1).mean()) for each in scores])
        self.scales = np.divide(1, spreads, out=np.zeros(len(scores)), where=spreads > 1e-6)
        self.contenders = np.broadcast_to(np.arange(self.classes), truth.shape)
        if self.classes > _CONTENDERS:
            rough = Mix(priors * self.scales, np.zeros(1), priors, weights).apply(
                scores, slice(None)
            )
            self.contenders = np.argpartition(-rough, _CONTENDERS, axis=1)[:, :_CONTENDERS]
        self.truth = np.take_along_axis(truth, self.contenders, axis=1)
        self.scores = np.stack([np.take_along_axis(s, self.contenders, axis=1) for s in scores])
        self.scores *= self.scales.astype(np.float32)[:, None, None]

    def mix(self, members: Sequence[int], counted: np.ndarray | bool = True) -> Mix:
        """The best blend of these members, on the rows that are `counted`; others get no share."""
        scores = self.scores[list(members)].reshape(len(members), -1)
        prior = self.priors[list(members)] / self.priors[list(members)].sum()
        weights = (self.weights * counted).astype(np.float32)
        rows = max(float(weights.sum()), 1.0)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            shares, bias = point[: len(members)], point[len(members) :]
            losses, slopes = self._losses(scores, shares, bias)
            slopes *= weights[:, None]
            stray, excess = shares - prior * shares.sum(), shares.sum() - _USUAL_SCALE
            pulls = _PRIOR_PULL * stray @ stray + _SCALE_PULL * excess**2 + _BIAS_PULL * bias @ bias
            gradient = np.concatenate(
                [
                    scores @ slopes.ravel()
                    + 2 * _PRIOR_PULL * (stray - stray @ prior)
                    + 2 * _SCALE_PULL * excess,
                    np.bincount(self.contenders.ravel(), slopes.ravel(), self.classes)
                    + 2 * _BIAS_PULL * bias,
                ]
            )
            return (float(losses @ weights) + pulls) / rows, gradient / rows

        start = np.concatenate([_USUAL_SCALE * prior, np.zeros(self.classes)])
        bounds = [(1e-4, None)] * len(members) + [(None, None)] * self.classes
        limits = {"maxiter": 25, "ftol": 1e-6}
        best = minimize(objective, start, jac=True, bounds=bounds, options=limits).x
        if best[: len(members)].sum() < _LEAST_SCALE:
            best = start
        shares, bias = best[: len(members)], best[len(members) :]
        importance = np.zeros(len(self.priors))
        importance[list(members)] = shares / shares.sum()
        losses = self._losses(scores, shares, bias)[0] * weights
        return Mix(importance * self.scales, bias / shares.sum(), importance, losses)

    def _losses(
        self, scores: np.ndarray, shares: np.ndarray, bias: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and its slope against each contender's score."""
        logits = (shares.astype(np.float32) @ scores).reshape(self.truth.shape)
        logits += bias.astype(np.float32)[self.contenders]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        true_odds = odds * self.truth
        right = true_odds.sum(axis=1, keepdims=True) + 1e-12
        return 2 * (1 - np.sqrt(right[:, 0])), np.sqrt(right) * (odds - true_odds / right)


def better(mix: Mix, other: Mix) -> bool:
    return bool(mix.row_losses.sum() < other.row_losses.sum())


def clearly_better(mix: Mix, other: Mix) -> bool:
    """Whether `mix` has a lower loss by more than one standard error of the difference."""
    gains = other.row_losses - mix.row_losses
    return bool(gains.sum() > gains.std() * np.sqrt(len(gains)))
