"""From rows to a calibrated predictor. `Classifier.fit` and every outer fold run this."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from fenlei.calibration.scaling import calibration_for
from fenlei.data.copies import is_stock
from fenlei.data.examples import Examples
from fenlei.data.sketch import Sketch
from fenlei.features.out_of_distribution import OutOfDistribution
from fenlei.inference.decisions import Decisions
from fenlei.inference.predictor import About, Predictor
from fenlei.messages import Message
from fenlei.models.base import HeldOut
from fenlei.models.blend import blend
from fenlei.models.registry import AUTO, model_type
from fenlei.models.settings import show_value
from fenlei.runtime.clock import Deadline
from fenlei.runtime.progress import task
from fenlei.search.auto import AutoSearch
from fenlei.search.calibrating import calibrated
from fenlei.search.cascade import fit_cascade
from fenlei.search.config import FitConfig
from fenlei.search.folds import Candidate, Fitted, selection_score
from fenlei.search.plan import fit_without_labels, planned
from fenlei.search.settings import AutoSettings, CascadeSettings
from fenlei.search.single import fit_as_given, tune
from fenlei.search.size_limit import has_room_for_profiles, most_terms, shrunk
from fenlei.search.teacher import student_candidates, with_pupil
from fenlei.text.texts import Texts

_TILTS = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
_MOST_REFITS = 5
_PRIOR_OF_ONE_MODEL = 8.0  # About what all of `auto`'s own candidates have.


def fit(
    config: FitConfig, data: Examples, deadline: Deadline | None = None
) -> tuple[Predictor, Fitted]:
    """`deadline` replaces the config's own budget."""
    config.check_suits(data)
    if data.is_machine_labelled and not data.score_weights.all():
        # Nothing is promised of such labels, so the chosen rows may help to choose the model too.
        data = data.take(np.arange(len(data)))
        data.score_weights = data.weights.copy()
    data = config.weighted(data)
    if deadline is None and config.budget:
        deadline = Deadline.after(config.budget)
    if not config.max_size:
        return _fit(config, data, deadline, worth=1)
    predictor, fitted = _fit(config, data, deadline and deadline.part(1 / 3), worth=0.5)
    config, refits = config.repeating(fitted.effort), 0
    while smaller := shrunk(config, predictor, fitted, is_last=refits == _MOST_REFITS):
        config, refits = smaller, refits + 1
        predictor, fitted = _fit(config, data, None, worth=0.5 * (refits == 1))
    return predictor, fitted


def _fit(
    config: FitConfig, data: Examples, deadline: Deadline | None, worth: float
) -> tuple[Predictor, Fitted]:
    with (
        task(Message("Fitting {model}", model=config.model), 1, worth),
        threadpool_limits(1, "blas"),
        warnings.catch_warnings(),
    ):
        # What they warn of, such as many classes for the rows, is in fenlei's own notes.
        warnings.filterwarnings("ignore", module="sklearn|scipy|optuna|torch|transformers")
        if isinstance(config.settings, CascadeSettings):
            auto = replace(config, model=AUTO, settings=config.settings.for_auto())
            fitted = fit_cascade(config, data, partial(_finished, auto))
        else:
            fitted = _finished(config, data, deadline)
        fitted.model.held_out = None
        if config.metric == "macro_f1" and not data.targets.multilabel:
            _favour_rare_classes(fitted, data)
        if config.class_weights:
            fitted.settings["class_weights"] = show_value(dict(config.class_weights))
        if not config.calibrate:
            fitted.held_out, fitted.settings["calibrate"] = None, False
        return _predictor(config, fitted, data), fitted


def _finished(config: FitConfig, data: Examples, deadline: Deadline | None = None) -> Fitted:
    fitted = _search(config, data, deadline)
    if data.is_machine_labelled:
        fitted.model = with_pupil(fitted, data, config.seed)
    data.cache.clear()
    return fitted


def _search(config: FitConfig, data: Examples, deadline: Deadline | None = None) -> Fitted:
    settings, students = config.settings, student_candidates(config, data, _search)
    if isinstance(settings, AutoSettings):
        if not len(data):
            return fit_without_labels(data, settings, config.seed)
        first, *others = planned(data, settings)
        return AutoSearch(config, settings, data, [first, *students, *others]).run(deadline)
    if students:
        own = Candidate(config.model, model_type(config.model)(settings), _PRIOR_OF_ONE_MODEL)
        blended = AutoSearch(config, AutoSettings(), data, [own, *students]).run(None)
        return replace(blended, settings=settings.changed())
    return tune(config, data, deadline) if deadline or config.effort else fit_as_given(config, data)


def _predictor(config: FitConfig, fitted: Fitted, data: Examples) -> Predictor:
    sizes, terms = data.targets.sizes(), most_terms(config)
    about = About(sizes.tolist(), data.distinct_texts, len(data), [], 0)
    about = replace(about, training_checksum=data.checksum() if len(data) else None)
    learnt = Texts([*data.texts.raw, *data.taught.texts.raw]) if data.taught else data.texts
    widest = data.taught if data.taught and len(data.taught) > len(data) else data
    predictor = Predictor(
        data.classes,
        fitted.model,
        calibration_for(data.targets)(),
        False,
        None,
        OutOfDistribution.fit(widest or data.pool, fitted.settings.get("min_df", 2), terms),
        about.expecting(sizes, float(data.distinct_texts)),
        Sketch.of(learnt.codes) if len(data) else None,
        Decisions.of(data),
        target=config.target,
    )
    held_out = fitted.held_out
    if not (held_out and data.score_weights[held_out.rows].any()):
        return predictor
    groups, rows = data.split_groups[held_out.rows], data.take(held_out.rows)
    # Every new row with a stock text gets the saved model's one score, so they pass or fail as
    # one. The folds' scores for it differ a little, and a threshold could fall among them.
    stock = np.flatnonzero(is_stock(data.copies, data.targets.strata())[held_out.rows])
    if len(stock):
        held_out.scores[stock] = fitted.model.scores(rows.texts.take(stock))
    has_room = has_room_for_profiles(config, len(data.classes))
    made = calibrated(predictor, held_out.scores, rows, groups, config.metric, has_room)
    if not data.is_machine_labelled:
        return made
    # Agreeing with a machine is not being right, so its labels support no promise.
    decisions = replace(predictor.decisions, profiles=made.decisions.profiles)
    return replace(made, calibrated=False, promise=None, decisions=decisions, quantifier=None)


def _favour_rare_classes(fitted: Fitted, data: Examples) -> None:
    """Take off as much of the class prior as gives the best held-out macro-F1."""
    if fitted.held_out is None:
        return
    rows, scores = fitted.held_out.rows, fitted.held_out.scores
    slope = fitted.scale(data).slope
    rarity = (-np.log((data.targets.sizes() + 1) / len(data)) / slope).astype(np.float32)
    tilt = max(_TILTS, key=lambda t: selection_score(data, rows, scores + t * rarity, "macro_f1"))
    if tilt:
        fitted.model = blend([fitted.model], [1.0], tilt * rarity)
        fitted.held_out = HeldOut(rows, scores + tilt * rarity)
