"""Replacing phone, identity-card and bank-card numbers and e-mail addresses by their kind.

Saved models depend on these patterns as they do on the normaliser.
"""

import re
from functools import cache

import numpy as np

from fenlei.runtime.kernels import light_kernel, step
from fenlei.text.codes import DIGIT, KIND_SHIFT, POINT_MASK, Codes, encode_as_is
from fenlei.text.matching import Program, choices_for, match_at
from fenlei.text.scripts import Scripts

FEWEST_TEXTS_TO_SHOW = 5
"""Wording found in fewer different texts could give one text, or one person, away."""

SIGNS = {"email": "✉", "identity": "🆔", "card": "💳", "phone": "☎", "called": "☎"}
_REACH = 45  # More than any number, with the word before it, can span.
_AT, _PLUS, _STAR, _HYPHEN = map(ord, "@+*-")
_WORDS_FOR_A_PHONE = "电话|電話|手机|手機|座机|号码|联系方式|致电|回电|tel|phone|mobile|call|fax"
_THEIR_FIRSTS = "".join(word[0] for word in _WORDS_FOR_A_PHONE.split("|"))
# Digits parted by spaces alone may be measurements, so only the usual groupings count.
IDENTIFIER = re.compile(
    rf"""
    (?=[\w.%+(\-{_THEIR_FIRSTS}])(?:  # Most places are passed over at once.
    (?<![\w.%+-])(?P<email>[\w.%+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{{2,}})
    | (?<!\d)(?<!\d\.)(?:
        (?P<identity>
            [1-9]\d{{5}}[ -]?(?:(?:19|20)\d\d[01]\d[0-3]\d|\*{{6,10}})[ -]?\d{{3}}[\dx]
            | [1-9]\d{{7}}[01]\d[0-3]\d{{4}} | \d{{3}}-\d\d-\d{{4}}
        )
        | (?P<card>
            \d{{15,19}} | [3-69]\d{{3}}(?:[ -]\d{{4}}){{3}}(?:[ -]?\d{{3}})?
            | 3\d{{3}}[ -]\d{{6}}[ -]\d{{5}}
        )
        | (?P<phone>
            (?:\(?(?:\+|00)?86\)?[ -]?)?1[3-9]\d[ -]?(?:\d{{4}}|\*{{4}})[ -]?\d{{4}}
            | (?:\(0\d{{2,4}}\)|0\d{{2,4}})[ -]?\d{{3,4}}[ -]?\d{{4}} | 0\d{{4}}\ \d{{6}}
            | (?:\+?1[ .-])?(?:\(\d{{3}}\)\ ?\d{{3}}[ .-]|\d{{3}}[.-]\d{{3}}[.-])\d{{4}}
            | \+[1-9](?:[ ()-]{{0,2}}\d){{9,13}}
        )
    )(?!\.?\d)
    | (?:{_WORDS_FOR_A_PHONE})[^\d\n]{{0,8}}?(?<![a-z\d.+(-])
        (?P<called>\d{{7,10}}|\d{{3,4}}[ -]\d{{4}}|\d{{3}}\ \d{{3}}\ \d{{4}})(?![ .-]?\d)
    )
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_FULL_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}


def masked(text: str, keeping_places: bool = False, scripts: Scripts = Scripts.FOLDED) -> str:
    """A text as its user wrote it, less its identifiers."""
    pieces, done = [], 0
    for found in IDENTIFIER.finditer(scripts.simplified(text.translate(_FULL_WIDTH))):
        start, sign = found.start(str(found.lastgroup)), SIGNS[str(found.lastgroup)]
        pieces += [text[done:start], sign.ljust(keeping_places * (found.end() - start))]
        done = found.end()
    return "".join([*pieces, text[done:]])


def mask_codes(codes: Codes) -> None:
    """Do the same to normalised texts, in place."""
    stretches = suspect_stretches(codes.points, codes.spans)
    if len(stretches):
        mask_stretches(codes.points, codes.spans, stretches, *masking())


@cache
def masking() -> tuple[np.ndarray, ...]:
    """The code of each group's sign, and the pattern's program."""
    signs = "".join(SIGNS[name] for name in IDENTIFIER.groupindex)
    return encode_as_is([f" {signs}"], Scripts.AS_WRITTEN).points, *Program(IDENTIFIER).arrays


@light_kernel
def suspect_stretches(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """(row, start, end) wherever an identifier may start. The pattern is too slow for all."""
    stretches, count = np.empty((len(spans), 3), np.int64), np.int64(0)
    for row in range(len(spans)):
        text, digits, signs = points[spans[row, 0] : spans[row, 1]], 0, 0
        for at in range(len(text)):
            digits += text[at] >> KIND_SHIFT == DIGIT
            signs += text[at] & POINT_MASK == _AT
        first, last = (
            _long_numbers(text) if digits >= 7 and not signs else (0, signs * len(text) - 1)
        )
        if last >= 0:
            stretches[count, 0], stretches[count, 1] = row, (first > _REACH) * (first - _REACH)
            stretches[count, 2] = last + 1 if last < len(text) else len(text)
            count += 1
    return stretches[:count]


@light_kernel
def mask_stretches(
    points: np.ndarray,
    spans: np.ndarray,
    stretches: np.ndarray,
    signs: np.ndarray,
    steps: np.ndarray,
    opens: np.ndarray,
    symbols: np.ndarray,
) -> None:
    """A sign is so much shorter than its identifier that the pattern never looks back at it."""
    choices = np.empty((0, 2), np.int64)
    for number in range(len(stretches)):
        row, at, end = stretches[number, 0], stretches[number, 1], stretches[number, 2]
        text, written = points[spans[row, 0] : spans[row, 1]], at
        if len(choices) < choices_for(len(text)):
            choices = np.empty((2 * choices_for(len(text)), 2), np.int64)
        while at < len(text):
            stop, group, start = (
                match_at(text, at, (steps, opens, symbols), choices) if at < end else (-1, 0, 0)
            )
            if stop < 0:
                text[written], written, at = text[at], written + 1, at + 1
                continue
            for place in range(at, start):
                text[written], written = text[place], written + 1
            text[written], written, at = signs[group], written + 1, stop
        spans[row, 1] = spans[row, 0] + written


@step
def _long_numbers(text: np.ndarray) -> tuple[int, int]:
    """The first and last place with seven digits in a run, four just after three, a hidden part or
    a country code; the last is -1 if there is none."""
    first, last, run, before, gap = len(text), -1, 0, 0, 0
    for at in range(len(text)):
        sign = text[at - 1] & POINT_MASK if at else 0
        if text[at] >> KIND_SHIFT == DIGIT:
            run += 1
            before += sign == _HYPHEN  # A social security number has only two there.
            is_long = run == 7 or sign == _PLUS or (run == 4 and before >= 3 and gap == 1)
        else:
            before, gap, run = run or before, 1 if run else gap + 1, 0
            is_long = text[at] & POINT_MASK == _STAR == sign
        if is_long:
            first, last = first if last >= 0 else at, at
    return first, last
