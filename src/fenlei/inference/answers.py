"""What a model says of some texts, as arrays."""

from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

import numpy as np

from fenlei.data.targets import Targets
from fenlei.features.out_of_distribution import EMPTY, OUT_OF_DISTRIBUTION
from fenlei.inference.phrases import Phrase
from fenlei.messages import score_notes, usage_errors
from fenlei.runtime.kernels import light_kernel, step

REASONS = (
    None,
    score_notes.EMPTY_TEXT(),
    score_notes.OUT_OF_DISTRIBUTION(),
    score_notes.NO_LIKELY_LABEL(),
    score_notes.LOW_CONFIDENCE(),
    score_notes.TARGET_NOT_PROMISED(),
)
"""The reasons that every model has. Those for its classes to catch follow, and then its rules."""
NO_LABEL, UNSURE, NO_PROMISE = range(OUT_OF_DISTRIBUTION + 1, len(REASONS))


class Guess(TypedDict):
    label: Any
    confidence: float


class LevelPrediction(TypedDict):
    label: str | list[str] | None
    confidence: float
    review: bool


class Prediction(TypedDict):
    """One text's answer. `reason` says why `review` is true, or names the rule that gave it."""

    predicted: Any
    confidence: float
    review: bool
    reason: str | None
    answered_by: NotRequired[str]
    levels: NotRequired[list[LevelPrediction]]
    top: NotRequired[list[Guess]]
    explanation: NotRequired[list[Phrase]]
    index: NotRequired[int]


@dataclass(frozen=True)
class Judgement:
    """All that does not depend on the target accuracy.

    `certainty` is what review goes by, or -1 for a text that is flagged at any target. `rules` has
    the number of the rule that matched, or -1. `risks` has a column for each class to catch: its
    probability, or -1 where it was given. `parents` has the confidence at each level but the last.
    """

    probabilities: np.ndarray
    chosen: Targets
    confidence: np.ndarray
    certainty: np.ndarray
    rules: np.ndarray
    risks: np.ndarray
    parents: np.ndarray

    @property
    def best(self) -> np.ndarray:
        """Each row's class, or the likeliest of several. An empty text has the first."""
        several = self.chosen.multilabel
        return self.probabilities.argmax(axis=1) if several else np.maximum(self.chosen.values, 0)


@dataclass(frozen=True)
class Answers(Judgement):
    """`reasons` are numbers among the model's. A rule is a reason even where it needs no review."""

    reasons: np.ndarray
    review: np.ndarray
    parents_review: np.ndarray
    by_encoder: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    """For a cascade, whether each text went on to its encoder."""

    @property
    def empty(self) -> np.ndarray:
        return self.reasons == EMPTY

    @property
    def catching(self) -> np.ndarray:
        return catching(self.reasons, self.risks)

    def labels(self) -> list[Any]:
        return self.chosen.labels(self.probabilities)

    def by_level(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The confidence and the review flags at each level, the top first."""
        parents = zip(self.parents.T, self.parents_review.T, strict=True)
        return [*parents, (self.confidence, self.review)]

    def top(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likeliest classes (-1 for an empty text) and their probabilities."""
        if count < 1:
            raise usage_errors.BAD_TOP(count=count)
        order = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count]
        shares = np.take_along_axis(self.probabilities, order, axis=1)
        order[self.empty], shares[self.empty] = -1, 0
        return order, shares


@step
def doubt(certainty: float, confidence: float, threshold: float) -> int:
    """Why the threshold flags a row, or 0. A confident row can only have been an odd one."""
    unsure = UNSURE if threshold <= 1 else NO_PROMISE
    return (certainty < threshold) * (unsure if confidence < threshold else OUT_OF_DISTRIBUTION)


@light_kernel
def doubts(certainty: np.ndarray, confidence: np.ndarray, threshold: float) -> np.ndarray:
    reasons = np.empty(len(certainty), np.int64)
    for row in range(len(reasons)):
        reasons[row] = doubt(certainty[row], confidence[row], threshold)
    return reasons


def catching(reasons: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """The number of the class to catch for whose sake alone each row is flagged, or -1."""
    numbers = reasons - len(REASONS)
    return np.where((numbers >= 0) & (numbers < risks.shape[1]), numbers, -1)
