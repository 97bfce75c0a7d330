"""Class names cut to fit a chart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

# What a reader takes for one character: a flag, or a sign with its marks and all joined to it.
_MARKS = "[\u0300-\u036f\u20e3\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_CHARACTER = re.compile(f"[\U0001f1e6-\U0001f1ff]{{2}}|.{_MARKS}(?:\u200d.{_MARKS})*")


def shortened(labels: Iterable[Any], most_columns: int = 26) -> list[str]:
    """Each on one line and cut in the middle, or around the place where it differs from another."""
    whole = [_characters(str(label)) for label in labels]
    short = [_cut(each, most_columns) for each in whole]
    plain = list(zip(whole, short, strict=True))
    for at, (own, name) in enumerate(plain):
        alike = [other for other, same in plain if same == name and other != own]
        if alike:
            first = max(_in_common(own, other) for other in alike)
            rest = own[max(first - most_columns // 6, 0) :]
            short[at] = _cut(["…", *rest] if len(rest) < len(own) else rest, most_columns, tail=0)
    times, seen = Counter(short), Counter[str]()
    for at, name in enumerate(list(short)):
        seen[name] += 1
        short[at] = f"{name} ({seen[name]})" if times[name] > 1 else name
    return short


def columns(text: str) -> float:
    """Its width, in narrow letters."""
    return sum(map(_width, _CHARACTER.findall(text)))


def _characters(label: str) -> list[str]:
    line = " ".join(label.split())
    return _CHARACTER.findall(
        re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e]", "\ufffd", line)
    )


def _in_common(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _cut(characters: list[str], most: int, tail: float = 0.5) -> str:
    shown, kept = characters, min(len(characters), most)
    while sum(map(_width, shown)) > most:
        kept -= 1
        last = int(kept * tail)
        shown = [*characters[: kept - last], "…", *characters[len(characters) - last :]]
    return "".join(shown)


def _width(character: str) -> float:
    is_wide = len(character) > 1 or unicodedata.east_asian_width(character) in "WFA"
    return 1 + 0.75 * is_wide + 0.25 * character.isupper()
