"""The headers of fenlei's own columns. Stored sheets have them, so none may ever change."""

import re
from collections.abc import Sequence
from functools import cache

from fenlei.messages import Audience, Template
from fenlei.messages.language import LANGUAGES
from fenlei.messages.message import recognised

PROBABILITY = "p_"
"""What starts the header of one class's probability, in every language."""

_HEADERS = (
    Template("predicted"),
    Template("confidence"),
    Template("review"),
    Template("reason"),
    Template("corrected"),
    Template("spot_check"),
    Template("explanation"),
    Template("top_{number}"),
    Template("top_{number}_confidence"),
    Template("level_{number}"),
    Template("level_{number}_confidence"),
    Template("level_{number}_review"),
    Template("period"),
    Template("rows"),
    Template("rising"),
    Template("old"),
    Template("new"),
    Template("row"),
    Template("text"),
    Template("label"),
    Template("suggested"),
    Template("file"),
    Template("sheet"),
    Template("group"),
    Template("column {number}"),
    Template("_original"),
    Template("final_class"),
    Template("machine_label"),
    Template("labelled_by"),
    Template("asked_at_random"),
    Template("answered_by"),
    Template("round"),
)
_KEYS = ("levels", "top", "index")  # Of an answer in Python, beside those.


@cache
def header(name: str, language: str) -> str:
    """The header for the column that has this name in English."""
    return Audience(language)(recognised(name, _HEADERS))


def is_header(column: str, name: str) -> bool:
    """Whether this column is, in any language, the one with that English name, or its like for
    a second label column."""
    return any(column.partition("_")[0] == header(name, language) for language in LANGUAGES)


def beside_ours(name: str) -> str:
    """A header for one of the user's columns among ours, which nothing will take for ours."""
    key = re.sub(r"\d+", "1", name.strip().casefold().replace(" ", "_"))
    ours = {
        *_KEYS,
        *(header(each.format(number=1), tongue) for each in _HEADERS for tongue in LANGUAGES),
    }
    is_ours = key in ours or name.startswith(PROBABILITY)
    return name + header("_original", "en" if name.isascii() else "zh") * is_ours


def are_our_headers(columns: Sequence[str]) -> bool:
    """Whether fenlei wrote this table, though some of its columns may be gone or retyped."""

    def has(*names: str) -> bool:
        return any(is_header(column.lower(), name) for column in columns for name in names)

    is_prediction = has("confidence") and has("review") and has("predicted", "reason")
    is_audit = has("suggested") and has("reason")
    is_taught = any(header("machine_label", language) in columns for language in LANGUAGES)
    return (
        is_prediction
        or is_audit
        or is_taught
        or (has("corrected") and has("predicted", "suggested"))
    )
