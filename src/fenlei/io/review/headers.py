"""The headers of fenlei's own columns. Stored sheets have them, so none may ever change."""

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
)


@cache
def header(name: str, language: str) -> str:
    """The header for the column that has this name in English."""
    return Audience(language)(recognised(name, _HEADERS))


def is_header(column: str, name: str) -> bool:
    """Whether this column is, in any language, the one with that English name, or its like for
    a second label column."""
    return any(column.partition("_")[0] == header(name, language) for language in LANGUAGES)
