"""Fitting a cascade: `auto`, an encoder, and how to share the texts between them.

The encoder is fine-tuned once, without a held-out part. That part chooses the blend and calibrates
it. Its two halves also give the score, each by a fit that reuses the encoder and lacks that half.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import minimize

from fenlei.calibration.scaling import Calibration
from fenlei.calibration.selective import group_weights
from fenlei.data.examples import Examples
from fenlei.data.splits import Splitting
from fenlei.data.targets import Targets
from fenlei.messages import Message, cascade_messages
from fenlei.messages.message import Notice
from fenlei.models.base import HeldOut
from fenlei.models.cascade import Cascade, TunedEncoder, doubt, logits
from fenlei.models.registry import AUTO
from fenlei.runtime.progress import task
from fenlei.search.config import FitConfig
from fenlei.search.folds import Fitted
from fenlei.search.plan import SMALL_DATA
from fenlei.search.settings import CascadeSettings

if TYPE_CHECKING:
    from fenlei.search.course import Course

FirstStage = Callable[[Examples], Fitted]

_ROWS_HELD_OUT = 1500

_USUAL_BLEND = np.array([0.4, 0.8, 0.0])
_BLEND_PULL, _FEWEST_TO_BLEND = 8.0, 50
_BLENDED_SHARE, _LEAST_BLENDED = 0.4, 200
# The weights that the average token may go through. In bytes, these take under a twentieth of
# the time of BERT-base's 85 million.
_MOST_WEIGHTS_A_TOKEN, _FRAME = 6.5e6, 2
_LEAST_LIMIT = 0.1
_GAIN_KEPT = 0.97
_LEAST_GAIN = 0.002
_FEWEST_TO_JUDGE, _LEAST_DOUBT = 100, 0.05


def held_out_part(data: Examples) -> Splitting:
    return Splitting(
        holdout=float(np.clip(round(_ROWS_HELD_OUT / len(data), 2), 0.03, 0.2)), steps=2
    )


def can_reuse(tuned: TunedEncoder, data: Examples) -> bool:
    """Whether it saw no row but these, and some of those that it held out are here too."""
    has_all = np.isin(tuned.seen, data.positions).all()
    return bool(has_all and np.isin(tuned.held, data.positions).any())


def fit_cascade(config: FitConfig, data: Examples, first_stage: FirstStage) -> Fitted:
    settings, tuned, course = config.settings, config.tuned, None
    assert isinstance(settings, CascadeSettings)
    if not (tuned and can_reuse(tuned, data)):
        tuned, course = _tune(config, data, first_stage)
    first = _light(first_stage, data)
    scale, bias = first.scale(data), np.zeros(len(data.classes))
    model, held_out = Cascade([first.model], np.ones(1), bias, scale), first.held_out
    held_out = held_out and HeldOut(held_out.rows, logits(scale, held_out.scores))
    if tuned and held_out:
        evidence = _Evidence.of(tuned, data, scale)
        blend = evidence.blend()
        share = evidence.share_worth_sending(
            blend, _most_share(settings, tuned, data, evidence.rows)
        )
        scores = evidence.cross_fitted(share)
        if share and evidence.is_improved_by(scores):
            encoder = course.teach(data, first) if course and course.is_repeated else tuned.encoder
            members, threshold = [first.model, encoder], _threshold(scale, held_out.scores, share)
            model = Cascade(members, blend[:2], bias, scale, float(blend[2]), threshold, share)
            held_out = HeldOut(evidence.rows, scores)
    model.tuned = tuned
    return replace(first, model=model, held_out=held_out, settings=settings.changed())


def _light(first_stage: FirstStage, data: Examples) -> Fitted:
    with task(Message("Fitting {model}", model=AUTO), 1, worth=0.02):
        return first_stage(data)


def _threshold(scale: Calibration, scores: np.ndarray, share: float) -> float:
    return -1.0 if share == 1 else float(np.quantile(doubt(scale, scores), 1 - share))


def _most_share(
    settings: CascadeSettings, tuned: TunedEncoder, data: Examples, unsure_first: np.ndarray
) -> float:
    """With few labels, or only a machine's, `auto` is unsure of most texts, so speed gives way."""
    if settings.share is not None:
        return settings.share
    if len(data) < SMALL_DATA or data.is_machine_labelled:
        return 1.0
    lengths = data.texts.codes.lengths[unsure_first] + _FRAME
    is_within = np.cumsum(lengths) * tuned.weights_run <= lengths.sum() * _MOST_WEIGHTS_A_TOKEN
    return max(round(float(is_within.mean()), 2), _LEAST_LIMIT)


def _tune(
    config: FitConfig, data: Examples, first_stage: FirstStage
) -> "tuple[TunedEncoder, Course] | tuple[None, None]":
    from fenlei.search.course import Course

    splits = held_out_part(data).split(data, config.seed)
    is_held = np.isin(np.arange(len(data)), [row for _, scored in splits for row in scored])
    if is_held.all() or not is_held.any():
        return None, None
    rest, held = data.take(np.flatnonzero(~is_held)), data.take(np.flatnonzero(is_held))
    course = Course(config, data)
    minutes = math.ceil(course.seconds(rest, len(held)) / 60)
    with task(
        Notice(cascade_messages.WILL_TAKE, minutes=minutes), 1, 0.7 if course.is_repeated else 1
    ):
        first = _light(first_stage, rest)
        encoder, scale = course.teach(rest, first), first.scale(rest)
        both = logits(scale, first.model.scores(held.texts)), encoder.scores(held.texts)
    weights = course.tuner.weights_run
    return TunedEncoder(encoder, weights, rest.positions, held.positions, *both), course


