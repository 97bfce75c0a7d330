"""Replacing phone, identity-card and bank-card numbers and e-mail addresses by their kind.

Saved models depend on these patterns as they do on the normaliser.
"""

import re

import numpy as np

from fenlei.runtime.kernels import light_kernel, step
from fenlei.text.codes import DIGIT, KIND_SHIFT, POINT_MASK, Codes, encode_as_is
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


def masked_codes(codes: Codes, scripts: Scripts) -> Codes:
    suspects = np.empty((len(codes), 3), np.int64)
    if not (count := suspect_stretches(codes.points, codes.spans, suspects)):
        return codes
    stretches = Codes(codes.points, suspects[:count, 1:].copy()).texts()
    rows = suspects[:count, 0][[IDENTIFIER.search(each) is not None for each in stretches]]
    if not len(rows):
        return codes
    texts = IDENTIFIER.sub(_sign, "\n".join(codes[rows].texts())).split("\n")
    return codes.replacing(rows, encode_as_is(texts, scripts))


def _sign(found: re.Match[str]) -> str:
    kind = str(found.lastgroup)
    return found.string[found.start() : found.start(kind)] + SIGNS[kind]


@light_kernel
def suspect_stretches(points: np.ndarray, spans: np.ndarray, suspects: np.ndarray) -> int:
    """List (row, start, end) wherever an identifier may be. The pattern is too slow for all."""
    count = np.int64(0)
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        text, digits, signs = points[start:end], 0, 0
        for at in range(len(text)):
            digits += text[at] >> KIND_SHIFT == DIGIT
            signs += text[at] & POINT_MASK == _AT
        if not signs:
            first, last = _long_numbers(text) if digits >= 7 else (0, -1)
            if last < 0:
                continue
            end = start + last + _REACH if last + _REACH < len(text) else end
            start += (first > _REACH) * (first - _REACH)
        suspects[count, 0], suspects[count, 1], suspects[count, 2] = row, start, end
        count += 1
    return int(count)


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
