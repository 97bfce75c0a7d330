"""Replacing phone, identity-card and bank-card numbers and e-mail addresses by their kind.

Saved models depend on these patterns as they do on the normaliser.
"""

import re

import numpy as np

from fenlei.runtime.kernels import kernel
from fenlei.text.codes import DIGIT, KIND_SHIFT, POINT_MASK, Codes, encode_as_is

_SIGNS = {"email": "✉", "identity": "🆔", "card": "💳", "phone": "☎", "called": "☎"}
_FEWEST_DIGITS = 7
_WORDS_FOR_A_PHONE = "电话|電話|手机|手機|座机|号码|联系方式|致电|回电|tel|phone|mobile|call|fax"
# Digits parted by spaces alone may be measurements, so only the usual groupings count.
_IDENTIFIER = re.compile(
    rf"""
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
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_FULL_WIDTH = {point: point - 0xFEE0 for point in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}


def masked(text: str) -> str:
    """A text as its user wrote it, less its identifiers."""
    pieces, done = [], 0
    for found in _IDENTIFIER.finditer(text.translate(_FULL_WIDTH)):
        pieces += [text[done : found.start(str(found.lastgroup))], _SIGNS[str(found.lastgroup)]]
        done = found.end()
    return "".join([*pieces, text[done:]])


def masked_codes(codes: Codes) -> Codes:
    rows = _may_have_one(codes.points, codes.spans)
    if not len(rows):
        return codes
    texts = _IDENTIFIER.sub(_sign, "\n".join(codes[rows].texts())).split("\n")
    return codes.replacing(rows, encode_as_is(texts))


def _sign(found: re.Match[str]) -> str:
    kind = str(found.lastgroup)
    return found.string[found.start() : found.start(kind)] + _SIGNS[kind]


@kernel
def _may_have_one(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The texts with an @, or with enough digits. Most have neither."""
    rows, count = np.empty(len(spans), np.int64), 0
    for row in range(len(spans)):
        digits = signs = 0
        for code in points[spans[row, 0] : spans[row, 1]]:
            digits += code >> KIND_SHIFT == DIGIT
            signs += code & POINT_MASK == 64
        rows[count] = row
        count += digits >= _FEWEST_DIGITS or signs > 0
    return rows[:count]
