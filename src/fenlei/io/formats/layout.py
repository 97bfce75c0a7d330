"""Working out from the start of a text file whether it is a table, and how it is laid out."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from statistics import fmean

from fenlei.io.columns.header import (
    SAMPLE_ROWS,
    Grid,
    find_header,
    find_named_header,
    is_figure,
    repeats,
)
from fenlei.io.columns.names import is_known
from fenlei.io.formats.records import CsvRecord, Dialect, lines_of, split_records
from fenlei.io.limits import MAX_COLUMNS

# In order of preference: texts hold commas more often than tabs.
_SEPARATORS = "\t|;,"
_EXTENSIONS = {"csv": ",", "tsv": "\t", "tab": "\t", "psv": "|"}
# Stands in for the separator of a table with one column.
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    header: list[str] | None
    # Where the data starts, as an offset into the sample and as a line number.
    start: int = 0
    first_line: int = 1


def find_layout(
    sample: str, extension: str, wanted: Collection[str], expect_table: bool
) -> Layout | None:
    """None for plain text. Without `expect_table`, commas in every line do not make a table."""
    usual = _EXTENSIONS.get(extension, "")
    stated = re.match(r'"?sep=(.)"?\r*\n', sample)
    separators = stated[1] if stated and stated[1] in _SEPARATORS else _SEPARATORS
    found = [
        ranked
        for separator in separators
        if separator in sample
        and (ranked := _try(sample, separator, wanted, expect_table or bool(usual), usual))
    ]
    if found:
        return max(found, key=lambda ranked: ranked[0])[1]
    dialect = Dialect(NO_SEPARATOR)
    records = split_records(sample, dialect, limit=SAMPLE_ROWS).records
    # Plain text has no header, so that every line gets an answer, unless --text names one.
    header = find_header(_grid(records), wanted) if usual or expect_table else None
    return _layout(sample, dialect, records, header, 1) if usual or header is not None else None


def _try(
    sample: str, separator: str, wanted: Collection[str], expect_table: bool, usual: str
) -> tuple[tuple[float, ...], Layout] | None:
    dialect = _dialect(sample, separator)
    records = split_records(sample, dialect, limit=SAMPLE_ROWS).records
    if records and records[0].cells[0].startswith("sep="):
        records = records[1:]
    grid = _grid(records)
    header = find_named_header(grid, wanted)
    if header is not None:
        if len(grid[header]) < 2:
            return None
        share = fmean(len(row) > 1 for row in grid[header:] if any(row))
        # "Question, if I may" and the lines after it are not a table.
        is_sentence = dialect.spaced and not all(map(is_known, grid[header]))
        if not expect_table and (share < 0.7 or header + 1 == len(grid) or is_sentence):
            return None
        return (2, share), _layout(sample, dialect, records, header, len(grid[header]))
    if any(grid) and find_named_header([[separator.join(row)] for row in grid], wanted) == 0:
        return None  # One named column, whose texts hold this character.
    rows = [row for row in grid if any(row)]
    split = [row for row in rows if len(row) > 1]
    if not split or len(split) < 0.8 * len(rows) - (expect_table and len(split) > 2) * 2:
        return None
    width, count = Counter(map(len, split)).most_common(1)[0]
    even = count >= 0.9 * len(split) - (len(split) > 3)
    columns = [[row[edge] for row in split if row[edge]] for edge in (0, -1)]
    labelled = any(repeats(cells) or (cells and all(map(is_figure, cells))) for cells in columns)
    if expect_table:
        credible = labelled or (even and (separator in ("\t", usual) or len(split) > 2))
    elif separator == "\t":
        credible = even and len(split) > 1
    else:
        # Sentences put a space after a comma, and tables do not.
        credible = even and labelled and len(split) == len(rows) >= 10 and not dialect.spaced
    if not credible:
        return None
    header = find_header(grid, wanted)
    if header is not None:
        width = len(grid[header])
    elif not even:
        width = min(map(len, split))
    rank = (1, labelled, even, round(len(split) / len(rows), 1))
    return rank, _layout(sample, dialect, records, header, width)


def _dialect(sample: str, separator: str) -> Dialect:
    lines = [line for line in lines_of(sample)[:SAMPLE_ROWS] if separator in line]
    spaced = sum(f"{separator} " in line[: line.index(separator) + 2] for line in lines)
    dialect = Dialect(separator, spaced=separator != "\t" and spaced > 0.9 * len(lines))
    if separator == "\t" and '"' in sample:
        # A program that quotes at all quotes every cell that has a quote in it.
        bare = len(re.findall(r'(?m)(?:^|\t)[^"\t\n]++"(?!"|\t|\r|$)', sample))
        enclosed = len(re.findall(r'(?m)(?:^|\t)"(?:[^"]++|"")*+"(?=\t|\r|$)', sample))
        return replace(dialect, quoted=bare <= enclosed)
    return dialect


def _grid(records: list[CsvRecord]) -> Grid:
    return [[cell.strip() for cell in record.cells[: MAX_COLUMNS + 1]] for record in records]


def _layout(
    sample: str, dialect: Dialect, records: list[CsvRecord], header: int | None, width: int
) -> Layout:
    if header is None:
        return Layout(
            dialect, width, None, *((records[0].start, records[0].line) if records else ())
        )
    names = records[header].cells
    if header + 1 == len(records):  # The sample holds nothing more.
        return Layout(dialect, width, names, len(sample), len(lines_of(sample)) + 1)
    return Layout(dialect, width, names, records[header + 1].start, records[header + 1].line)
