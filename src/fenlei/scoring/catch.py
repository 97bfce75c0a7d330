"""Flagging rows so that a class is caught: a promised share of it is given or reviewed."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np

from fenlei.runtime import checks
from fenlei.scoring.promise import RISK, lower_bounds, running_sample_sizes

_HAIR = 1e-12


@dataclass(frozen=True, eq=False)
class Catch:
    """The class's held-out rows that were given another, by rising probability of their own.

    Which of them are flagged anyway depends on the target accuracy, so all are kept. `spare` is
    the share of the class that may be missed there, and `evidence` its effective number of rows.
    """

    recall: float
    evidence: float
    spare: float
    risks: np.ndarray
    sureness: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(
        cls,
        recall: float,
        risks: np.ndarray,
        sureness: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray,
    ) -> "Catch":
        """From the class's held-out rows. One that was given the class has a risk of -1."""
        evidence = float(running_sample_sizes(weights, groups)[-1]) if len(risks) else 0.0
        misses = np.arange(int(evidence * (1 - recall)) + 1)
        enough = lower_bounds(evidence - misses, evidence) >= recall
        spare = float(misses[enough].max(initial=0) / max(evidence, 1))
        missed = np.flatnonzero(risks >= 0)
        missed = missed[np.argsort(risks[missed], kind="stable")]
        return cls(
            recall,
            evidence,
            spare,
            risks[missed],
            sureness[missed],
            weights[missed] / weights.sum(),
        )

    @property
    def needed(self) -> int:
        """The fewest rows that can promise the recall, if none of them is missed."""
        return ceil(log(RISK) / log(self.recall))

    @property
    def is_promised(self) -> bool:
        return self.evidence >= self.needed - 1e-6

    def threshold(self, least_sureness: float) -> float:
        """The least probability of the class to flag, beside all rows less sure than this."""
        passed = self.sureness >= least_sureness
        too_many = np.cumsum(self.shares[passed]) > self.spare + _HAIR
        least = float(self.risks[passed][too_many].min(initial=np.inf)) - _HAIR
        return least if self.is_promised else min(least, 1 - self.recall)

    def state(self) -> checks.State:
        return dict(vars(self))

    @classmethod
    def restore(cls, state: checks.State) -> "Catch":
        recall, evidence, spare = (float(state[name]) for name in ("recall", "evidence", "spare"))
        checks.require(0 < recall < 1, "a number is out of range")
        rows = len(state["risks"])
        arrays = (
            checks.array(state[name], np.float64, rows) for name in ("risks", "sureness", "shares")
        )
        return cls(recall, evidence, spare, *arrays)
