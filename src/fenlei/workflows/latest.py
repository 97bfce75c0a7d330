"""Scoring the latest rows with models of the earlier ones, to see whether the data has moved."""

from dataclasses import replace

import numpy as np

from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples
from fenlei.data.splits import Split
from fenlei.inference.predictor import Predictor
from fenlei.messages import score_notes
from fenlei.messages.measures import measure_names
from fenlei.scoring.evaluation import Evaluation
from fenlei.scoring.outcomes import Outcomes
from fenlei.scoring.promise import Promise, running_sample_sizes
from fenlei.workflows.answering import flagged_by

# Two steps, so that the last model has seen nearly as much of the recent rows as the saved one.
_CUTS = (0.8, 0.9)
_FEWEST_LATEST_ROWS = 30
_LEAST_FALL = 0.02
_Z = 1.645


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
    """Where the latest rows do clearly worse, they give the score and the promise."""
    data, measure = overall.data, overall.headline
    since = min(filter(None, map((data.times or []).__getitem__, latest.positions.tolist())))
    facts = {"since": since.date().isoformat(), "column": data.time_column or "times"}
    score, usual = latest.scores()[measure], overall.scores[measure]
    sizes = (
        running_sample_sizes(each.weights, each.groups)[-1] for each in (latest, overall.outcomes)
    )
    pooled = (score + usual) / 2
    error = np.sqrt(pooled * (1 - pooled) * sum(1 / size for size in sizes))
    if usual - score < max(_Z * error, _LEAST_FALL):
        name = measure_names(latest.truth.measures)[measure]
        note = score_notes.LATEST_AS_GOOD(rows=len(latest), measure=name, score=score, **facts)
        return replace(overall, notes=[note]), predictor
    if predictor.promise:
        promise = Promise.fit(latest.sureness, latest.given_correct, latest.weights, latest.groups)
        evidence = float(running_sample_sizes(latest.weights, latest.groups)[-1])
        about = predictor.about.expecting(latest.predicted.sizes(latest.weights), evidence)
        predictor = replace(
            predictor,
            promise=promise,
            about=about,
            decisions=replace(predictor.decisions, level_promises=()),
        )
    target = predictor.target_accuracy()
    return replace(
        overall,
        outcomes=flagged_by(predictor, latest),
        method=score_notes.LATEST_ROWS(),
        target_accuracy=target,
        notes=[score_notes.LATEST_WORSE(overall=usual, method=overall.method, **facts)],
    ), predictor
