"""From how far each word pushes towards a label, to the few phrases that decide it."""

import re
from collections.abc import Iterable
from typing import TypedDict

Span = tuple[int, int]

MOST_PHRASES = 5
SEPARATORS = ",.;:、。"  # They may push, but tell a reader nothing.
_LEAST_SHARE = 0.45  # Of the strongest word's push.
_SPARE_ODDS = 0.5
_JOINING_GAP = re.compile(r"[\s\-+/'’%]{0,2}").fullmatch


class Phrase(TypedDict):
    """`text[start:end]`, and how far the label's log odds fall without its words."""

    text: str
    start: int
    end: int
    weight: float


def deciding(odds: float, pushes: list[float]) -> list[int]:
    """The strongest words, until together they account for the label's lead."""
    least, left = max(_LEAST_SHARE * max(pushes, default=0), 1e-6), max(odds, 0) + _SPARE_ODDS
    chosen = []
    for _, word in sorted((-push, word) for word, push in enumerate(pushes) if push >= least):
        if left > 0:
            chosen.append(word)
        left -= pushes[word]
    return chosen


def phrases_of(text: str, words: Iterable[tuple[list[Span], float]]) -> list[Phrase]:
    """From the deciding words, each with all its places and its push."""
    marked = sorted((span, push / len(spans)) for spans, push in words for span in spans)
    return _strongest(_merge(text, marked))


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
