"""What must be said beside any score."""

from collections.abc import Iterator

import numpy as np

from fenlei.calibration.selective import is_clearly_below
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import About
from fenlei.messages import abridged, score_notes
from fenlei.messages.message import Finding

_FEWEST_FOR_A_FIRM_SCORE = 100
_LEAST_OF_USUAL, _NEARLY_PERFECT = 0.4, 0.95  # As a share of the usual mistakes; as a score.


def check_score(evaluation: Evaluation) -> Iterator[Finding]:
    if not evaluation.scores:
        if not evaluation.notes:
            yield score_notes.NO_RANDOM_ROWS()
        return
    classes, caught = evaluation.classes, dict(evaluation.policy.catch)
    if lost := evaluation.never_given:
        loose = [each for each in lost if each not in caught]
        note = score_notes.NEVER_GIVEN if loose else score_notes.ONLY_CAUGHT
        yield note(classes=abridged(lost, 3), catch=f"{(loose or lost)[0]}=0.9")
    if not evaluation.beats_baseline:
        yield score_notes.NO_BETTER(label=classes[evaluation.majority])
    if (texts := len(np.unique(evaluation.outcomes.groups))) < _FEWEST_FOR_A_FIRM_SCORE:
        yield score_notes.ROUGH(texts=texts)
    if unseen := classes[evaluation.known_classes or len(classes) :]:
        yield score_notes.UNSEEN_LABELS(classes=abridged(unseen))
    if max(evaluation.data.sampling_weights or [1]) > 1:
        yield score_notes.CHECKED_ONLY(rows=len(evaluation.outcomes))


def check_against_training(evaluation: Evaluation, about: About) -> Iterator[Finding]:
    """Reworded copies miss the sketch, and show only in a score that is too good."""
    usual, score = (each.get(evaluation.headline) for each in (about.scores, evaluation.scores))
    if usual is None or score is None or usual >= _NEARLY_PERFECT:
        return
    if is_clearly_below(1 - score, evaluation.outcomes.sample_size, _LEAST_OF_USUAL * (1 - usual)):
        yield score_notes.FAR_ABOVE_HELD_OUT(usual=usual)
