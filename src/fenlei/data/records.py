"""Splitting delimited text into cells, forgiving the stray quotes of files made by hand."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fenlei.data import limits

_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")
_LINE_END = re.compile(r"\r*\n|\r")
_STILL_OPEN = re.compile(r' *"(?:[^"]++|"")*+\Z')


@dataclass(frozen=True)
class Dialect:
    separator: str
    # False where quotes are ordinary characters, as in most tab-separated corpora.
    quoted: bool = True
    # True where a space follows every separator.
    spaced: bool = False


class Record(NamedTuple):
    line: int
    start: int
    cells: list[str]


class Split(NamedTuple):
    records: list[Record]
    # Where the first record starts whose closing quote may be in the next block, and its line.
    end: int
    next_line: int


def split_records(text: str, dialect: Dialect, first_line: int = 1, final: bool = True) -> Split:
    """A cell is quoted only if its quotes are well formed; otherwise they are part of the text."""
    records: list[Record] = []
    position, line = 0, first_line
    common: list[set[str]] | None = None
    while position < len(text):
        whole = _LINE.match(text, position)
        assert whole is not None
        end, lines = whole.end(), 1
        if not dialect.quoted or '"' not in whole[1]:
            cells = whole[1].split(dialect.separator)
        else:
            found = _quoted_record(text, position, dialect.separator, final)
            if found is None:
                break
            cells, end = found
            if end > whole.end():
                parts = _LINE_END.split(text[position:end].rstrip("\r\n"))
                common = _common_edges(text, dialect.separator) if common is None else common
                if _are_rows(parts, dialect.separator, len(cells), common):
                    cells, end = whole[1].split(dialect.separator), whole.end()
                else:
                    lines = len(parts)
        if dialect.spaced:
            cells[1:] = [cell.removeprefix(" ") for cell in cells[1:]]
        records.append(Record(line, position, cells))
        position, line = end, line + lines
    return Split(records, position, line)


def _quoted_record(
    text: str, start: int, separator: str, final: bool
) -> tuple[list[str], int] | None:
    cells: list[str] = []
    may_wait = not final and len(text) - start <= limits.MAX_LINE_BYTES
    while True:
        cell = _cell_pattern(separator).match(text, start)
        assert cell is not None
        if cell[1] is None and may_wait and _STILL_OPEN.match(text, start):
            return None
        cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
        start = cell.end()
        if cell[3] != separator:
            return cells, start


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{mark}\r\n]*+))({mark}|\r*\n|\r|\Z)')


def _common_edges(text: str, separator: str) -> list[set[str]]:
    """The values that recur at the start of lines, and at their end: labels, most likely."""
    rows = [line.split(separator) for line in _LINE_END.split(text) if '"' not in line]
    counts = [Counter(row[edge] for row in rows if len(row) > 1) for edge in (0, -1)]
    return [{value for value, count in seen.items() if value and count > 1} for seen in counts]


def _are_rows(lines: list[str], separator: str, width: int, common: list[set[str]]) -> bool:
    """Whether two stray quotes only seem to enclose a cell: each line has a label of its own."""
    rows = [line.split(separator) for line in lines]
    return all(len(row) >= max(width, 2) for row in rows) and any(
        all(row[edge] in values for row in rows)
        for edge, values in zip((0, -1), common, strict=True)
    )


def lines_of(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]
