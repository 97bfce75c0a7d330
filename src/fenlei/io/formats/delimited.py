"""Reading CSV and its kin. Polars parses each well-formed block, and `records` the others."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from statistics import fmean

import numpy as np
import polars as pl

from fenlei.io import limits
from fenlei.io.formats.layout import Layout
from fenlei.io.formats.records import CsvRecord, Dialect, are_rows, lines_of, split_records
from fenlei.io.table import Table, column_names, is_blank
from fenlei.io.write.formulas import restored
from fenlei.messages import read_errors, read_notes

_QUOTE, _LF, _CR = b'"\n\r'


def read_delimited(name: str, blocks: Iterable[bytes], layout: Layout) -> Iterator[Table]:
    """`blocks` start at the first row of data."""
    limits.check_width(name, layout.width)
    heads = restored(pl.Series(layout.header or [""] * layout.width, dtype=pl.String).to_frame())
    schema = dict.fromkeys(column_names(heads.to_series()), pl.String)
    rest, line = b"", layout.first_line
    for block in chain(blocks, [None]):
        content = rest + (block or b"")
        notes: list[str] = []
        parsed = _parse_well_formed(content, layout, schema, line) if content else None
        if parsed is not None:
            frame, rows, end, line = parsed
            rest = content[end:]
        else:
            text = content.decode()
            split = split_records(text, layout.dialect, line, final=block is None)
            rest, line = text[split.end :].encode(), split.next_line
            frame, rows, notes = _to_frame(name, split.records, layout, schema)
            if split.has_doubtful_quotes:
                notes.append(read_notes.STRAY_QUOTES(name=name))
        if b"'" in content:
            frame = restored(frame)
        yield Table(name, frame, rows, notes=notes)


def _parse_well_formed(
    content: bytes, layout: Layout, schema: dict[str, type[pl.String]], line: int
) -> tuple[pl.DataFrame, pl.Series, int, int] | None:
    """The rows, their lines, the bytes used and the next line; None if Polars cannot be trusted."""
    dialect = layout.dialect
    data = np.frombuffer(content, np.uint8)
    breaks = np.flatnonzero(data == _LF)
    last_lines = _last_lines(data, content, breaks, dialect)
    if last_lines is None or len(last_lines) == 0:
        return None
    ends = breaks[last_lines] + 1
    try:
        frame = pl.read_csv(
            content[: ends[-1]],
            has_header=False,
            separator=dialect.separator,
            quote_char='"' if dialect.quoted else None,
            schema=schema,
        )
    except pl.exceptions.PolarsError:
        return None
    if len(frame) != len(ends):
        return None
    starts = np.concatenate([[0], ends[:-1]])
    first_lines = np.concatenate([[0], last_lines[:-1] + 1])

    def sources(chosen: np.ndarray) -> Iterator[str]:
        spans = zip(starts[chosen].tolist(), ends[chosen].tolist(), strict=True)
        return (content[start:end].decode() for start, end in spans)

    spanning = last_lines > first_lines
    if spanning.any() and _may_be_rows(sources(spanning), frame, dialect.separator):
        return None
    rows = pl.Series(first_lines + line, dtype=pl.Int64)
    if layout.width > 1 and frame.to_series(-1).has_nulls():
        # A line with no separator and nothing else on it is not a row.
        empty = is_blank(frame.to_series(0)).to_numpy(writable=True)
        empty[empty] = [not record.strip(" \r\n") for record in sources(empty)]
        frame, rows = frame.filter(~empty), rows.filter(pl.Series(~empty))
    return frame, rows, int(ends[-1]), line + int(last_lines[-1]) + 1


def _may_be_rows(records: Iterator[str], frame: pl.DataFrame, separator: str) -> bool:
    """Whether every cell that spans lines could be several rows between two stray quotes."""
    edges = [frame.to_series(edge).drop_nulls() for edge in (0, -1)]
    common = cache(lambda: [set(cells.filter(cells.is_duplicated())) for cells in edges])
    return all(
        all(separator in line for line in lines)
        and are_rows(lines, separator, frame.width, common())
        for lines in map(lines_of, records)
    )


def _last_lines(
    data: np.ndarray, content: bytes, breaks: np.ndarray, dialect: Dialect
) -> np.ndarray | None:
    """Which lines end a row; None where Polars would drop or misplace characters, unannounced."""
    if dialect.spaced or data[-1] != _LF or content.startswith(BOM_UTF8):
        return None
    if _CR in content and (data[np.flatnonzero(data == _CR) + 1] != _LF).any():
        return None
    if not dialect.quoted or _QUOTE not in content:
        return np.arange(len(breaks))
    quotes = np.flatnonzero(data == _QUOTE)
    outside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    if not np.isin(outside, (ord(dialect.separator), _QUOTE, _LF, _CR)).all():
        return None
    return np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)


def _to_frame(
    name: str, records: list[CsvRecord], layout: Layout, schema: dict[str, type[pl.String]]
) -> tuple[pl.DataFrame, pl.Series, list[str]]:
    width = layout.width
    if width > 1:
        records = [row for row in records if len(row.cells) > 1 or row.cells[0].strip()]
    for record in records:
        while len(record.cells) > width and not record.cells[-1].strip():
            record.cells.pop()
    notes = _mend_long_rows(name, records, layout)
    columns = [
        [(row.cells[index] or None) if index < len(row.cells) else None for row in records]
        for index in range(width)
    ]
    rows = pl.Series([record.line for record in records], dtype=pl.Int64)
    return pl.DataFrame(columns, schema, orient="col"), rows, notes


def _mend_long_rows(name: str, records: list[CsvRecord], layout: Layout) -> list[str]:
    """Join up a text that holds unquoted separators, where the other cells show that it does."""
    width, separator = layout.width, layout.dialect.separator
    long = [record for record in records if len(record.cells) > width]
    if not long:
        return []
    fitting = [record.cells for record in records if len(record.cells) == width]
    lengths = [
        fmean(len(row[index]) for row in fitting) if fitting else 0 for index in range(width)
    ]
    wide = lengths.index(max(lengths))
    for record in long:
        last = wide + len(record.cells) - width + 1
        record.cells[wide:last] = [separator.join(record.cells[wide:last])]
    for index in set(range(width)) - {wide}:
        seen = Counter(row[index] for row in fitting + [record.cells for record in long])
        known = {row[index] for row in fitting} | {cell for cell in seen if seen[cell] > 1}
        for record in long:
            cell, joined = record.cells[index], record.cells[wide].split(separator)
            # Before the text, a cell is in its place as long as it is not a text itself.
            placed = lengths[index] * 2 <= lengths[wide] if index < wide else cell in known
            if not fitting or not placed or (joined[-1] and joined[-1] in known):
                raise read_errors.TOO_MANY_CELLS(
                    name=name, line=record.line, width=width, separator=separator
                )
    return [read_notes.SEPARATOR_IN_TEXT(name=name, separator=separator)]
