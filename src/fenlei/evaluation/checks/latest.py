"""Scoring the latest rows with models of the earlier ones, to see whether the data has moved."""

from dataclasses import replace

import numpy as np

from fenlei.calibration.selective import is_clearly_below
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split
from fenlei.evaluation.answering import caught_by, flagged_by, judgement_of
from fenlei.evaluation.outcomes import Outcomes
from fenlei.evaluation.scores import Evaluation
from fenlei.inference.predictor import Predictor
from fenlei.messages import score_notes
from fenlei.messages.measures import measure_names
from fenlei.search.calibrating import with_promises

# Two steps, so that the last model has seen nearly as much of the recent rows as the saved one.
_CUTS = (0.8, 0.9)
_FEWEST_LATEST_ROWS = 30
_LEAST_FALL = 0.02
_Z = 1.645
_CATCH_FOLDS = 10


def latest_splits(data: Dataset, examples: Examples) -> list[Split]:
    """Rows of one date stay together, and a row with no date counts as early."""
    if data.times is None:
        return []
    times = np.array(data.times, "datetime64[m]")[examples.positions].astype(np.int64)
    ordered, groups = np.sort(times), examples.split_groups
    cuts = np.unique(ordered[(np.array(_CUTS) * len(times)).astype(int)])
    splits = []
    for cut, end in zip(cuts, [*cuts[1:], ordered[-1] + 1], strict=True):
        earlier = times < cut
        scored = ~earlier & (times < end) & ~np.isin(groups, groups[earlier])
        if earlier.mean() >= 0.25 and scored.any():
            splits.append((np.flatnonzero(earlier), np.flatnonzero(scored)))
    rows = sum(np.count_nonzero(examples.score_weights[scored]) for _, scored in splits)
    return splits if rows >= _FEWEST_LATEST_ROWS else []


def with_latest(
    overall: Evaluation, latest: Outcomes, predictor: Predictor
) -> tuple[Evaluation, Predictor]:
    """Where the latest rows do clearly worse, they give the score and every promise."""
    data, measure = overall.data, overall.headline
    since = min(filter(None, map((data.times or []).__getitem__, latest.positions.tolist())))
    facts = {"since": since.date().isoformat(), "column": data.time_column or "times"}
    score, usual = latest.scores()[measure], overall.scores[measure]
    pooled = (score + usual) / 2
    variance = pooled * (1 - pooled) * (1 / latest.sample_size + 1 / overall.outcomes.sample_size)
    is_worse = usual - score >= max(_Z * np.sqrt(variance), _LEAST_FALL)
    if not (is_worse or _break_a_promise(latest, predictor)):
        name = measure_names(latest.truth.measures)[measure]
        note = score_notes.LATEST_AS_GOOD(rows=len(latest), measure=name, score=score, **facts)
        return replace(overall, notes=[note]), predictor
    if predictor.promise:
        predictor = _promising(predictor, latest)
        latest = _flagged_anew(latest, predictor)
    why = score_notes.LATEST_WORSE if is_worse else score_notes.LATEST_BREAK_PROMISE
    return replace(
        overall,
        outcomes=latest,
        is_cross_validated=False,
        method=score_notes.LATEST_ROWS(),
        target=predictor.target_for(),
        notes=[why(overall=usual, method=overall.method, **facts)],
    ), predictor


def _break_a_promise(rows: Outcomes, predictor: Predictor) -> bool:
    """Whether the unflagged rows, or a class to catch, fall short by more than chance."""
    promises = [(~rows.review, rows.given_correct, predictor.target_accuracy() or 0)]
    for at, catch in enumerate(predictor.decisions.catches):
        own = rows.truth.includes_any(predictor.decisions.caught[at])
        promises.append((own, rows.caught[:, at], catch.recall))
    return any(
        is_clearly_below(
            np.average(kept[own], weights=rows.weights[own]), rows.take(own).sample_size, least
        )
        for own, kept, least in promises
        if own.any()
    )


def _promising(predictor: Predictor, rows: Outcomes) -> Predictor:
    return with_promises(predictor, judgement_of(rows), rows.truth, rows.weights, rows.groups)


def _flagged_anew(rows: Outcomes, predictor: Predictor) -> Outcomes:
    """By the new threshold. No row helps to set the threshold that is to catch it."""
    caught, folds = rows.caught.copy(), rows.groups % _CATCH_FOLDS
    for fold in np.unique(folds) if predictor.policy.catch else ():
        own, others = rows.take(folds == fold), rows.take(folds != fold)
        judge = _promising(predictor, others).promising_as(predictor) if others else predictor
        caught[folds == fold] = caught_by(flagged_by(judge, own).review, own.risks)
    return replace(flagged_by(predictor, rows), caught=caught)
