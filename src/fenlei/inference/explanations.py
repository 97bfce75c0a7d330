"""Why each text got its label: by occlusion, worked out from the weights if the model is linear."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from fenlei.calibration.scaling import joint_lead
from fenlei.features.hashing import (
    CHAR,
    PLACES,
    SUBWORD,
    UNITS,
    WORD,
    Recipe,
    hash_span,
    intern,
    longest,
    mix,
    read_units,
    scratch_for,
    table_size,
    unit_keys,
    word_end,
    word_key,
)
from fenlei.features.scoring import FACTOR_BYTES, Layout, block_of
from fenlei.features.tables import UNKNOWN_KEY, find_each
from fenlei.features.vocabulary import row_length, term_weight
from fenlei.features.weights import Weights
from fenlei.inference.phrases import SEPARATORS, Phrase, Span, deciding, phrases_of
from fenlei.inference.predictor import Predictor
from fenlei.messages import Message
from fenlei.models.base import Model
from fenlei.models.blend import members_of, narrowed, shares_of
from fenlei.models.cascade import Cascade
from fenlei.models.linear import CrossFitted, WeightsModel, part_numbers
from fenlei.runtime.kernels import kernel, step
from fenlei.runtime.lanes import LANES, add_up, fill, load, load_rest
from fenlei.runtime.progress import Advance, task
from fenlei.text.codes import KIND_SHIFT, LETTER, POINT_MASK, SPACE, is_cluster
from fenlei.text.scripts import SOUTHEAST_ASIAN, Scripts
from fenlei.text.segment import PLAIN
from fenlei.text.texts import Texts, written_places

_CHARACTERS_AT_ONCE = 200_000  # Between them, the work can be stopped.

Scorer = Callable[[Iterable[str]], np.ndarray]

_MOST_TRIES = 96  # For each round, which bounds the work on a long text.
_REFINED_BUNDLES = 6

_SEPARATORS = np.array(list(map(ord, SEPARATORS)), np.uint32)
_APOSTROPHES = ord("'"), ord("’")
_TOTAL, _SQUARES, _SCORES = range(3)  # What a word takes along. There is a score for each lead.


def explanations(
    predictor: Predictor, texts: Sequence[str], target: int | None = None
) -> list[list[Phrase]]:
    """For each text, the stretches of it that push towards a class: by default, its likeliest."""
    if isinstance(model := predictor.model, Cascade):
        is_sent = predictor.by_chunk(lambda chunk: model.routed(chunk)[1], texts)
        return _by_route(predictor, texts, target, np.concatenate(is_sent), model.route)
    members = shares_of(model)
    if any(isinstance(member, CrossFitted) for member in members_of(predictor.model)):
        numbers = np.concatenate(predictor.by_chunk(part_numbers, texts))
        return _by_route(predictor, texts, target, numbers, partial(narrowed, model))
    linear = [(m, share) for m, share in members if isinstance(m, WeightsModel) and _is_plain(m)]
    if len(linear) == len(members):
        parts = predictor.by_chunk(partial(_by_weights, predictor, linear, target), texts)
        return list(chain.from_iterable(parts))
    found = []
    with task(Message("Explaining"), len(texts)) as advance:
        best = predictor.best(texts).tolist()
        for text, own in zip(predictor.visible(texts), best, strict=True):
            log_odds = partial(_log_odds, predictor, own if target is None else target, advance)
            scorer = partial(log_odds, len(text))
            found.append(by_occlusion(text, scorer, predictor.scripts) if own >= 0 else [])
            advance(1)
    return found


def _by_route(
    predictor: Predictor,
    texts: Sequence[str],
    target: int | None,
    numbers: np.ndarray,
    model_for: Callable[[Any], Model],
) -> list[list[Phrase]]:
    """A text keeps its own part, or its way through a cascade, when a word of it is left out."""
    found: dict[int, list[Phrase]] = {}
    for part in np.unique(numbers).tolist():
        rows = np.flatnonzero(numbers == part).tolist()
        own = replace(predictor, model=model_for(part))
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
    leads, words = predictor.calibration.leads(scores, targets), Words.of(texts)
    slopes, lost = (
        np.stack([own for _, own in leads], axis=1),
        np.zeros((words.count, len(leads)), np.float32),
    )
    for model, share in members:
        add_pushes(model.weights, texts, words, (share * slopes).astype(np.float32), lost)
    without = [words.each(lead) - own for (lead, _), own in zip(leads, lost.T, strict=True)]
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


# Occlusion explains any model: hide a word and score the text again.


def by_occlusion(text: str, log_odds: Scorer, scripts: Scripts = Scripts.FOLDED) -> list[Phrase]:
    """The phrases that push most towards the label whose log odds are given, strongest first."""
    # A word is occluded everywhere at once, or its other occurrences would hide its effect.
    # A cluster of Thai is no word, and elsewhere is part of another.
    words: dict[str | int, list[Span]] = {}
    for start, end in PLAIN.reading(scripts).spans(text):
        is_cluster = scripts.folds and text[start] in SOUTHEAST_ASIAN
        words.setdefault(start if is_cluster else scripts.normalise(text[start:end]), []).append(
            (start, end)
        )
    units = [spans for word, spans in words.items() if word not in set(SEPARATORS)]
    while len(units) > _MOST_TRIES:
        units = _narrow(text, units, log_odds)
    odds, pushes = _pushes(text, units, log_odds)
    shares = pushes.tolist()
    return phrases_of(text, ((units[unit], shares[unit]) for unit in deciding(odds, shares)))


def occluded(text: str, spans: Sequence[Span]) -> str:
    """The text with a space for each span, so that its neighbours form no new n-gram."""
    edges = [0, *chain.from_iterable(sorted(spans)), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _pushes(text: str, units: list[list[Span]], log_odds: Scorer) -> tuple[float, np.ndarray]:
    """The text's log odds, and how far they fall without each unit."""
    odds = log_odds(chain([text], (occluded(text, spans) for spans in units)))
    return float(odds[0]), odds[0] - odds[1:]


