"""Why a text got its label: blank out a stretch of it and score it again."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypedDict

import numpy as np

from fenlei.text.normalise import normalise
from fenlei.text.segment import word_spans

Span = tuple[int, int]
Scorer = Callable[[list[str]], np.ndarray]

MOST_PHRASES = 5
_MOST_TRIES = 96  # For each round, which bounds the work on a long text.
_REFINED_BUNDLES = 6
_LEAST_SHARE = 0.45  # Of the strongest word's push.
_SPARE_ODDS = 0.5
_SEPARATORS = frozenset(",.;:、。")  # They may push, but tell a reader nothing.
_JOINING_GAP = re.compile(r"[\s\-+/'’%]{0,2}").fullmatch


class Phrase(TypedDict):
    """`text[start:end]`, and how far the label's log odds fall without its words."""

    text: str
    start: int
    end: int
    weight: float


def explain(text: str, log_odds: Scorer) -> list[Phrase]:
    """The phrases that push most towards the label whose log odds are given, strongest first."""
    # A word is blanked everywhere at once, or its other occurrences would hide its effect.
    words: dict[str, list[Span]] = {}
    for start, end in word_spans(text):
        words.setdefault(normalise(text[start:end]), []).append((start, end))
    units = [spans for word, spans in words.items() if word not in _SEPARATORS]
    while len(units) > _MOST_TRIES:
        units = _narrow(text, units, log_odds)
    odds, pushes = _pushes(text, units, log_odds)
    marked = [
        (span, float(pushes[unit]) / len(units[unit]))
        for unit in _deciding(odds, pushes)
        for span in units[unit]
    ]
    return _strongest(_merge(text, sorted(marked)))


def blank(text: str, spans: Sequence[Span]) -> str:
    """The text with a space for each span, so that its neighbours form no new n-gram."""
    edges = [0, *chain.from_iterable(sorted(spans)), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _pushes(text: str, units: list[list[Span]], log_odds: Scorer) -> tuple[float, np.ndarray]:
    """The text's log odds, and how far they fall without each unit."""
    odds = log_odds([text, *(blank(text, spans) for spans in units)])
    return float(odds[0]), odds[0] - odds[1:]


def _deciding(odds: float, pushes: np.ndarray) -> list[int]:
    """The strongest units, until together they account for the label's lead."""
    order = np.argsort(-pushes, kind="stable")
    strong = pushes[order] >= max(_LEAST_SHARE * pushes.max(initial=0), 1e-6)
    needed = np.cumsum(pushes[order]) - pushes[order] < max(odds, 0) + _SPARE_ODDS
    return order[strong & needed].tolist()


def _narrow(text: str, units: list[list[Span]], log_odds: Scorer) -> list[list[Span]]:
    """Blank neighbouring words in bundles, and keep the words of the bundles that push most."""
    size = -(-len(units) // _MOST_TRIES)
    bundles = [units[first : first + size] for first in range(0, len(units), size)]
    _, pushes = _pushes(text, [list(chain.from_iterable(bundle)) for bundle in bundles], log_odds)
    best = np.argsort(-pushes, kind="stable")[: max(_REFINED_BUNDLES, _MOST_TRIES // size)]
    return [unit for index in sorted(best) for unit in bundles[index]]


def _merge(text: str, marked: list[tuple[Span, float]]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for (start, end), weight in marked:
        if phrases and _JOINING_GAP(text, phrases[-1]["end"], start):
            last = phrases.pop()
            start, weight = last["start"], weight + last["weight"]
        phrases.append(Phrase(text=text[start:end], start=start, end=end, weight=weight))
    return phrases


def _strongest(phrases: list[Phrase]) -> list[Phrase]:
    """Every occurrence of the few wordings that weigh most in all."""
    totals: dict[str, float] = {}
    for phrase in phrases:
        totals[phrase["text"]] = totals.get(phrase["text"], 0) + phrase["weight"]
    return [
        phrase | {"weight": round(totals[wording], 3)}
        for wording in sorted(totals, key=totals.__getitem__, reverse=True)[:MOST_PHRASES]
        for phrase in phrases
        if phrase["text"] == wording
    ]
