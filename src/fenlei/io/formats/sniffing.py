"""Working out from the start of a text file whether it is a table, and how it is laid out."""

import re
from collections import Counter
from collections.abc import Collection
from statistics import fmean

from fenlei.io.columns.names import (
    SAMPLE_ROWS,
    Grid,
    find_header,
    find_named_header,
    is_figure,
    is_known,
    repeats,
)
from fenlei.io.formats.delimited import (
    UNIT_SEPARATOR,
    Dialect,
    Layout,
    Records,
    unquoted,
)
from fenlei.io.formats.lines import lines_of
from fenlei.io.limits import MAX_COLUMNS

# In order of preference: texts hold commas more often than tabs.
_SEPARATORS = "\t|;,"
_EXTENSIONS = {"csv": ",", "tsv": "\t", "tab": "\t", "psv": "|"}
# What database exports put between fields: `_!_`, `|,|`, `@@@`, or a control character.
_LONG_SEPARATOR = re.compile(r"([|_@#$^~*:])(?!\1)[!,|#;:$@^*~+=&\t]\1|([@#$^~:&=])\2+|\x01")


def find_layout(
    sample: str, extension: str, wanted: Collection[str], expect_table: bool
) -> Layout | None:
    """None for plain text. Without `expect_table`, commas in every line do not make a table."""
    usual = _EXTENSIONS.get(extension, "")
    stated = re.match(r'"?sep=(.)"?\r*\n', sample)
    separators = list(stated[1] if stated and stated[1] in _SEPARATORS else _SEPARATORS)
    if long := _long_separator(sample):
        others = [each for each in separators if each not in long]
        separators = [long, *others] if _is_unmistakable(long) else [*others, long]
    found = [
        ranked
        for separator in separators
        if separator in sample
        and (ranked := _try(sample, separator, wanted, expect_table or bool(usual), usual))
    ]
    if found:
        return max(found, key=lambda ranked: ranked[0])[1]
    dialect = Dialect(UNIT_SEPARATOR)
    grid = _grid(Records.of(sample.encode(), dialect))
    # Plain text has no header, so that every line gets an answer, unless --text names one.
    header = find_header(grid, wanted) if usual or expect_table else None
    return _layout(dialect, grid, header, 1) if usual or header is not None else None


def _try(
    sample: str, separator: str, wanted: Collection[str], expect_table: bool, usual: str
) -> tuple[tuple[float, ...], Layout] | None:
    dialect = _dialect(sample, separator)
    records = Records.of(sample.encode(), dialect)
    grid = _grid(records)
    hidden = int(bool(grid) and grid[0][0].startswith("sep="))
    grid = grid[hidden:]
    header = find_named_header(grid, wanted)
    if header is not None:
        if len(grid[header]) < 2:
            return None
        share = fmean(len(row) > 1 for row in grid[header:] if any(row))
        # "Question, if I may" and the lines after it are not a table.
        is_sentence = dialect.spaced and not all(map(is_known, grid[header]))
        if not expect_table and (share < 0.7 or header + 1 == len(grid) or is_sentence):
            return None
        return (2, share), _layout(dialect, grid, header, len(grid[header]), hidden)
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
    is_likely = (labelled and len(separator) == 1) or _is_unmistakable(separator)
    rank = (1, records.quoted, is_likely, even, round(len(split) / len(rows), 1))
    return rank, _layout(dialect, grid, header, width, hidden)


def _dialect(sample: str, separator: str) -> Dialect:
    lines = [line for line in lines_of(sample)[:SAMPLE_ROWS] if separator in line]
    spaced = sum(f"{separator} " in line[: line.index(separator) + 2] for line in lines)
    return Dialect(separator, spaced=separator != "\t" and spaced > 0.9 * len(lines))


def _long_separator(sample: str) -> str | None:
    """One that nearly every line has, equally often."""
    lines = [line for line in lines_of(sample)[:SAMPLE_ROWS] if line.strip()]
    signs = Counter(found[0] for line in lines[:30] for found in _LONG_SEPARATOR.finditer(line))
    for sign, _ in signs.most_common(3):
        times, alike = Counter(line.strip().count(sign, 1) for line in lines).most_common(1)[0]
        if times and alike >= max(3, 0.9 * len(lines) - 1):
            return sign
    return None


def _is_unmistakable(separator: str) -> bool:
    """`_!_` is in no text, but a doubled sign such as `##` may part the levels of a label."""
    return len(set(separator)) > 1 or separator == "\x01"


def _grid(records: Records) -> Grid:
    rows = records.cells(range(min(len(records), SAMPLE_ROWS)), MAX_COLUMNS + 1)
    if not records.quoted:
        rows = [list(map(unquoted, row)) for row in rows]
    return [[cell.strip() for cell in row] for row in rows]


def _layout(
    dialect: Dialect, grid: Grid, header: int | None, width: int, hidden: int = 0
) -> Layout:
    if header is None:
        return Layout(dialect, width, None, hidden, hidden)
    return Layout(dialect, width, list(grid[header]), hidden + header + 1, hidden)
