"""Where the characters of normalised texts stand in the texts as their users wrote them."""

import numpy as np

from fenlei.text.codes import BLANK, count_kind, kept_characters
from fenlei.text.identifiers import masked
from fenlei.text.scripts import Scripts
from fenlei.text.texts import Texts

_CONTEXT = 2  # A Hangul syllable is made of up to three letters.


def written_places(texts: Texts) -> np.ndarray:
    """For each character of each normalised text, spaces aside, its place in the written one."""
    raw, codes, scripts = texts.raw, texts.codes, texts.scripts
    wanted = codes.lengths - count_kind(codes.points, codes.spans, BLANK)
    yields, lengths = kept_characters(raw, scripts)
    ends = np.cumsum(lengths)
    totals = np.append(
        0, np.cumsum(np.where(yields < 0, len(yields) + wanted.max(initial=0), yields))
    )
    for row in np.flatnonzero(totals[ends] - totals[ends - lengths] != wanted).tolist():
        text = (
            masked(raw[row], keeping_places=True, scripts=scripts) if texts.is_masked else raw[row]
        )
        yields[ends[row] - lengths[row] : ends[row]] = _yields(text, wanted[row], scripts)
    return np.repeat(np.arange(len(yields)) - np.repeat(ends - lengths, lengths), yields)


def _yields(text: str, wanted: int, scripts: Scripts) -> np.ndarray:
    """How many characters each one becomes. However odd the text, they add up to `wanted`."""
    yields = kept_characters([text], scripts)[0]
    for at in np.flatnonzero(yields < 0).tolist():
        before = text[max(at - _CONTEXT, 0) : at]
        yields[at] = max(_size(before + text[at], scripts) - _size(before, scripts), 0)
    totals = np.minimum(np.cumsum(yields), wanted)
    totals[-1] = wanted
    return np.diff(totals, prepend=0)


def _size(text: str, scripts: Scripts) -> int:
    return len(scripts.tidied(text).replace(" ", ""))
