"""What a search tries, and what it hands back."""

from copy import copy
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.models.base import HeldOut, Model


class Knows(IntEnum):
    """What a candidate learns from: the labels, unlabelled texts too, or a pretrained model."""

    LABELS = 0
    TEXTS = 1
    LANGUAGE = 2


@dataclass(eq=False)
class Candidate:
    """An unfitted model, and how it did on the inner folds that it has been tried on.

    `prior` is its share of a blend before any evidence, and `share` its share of the final model.
    `score` is its selection score, or None if it failed; `note` says why it failed or was dropped.
    `factor` is what the final model multiplies its scores by.
    """

    label: str
    model: Model
    prior: float = 1.0
    knows: Knows = Knows.LABELS
    fold_scores: list[np.ndarray] = field(default_factory=list)
    fit_seconds: float = 0.0
    score: float | None = None
    share: float = 0.0
    factor: float = 0.0
    note: str = ""

    @property
    def scores(self) -> np.ndarray:
        return np.concatenate(self.fold_scores)

    def fitted(self, data: Examples, seed: int) -> Model:
        model = copy(self.model)
        model.fit(data, seed)
        return model

    def to_dict(self) -> dict[str, Any]:
        return {"label": self.label, "score": self.score, "share": self.share, "note": self.note}


@dataclass
class Fitted:
    """A model fitted on all rows. `settings` give it again with no budget."""

    model: Model
    held_out: HeldOut | None
    settings: dict[str, Any]
    candidates: list[Candidate] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.candidates.sort(key=lambda each: (bool(each.note), -(each.score or 0), -each.share))
        for candidate in self.candidates:
            candidate.fold_scores = []  # They can be larger than the model.
