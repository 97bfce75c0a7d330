"""Keeping rows that a model was trained on out of its score."""

from dataclasses import replace

import numpy as np

from fenlei.data.copies import is_stock, number_copies
from fenlei.data.examples import Examples
from fenlei.data.sketch import fingerprints
from fenlei.inference.predictor import Predictor
from fenlei.messages import score_notes
from fenlei.messages.measures import measure_names
from fenlei.scoring.evaluation import Evaluation
from fenlei.text.codes import Codes
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts

# Some texts recur by nature, and a test file is no less fair for having a few of them.
_MOST_COPIES = 0.25
_MOST_FLATTERY = 0.02


def known_copies(evaluation: Evaluation, training: Examples) -> np.ndarray:
    """Whether each scored row is a copy of a training row."""
    return np.isin(fingerprints(_codes(evaluation)), fingerprints(training.texts.codes))


def without_known_copies(evaluation: Evaluation, copied: np.ndarray) -> Evaluation:
    overlap = score_notes.TEST_COPIES(copies=int(copied.sum()), rows=len(copied))
    return _without(evaluation, copied, 1, overlap) if copied.any() else evaluation


def without_sketched_rows(evaluation: Evaluation, predictor: Predictor) -> Evaluation:
    """A text that misses the sketch is new, and new texts miss it at random."""
    sketch = predictor.sketch
    hits = sketch_hits(evaluation, predictor)
    if sketch is None or hits is None:
        return evaluation
    stands_for = 1 / (1 - sketch.false_hits)
    overlap = score_notes.OVERLAP(share=max(1 - (~hits).mean() * stands_for, 0), rows=len(hits))
    return _without(evaluation, hits, stands_for, overlap)


def sketch_hits(evaluation: Evaluation, predictor: Predictor) -> np.ndarray | None:
    """Which scored rows may be training rows; None if there is no sign that any is."""
    if predictor.sketch is None or not evaluation.scores:
        return None
    codes = _codes(replace(evaluation, policy=predictor.policy), predictor.scripts)
    return predictor.sketch.overlap(codes)


def _without(
    evaluation: Evaluation, seen: np.ndarray, stands_for: float, overlap: str
) -> Evaluation:
    """Each row that is not `seen` stands for this many new ones."""
    rows = evaluation.outcomes
    stock = is_stock(number_copies(_codes(evaluation)), rows.truth.strata())
    counts = np.where(stock, 1, stands_for * ~seen)
    if counts.mean() < 0.5:  # In a file of training rows, its stock texts are all that is left.
        counts = stands_for * ~seen
    weighted = replace(evaluation, outcomes=replace(rows, weights=rows.weights * counts))
    others, measure = weighted.only(counts > 0), evaluation.headline
    if not others.scores:
        return replace(others, notes=[score_notes.NOTHING_UNSEEN(overlap=overlap)])
    score, name = others.scores[measure], measure_names(rows.truth.measures)[measure]
    if counts.mean() > 1 - _MOST_COPIES and evaluation.scores[measure] - score < _MOST_FLATTERY:
        note = score_notes.SCORED_WITH_COPIES(overlap=overlap, measure=name, score=score)
        return replace(evaluation, notes=[note])
    note = score_notes.SCORED_WITHOUT_COPIES(overlap=overlap, others=len(others.outcomes))
    return replace(others, method=score_notes.UNSEEN_ROWS(), notes=[note])


def _codes(evaluation: Evaluation, scripts: Scripts = Scripts.FOLDED) -> Codes:
    texts = Texts(evaluation.policy.visible(evaluation.data.texts), scripts=scripts)
    return texts.codes[evaluation.outcomes.positions]
