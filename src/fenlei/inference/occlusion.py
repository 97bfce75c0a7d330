"""Explaining any model: blank out a word and score the text again."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from fenlei.inference.phrases import SEPARATORS, Phrase, Span, deciding, phrases_of
from fenlei.text.scripts import SOUTHEAST_ASIAN, Scripts
from fenlei.text.segment import PLAIN

Scorer = Callable[[Iterable[str]], np.ndarray]

_MOST_TRIES = 96  # For each round, which bounds the work on a long text.
_REFINED_BUNDLES = 6


def by_occlusion(text: str, log_odds: Scorer, scripts: Scripts = Scripts.FOLDED) -> list[Phrase]:
    """The phrases that push most towards the label whose log odds are given, strongest first."""
    # A word is blanked everywhere at once, or its other occurrences would hide its effect.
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


def blank(text: str, spans: Sequence[Span]) -> str:
    """The text with a space for each span, so that its neighbours form no new n-gram."""
    edges = [0, *chain.from_iterable(sorted(spans)), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _pushes(text: str, units: list[list[Span]], log_odds: Scorer) -> tuple[float, np.ndarray]:
    """The text's log odds, and how far they fall without each unit."""
    odds = log_odds(chain([text], (blank(text, spans) for spans in units)))
    return float(odds[0]), odds[0] - odds[1:]


def _narrow(text: str, units: list[list[Span]], log_odds: Scorer) -> list[list[Span]]:
    """Blank neighbouring words in bundles, and keep the words of the bundles that push most."""
    size = -(-len(units) // _MOST_TRIES)
    bundles = [units[first : first + size] for first in range(0, len(units), size)]
    _, pushes = _pushes(text, [list(chain.from_iterable(bundle)) for bundle in bundles], log_odds)
    best = np.argsort(-pushes, kind="stable")[: max(_REFINED_BUNDLES, _MOST_TRIES // size)]
    return [unit for index in sorted(best) for unit in bundles[index]]