def _narrow(text: str, units: list[list[Span]], log_odds: Scorer) -> list[list[Span]]:
    """Occlude neighbouring words in bundles, and keep the words of the bundles that push most."""
    size = -(-len(units) // _MOST_TRIES)
    bundles = [units[first : first + size] for first in range(0, len(units), size)]
    _, pushes = _pushes(text, [list(chain.from_iterable(bundle)) for bundle in bundles], log_odds)
    best = np.argsort(-pushes, kind="stable")[: max(_REFINED_BUNDLES, _MOST_TRIES // size)]
    return [unit for index in sorted(best) for unit in bundles[index]]


# How far a linear model's score would fall without each word of a text, in one pass. Whichever way
# a text is cut into words, its characters other than spaces come in the same order. So their count
# from the start (`ordinal`) ties n-grams to words, and words to the text as written.


@dataclass(frozen=True)
class Words:
    """The different words of each text, numbered on from one text to the next.

    A word goes everywhere in its text at once, or its other occurrences would hide its effect.
    """

    at_ordinal: np.ndarray
    is_telling: np.ndarray
    firsts: np.ndarray
    """Each text's first word, and then the count of all."""
    written: np.ndarray
    """The place of each ordinal in its text as written."""

    @classmethod
    def of(cls, texts: Texts) -> "Words":
        cut = texts.stream(PLAIN, words=True)
        at_ordinal, is_telling, firsts = _number_words(cut.points, cut.spans, _SEPARATORS)
        return cls(at_ordinal, is_telling, firsts, written_places(texts))

    @property
    def count(self) -> int:
        return int(self.firsts[-1])

    def each(self, by_text: np.ndarray) -> np.ndarray:
        """A text's value for each of its words."""
        return np.repeat(by_text, np.diff(self.firsts))

    def places(self, words: list[int]) -> dict[int, list[Span]]:
        """Where each of these words stands. A run of one word is one place."""
        wanted = np.zeros(self.count, bool)
        wanted[words] = True
        edges = np.flatnonzero(np.diff(self.at_ordinal, prepend=-1, append=-1))
        runs = np.flatnonzero(wanted[self.at_ordinal[edges[:-1]]])
        starts, ends = self.written[edges[runs]], self.written[edges[runs + 1] - 1] + 1
        found: dict[int, list[Span]] = {word: [] for word in words}
        owners = self.at_ordinal[edges[runs]].tolist()
        for word, start, end in zip(owners, starts.tolist(), ends.tolist(), strict=True):
            found[word].append((start, end))
        return found


def add_pushes(
    weights: Weights, texts: Texts, words: Words, slopes: np.ndarray, pushes: np.ndarray
) -> None:
    """`slopes[text, lead]` say how its lead moves with each of its scores. `pushes` has a column
    for each lead."""
    characters, cut = weights.streams(texts)
    repeats, owners = weights.workspace()[0], (words.at_ordinal, words.firsts)
    for number, each in enumerate(weights.featuriser.vocabularies):
        codes = characters if each.grams.unit == CHAR else cut
        block = tuple(weights.layout), number
        _add_pushes(codes.points, codes.spans, *block, repeats, owners, slopes, pushes)


@kernel
def _number_words(
    points: np.ndarray, spans: np.ndarray, separators: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = np.int64(0)
    for row in range(len(spans)):
        room += spans[row, 1] - spans[row, 0]
    at_ordinal, is_telling = np.empty(room, np.int64), np.empty(room, np.bool_)
    firsts = np.zeros(len(spans) + 1, np.int64)
    table = np.empty(table_size(longest(spans)), np.int64)
    ordinal = count = np.int64(0)
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        size, start = table_size(len(text)), np.int64(0)
        for slot in range(size):
            table[slot] = 0
        while start < len(text):
            stop = _end_with_contraction(text, start)
            if text[start] != SPACE:
                state = hash_span(text, start, stop)
                if is_cluster(text[start]):  # Elsewhere, the same letter is part of another word.
                    state = mix(state, np.uint64(start))
                key = np.int64(word_key(state))
                word = firsts[row] + intern(table, size - 1, key, count - firsts[row])
                count += word == count
                is_telling[word] = True
                for separator in separators:
                    is_telling[word] &= text[start] & POINT_MASK != separator
                for _ in range(start, stop):
                    at_ordinal[ordinal] = word
                    ordinal += 1
            start = stop
        firsts[row + 1] = count
    return at_ordinal[:ordinal], is_telling[:count], firsts


@step
def _end_with_contraction(text: np.ndarray, start: int) -> int:
    stop = word_end(text, start, len(text))
    if stop + 1 < len(text) and text[start] >> KIND_SHIFT == LETTER == text[stop + 1] >> KIND_SHIFT:
        sign = text[stop] & POINT_MASK
        if sign == _APOSTROPHES[0] or sign == _APOSTROPHES[1]:
            return word_end(text, stop + 1, len(text))
    return stop


@kernel
def _add_pushes(
    points: np.ndarray,
    spans: np.ndarray,
    layout: Layout,
    number: int,
    repeats: np.ndarray,
    owners: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
    pushes: np.ndarray,
) -> None:
    """A word takes every n-gram that touches it along, and what is left is scaled anew."""
    (at_ordinal, firsts), (_, leads, width) = owners, slopes.shape
    recipe, weighting, _, table, factors, levels = block_of(layout, number)
    scratch, keys = scratch_for(spans, recipe)
    reaches, word_at = np.empty((len(keys), 2), np.int64), np.empty(longest(spans), np.int64)
    most_words = np.int64(0)
    for row in range(len(spans)):
        most_words = max(most_words, firsts[row + 1] - firsts[row])
    lost, ordinal = np.empty((most_words + 1, _SCORES + leads)), np.int64(0)
    parts, whole = np.empty(_SCORES + leads), lost[-1]
    for row in range(len(spans)):
        text = points[spans[row, 0] : spans[row, 1]]
        for position in range(len(text)):
            word_at[position] = at_ordinal[ordinal] if text[position] != SPACE else -1
            ordinal += text[position] != SPACE
        units = read_units(text, recipe, scratch)
        columns = keys[: unit_keys(scratch[UNITS][:units], recipe, scratch, keys)]
        _list_reaches(units, recipe, scratch[PLACES], reaches)
        find_each(table, columns)
        for column in columns:
            if column != UNKNOWN_KEY:
                repeats[column] += 1
        lost[: firsts[row + 1] - firsts[row]], whole[:] = 0, 0
        for entry in range(len(columns)):
            column = columns[entry]
            if column == UNKNOWN_KEY:
                continue
            value = term_weight(repeats[column], weighting) * factors[column, 0]
            parts[_TOTAL] = part = value / repeats[column]
            parts[_SQUARES], start = part * value, column * levels.shape[1] + FACTOR_BYTES
            for lead in range(leads):
                leans = zeros = fill(0.0)
                for first in range(0, width, LANES):
                    leans = leans + load(levels, start + first) * load_rest(
                        slopes[row, lead], first, zeros
                    )
                parts[_SCORES + lead] = add_up(leans) * part * factors[column, 1]
            _add_to(whole, parts)
            previous = -1
            for position in range(reaches[entry, 0], reaches[entry, 1] + 1):
                if word_at[position] >= 0 and word_at[position] != previous:
                    previous = word_at[position]
                    _add_to(lost[previous - firsts[row]], parts)
        for column in columns:
            if column != UNKNOWN_KEY:
                repeats[column] = 0
        length = row_length(whole[_TOTAL], whole[_SQUARES], weighting)
        for word in range(firsts[row], firsts[row + 1]):
            own = lost[word - firsts[row]]
            rest = whole[_TOTAL] - own[_TOTAL], whole[_SQUARES] - own[_SQUARES]
            is_left = rest[1] > 1e-4 * whole[_SQUARES] and rest[0] > 0
            scale = 1 / row_length(*rest, weighting) if is_left else 0.0
            for at in range(_SCORES, _SCORES + leads):
                pushes[word, at - _SCORES] += whole[at] / length - (whole[at] - own[at]) * scale


@step
def _add_to(sums: np.ndarray, parts: np.ndarray) -> None:
    for at in range(len(parts)):
        sums[at] += parts[at]


@step
def _list_reaches(units: int, recipe: Recipe, places: np.ndarray, reaches: np.ndarray) -> None:
    """The first and last position of each n-gram, in the order of `unit_keys`."""
    unit, low, high, edges, _ = recipe
    count = np.int64(0)
    for n in range(low, high + 1):
        for first in range(units - n + 1):
            _set_reach(reaches[count], unit, places, first, first + n - 1)
            count += unit != SUBWORD or places[first] == places[first + n - 1]
    for offset in range(edges * (unit != SUBWORD)):
        if offset < units:
            _set_reach(reaches[count], unit, places, np.int64(0), offset)
            _set_reach(reaches[count + 1], unit, places, units - 1 - offset, units - 1)
            count += 2


@step
def _set_reach(reach: np.ndarray, unit: int, places: np.ndarray, first: int, last: int) -> None:
    reach[0], reach[1] = places[first], places[last]
    if unit == WORD:  # A word's place is its end.
        reach[0] = np.int64(places[first - 1]) + 1 if first else 0
