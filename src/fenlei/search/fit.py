"""From a request and rows to a calibrated model. `Classifier.fit` and every outer fold run this."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fenlei.data.examples import Examples
from fenlei.messages import model_errors
from fenlei.models.base import HeldOut, Model
from fenlei.models.blend import blend
from fenlei.models.registry import AUTO
from fenlei.scoring.calibration import Calibration, calibrate
from fenlei.scoring.promise import Promise, once_each
from fenlei.search.auto import AutoSearch
from fenlei.search.choice import Choice, Ranked
from fenlei.search.config import Request
from fenlei.search.folds import selection_score
from fenlei.search.single import fit_as_given, tune

_TILTS = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Fitted:
    """`held_out` is from models that did not see those rows; `settings` repeat the model."""

    model: Model
    calibration: Calibration
    promise: Promise | None
    held_out: HeldOut | None
    settings: dict[str, Any]
    ranking: list[Ranked]

    def usable(self) -> "Fitted":
        """Refuse a model that reads nothing. One fold's model may be so; the user's may not."""
        if not self.model.describe().features:
            raise model_errors.NO_FEATURES()
        return self


def fit(request: Request, data: Examples, deadline: float | None = None) -> Fitted:
    """`deadline`, on the monotonic clock, replaces the request's own budget."""
    request.check_suits(data)
    if deadline is None and request.budget:
        deadline = time.monotonic() + request.budget
    with threadpool_limits(1, "blas"):
        if request.model == AUTO:
            choice = AutoSearch(request, data).run(deadline)
        else:
            choice = tune(request, data, deadline) if deadline else fit_as_given(request, data)
        data.learnt.clear()
        if request.metric == "macro_f1" and not data.multilabel:
            _favour_rare_classes(choice, data)
        held_out = choice.held_out if request.calibrate else None
        calibration, promise = _calibrate(held_out, data, request.metric)
    settings = choice.settings | ({} if request.calibrate else {"calibrate": False})
    return Fitted(choice.model, calibration, promise, held_out, settings, choice.ranking)


def _calibrate(
    held_out: HeldOut | None, data: Examples, metric: str
) -> tuple[Calibration, Promise | None]:
    if held_out is None:
        return Calibration(data.multilabel), None
    truth, weights = data.targets[held_out.rows], once_each(data.groups[held_out.rows])
    calibration = calibrate(held_out.scores, truth, weights, metric)
    if data.multilabel:
        return calibration, None
    confidence = calibration.probabilities(held_out.scores).max(axis=1)
    return calibration, Promise.fit(confidence, held_out.scores.argmax(axis=1) == truth, weights)


def _favour_rare_classes(choice: Choice, data: Examples) -> None:
    """Take off as much of the class prior as gives the best held-out macro-F1."""
    if choice.held_out is None:
        return
    rows, scores = choice.held_out.rows, choice.held_out.scores
    slope = calibrate(scores, data.targets[rows], np.ones(len(rows)), "macro_f1").slope
    rarity = (-np.log((data.class_sizes() + 1) / len(data)) / slope).astype(np.float32)
    tilt = max(_TILTS, key=lambda t: selection_score(data, rows, scores + t * rarity, "macro_f1"))
    if tilt:
        choice.model = blend([choice.model], [1.0], tilt * rarity)
        choice.held_out = HeldOut(rows, scores + tilt * rarity)
