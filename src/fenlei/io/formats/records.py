"""Splitting delimited text into cells, forgiving the stray quotes of files made by hand."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from fenlei.io import limits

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


class CsvRecord(NamedTuple):
    line: int
    start: int
    cells: list[str]


@dataclass
class ParsedBlock:
    records: list[CsvRecord] = field(default_factory=list)
    # Where the first record starts whose closing quote may be in the next block, and its line.
    end: int = 0
    next_line: int = 1
    # Whether a quote seemed to open a cell, though the lines that follow look like rows.
    has_doubtful_quotes: bool = False
    # Cells that are properly quoted, less those with a stray quote.
    trust: int = 0


def split_records(
    text: str, dialect: Dialect, first_line: int = 1, final: bool = True, limit: int | None = None
) -> ParsedBlock:
    """A cell is quoted only if its quotes are well formed; otherwise they are part of the text."""
    split = _split(text, dialect, first_line, final, limit, join_rows=False)
    if split.has_doubtful_quotes and split.trust > 0:  # Whatever wrote this knows how to quote.
        return _split(text, dialect, first_line, final, limit, join_rows=True)
    return split


def _split(
    text: str, dialect: Dialect, first_line: int, final: bool, limit: int | None, join_rows: bool
) -> ParsedBlock:
    split, separator = ParsedBlock(next_line=first_line), dialect.separator
    common = cache(lambda: _common_edges(text, separator))
    while split.end < len(text) and len(split.records) != limit:
        line = _LINE.match(text, split.end)
        assert line is not None
        cells, end, lines = line[1].split(separator), line.end(), 1
        if dialect.quoted and '"' in line[1]:
            quoted = _quoted_record(text, split.end, separator, final)
            if quoted is None:
                break
            parts = lines_of(text[split.end : quoted.end]) if quoted.end > end else [line[1]]
            if (
                len(parts) > 1
                and not join_rows
                and are_rows(parts, separator, len(quoted.cells), common())
            ):
                split.has_doubtful_quotes = True
                split.trust += 1  # Its closing quote is about to be counted as a stray one.
            else:
                cells, end, lines = quoted.cells, quoted.end, len(parts)
                split.trust += quoted.trust
        if dialect.spaced:
            cells[1:] = [cell.removeprefix(" ") for cell in cells[1:]]
        split.records.append(CsvRecord(split.next_line, split.end, cells))
        split.end, split.next_line = end, split.next_line + lines
    return split


class _Quoted(NamedTuple):
    cells: list[str]
    end: int
    trust: int


def _quoted_record(text: str, start: int, separator: str, final: bool) -> _Quoted | None:
    cells, trust = [], 0
    may_wait = not final and len(text) - start <= limits.MAX_LINE_BYTES
    while True:
        cell = _cell_pattern(separator).match(text, start)
        assert cell is not None
        if cell[1] is None and may_wait and _STILL_OPEN.match(text, start):
            return None
        cells.append(cell[2] if cell[1] is None else cell[1].replace('""', '"'))
        trust += -('"' in cell[2]) if cell[1] is None else 1
        start = cell.end()
        if cell[3] != separator:
            return _Quoted(cells, start, trust)


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    return re.compile(rf'(?: *"((?:[^"]++|"")*+)" *|([^{mark}\r\n]*+))({mark}|\r*\n|\r|\Z)')


def _common_edges(text: str, separator: str) -> list[set[str]]:
    """The values that recur at the start of lines, and at their end: labels, most likely."""
    rows = [line.split(separator) for line in _LINE_END.split(text) if '"' not in line]
    counts = [Counter(row[edge] for row in rows if len(row) > 1) for edge in (0, -1)]
    return [{value for value, count in seen.items() if value and count > 1} for seen in counts]


def are_rows(lines: list[str], separator: str, width: int, common: list[set[str]]) -> bool:
    """Whether two stray quotes only seem to enclose a cell: each line has a label of its own."""
    firsts, lasts = common
    rows = [line.split(separator) for line in lines]
    return all(len(row) >= max(width, 2) for row in rows) and (
        all(row[0] in firsts for row in rows) or all(row[-1] in lasts for row in rows)
    )


def lines_of(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]
