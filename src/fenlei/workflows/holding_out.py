"""Honest scores: the whole of `fit`, choosing and calibrating too, runs without the scored rows."""

import time
from collections.abc import Sequence

from fenlei.classifier import Classifier
from fenlei.data.dataset import Dataset
from fenlei.data.examples import Examples, gather_examples
from fenlei.data.splits import Split, Splitting
from fenlei.data.values import as_list, as_texts
from fenlei.messages import usage_errors
from fenlei.models.registry import MODELS
from fenlei.runtime.progress import task
from fenlei.scoring.evaluation import Evaluation, Scored
from fenlei.search.config import Request
from fenlei.search.fit import fit
from fenlei.workflows.evaluate import labels_of, score_answers

_MOST_ROWS_TO_NEST = 3000
_MOST_ROWS_TO_NEST_A_NETWORK = 1000
_MOST_HELD_OUT = 100_000


def examples_of(data: Dataset) -> Examples:
    return gather_examples(as_texts(data.texts), as_list(labels_of(data), "labels"), data.groups)


def usual_splitting(examples: Examples, models: Sequence[str]) -> Splitting:
    """Cross-validation for small data, and one held-out part for large."""
    neural = any(model in MODELS and MODELS[model].neural for model in models)
    if len(examples) <= (_MOST_ROWS_TO_NEST_A_NETWORK if neural else _MOST_ROWS_TO_NEST):
        return Splitting(folds=5)
    return Splitting(holdout=max(0.01, min(0.2, round(_MOST_HELD_OUT / len(examples), 2))))


def outer_splits(examples: Examples, splitting: Splitting, seed: int) -> list[Split]:
    splits = splitting.split(examples, seed)
    if not splits:
        raise usage_errors.CANNOT_SPLIT(splitting=splitting, groups=examples.groups.max() + 1)
    return splits


def score_splits(
    request: Request,
    examples: Examples,
    splits: list[Split],
    deadline: float | None = None,
    target_accuracy: float | None = None,
) -> Scored:
    """Fit on one side of each split and score the other, with equal shares of the time left."""
    parts = []
    with task("Scoring on rows kept from the model", len(splits)) as advance:
        for done, split in enumerate(splits):
            own = share_of(deadline, 1 / (len(splits) - done))
            fitted_on, scored = map(examples.take, split)
            classifier = Classifier(request.model).adopt(fit(request, fitted_on, own), fitted_on)
            answers = classifier.predictor.answer(scored.texts, target_accuracy)
            classes = len(examples.classes)
            parts.append(
                score_answers(answers, scored.targets, classes, scored.positions, scored.groups)
            )
            advance(1)
    return Scored.join(parts)


def held_out_evaluation(
    model: str, data: Dataset, examples: Examples, scored: Scored, splitting: Splitting
) -> Evaluation:
    majority = int(examples.class_sizes().argmax())
    return Evaluation(model, data, examples.classes, scored, str(splitting), majority)


def share_of(deadline: float | None, share: float) -> float | None:
    """The deadline that leaves `share` of the remaining time."""
    now = time.monotonic()
    return deadline and now + (deadline - now) * share
