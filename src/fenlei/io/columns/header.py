"""Finding the header among a table's first rows, or finding that it has none."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median

from fenlei.io.columns.names import header_likeness, is_known, name_key

Grid = Sequence[Sequence[str]]

SAMPLE_ROWS = 300
_TITLE_ROWS = 30
_LONGEST_NAME = 40
_COLUMNS_COMPARED = 50
_is_figure = re.compile(r"[-+]?\d[\d.,:/\-eE+ T%]*").fullmatch
_is_identifier = re.compile(r"[A-Za-z]+[\d_][A-Za-z\d_]*|[a-z]+[A-Z][a-z]+").fullmatch
_has_sentence_marks = re.compile(r"[，。！？；,!?;]|\.$").search


def find_header(grid: Grid, wanted: Collection[str]) -> int | None:
    """The header's index among rows of stripped cells. `wanted` are names that the user gave."""
    named = find_named_header(grid, wanted)
    if named is not None:
        return named
    usual = _usual_width(grid)
    full = [index for index, row in enumerate(grid[:_TITLE_ROWS]) if _width(row) >= usual]
    # Below the first full row, only one that follows a blank row can start the table.
    starts = full[:1] + [index for index in full[1:] if index < 10 and not any(grid[index - 1])]
    return next((index for index in starts if _header_evidence(grid, index) >= 3), None)


def find_named_header(grid: Grid, wanted: Collection[str]) -> int | None:
    """The row that best matches the usual column names and the wanted ones."""
    keys = {name_key(name) for name in wanted if not name.isdecimal()}
    usual = _usual_width(grid)
    best, best_rank, full_rows = None, (0, 0), 0
    for index, row in enumerate(grid[:_TITLE_ROWS]):
        if not any(row) or (best is not None and row == grid[best]):
            continue
        hits = sum(
            weight
            for column, cell in enumerate(row)
            if 0 < len(cell) <= 200
            and (weight := 2 if name_key(cell) in keys else is_known(cell))
            and not _is_repeated(grid, index, column)
        )
        # One familiar word is not enough in a title, beside a sentence, or deep in the data.
        credible = hits > 1 or (
            hits == 1
            and full_rows < 3
            and _width(row) >= min(usual, 2)
            and _header_evidence(grid, index) >= (2 if full_rows else 0)
        )
        if credible and (hits, _width(row)) > best_rank:
            best, best_rank = index, (hits, _width(row))
        full_rows += _width(row) >= usual
        if usual == 1 and full_rows and not keys:
            break  # In a list of texts, a later line that says "text" is a text.
    return best


def is_figure(cell: str) -> bool:
    """A number, date or time."""
    return _is_figure(cell) is not None


def repeats(cells: Sequence[str]) -> bool:
    """Whether these look like labels: short, with few different values."""
    return len(cells) >= 3 and len(set(cells)) <= 0.7 * len(cells) and median(map(len, cells)) <= 60


def _header_evidence(grid: Grid, index: int) -> int:
    """How much a row differs from those below it, in the ways that a header does."""
    row = grid[index][:_COLUMNS_COMPARED]
    filled = [cell for cell in row if cell]
    if len(filled) > 1 and filled == [str(number) for number in range(len(filled))]:
        return 3  # What pandas writes for columns with no names.
    evidence = max(
        (header_likeness(cell) for cell in filled if len(cell) <= _LONGEST_NAME), default=0
    )
    for column, head in enumerate(row):
        below = [cells[column] for cells in grid[index + 1 :] if _cell(cells, column)]
        if not head or not below:
            continue
        if _is_repeated(grid, index, column):
            evidence -= 3
        elif is_figure(head) or len(head) > _LONGEST_NAME or _has_sentence_marks(head):
            evidence -= 2
        elif sum(map(is_figure, below)) >= 0.9 * len(below):
            evidence += 2
        elif repeats(below) and len(filled) > 1:
            evidence += 1
        else:
            lengths = [len(cell) for cell in below]
            evidence += len(head) < min(lengths) and len(head) * 2 <= median(lengths)
            evidence += bool(_is_identifier(head)) and not any(map(_is_identifier, below))
    return evidence


def _is_repeated(grid: Grid, index: int, column: int) -> bool:
    """Whether another row has this cell. A header repeated whole, by joining files, is not."""
    row = grid[index]
    return any(_cell(other, column) == row[column] and other != row for other in grid[index + 1 :])


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _width(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _usual_width(grid: Grid) -> int:
    widths = Counter(_width(row) for row in grid if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)
