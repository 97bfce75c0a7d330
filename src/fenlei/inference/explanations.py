"""Why each text got its label: from a linear model's weights, or else by blanking its words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from fenlei.calibration.scaling import joint_lead
from fenlei.inference.occlusion import by_occlusion
from fenlei.inference.phrases import Phrase, deciding, phrases_of
from fenlei.inference.predictor import Predictor
from fenlei.inference.word_pushes import Words, add_pushes
from fenlei.messages import Message
from fenlei.models.blend import narrowed, shares_of
from fenlei.models.cross_fitted import CrossFitted, part_numbers
from fenlei.models.weights_model import WeightsModel
from fenlei.runtime.progress import Advance, task
from fenlei.text.texts import Texts

_CHARACTERS_AT_ONCE = 200_000  # Between them, the work can be stopped.


def explanations(
    predictor: Predictor, texts: Sequence[str], target: int | None = None
) -> list[list[Phrase]]:
    """For each text, the stretches of it that push towards a class: by default, its likeliest."""
    members = shares_of(predictor.model)
    if any(isinstance(member, CrossFitted) for member, _ in members):
        return _by_part(predictor, texts, target)
    linear = [(m, share) for m, share in members if isinstance(m, WeightsModel) and _is_plain(m)]
    if len(linear) == len(members):
        parts = predictor.by_chunk(partial(_by_weights, predictor, linear, target), texts)
        return list(chain.from_iterable(parts))
    found = []
    with task(Message("Explaining"), len(texts)) as advance:
        best = predictor.best(texts).tolist()
        for text, own in zip(predictor.policy.visible(texts), best, strict=True):
            log_odds = partial(_log_odds, predictor, own if target is None else target, advance)
            scorer = partial(log_odds, len(text))
            found.append(by_occlusion(text, scorer, predictor.scripts) if own >= 0 else [])
            advance(1)
    return found


def _by_part(predictor: Predictor, texts: Sequence[str], target: int | None) -> list[list[Phrase]]:
    """A text keeps its own part when a word of it is left out."""
    numbers = np.concatenate(predictor.by_chunk(part_numbers, texts))
    found: dict[int, list[Phrase]] = {}
    for part in np.unique(numbers).tolist():
        rows = np.flatnonzero(numbers == part).tolist()
        own = replace(predictor, model=narrowed(predictor.model, part))
        found |= dict(
            zip(rows, explanations(own, [texts[row] for row in rows], target), strict=True)
        )
    return [found[row] for row in range(len(texts))]


def _is_plain(model: WeightsModel) -> bool:
    """Stop words leave gaps in what the model reads, so that its n-grams have no clear place."""
    return not model.weights.featuriser.segmenter.stopwords


def _log_odds(
    predictor: Predictor, target: int, advance: Advance, length: int, texts: Iterable[str]
) -> np.ndarray:
    odds, texts = [], iter(texts)
    while batch := list(islice(texts, 1 + _CHARACTERS_AT_ONCE // length)):
        scores = np.concatenate(predictor.by_chunk(predictor.model.scores, batch))
        odds.append(predictor.calibration.log_odds(scores, np.full(len(batch), target)))
        advance(0)
    return np.concatenate(odds)


def _by_weights(
    predictor: Predictor,
    members: list[tuple[WeightsModel, float]],
    target: int | None,
    texts: Texts,
) -> list[list[Phrase]]:
    scores = predictor.model.scores(texts)
    targets = predictor.best_of(scores, texts) if target is None else np.full(len(texts), target)
    leads, words, without = predictor.calibration.leads(scores, targets), Words.of(texts), []
    for lead, slopes in leads:
        lost = np.zeros(words.count, np.float32)
        for model, share in members:
            add_pushes(model.weights, texts, words, (share * slopes).astype(np.float32), lost)
        without.append(words.each(lead) - lost)
    odds = joint_lead([lead for lead, _ in leads])
    pushes = words.each(odds) - joint_lead(without)
    every, firsts = (pushes * words.is_telling).tolist(), words.firsts.tolist()
    chosen = [
        [first + word for word in deciding(own, every[first:last])]
        for own, first, last in zip(odds.tolist(), firsts, firsts[1:], strict=False)
    ]
    places = words.places(list(chain.from_iterable(chosen)))
    return [
        phrases_of(text, ((places[word], every[word]) for word in own))
        for text, own in zip(texts.raw, chosen, strict=True)
    ]
