"""Knowing the files that a report writes."""

import re
from pathlib import Path

_EXPORT = re.compile(
    r"(ranking|lengths|confusion|rows|reliability|learning|(vary|curves)-\w+)\.svg"
    r"|(ranking|per-class|mistakes)\.csv"
)
_SIGNATURE = b'<meta name="generator" content="fenlei'


def is_export(path: Path) -> bool:
    """Whether saving charts and tables into its folder could replace this file."""
    return bool(_EXPORT.fullmatch(path.name))


def is_report(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return _SIGNATURE in file.read(400)
    except OSError:
        return False
