"""Counting a batch's answers, and telling when they have moved from the training data's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.inference.answers import Answers
from fenlei.inference.predictor import Predictor
from fenlei.messages import score_notes
from fenlei.models.registry import is_converted

_FEWEST_ROWS = 30
_STANDARD_ERRORS = 3
# A move must be large enough to matter as well as too large to be chance.
_LEAST_MIX_MOVE = 0.1
_LEAST_REVIEW_MOVE = 0.03


@dataclass
class Tally:
    """Empty texts are among `rows` and `flagged`, but say nothing about drift."""

    classes: list[Any]
    counts: np.ndarray
    rows: int = 0
    flagged: int = 0
    blank: int = 0
    spot_checks: int = 0
    flagged_to_catch: int = 0
    dropped: int = 0

    @classmethod
    def empty(cls, classes: list[Any]) -> "Tally":
        return cls(classes, np.zeros(len(classes), np.int64))

    def add(self, answers: Answers, spot_checks: int) -> None:
        self.counts += answers.chosen.sizes()
        self.rows += len(answers.review)
        self.flagged += int(answers.review.sum())
        self.blank += int(answers.empty.sum())
        self.spot_checks += spot_checks
        self.flagged_to_catch += int((answers.catching >= 0).sum())

    def labels(self) -> dict[str, int]:
        """How often each class was predicted, the commonest first."""
        order = np.argsort(-self.counts, kind="stable")
        return {str(self.classes[c]): int(self.counts[c]) for c in order if self.counts[c]}

    def notes(self, predictor: Predictor, target_accuracy: float | None) -> list[str]:
        notes = promise_notes(predictor, target_accuracy)
        is_unusual = bool(predictor.decisions.thresholds)  # They move the mix by design.
        if self.rows - self.blank < _FEWEST_ROWS or not self.counts.any() or is_unusual:
            return notes
        return notes + self._mix_notes(predictor) + self._review_notes(predictor, target_accuracy)

    def _mix_notes(self, predictor: Predictor) -> list[str]:
        now, then = self.counts / self.counts.sum(), np.array(predictor.about.predicted_mix)
        if not predictor.about.effective_rows:  # A model of no labels expects no mix.
            return []
        noise = 1 / self.counts.sum() + 1 / predictor.about.effective_rows
        pooled = (now + then) / 2
        present = pooled > 0
        chi_squared = ((now - then)[present] ** 2 / pooled[present]).sum() / noise
        freedom = max(present.sum() - 1, 1)
        beyond_chance = chi_squared > freedom + (_STANDARD_ERRORS + 1) * np.sqrt(2 * freedom)
        if not beyond_chance or np.abs(now - then).sum() / 2 < _LEAST_MIX_MOVE:
            return []
        most = np.abs(now - then).argmax()
        return [score_notes.MIX_MOVED(label=self.classes[most], now=now[most], then=then[most])]

    def _review_notes(self, predictor: Predictor, target_accuracy: float | None) -> list[str]:
        target = predictor.target_accuracy(target_accuracy)
        if not (predictor.promise and target):
            return []
        rows = self.rows - self.blank
        now = (self.flagged - self.blank - self.flagged_to_catch) / rows
        then = 1 - predictor.promise.share_answered(target)
        pooled = (now + then) / 2
        error = np.sqrt(pooled * (1 - pooled) * (1 / rows + 1 / predictor.about.effective_rows))
        rose = now - then > max(_STANDARD_ERRORS * error, _LEAST_REVIEW_MOVE)
        return [score_notes.REVIEW_MOVED(now=now, then=then)] if rose else []


def promise_notes(predictor: Predictor, target_accuracy: float | None) -> list[str]:
    """Why every row is flagged, if that is so."""
    target, promise = predictor.target_accuracy(target_accuracy), predictor.promise
    if promise and target:
        kept = promise.threshold(target) <= 1
        return [] if kept else [score_notes.NO_PROMISE(target=target, most=promise.most)]
    if is_converted(predictor.model):
        return [score_notes.FASTTEXT_UNCALIBRATED()]
    return [score_notes.NO_EVIDENCE()] if predictor.flags_all else []
