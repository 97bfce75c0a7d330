"""Keeping rows that a model was trained on, and near copies of them, out of its score."""

from dataclasses import replace

import numpy as np

from fenlei.data.agreement import agrees_too_well
from fenlei.data.copies import is_stock, near_copies, number_copies
from fenlei.data.examples import Examples
from fenlei.data.wording import text_hashes, wordings
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import Predictor
from fenlei.messages import FenleiError, score_notes
from fenlei.messages.measures import measure_names
from fenlei.text.texts import Texts

# Some texts recur by nature, and a test file is no less fair for having a few of them.
_MOST_COPIES = 0.25
_MOST_FLATTERY = 0.02
_TIMES_THE_NATURAL = 1.25
# A sketch misses the odd near copy, so a small remainder of an altered file is not surely new.
_LEAST_REMAINDER = 0.1
# A model of noisy labels is unsure of clean rows that it gets right, so only guesses are evidence.
_GUESSING = 0.6


def known_copies(test: Texts, training: Examples) -> np.ndarray:
    """Whether each test text is a copy of a training text, or a near copy.

    Near copies do not count if they are about as common as they are among the training texts.
    """
    codes, first = Texts([*training.texts.raw, *test.raw]).codes, len(training)
    exact, near = text_hashes(wordings(codes, False)), near_copies(codes, number_copies(codes))
    is_copy, is_near = (np.isin(each[first:], each[:first]) for each in (exact, near))
    sets = near[np.unique(exact[:first], return_index=True)[1]]
    natural = np.count_nonzero(np.bincount(sets)[sets] > 1) / max(len(sets), 1)
    usual = min(_TIMES_THE_NATURAL * natural, _MOST_COPIES) * np.count_nonzero(~is_copy)
    return is_copy | is_near if np.count_nonzero(is_near & ~is_copy) > usual else is_copy


def without_known_copies(evaluation: Evaluation, copied: np.ndarray, test: Texts) -> Evaluation:
    if not copied.any():
        return evaluation
    overlap = score_notes.TEST_COPIES(copies=int(copied.sum()), rows=len(copied))
    return _without(evaluation, 1.0 * ~copied, number_copies(test.codes), overlap)


def rows_to_compare_on(test: Examples, training: Examples) -> tuple[Examples, list[str]]:
    """Many copies would favour the model that memorises best, so they are left out."""
    copied = known_copies(test.texts, training)
    overlap = score_notes.TEST_COPIES(copies=int(copied.sum()), rows=len(copied))
    if copied.all():
        raise FenleiError(score_notes.NOTHING_UNSEEN(overlap=overlap))
    kept = np.flatnonzero(~copied | is_stock(test.copies, test.targets.strata()))
    if len(kept) > (1 - _MOST_COPIES) * len(test):
        return test, [overlap] if copied.any() else []
    return test.take(kept), [score_notes.SCORED_WITHOUT_COPIES(overlap=overlap, others=len(kept))]


def on_new_rows(every_row: Evaluation, predictor: Predictor) -> Evaluation:
    """Without the model's training rows, and with no score if its own answers are the labels."""
    evaluation = _without_sketched_rows(every_row, predictor)
    rows = evaluation.outcomes
    if predictor.calibrated and agrees_too_well(rows.confidence, rows.best_correct, _GUESSING):
        return replace(evaluation.only(np.arange(0)), notes=[score_notes.LABELS_ARE_ANSWERS()])
    return evaluation


def _without_sketched_rows(evaluation: Evaluation, predictor: Predictor) -> Evaluation:
    """A text that misses the sketch is new, and new texts miss it at random."""
    if (sketch := predictor.sketch) is None or not evaluation.scores:
        return evaluation
    codes = scored_texts(evaluation, predictor).codes
    hits, misses, is_certain = sketch.overlap(codes)
    if not is_certain:
        return evaluation
    counts = ~hits / misses
    overlap = score_notes.OVERLAP(share=max(1 - counts.mean(), 0), rows=len(hits))
    if misses.min() < 1 - sketch.false_hits:  # Some texts hit only without an affix.
        counts *= counts.mean() >= _LEAST_REMAINDER
    copies = np.unique(sketch.keys(codes), return_inverse=True)[1]
    return _without(evaluation, counts, copies, overlap)


def scored_texts(evaluation: Evaluation, predictor: Predictor) -> Texts:
    """Those of the scored rows, as this model reads them."""
    return predictor.texts(evaluation.data.texts).take(evaluation.outcomes.positions)


def _without(
    evaluation: Evaluation, new: np.ndarray, copies: np.ndarray, overlap: str
) -> Evaluation:
    """`new` has how many new rows each row stands for, which is 0 if the model may have seen it."""
    rows = evaluation.outcomes
    counts = np.where(is_stock(copies, rows.truth.strata()), 1, new)
    if counts.mean() < 0.5:  # In a file of training rows, its stock texts are all that is left.
        counts = new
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
