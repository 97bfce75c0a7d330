"""Reading CSV and its kin: as RFC 4180 says, or with quoting off if the quotes break its rules."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from fenlei.io import limits
from fenlei.io.cells import is_blank
from fenlei.io.formats.layout import Layout
from fenlei.io.formats.records import Records
from fenlei.io.headers import are_our_headers
from fenlei.io.stream import Stream, skip
from fenlei.io.table import Table, column_names, numbered
from fenlei.io.write.formulas import restored
from fenlei.messages import read_errors, read_notes

# How `convert` signs a file in which it had to guard a cell: only the first name is quoted.
_is_signed = re.compile(r'"(?:text|文本)"(?:[,\t]|\n(?:".*\n)*)[^"]'.encode()).match


def read_delimited(
    name: str, blocks: Iterator[bytes], layout: Layout, stream: Stream | None
) -> Iterator[Table]:
    """Rows are numbered as a spreadsheet shows them, whatever line breaks their cells hold."""
    limits.check_width(name, layout.width)
    heads = pl.Series(layout.header or [""] * layout.width, dtype=pl.String)
    is_ours = are_our_headers(column_names(heads))
    names = column_names(restored(heads.to_frame()).to_series() if is_ours else heads)
    first, row = layout.skipped, layout.skipped - layout.hidden + 1
    for records in _whole_records(blocks, layout):
        is_ours = is_ours or bool(first and _is_signed(records.content))
        rows = numbered(max(len(records) - first, 0), row)
        table = _table(name, records, min(first, len(records)), rows, layout, stream)
        table.frame.columns = names
        if is_ours and b"'" in records.content:
            table.frame = restored(table.frame)
        first, row = max(first - len(records), 0), row + len(rows)
        yield table


def _whole_records(blocks: Iterator[bytes], layout: Layout) -> Iterator[Records]:
    rest, quoted = b"", True
    for block in blocks:
        records = Records.of(rest + block, layout.dialect, quoted, final=False)
        if records.left_over:  # Only what follows can show whether this quote is ever closed.
            more = next(blocks, b"")
            final = not more.endswith((b"\n", b"\r")) or len(rest) > limits.MAX_LINE_BYTES
            records = Records.of(rest + block + more, layout.dialect, quoted, final)
        rest, quoted = records.left_over, records.quoted
        yield records
    if rest:
        yield Records.of(rest, layout.dialect, quoted=False)


def _table(
    name: str, records: Records, first: int, rows: pl.Series, layout: Layout, stream: Stream | None
) -> Table:
    notes: list[str] = []
    bad: list[int] = []
    try:
        frame = records.frame(layout.width, first)
    except pl.exceptions.PolarsError:
        frame, mended, bad = _with_long_rows(records, first, layout)
        facts = {"name": name, "separator": layout.dialect.separator}
        notes += [read_notes.SEPARATOR_IN_TEXT(**facts)] * mended
        for place in bad:
            error = read_errors.TOO_MANY_CELLS(row=rows[place], width=layout.width, **facts)
            skip(stream, rows[place], read_notes.TOO_MANY_CELLS(), error)
    for place in (index - first for index in records.swallowing() if index >= first):
        error = read_errors.ROWS_IN_QUOTES(name=name, row=rows[place])
        skip(stream, rows[place], read_notes.ROWS_IN_QUOTES(), error)
        bad.append(place)
    if layout.dialect.spaced and layout.width > 1:
        frame = frame.with_columns(pl.exclude("0").str.strip_prefix(" ").replace("", None))
    if not records.quoted:
        for place in _broken_cells(records, first, layout.width):
            error = read_errors.UNPAIRED_QUOTES(name=name, row=rows[place])
            skip(stream, rows[place], read_notes.UNPAIRED_QUOTES(), error)
            bad.append(place)
        frame = pl.DataFrame([_without_quoting(column, layout) for column in frame])
    if bad or (layout.width > 1 and frame.to_series(-1).has_nulls()):
        # A line with no separator and nothing else on it is not a row.
        is_bare = pl.Series((records.widths[first:] == 1) & (layout.width > 1))
        gone = (is_blank(frame.to_series(0)) & is_bare).scatter(bad, True)
        frame, rows = frame.filter(~gone), rows.filter(~gone)
    return Table(name, frame, rows, notes=notes)


def _broken_cells(records: Records, first: int, width: int) -> list[int]:
    """With quoting off, a quoted cell of several lines would fall apart into false rows."""
    short = np.flatnonzero(records.widths[first:] < width).tolist()
    return [place for place in short if records.source(first + place).count(b'"') % 2]


def _without_quoting(cells: pl.Series, layout: Layout) -> pl.Series:
    """Quotes are part of the text, unless every cell has them or this one needs them."""
    enclosed = cells.str.contains(r'\A *".*" *\z')
    if not (enclosed.all() and enclosed.sum() > 1):
        inner = r'(?:[^"]|"")*'
        separator = r"," if layout.width == 1 else pl.escape_regex(layout.dialect.separator)
        enclosed = cells.str.contains(rf'\A *"{inner}(?:{separator}|""){inner}" *\z')
    bare = cells.str.strip_chars(" ").str.slice(1).str.head(-1).str.replace_all('""', '"')
    return bare.zip_with(enclosed.fill_null(False), cells)


def _with_long_rows(
    records: Records, first: int, layout: Layout
) -> tuple[pl.DataFrame, bool, list[int]]:
    """Join up a text that holds unquoted separators, where the other cells show that it does.

    Returns the rows, whether any was mended, and the places of those that could not be.
    """
    width, separator = layout.width, layout.dialect.separator
    frame = records.frame(width, first, cut=True)
    places = np.flatnonzero(records.widths[first:] > width)
    long = {}
    for place, cells in zip(places.tolist(), records.cells(places + first), strict=True):
        while len(cells) > width and not cells[-1].strip():
            cells.pop()
        if len(cells) > width:
            long[place] = cells
    if not long:
        return frame, False, []
    fits = records.widths[first:] >= width
    fits[list(long)] = False
    fitting = frame.filter(fits).fill_null("")
    lengths = [column.str.len_chars().sum() for column in fitting]
    wide = lengths.index(max(lengths))
    for cells in long.values():
        last = wide + len(cells) - width + 1
        cells[wide:last] = [separator.join(cells[wide:last])]
    bad = set()
    for index in set(range(width)) - {wide}:
        seen = Counter(cells[index] for cells in long.values())
        known = set(fitting.to_series(index)) | {cell for cell in seen if seen[cell] > 1}
        for place, cells in long.items():
            tail = cells[wide].rpartition(separator)[2]
            # Before the text, a cell is in its place as long as it is not a text itself.
            placed = lengths[index] * 2 <= lengths[wide] if index < wide else cells[index] in known
            is_enclosed = re.fullmatch(r' *"(?:[^"]|"")*" *', cells[wide])
            if not is_enclosed and (fitting.is_empty() or not placed or (tail and tail in known)):
                bad.add(place)
    mended = [
        column.scatter(list(long), [cells[index] or None for cells in long.values()])
        for index, column in enumerate(frame)
    ]
    return pl.DataFrame(mended), len(bad) < len(long), sorted(bad)
