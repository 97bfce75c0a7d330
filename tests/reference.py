"""The featuriser written slowly and plainly, to check the kernels against."""

import math
from collections import Counter

from hypothesis import strategies as st

from fenlei.features.hashing import CHAR, SUBWORD
from fenlei.text.scripts import Scripts

normalise = Scripts.FOLDED.normalise

# Characters that each take their own path through the normaliser, among ordinary ones.
_TRICKY = "未见癌胃 \n\r\t\u3000\xa0\u200b\ufeffAaＡé\u0301ßİ"
_TRICKY += "…℃Ⅱ⁹①½₂12_-+(（，。ｶﾞ\u1100\u1161\ud800\x00𠀀😀"
_TRICKY += "見後เก่ำ๑कि्।ក្\u200dβ"
any_text = st.text(st.one_of(st.sampled_from(_TRICKY), st.characters()), max_size=30)
repetitive_text = st.text("未见癌胃 ab1，\n", max_size=25)

_WORD_SEED, _PREFIX_SEED, _SUFFIX_SEED, _GRAM_SEED = (n << 40 for n in (1, 2, 3, 4))


def digest(seed, units):
    state = seed
    for unit in units:
        state = ((state ^ state >> 32) + unit) * 0x9E3779B97F4A7C15 % 2**64
    return state


def keys(text, grams, segmenter):
    """How often the text has each n-gram key."""
    text = normalise(text)
    if grams.unit == CHAR:
        sequences = [list(map(ord, segmenter.characters(text)[: grams.lead or None]))]
    elif grams.unit == SUBWORD:
        sequences = [[0x110000, *map(ord, word), 0x110000] for word in segmenter.words(text)]
    else:
        sequences = [[digest(_WORD_SEED, map(ord, word)) for word in segmenter.words(text)]]
    found = [
        digest(_GRAM_SEED, units[first : first + n])
        for units in sequences
        for n in range(grams.low, grams.high + 1)
        for first in range(len(units) - n + 1)
    ]
    for units in sequences:
        for n in range(1, min(grams.edges, len(units)) + 1):
            found += [digest(_PREFIX_SEED, units[:n]), digest(_SUFFIX_SEED, units[::-1][:n])]
    return Counter(state >> 32 for state in found)


def weighted(text, training_texts, grams, segmenter, weighting):
    """The text's weight for each key that two different training texts have."""
    distinct = set(map(normalise, training_texts)) - {""}
    by_text = {normalise(each): keys(each, grams, segmenter) for each in training_texts}
    frequency = Counter(key for each in distinct for key in by_text[each])
    counts = {k: n for k, n in keys(text, grams, segmenter).items() if frequency[k] >= 2}
    if weighting != "tfidf":
        return {key: 1 if weighting == "binary" else count for key, count in counts.items()}
    weights = {
        key: (1 + math.log(count)) * (1 + math.log((1 + len(distinct)) / (1 + frequency[key])))
        for key, count in counts.items()
    }
    length = math.hypot(*weights.values())
    return {key: weight / length for key, weight in weights.items()}