# Choosing the blend, and the share of texts to send on.


def _blended(blend: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (blend[0] * first + blend[1] * second + blend[2]).astype(np.float32)


@dataclass(frozen=True)
class _Evidence:
    """The held-out rows with both members' logits, the least sure first."""

    rows: np.ndarray
    first: np.ndarray
    second: np.ndarray
    truth: Targets
    weights: np.ndarray
    groups: np.ndarray
    plain: Calibration

    @classmethod
    def of(cls, tuned: TunedEncoder, data: Examples, scale: Calibration) -> "_Evidence":
        own, rows = tuned.held_among(data.positions)
        order = np.lexsort([rows, -doubt(scale, tuned.first[own])])
        own, rows = own[order], rows[order]
        groups = data.split_groups[rows]
        weights = group_weights(groups) * data.weights[rows]
        both = tuned.first[own], tuned.second[own]
        return cls(rows, *both, data.targets[rows], weights, groups, type(scale)())

    def blend(self, counted: np.ndarray | bool = True) -> np.ndarray:
        """Each member's factor and a shift, with the least log loss on the less sure rows."""
        if len(self.rows) < _FEWEST_TO_BLEND:
            return _USUAL_BLEND
        unsure = slice(max(_LEAST_BLENDED, int(_BLENDED_SHARE * len(self.rows))))
        first, second, truth = self.first[unsure], self.second[unsure], self.truth[unsure].members()
        weights = (self.weights * counted)[unsure]

        def objective(blend: np.ndarray) -> tuple[float, np.ndarray]:
            chances = self.plain.probabilities(_blended(blend, first, second))
            excess, stray = (chances - truth) * weights[:, None], blend - _USUAL_BLEND
            slopes = np.array([np.vdot(excess, first), np.vdot(excess, second), excess.sum()])
            loss = weights @ self._log_losses(chances, truth) + _BLEND_PULL * stray @ stray
            return loss, slopes + 2 * _BLEND_PULL * stray

        bounds = [(0, 10), (0, 10), (-10, 10)]
        return minimize(objective, _USUAL_BLEND, jac=True, bounds=bounds).x

    def share_worth_sending(self, blend: np.ndarray, most: float) -> float:
        """The least that keeps nearly all the gain that is to be had within `most`.

        A row's gain is what the blend expects of its own answer over `auto`'s. That varies far less
        than whether either was right.
        """
        chances = self.plain.probabilities(_blended(blend, self.first, self.second))
        before = self.plain.probabilities(self.first)
        if self.truth.multilabel:
            gains = (np.abs(2 * chances - 1) * ((chances > 0.5) != (before > 0.5))).sum(axis=1)
        else:
            gains = chances.max(axis=1) - chances[np.arange(len(before)), before.argmax(axis=1)]
        totals = np.cumsum(gains[: math.ceil(most * len(gains))])
        if len(gains) < _FEWEST_TO_JUDGE:  # Too few to choose a share, so it is all or none.
            doubts = doubt(self.plain, self.first)
            return most if totals[-1] > 0 or doubts.mean() > _LEAST_DOUBT else 0.0
        if totals[-1] < _LEAST_GAIN * len(gains):
            return 0.0
        needed = np.searchsorted(totals, _GAIN_KEPT * totals[-1]) + 1
        return min(most, math.ceil(100 * needed / len(gains)) / 100)

    def cross_fitted(self, share: float) -> np.ndarray:
        """The cascade's scores, each half's from a blend that was chosen on the other."""
        scores, is_odd = self.first.copy(), self.groups % 2 == 1
        is_sent = np.arange(len(scores)) < share * len(scores)
        for half in (is_odd, ~is_odd):
            own = half & is_sent
            scores[own] = _blended(self.blend(~half), self.first[own], self.second[own])
        return scores

    def is_improved_by(self, scores: np.ndarray) -> bool:
        """Whether more rows come out right, and with a lower squared error. A few rows can show
        only what is clear, so there it is enough that the error is not clearly higher, and that
        the encoder alone does better than guessing."""
        before, after = map(self.plain.probabilities, (self.first, scores))
        truth = self.truth.members()
        gains = self.weights * ((before - truth) ** 2 - (after - truth) ** 2).sum(axis=1)
        if len(gains) < _FEWEST_TO_JUDGE:
            right = self.truth.includes(self.second.argmax(axis=1)).mean()
            is_worse = gains.sum() < -2 * gains.std() * np.sqrt(len(gains))
            return bool(not is_worse and right > min(truth.mean(axis=0).max(), 0.99))
        hits = [self.weights @ self.truth.includes(each.argmax(axis=1)) for each in (before, after)]
        return bool(gains.sum() > 0 and hits[1] > hits[0])

    def _log_losses(self, chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
        likelihoods = np.where(truth, chances, 1 - chances if self.truth.multilabel else 1)
        return -np.log(likelihoods + 1e-12).sum(axis=1)
