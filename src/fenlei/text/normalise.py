"""The one normaliser. For models, `scripts.py` adds to it, and `codes.py` tabulates it."""

import re
import unicodedata
from collections.abc import Callable

# Han, kana and their punctuation: scripts that put no space between words.
HAN = "\u3005\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED = HAN + "\u3001-\u303f"
LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"

# NFKC would merge these into the digits beside them: 10⁹ is not 109, nor ①2cm 12cm.
_KEPT = re.compile(
    "([\xb2\xb3\xb9\xbc-\xbe\u2070-\u207f\u2150-\u215f\u2189\u2460-\u2473\u2488-\u249b\u24ea"
    "\u3251-\u325f\u32b1-\u32bf\U0001f100-\U0001f10a]+)"
)
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufe0e\ufe0f\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").search
_HAS_BREAK = re.compile(f"[{LINE_BREAKS}]").search


def normalise(text: str) -> str:
    """NFKC, case folding and white-space folding, keeping every character that has a meaning."""
    return fold_blanks(fold_characters(text), _IS_UNSPACED)


def fold_characters(text: str) -> str:
    """The part of normalising that leaves white space alone."""
    parts = _KEPT.split(_SURROGATE.sub("\ufffd", _INVISIBLE.sub("", text)))
    parts[::2] = [unicodedata.normalize("NFKC", part).casefold() for part in parts[::2]]
    return "".join(parts)


def fold_blanks(text: str, has_unspaced: Callable[..., object]) -> str:
    """One space, or nothing for a line break beside Chinese, where it may fall inside a word."""

    def folded(run: re.Match[str]) -> str:
        if not _HAS_BREAK(run[0]):
            return " "
        return "" if has_unspaced(text, max(run.start() - 1, 0), run.end() + 1) else " "

    return _BLANKS.sub(folded, text).strip(" ")
